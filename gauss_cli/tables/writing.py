"""Writing a table whose rows arrive in blocks."""

import csv
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gauss_cli.storage.atomic import replacing
from gauss_cli.storage.writers import ARRAY_WRITERS, with_first
from gauss_cli.tables.formats.sheet import as_text
from gauss_cli.tables.formats.typed import VIEWS, holds_numbers

# A block of table rows, as a numpy or Arrow array for each column.
TableBlock = list[Any]
DELIMITERS = {".csv": ",", ".tsv": "\t"}
PARQUET = ".parquet"
FORMULA = r"(?s)^\s*[=+@-].*[^\s+-]"
# A signed number, a phone number or a duration, none of which can run as a formula.
NUMERIC = r"(?i)^\s*[-+](([\d.,':()/ -]|days? \+?)+(e[-+]?\d+)?%?|inf(inity)?)\s*$"
TABLE_SUFFIXES = (*DELIMITERS, PARQUET)
SUFFIXES = (*TABLE_SUFFIXES, *ARRAY_WRITERS)


def takes_text(path: Path) -> bool:
    """Whether an output path names a text format, which has no column types."""
    return path.suffix.lower() in DELIMITERS


def write_table(
    path: Path,
    header: list[str] | None,
    blocks: Iterable[TableBlock],
    decimal: str = ".",
    like: pa.Schema | None = None,
    as_read: Collection[int] = (),
) -> str:
    """Write blocks of rows as CSV, TSV or Parquet. Returns the row count as text.

    Floats keep every digit, and a decimal comma makes the delimiter a semicolon. Parquet columns
    that match the schema `like` keep their pandas metadata. In text, formulas are escaped, except
    in the columns `as_read` from another text file.
    """
    first, blocks = with_first(blocks)
    with replacing(path) as stream:
        if path.suffix.lower() == PARQUET:
            names = [name or str(j) for j, name in enumerate(header or [""] * len(first))]
            return f"{_parquet(stream, names, first, blocks, like):,} rows"
        delimiter = DELIMITERS[path.suffix.lower()].replace(decimal, ";")
        count = 0
        writer = csv.writer(_UnixLines(stream), delimiter=delimiter)

        def write(block: TableBlock) -> None:
            columns = (
                column if j in as_read else escape_formulas(column)
                for j, column in enumerate(block)
            )
            writer.writerows(
                zip(*(cells_as_text(column, decimal) for column in columns), strict=True)
            )

        write([[name] for name in header or ()])
        for block in blocks:
            write(block)
            count += len(block[0])
        return f"{count:,} rows"


def _parquet(
    stream: BinaryIO,
    names: list[str],
    first: TableBlock,
    blocks: Iterator[TableBlock],
    like: pa.Schema | None,
) -> int:
    count = 0
    schema = pa.table(first, names).schema
    views = {(f.name, VIEWS[view]): f for f in like or () for view in VIEWS if f.type == view}
    schema = pa.schema(
        [views.get((f.name, f.type), f) if f.type in VIEWS.values() else f for f in schema]
    )
    if like and like.pandas_metadata:
        # Without this metadata, pandas would read integers with nulls as floats, and lose digits.
        same = {f.name for f in like if (f.name, f.type) in zip(names, schema.types, strict=True)}
        notes = [note for note in like.pandas_metadata["columns"] if note["name"] in same]
        pandas = {"columns": notes, "index_columns": [], "column_indexes": []}
        schema = schema.with_metadata({"pandas": json.dumps(pandas)})
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for block in blocks:
            writer.write_table(pa.table(block, names).cast(schema))
            count += len(block[0])
    return count


class _UnixLines:
    """A stream that converts CRLF row endings to LF. With LF, `csv` wouldn't quote a CR."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, row: str) -> None:
        self._stream.write(f"{row[:-2]}\n".encode())


def escape_formulas(column: Any) -> pa.Array:
    """Prefix a ' to each cell of a column that a spreadsheet would run as a formula."""
    column = pa.array(column)
    if holds_numbers(column.type):
        return column
    cells = as_text(column)
    would_run = pc.and_not(*(pc.match_substring_regex(cells, form) for form in (FORMULA, NUMERIC)))
    return pc.if_else(would_run, pc.binary_join_element_wise("'", cells, ""), cells)


def cells_as_text(column: Any, decimal: str) -> list[str]:
    """Format a column as strings for a text file, with every digit of its floats."""
    column = pa.array(column)
    if pa.types.is_float64(column.type):
        return ["" if v is None else repr(v).replace(".", decimal) for v in column.to_pylist()]
    return as_text(column).to_pylist()
