"""Tables whose format declares the names and types of the columns: Parquet, ARFF and `.npz`."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import arff
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from gauss_cli import limits
from gauss_cli.errors import InputError, reading
from gauss_cli.io.arrays import arrays_in
from gauss_cli.io.tables.cells import BLOCK_CELLS, SAMPLE_ROWS, Block, is_number, mostly_numbers
from gauss_cli.io.tables.sheet import Sheet, as_text
from gauss_cli.io.tables.text import lines_of, open_stream
from gauss_cli.numerics import blocks

if TYPE_CHECKING:
    import pandas as pd

ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'])*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.I)
VALUE = re.compile(r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^\s,{}]+(?: +[^\s,{}]+)*""")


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


def open_arff(path: Path, encoding: str) -> Sheet:
    """Nominal attributes are categories, and dates are text. Rows may be sparse."""
    with open_stream(path, encoding) as stream:
        source = _ArffLines(lines_of(stream))
        kinds = [kind for _, kind in source.decode()["attributes"]]
    types = [pa.float64() if kind == "NUMERIC" else pa.string() for kind in kinds]

    def read(_: set[int]) -> Iterator[Block]:
        with open_stream(path, encoding) as stream:
            rows = _ArffLines(lines_of(stream)).rows()
            while chunk := list(islice(rows, BLOCK_CELLS // len(types) + 1)):
                numbers, records = zip(*chunk, strict=True)
                columns = map(pa.array, zip(*records, strict=True), types)
                yield Block(np.array(numbers), list(columns))

    numeric = {j for j, kind in enumerate(kinds) if kind == "NUMERIC"}
    nominal = {j: list(map(str, kind)) for j, kind in enumerate(kinds) if isinstance(kind, list)}
    text = set(range(len(kinds))) - numeric
    return Sheet(source.names, len(kinds), read, numeric, text, nominal=nominal, marks=())


class _ArffLines:
    """A file's lines in the dialect that liac-arff reads rightly.

    Left to itself it would truncate `integer` values, refuse dates and tabs, and misread some
    quoted names.
    """

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._number, self._line = lines, 0, ""
        self.names: list[str] = []

    def decode(self) -> dict:
        try:
            return arff.load(self._plain_lines(), return_type=arff.DENSE_GEN)
        except arff.ArffException as error:
            raise self._fault(error) from error

    def rows(self) -> Iterator[tuple[int, list]]:
        try:
            for record in self.decode()["data"]:
                yield self._number, record
        except (arff.ArffException, ValueError) as error:
            if isinstance(error, InputError | UnicodeError):
                raise
            raise self._fault(error) from error

    def _plain_lines(self) -> Iterator[str]:
        for self._number, line in enumerate(self._lines, start=1):  # noqa: B020
            self._line = line = line.strip().replace(
                "\t", " " if "," in line or "@" in line else ","
            )
            if found := ATTRIBUTE.fullmatch(line):
                self.names.append(found[1][1:-1] if found[1][0] in "'\"" else found[1])
                yield f"@attribute a{len(self.names)} {self._plain_type(found[2])}"
            elif line.lower().startswith("@relation"):
                yield "@relation table"
            else:
                yield line if line.startswith(("@", "%", "{")) else _with_quotes(line)

    def _plain_type(self, declared: str) -> str:
        if declared.startswith("{"):
            return _with_quotes(declared[: declared.rfind("}") + 1])
        if re.match("numeric|real|int", declared, re.I):
            return "numeric"
        if re.match("string|date", declared, re.I):
            return "string"
        raise InputError(f"row {self._number}: attributes of the type {declared!r} aren't read.")

    def _fault(self, error: Exception) -> InputError:
        if re.search(r",\s*\{[\d.\s]+\}$", self._line):
            return InputError(f"row {self._number} has a weight, which gauss can't use. Remove it.")
        causes = {
            arff.BadNominalValue: "has a value that its attribute doesn't declare",
            arff.BadNumericalValue: "has text in a numeric attribute",
            arff.BadDataFormat: "has more or fewer values than there are attributes",
        }
        cause = causes.get(type(error), "is not valid ARFF")
        return InputError(f"row {self._number} {cause}: {self._line[:60]!r}.")


def _with_quotes(values: str) -> str:
    """Values of several words are often typed without the quotes that the format asks for."""

    def quoted(value: re.Match[str]) -> str:
        return f"'{value[0]}'" if " " in value[0] and value[0][0] not in "'\"" else value[0]

    return VALUE.sub(quoted, values) if " " in values else values
