"""Tables that declare the names and types of their columns: Parquet, `.npz`, data frames."""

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
from gauss_cli.tables.formats.sheet import Sheet, as_text

if TYPE_CHECKING:
    import pandas as pd

Batches = Callable[[int], Iterator[pa.RecordBatch]]


def open_parquet(path: Path) -> Sheet:
    """One file, or a folder of parts as Spark writes it. The index of pandas is no feature."""
    with reading("a Parquet file"):
        schema, length, batches = _parquet_folder(path) if path.is_dir() else _parquet_file(path)
        pandas = schema.pandas_metadata or {}
        index = pandas.get("index_columns", [])
        # pandas keeps an index that counts in the metadata alone.
        counted = [i for i in index if isinstance(i, dict) and i["name"] is not None]
        ranges = {str(i["name"]): range(i["start"], i["stop"], i["step"]) for i in counted}
        ranges = {n: r for n, r in ranges.items() if len(r) == length and n not in schema.names}
        coded = {c["name"] for c in pandas.get("columns", []) if c["pandas_type"] == "categorical"}
    names = [*schema.names, *ranges]

    def read(_: set[int]) -> Iterator[Block]:
        done = 0
        with reading("a Parquet file"):
            for batch in batches(5 * BLOCK_CELLS // len(names) + 1):
                batch.validate(full=True)
                ids = [
                    pa.array(own[done : done + len(batch)], pa.int64()) for own in ranges.values()
                ]
                yield Block(done + 1 + np.arange(len(batch)), [*batch.columns, *ids])
                done += len(batch)

    numeric = {j for j, kind in enumerate(schema.types) if holds_numbers(kind)}
    ignored = {j for j, name in enumerate(names) if name in index or name in ranges}
    nominal: dict[int, list[str]] = {j: [] for j in numeric if names[j] in coded}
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
        zones=_zones(schema.types),
        stored=schema,
        has_nulls=True,
    )


def _parquet_file(path: Path) -> tuple[pa.Schema, int, Batches]:
    def batches(size: int) -> Iterator[pa.RecordBatch]:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield from file.iter_batches(size, use_threads=False)

    return pyarrow.parquet.read_schema(path), pyarrow.parquet.read_metadata(path).num_rows, batches


def _parquet_folder(path: Path) -> tuple[pa.Schema, int, Batches]:
    """Folders such as year=2024 give their rows one more column."""
    import pyarrow.dataset  # Slow to import.

    files = list(map(str, sources.parquet_parts(path)))
    parts = pyarrow.dataset.dataset(
        files, format="parquet", partitioning="hive", partition_base_dir=str(path)
    )
    if len({frozenset(part.physical_schema.names) for part in parts.get_fragments()}) != 1:
        raise InputError("its parts differ in their columns, so they aren't one table.")
    one_by_one = {"use_threads": False, "batch_readahead": 0, "fragment_readahead": 0}
    return (
        parts.schema,
        parts.count_rows(),
        lambda size: parts.to_batches(batch_size=size, **one_by_one),
    )


def open_frame(frame: "pd.DataFrame", marks: list[str] | None = None) -> Sheet:
    """A data frame as one block. Its rows count from 0, and its index is no feature."""
    columns = []
    numeric = set()
    for j, (_, values) in enumerate(frame.items()):
        # An object column may hold anything, such as numbers among marks of gaps.
        values = values.astype("string") if values.dtype == object else values
        columns.append(pa.table({"values": values})[0].combine_chunks())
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
    return Sheet(
        header,
        len(columns),
        lambda _: iter([block]),
        lambda _: len(frame),
        numeric,
        text,
        zones=_zones([column.type for column in columns]),
        has_nulls=True,
    ).with_marks(marks)


def _zones(kinds: list[pa.DataType]) -> dict[int, str]:
    return {j: kind.tz for j, kind in enumerate(kinds) if pa.types.is_timestamp(kind) and kind.tz}


def holds_numbers(kind: pa.DataType) -> bool:
    """Whether an Arrow type is one of numbers."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def open_npz(path: Path) -> Sheet:
    """The arrays side by side: a vector is a column, and a matrix X gives X0, X1 and so on."""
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
    # float32 goes by its shortest digits, as it would in a text file.
    columns = [c if c.dtype in (np.float64, np.int64) else c.astype(str) for c in columns]

    def read(_: set[int]) -> Iterator[Block]:
        for rows in blocks(length, BLOCK_CELLS // len(names)):
            yield Block(np.arange(rows.start, rows.stop) + 1, [pa.array(c[rows]) for c in columns])

    numeric = {j for j, c in enumerate(columns) if c.dtype.kind != "U" or is_number(c[0])}
    return Sheet(
        names, len(names), read, lambda _: length, numeric, set(range(len(names))) - numeric
    )
