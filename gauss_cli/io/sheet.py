"""A table in a file, once its layout is known: its columns, its rows and their numbers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gauss_cli.errors import InputError, suggestion
from gauss_cli.io.cells import Cells, is_number
from gauss_cli.numerics import Array

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "-", "."}
# What a spreadsheet saves for a failed formula, such as #DIV/0!, #WERT! or #NV.
FORMULA_ERROR = re.compile(r"#([^\sa-z]+[!?]|NV|N/[A-Z])")
BLOCK_CELLS = 100_000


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
        for fold in (tidy, loose):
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
            if number >= self.first
            and (not cells[0].startswith("#") or is_data(cells, self.numeric))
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
        elif is_number(cell) and "inf" not in cell.lower():
            advice = "Set `decimal` and `thousands` to the marks that the file uses."
        elif row == self.first and not self.header:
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
        short = trimmed(cells)
        # Workbooks leave out a row's empty last cells. In text, a short row is a fault.
        if len(short) <= self.width and (self.cells.delimiter is None or len(cells) > self.width):
            return short + [""] * (self.width - len(short))
        raise InputError(
            f"row {number} has {len(short)} cells, but the table has {self.width} columns. "
            "Look for a missing value, a stray separator or a note among the rows."
        )


def loose(name: str) -> str:
    """A column's name without its case and its marks between words."""
    return re.sub(r"[\s_.:-]", "", tidy(name).casefold())


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _stands_for_number(cell: str) -> bool:
    return is_number(cell) or is_missing(cell) or bool(FORMULA_ERROR.fullmatch(cell.strip()))


def is_data(cells: list[str], numeric: set[int]) -> bool:
    """Whether most numeric columns, or all the filled ones, hold a number or a mark for one."""
    filled = [cells[j] for j in numeric if j < len(cells) and cells[j].strip()]
    values = sum(map(_stands_for_number, filled))
    is_remark = cells[0].startswith("#") and 0 in numeric and not _stands_for_number(cells[0])
    return not is_remark and (2 * values > len(numeric) or values == len(filled) > 1)
