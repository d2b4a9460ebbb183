"""Tables that declare the names and types of their columns: Parquet, `.npz`, data frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from gauss_cli import limits
from gauss_cli.errors import InputError, reading
from gauss_cli.io.arrays import arrays_in
from gauss_cli.io.tables.cells import BLOCK_CELLS, SAMPLE_ROWS, Block, is_number, mostly_numbers
from gauss_cli.io.tables.sheet import Sheet, as_text
from gauss_cli.numerics import blocks

if TYPE_CHECKING:
    import pandas as pd


def open_parquet(path: Path) -> Sheet:
    """The index that pandas stores is no feature."""
    with reading("a Parquet file"):
        schema = pyarrow.parquet.read_schema(path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])

    def read(_: set[int]) -> Iterator[Block]:
        done = 0
        with reading("a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(5 * BLOCK_CELLS // len(schema) + 1, use_threads=False):
                yield Block(done + 1 + np.arange(len(batch)), batch.columns)
                done += len(batch)

    numeric = {j for j, kind in enumerate(schema.types) if holds_numbers(kind)}
    ignored = {j for j, name in enumerate(schema.names) if name in index}
    text = set(range(len(schema))) - numeric
    return Sheet(schema.names, len(schema), read, numeric, text, ignored)


def open_frame(frame: "pd.DataFrame", marks: list[str] | None = None) -> Sheet:
    """A data frame as one block. Its rows count from 0, and its index is no feature."""
    columns, numeric = [], set()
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
    header, block = (
        None if is_numbered else list(map(str, frame)),
        Block(np.arange(len(frame)), columns),
    )
    text = set(range(len(columns))) - numeric
    return Sheet(header, len(columns), lambda _: iter([block]), numeric, text).with_marks(marks)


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
    return Sheet(names, len(names), read, numeric, set(range(len(names))) - numeric)
