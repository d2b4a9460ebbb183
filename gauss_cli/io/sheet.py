"""Finding the table among a file's rows: its header, its width and its way of writing numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from gauss_cli import limits
from gauss_cli.errors import InputError, listing, suggestion, warn
from gauss_cli.io.cells import SAMPLE_ROWS, Cells, Row, is_number, open_cells
from gauss_cli.numerics import Array
from gauss_cli.options import TableLayout

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "-", "."}
BLOCK_CELLS = 100_000
# A number such as 1,234, whose one mark may be a decimal mark or group its digits.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


@dataclass(frozen=True)
class Sheet:
    """A table whose data start at row `first`. `header` is None where no row names the columns.

    `numeric` are the columns that hold mostly numbers, and `ignored` those that hold row names or
    nothing at all.
    """

    cells: Cells
    header: list[str] | None
    width: int
    first: int
    numeric: set[int]
    ignored: set[int]
    decimal: str
    thousands: str | None

    @property
    def names(self) -> list[str]:
        return [tidy(name) or str(j) for j, name in enumerate(self.header or [""] * self.width)]

    def column(self, which: str | int) -> int:
        """A column's position, from its position or its name in any letter case."""
        if isinstance(which, int):
            if not -self.width <= which < self.width:
                raise InputError(f"has no column {which}: its {self.width} columns count from 0.")
            return which % self.width
        for fold in (tidy, _loose):
            found = [j for j, name in enumerate(self.names) if fold(name) == fold(which)]
            if len(found) > 1:
                raise InputError(f"has {len(found)} columns named {which!r}. Rename all but one.")
            if found:
                return found[0]
        if self.header is None:
            raise InputError(
                f"seems to have no header, so there is no column {which!r}. "
                "Give its position from 0, or set `header` to true."
            )
        raise InputError(f"has no column {which!r}. {suggestion(which, self.names)}")

    def blocks(self) -> Iterator[tuple[Array, Array]]:
        """The data rows' numbers (B,) and their cells as strings (B, width)."""
        rows = (
            (number, self._fit(number, cells))
            for number, cells in self.cells.rows()
            if number >= self.first and not _is_comment(cells, self.numeric)
        )
        while block := list(islice(rows, BLOCK_CELLS // self.width + 1)):
            numbers, cells = zip(*block, strict=True)
            yield np.array(numbers), np.array(cells, dtype=object)

    def numbers(self, rows: Array, cells: Array, columns: Sequence[int]) -> Array:
        """A block's `columns` as floats, with NaN for missing values."""
        # Python alone would read 1_0 as 10.
        if (
            self.decimal == "."
            and not self.thousands
            and "_" not in "".join(cells[:, columns].flat)
        ):
            try:
                values = cells[:, columns].astype(float)
                if not np.isinf(values).any():
                    return values
            except ValueError:
                pass
        return np.array(
            [
                [self._number(line[j], row, j) for j in columns]
                for row, line in zip(rows, cells, strict=True)
            ]
        )

    def place(self, row: int, column: int) -> str:
        return f"row {row}, column {self.names[column]!r}"

    def _number(self, cell: str, row: int, column: int) -> float:
        if is_missing(cell):
            return np.nan
        text = cell.replace("−", "-")
        if self.thousands:
            text = unicodedata.normalize("NFKC", text).replace(self.thousands, "")
        if self.decimal == ",":
            # A point then becomes a comma, and fails.
            text = text.translate(str.maketrans(",.", ".,"))
        try:
            if "_" not in text and np.isfinite(value := float(text)):
                return value
        except ValueError:
            pass
        if column not in self.numeric:
            advice = "If this column is no feature, list it under `drop`."
        elif is_number(cell.replace(" ", "")) and "inf" not in cell.lower():
            advice = "Set `decimal` and `thousands` to the marks that the file uses."
        elif row == self.first:
            advice = "If this row names the columns, set `header` to true."
        else:
            advice = "Correct the cell, or remove the row."
        raise InputError(
            f"{self.place(row, column)}: {cell[:40]!r} is not a finite number. {advice}"
        )

    def _fit(self, number: int, cells: list[str]) -> list[str]:
        if len(cells) == self.width:
            return cells
        filled = [cell for cell in cells if cell.strip()]
        if self.cells.delimiter == "\t" and len(filled) == self.width:
            return filled
        trimmed = _trimmed(cells)
        # Workbooks leave out a row's empty last cells. In text, a short row is a fault.
        if len(trimmed) <= self.width and (self.cells.delimiter is None or len(cells) > self.width):
            return trimmed + [""] * (self.width - len(trimmed))
        raise InputError(
            f"row {number} has {len(trimmed)} cells, but the table has {self.width} columns. "
            "Look for a missing value, a stray separator or a note among the rows."
        )


def open_sheet(path: Path, layout: TableLayout, wanted: Sequence[str] = ()) -> Sheet:
    """`wanted` are column names that the caller expects, which help to tell the header."""
    cells = open_cells(path, layout)
    sample = list(islice(cells.rows(), SAMPLE_ROWS))
    body = [_trimmed(row) for _, row in sample[len(sample) // 2 :] if not row[0].startswith("#")]
    if not body:
        raise InputError("holds no rows of data.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    limits.check(width, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    numeric = {j for j, column in enumerate(columns) if _mostly_numbers(column)}
    if not numeric:
        raise InputError("has no column of numbers. Check `delimiter`, and that it has data rows.")

    start = next((i for i, (_, row) in enumerate(sample) if _is_data(row, numeric)), 0)
    named = cells.named or layout.header
    above = [i for i in range(start) if _could_name(sample[i][1], width)]
    if cells.named or (
        named is not False and not above and (named or _names(sample[start][1], wanted, numeric))
    ):
        start = 0 if cells.named else start
        above, start = [start], start + 1
    if start == len(sample):
        raise InputError("holds no rows of data.")
    header = None
    if above and named is not False:
        matching = [i for i in above if _names(sample[i][1], wanted, set())]
        chosen = (matching or [max(above, key=lambda i: len(set(sample[i][1]) - {""}))])[0]
        header = _header(sample.pop(chosen)[1], width, cells.delimiter)
        start, width = start - 1, len(header)
    if start:
        warn(f"skipped above the data: row {listing(number for number, _ in sample[:start])}.")

    ignored = {j for j, column in enumerate(columns) if not any(map(str.strip, column))}
    ignored = {j for j in ignored if not (header and header[j].strip())}
    if header and _loose(header[0]) in ("", "unnamed0"):
        ignored.add(0)
    decimal = layout.decimal or _decimal_mark(sample[start:], numeric, cells, layout.thousands)
    if decimal == layout.thousands:
        raise InputError("`decimal` and `thousands` can't be the same mark.")
    return Sheet(
        cells, header, width, sample[start][0], numeric, ignored, decimal, layout.thousands
    )


def _loose(name: str) -> str:
    return re.sub(r"[\s_.:-]", "", tidy(name).casefold())


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _mostly_numbers(column: Sequence[str]) -> bool:
    present = [cell.replace(" ", "") for cell in column if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def _is_comment(cells: list[str], numeric: set[int]) -> bool:
    return cells[0].startswith("#") and not _is_data(cells, numeric)


def _is_data(cells: list[str], numeric: set[int]) -> bool:
    """Whether most numeric columns, or all the filled ones, hold a number or mark it missing."""
    filled = [cells[j].replace(" ", "") for j in numeric if j < len(cells) and cells[j].strip()]
    values = sum(is_number(cell) or is_missing(cell) for cell in filled)
    is_remark = cells[0].startswith("#") and 0 in numeric and not is_missing(cells[0])
    return not is_remark and (2 * values > len(numeric) or values == len(filled) > 1)


def _could_name(cells: list[str], width: int) -> bool:
    filled = sum(bool(cell.strip("# ")) for cell in cells)
    return filled >= max(width - 1, min(width, 2)) and not (width == 2 and filled > 2)


def _names(cells: list[str], wanted: Sequence[str], numeric: set[int]) -> bool:
    """Whether a row holds a wanted name, or numbers its columns from 0 as pandas does."""
    counted = [cells[j].strip() for j in sorted(numeric) if j < len(cells) and cells[j].strip()]
    counts_from_zero = len(counted) > 2 and counted == [str(j) for j in range(len(counted))]
    names = {_loose(name) for name in wanted if not is_number(name)}
    return counts_from_zero or any(_loose(cell.lstrip("#")) in names for cell in cells)


def _header(cells: list[str], width: int, delimiter: str | None) -> list[str]:
    names = _trimmed([re.sub(r"^#\s*", "", cells[0]), *cells[1:]])
    if delimiter == " " or (delimiter == "\t" and len(names) > width):
        names = [name for name in names if name.strip()] if len(names) > width else names
    if len(cells) == width - 1:
        # R's write.table gives its column of row names no header cell.
        return ["", *cells]
    return names + [""] * (width - len(names))


def _decimal_mark(rows: list[Row], numeric: set[int], cells: Cells, thousands: str | None) -> str:
    if thousands in (".", ","):
        return "," if thousands == "." else "."
    texts = [(number, row[j].strip()) for number, row in rows for j in numeric if j < len(row)]
    commas, points = ([t for t in texts if mark in t[1] and is_number(t[1])] for mark in ",.")
    marked = commas if len(commas) > len(points) else points
    doubtful = marked is commas or cells.delimiter == ";"
    if marked and doubtful and all(GROUPED.fullmatch(text) for _, text in marked):
        raise InputError(
            f"row {marked[0][0]}: the mark in {marked[0][1]!r} may be decimal or group thousands. "
            "Set `decimal` or `thousands`."
        )
    return "," if marked is commas else "."
