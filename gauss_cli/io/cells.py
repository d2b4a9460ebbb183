"""Table files as a stream of rows of text, before any row is taken for a header or for data."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import openpyxl
import scipy

from gauss_cli import limits
from gauss_cli.errors import InputError, listing, reading, suggestion
from gauss_cli.io.arrays import arrays_in
from gauss_cli.options import TableLayout

# A row's number in its file, from 1, and its cells.
Row = tuple[int, list[str]]

SAMPLE_ROWS = 300
DELIMITERS = ("\t", ";", ",", "|", " ")
# Any spelling of a number, including those that need a key before they are read.
NUMBER = re.compile(
    r"[-+−]?(?=[.,]?\d)([\d.,']|\s(?=\d{3}(?!\d)))+(e[-+]?\d+)?|[-+]?inf(inity)?", re.I
)
RULE = re.compile(r"[-=_+|:*\s]*")


@dataclass(frozen=True)
class Cells:
    """`rows()` starts a new pass. `named` is set where the format says that row one is a header."""

    rows: Callable[[], Iterator[Row]]
    delimiter: str | None = None
    named: bool | None = None


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.strip()) is not None


def open_cells(path: Path, layout: TableLayout) -> Cells:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return Cells(partial(_sheet_rows, path, layout.sheet or _only_sheet(path)))
    if suffix == ".arff":
        return Cells(partial(_arff_rows, path, layout.encoding), named=True)
    if suffix == ".npz":
        return Cells(partial(_npz_rows, path), named=True)
    if suffix in (".xls", ".ods", ".npy", ".mat", ".h5", ".parquet", ".gz", ".zip"):
        raise InputError(f"{suffix} isn't read as a table. Save it as CSV, .xlsx, ARFF or .npz.")
    named = {"tab": "\t", "whitespace": " "}.get(layout.delimiter or "", layout.delimiter)
    delimiter = named or _sniff(list(islice(_lines(path, layout.encoding), SAMPLE_ROWS)))
    return Cells(lambda: _split(_lines(path, layout.encoding), delimiter), delimiter)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as stream:
            yield from stream
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or set `encoding` "
            "(Windows programs write cp1252 or utf-16)."
        ) from error


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    """Without the rows that are empty or only draw a line."""
    return (row for row in rows if not all(map(RULE.fullmatch, row[1])))


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        yield from _filled((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"row {reader.line_num}: {error}. Look for an unclosed quote.") from error


def _sniff(lines: list[str]) -> str:
    """The delimiter under which the largest share of the cells are numbers."""

    def share_of_numbers(delimiter: str) -> float:
        try:
            rows = [cells for _, cells in _split(lines, delimiter)]
        except InputError:
            return 0
        if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
            return 0
        filled = [cell for cells in rows[len(rows) // 2 :] for cell in cells if cell.strip()]
        return sum(map(is_number, filled)) / len(filled)

    shares = {delimiter: share_of_numbers(delimiter) for delimiter in DELIMITERS}
    # Decimal commas, or spaces inside text, split a tabbed or semicolon file into more numbers.
    for delimiter in DELIMITERS[:2]:
        if shares[delimiter] > 0.5 * max(shares.values()):
            return delimiter
    return max(DELIMITERS[2:], key=shares.__getitem__)


def _sheet_rows(path: Path, sheet: str) -> Iterator[Row]:
    with reading("an Excel workbook"), path.open("rb") as stream:
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        if sheet not in workbook.sheetnames:
            raise InputError(f"has no sheet {sheet!r}. {suggestion(sheet, workbook.sheetnames)}")
        # The size that a sheet declares is often wrong.
        workbook[sheet].reset_dimensions()
        rows = (["" if v is None else str(v) for v in row] for row in workbook[sheet].values)
        yield from _filled(enumerate(rows, start=1))


def _only_sheet(path: Path) -> str:
    with reading("an Excel workbook"), path.open("rb") as stream:
        names = [sheet.title for sheet in openpyxl.load_workbook(stream, read_only=True).worksheets]
    tables = [
        name
        for name in names
        if sum(any(map(is_number, row)) for _, row in islice(_sheet_rows(path, name), 50)) > 3
    ]
    if len(tables) > 1:
        raise InputError(f"has tables on the sheets {listing(tables)}. Choose one with `sheet`.")
    return (tables or names)[0]


def _arff_rows(path: Path, encoding: str) -> Iterator[Row]:
    with reading("ARFF with numeric and nominal attributes"):
        lines = _lines(path, encoding)
        records, metadata = scipy.io.arff.loadarff(_Readable(line.strip() + "\n" for line in lines))
    yield 0, list(metadata.names())
    for number, record in enumerate(records.tolist(), start=1):
        yield number, [v.decode() if isinstance(v, bytes) else str(v) for v in record]


class _Readable:
    """Lines in the guise of an open file, which is what scipy's ARFF reader asks for."""

    read = None

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def __next__(self) -> str:
        return next(self._lines)


def _npz_rows(path: Path) -> Iterator[Row]:
    """The arrays side by side: a vector is a column, and a matrix X gives X0, X1 and so on."""
    arrays = {name: array for name, array in arrays_in(path).items() if len(array.shape) in (1, 2)}
    length = max((array.shape[0] for array in arrays.values()), default=0)
    arrays = {name: array for name, array in arrays.items() if array.shape[0] == length}
    widths = {name: (*array.shape, 1)[1] for name, array in arrays.items()}
    limits.check(length * sum(widths.values()), limits.TABLE_CELLS, "cells", "Use fewer rows.")
    yield 0, [f"{name}{j}" if n > 1 else name for name, n in widths.items() for j in range(n)]
    with reading("an .npz archive of plain arrays"):
        parts = [array.load(slice(None)).reshape(length, -1) for array in arrays.values()]
    for number in range(length):
        yield number + 1, np.concatenate([part[number].astype(str) for part in parts]).tolist()
