"""Tables that declare the names and types of their columns: Parquet, `.npz`, data frames."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, reading
from gauss_cli.core.numerics import blocks
from gauss_cli.storage import sources
from gauss_cli.storage.arrays import arrays_in
from gauss_cli.tables.formats.cells import (
    BLOCK_CELLS,
    SAMPLE_ROWS,
    Block,
    is_number,
    mostly_numbers,
)
from gauss_cli.tables.formats.sheet import PERIOD, Sheet, as_text

if TYPE_CHECKING:
    import pandas as pd

WHOLE_OR_NULL = re.compile(r"0|-?[1-9]\d{0,14}|__HIVE_DEFAULT_PARTITION__")
# Arrow can't filter a string view, so it is read as a plain string column.
VIEWS = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
# Spark's timestamps reach the year 9999, which overflows in Arrow's default of nanoseconds.
INT96_UNIT = "us"
Batches = Callable[[int], Iterator[pa.RecordBatch]]


def open_parquet(path: Path) -> Sheet:
    """Open a Parquet file, or a folder of parts as Spark writes it. A pandas index is ignored."""
    with reading("a Parquet file"):
        open_parts = _parquet_folder if path.is_dir() else _parquet_file
        schema, length, batches = open_parts(path)
        if any(b"ARROW:extension:name" in (field.metadata or {}) for field in schema):
            _learn_types_of_pandas()
            schema, length, batches = open_parts(path)
        pandas = schema.pandas_metadata or {}
        index = pandas.get("index_columns", [])
        # pandas stores a RangeIndex only in the metadata.
        counted = [i for i in index if isinstance(i, dict) and i["name"] is not None]
        ranges = {str(i["name"]): range(i["start"], i["stop"], i["step"]) for i in counted}
        ranges = {n: r for n, r in ranges.items() if len(r) == length and n not in schema.names}
        categorical = {
            c["name"] for c in pandas.get("columns", []) if c["pandas_type"] == "categorical"
        }
    names = [*schema.names, *ranges]

    def read(_: set[int]) -> Iterator[Block]:
        done = 0
        with reading("a Parquet file"):
            for batch in batches(5 * BLOCK_CELLS // len(names) + 1):
                batch.validate(full=True)
                ids = [
                    pa.array(numbers[done : done + len(batch)], pa.int64())
                    for numbers in ranges.values()
                ]
                yield Block(
                    done + 1 + np.arange(len(batch)), [*map(_without_view, batch.columns), *ids]
                )
                done += len(batch)

    numeric = {j for j, kind in enumerate(schema.types) if holds_numbers(kind)}
    ignored = {j for j, name in enumerate(names) if name in index or name in ranges}
    nominal: dict[int, list[str]] = {j: [] for j in numeric if names[j] in categorical}
    text = set(range(len(schema))) - numeric
    return Sheet(
        names,
        len(names),
        read,
        lambda _: length,
        numeric,
        text,
        ignored,
        nominal=nominal,
        opaque=_opaque(schema.types),
        zones=_zones(schema.types),
        stored=schema,
        has_nulls=True,
    )


def _without_view(column: pa.Array) -> pa.Array:
    return next(
        (column.cast(plain) for view, plain in VIEWS.items() if column.type == view), column
    )


def _learn_types_of_pandas() -> None:
    """Register pandas' period and interval types with Arrow, by converting one such array."""
    import pandas as pd  # Slow to import.

    pa.array(pd.array([], "period[D]"))


def _opened(path: Path) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(path, coerce_int96_timestamp_unit=INT96_UNIT)


def _schema_of(path: Path) -> pa.Schema:
    with _opened(path) as file:
        return file.schema_arrow


def _parquet_file(path: Path) -> tuple[pa.Schema, int, Batches]:
    def batches(size: int) -> Iterator[pa.RecordBatch]:
        with _opened(path) as file:
            yield from file.iter_batches(size, use_threads=False)

    return _schema_of(path), pyarrow.parquet.read_metadata(path).num_rows, batches


def _parquet_folder(path: Path) -> tuple[pa.Schema, int, Batches]:
    """Open a partitioned Parquet data set. A folder such as year=2024 adds a column."""
    from pyarrow.dataset import ParquetFileFormat, dataset, partitioning  # Slow to import.

    files = sources.parquet_parts(path)
    schemas = list(map(_schema_of, files))
    if len({frozenset(schema.names) for schema in schemas}) != 1:
        raise InputError("its parts differ in their columns, so they aren't one table.")
    keys = _partition_keys([file.parent.relative_to(path) for file in files], schemas[0])
    schema = pa.schema(
        [*_common_fields(schemas), *(key for key in keys if key.name not in schemas[0].names)],
        schemas[0].metadata,
    )
    parts = dataset(
        list(map(str, files)),
        schema,
        format=ParquetFileFormat(read_options={"coerce_int96_timestamp_unit": INT96_UNIT}),
        partitioning=partitioning(keys, flavor="hive"),
        partition_base_dir=str(path),
    )
    one_by_one = {"use_threads": False, "batch_readahead": 0, "fragment_readahead": 0}
    return schema, parts.count_rows(), lambda size: parts.to_batches(batch_size=size, **one_by_one)


def _partition_keys(folders: list[Path], stored: pa.Schema) -> pa.Schema:
    """The schema of the partition columns in folder names: integers if possible, else text."""
    kinds: dict[str, pa.DataType] = {}
    for part in (part for folder in folders for part in folder.parts if "=" in part):
        name, _, value = part.partition("=")
        kinds.setdefault(name, pa.int64())
        if name in stored.names:
            kinds[name] = stored.field(name).type
        elif not WHOLE_OR_NULL.fullmatch(value):
            kinds[name] = pa.string()
    return pa.schema(kinds)


def _common_fields(schemas: list[pa.Schema]) -> list[pa.Field]:
    """The field of each column, in a type that can hold its values from all the parts."""
    fields = []
    for name in schemas[0].names:
        candidates = [schema.field(name) for schema in schemas]
        # Arrow finds no common type of dates and timestamps.
        if any(pa.types.is_timestamp(field.type) for field in candidates):
            candidates = [field for field in candidates if not pa.types.is_date(field.type)]
        fields += pa.unify_schemas(
            [pa.schema([field]) for field in candidates], promote_options="permissive"
        )
    return fields


def open_frame(frame: "pd.DataFrame", marks: list[str] | None = None) -> Sheet:
    """Open a data frame as a sheet of one block. Rows count from 0, and the index is ignored."""
    columns = []
    numeric = set()
    for j, (_, values) in enumerate(frame.items()):
        values = _as_arrow_takes_it(values)
        columns.append(_without_view(pa.table({"values": values})[0].combine_chunks()))
        is_string = values.dtype.name in ("str", "string")
        if is_string:
            columns[j] = as_text(columns[j])
        if holds_numbers(columns[j].type) or (
            is_string and mostly_numbers(columns[j][:SAMPLE_ROWS].to_pylist())
        ):
            numeric.add(j)
    is_numbered = list(frame) == list(range(frame.shape[1]))
    header = None if is_numbered else list(map(str, frame))
    block = Block(np.arange(len(frame)), columns)
    text = set(range(len(columns))) - numeric
    kinds = [column.type for column in columns]
    return Sheet(
        header,
        len(columns),
        lambda _: iter([block]),
        lambda _: len(frame),
        numeric,
        text,
        opaque=_opaque(kinds),
        zones=_zones(kinds),
        has_nulls=True,
    ).with_missing_markers(marks)


def _as_arrow_takes_it(values: "pd.Series") -> "pd.Series":
    if hasattr(values, "sparse"):
        return values.sparse.to_dense()
    # An object column may hold anything, such as numbers mixed with missing-value markers.
    kind = values.cat.categories.dtype if hasattr(values, "cat") else values.dtype
    is_of_intervals = hasattr(values, "cat") and kind.name.startswith("interval")
    return values.astype("string") if kind.name == "object" or is_of_intervals else values


def _opaque(kinds: list[pa.DataType]) -> set[int]:
    """The columns that can't be modelled: lists, records and extension types other than periods."""
    names = [getattr(kind, "extension_name", PERIOD) for kind in kinds]
    return {j for j, kind in enumerate(kinds) if pa.types.is_nested(kind) or names[j] != PERIOD}


def _zones(kinds: list[pa.DataType]) -> dict[int, str]:
    return {j: kind.tz for j, kind in enumerate(kinds) if pa.types.is_timestamp(kind) and kind.tz}


def holds_numbers(kind: pa.DataType) -> bool:
    """Whether an Arrow type is an integer, floating-point or decimal type."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def open_npz(path: Path) -> Sheet:
    """Open an .npz file as a table. A vector is a column, and a matrix X gives X0, X1 and so on."""
    arrays = {name: array for name, array in arrays_in(path).items() if len(array.shape) in (1, 2)}
    length = max((array.shape[0] for array in arrays.values()), default=0)
    arrays = {name: array for name, array in arrays.items() if array.shape[0] == length}
    widths = {name: (*array.shape, 1)[1] for name, array in arrays.items()}
    limits.check(length * sum(widths.values()), limits.TABLE_CELLS, "cells", "Use fewer rows.")
    limits.check_table(1, sum(widths.values()))
    names = [f"{name}{j}" if n > 1 else name for name, n in widths.items() for j in range(n)]
    if not length or not names:
        raise InputError("holds no rows of data.")
    with reading("an .npz archive of plain arrays"):
        parts = [array.load(slice(None)).reshape(length, -1) for array in arrays.values()]
    columns = [column for part in parts for column in part.T]
    # float32 is converted via its shortest text, as it would be in a text file.
    columns = [c if c.dtype in (np.float64, np.int64) else c.astype(str) for c in columns]

    def read(_: set[int]) -> Iterator[Block]:
        for rows in blocks(length, BLOCK_CELLS // len(names)):
            yield Block(np.arange(rows.start, rows.stop) + 1, [pa.array(c[rows]) for c in columns])

    numeric = {j for j, c in enumerate(columns) if c.dtype.kind != "U" or is_number(c[0])}
    return Sheet(
        names, len(names), read, lambda _: length, numeric, set(range(len(names))) - numeric
    )
