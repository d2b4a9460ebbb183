"""Writing rows that arrive in blocks, to an array file or a table."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gauss_cli.core.errors import InputError, listing, warn
from gauss_cli.core.numerics import Array
from gauss_cli.storage.atomic import replacing
from gauss_cli.storage.hdf5 import new_hdf5
from gauss_cli.tables.formats.sheet import as_text

Item = TypeVar("Item")
# Some rows of a table: a numpy or an Arrow array for each column.
TableBlock = list[Any]

HDF5_NAME = "data"
DELIMITERS = {".csv": ",", ".tsv": "\t"}
PARQUET = ".parquet"
FORMULA = r"^\s*[=+@-].*[^\s-]"
SIGNED_NUMBER = r"(?i)^\s*[-+]([\d.,' ]+(e[-+]?\d+)?%?|inf(inity)?)\s*$"


def _npy(stream: BinaryIO, row_shape: tuple[int, ...], blocks: Iterator[Array]) -> int:
    def write_header(count: int) -> None:
        # numpy pads a header, so that it keeps its length as the first axis grows.
        stream.seek(0)
        header = {"descr": "<f8", "fortran_order": False, "shape": (count, *row_shape)}
        np.lib.format.write_array_header_1_0(stream, header)

    write_header(0)
    count = 0
    for block in blocks:
        stream.write(block.astype("<f8").tobytes())
        count += len(block)
    write_header(count)
    return count


def _hdf5(stream: BinaryIO, row_shape: tuple[int, ...], blocks: Iterator[Array]) -> int:
    with new_hdf5(stream) as file:
        chunks = (max(2**15 // int(np.prod(row_shape)), 1), *row_shape)
        growing = {"maxshape": (None, *row_shape), "chunks": chunks, "fletcher32": True}
        data = file.create_dataset(HDF5_NAME, (0, *row_shape), "f8", **growing)
        for block in blocks:
            data.resize(len(data) + len(block), axis=0)
            data[-len(block) :] = block
        return len(data)


ARRAY_WRITERS = {".npy": _npy, ".h5": _hdf5, ".hdf5": _hdf5}
TABLE_SUFFIXES = (*DELIMITERS, PARQUET)
SUFFIXES = (*TABLE_SUFFIXES, *ARRAY_WRITERS)


def takes_array(path: Path) -> bool:
    """Whether this output holds numbers alone."""
    return path.suffix.lower() in ARRAY_WRITERS


def takes_text(path: Path) -> bool:
    """Whether this output is a table without types."""
    return path.suffix.lower() in DELIMITERS


def check_suffix(path: Path, suffixes: Iterable[str] = SUFFIXES) -> None:
    """Refuse an output whose format this command doesn't write."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"{path}: the output must be a file that ends in {listing(suffixes)}.")


def write_array(path: Path, blocks: Iterable[Array]) -> str:
    """Join the blocks along their first axis, and say how many rows that made."""
    first, blocks = _with_first(blocks)
    with replacing(path) as stream:
        return f"{ARRAY_WRITERS[path.suffix.lower()](stream, first.shape[1:], blocks):,} rows"


def write_table(
    path: Path,
    header: list[str] | None,
    blocks: Iterable[TableBlock],
    decimal: str = ".",
    like: pa.Schema | None = None,
) -> str:
    """Says how many rows it wrote. Floats keep every digit; a decimal comma brings semicolons.

    Parquet columns that are as in the schema `like` keep what pandas noted of their types.
    """
    first, blocks = _with_first(blocks)
    with replacing(path) as stream:
        if path.suffix.lower() == PARQUET:
            names = [name or str(j) for j, name in enumerate(header or [""] * len(first))]
            return f"{_parquet(stream, names, first, blocks, like):,} rows"
        delimiter, count = DELIMITERS[path.suffix.lower()].replace(decimal, ";"), 0
        writer = csv.writer(_UnixLines(stream), delimiter=delimiter)
        writer.writerows([cells_as_text(header, decimal)] if header else [])
        for block in blocks:
            writer.writerows(
                zip(*(cells_as_text(column, decimal) for column in block), strict=True)
            )
            count += len(block[0])
        return f"{count:,} rows"


def _parquet(
    stream: BinaryIO,
    names: list[str],
    first: TableBlock,
    blocks: Iterator[TableBlock],
    like: pa.Schema | None,
) -> int:
    count, schema = 0, pa.table(first, names).schema
    if like and like.pandas_metadata:
        # Without them, pandas would read integers with gaps as floats, and lose digits.
        same = {f.name for f in like if (f.name, f.type) in zip(names, schema.types, strict=True)}
        notes = [note for note in like.pandas_metadata["columns"] if note["name"] in same]
        pandas = {"columns": notes, "index_columns": [], "column_indexes": []}
        schema = schema.with_metadata({"pandas": json.dumps(pandas)})
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for block in blocks:
            writer.write_table(pa.table(block, names))
            count += len(block[0])
    return count


class _UnixLines:
    """Ends rows with LF. The writer itself must end them with CRLF, or it wouldn't quote a CR."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, row: str) -> None:
        self._stream.write(f"{row[:-2]}\n".encode())


def cells_as_text(column: Any, decimal: str) -> list[str]:
    """A column as a text file gets it."""
    column = pa.array(column)
    if pa.types.is_float64(column.type):
        return ["" if v is None else repr(v).replace(".", decimal) for v in column.to_pylist()]
    cells = as_text(column)
    suspects = cells.filter(pc.match_substring_regex(cells, FORMULA))
    if not pc.all(pc.match_substring_regex(suspects, SIGNED_NUMBER), min_count=0).as_py():
        warn(
            "cells that start with =, +, - or @ are unchanged; "
            "a spreadsheet may take them for formulas."
        )
    return cells.to_pylist()


def _with_first(blocks: Iterable[Item]) -> tuple[Item, Iterator[Item]]:
    rest = iter(blocks)
    if (first := next(rest, None)) is None:
        raise InputError("has no complete row.")
    return first, chain([first], rest)
