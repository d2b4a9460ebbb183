"""Classifies single cells of text, and defines the blocks in which rows are passed on."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.numerics import Array
from gauss_cli.tables import clock, dates

# A row's number in its file, from 1, and its cells.
Row = tuple[int, list[str]]
Item = TypeVar("Item")

SAMPLE_ROWS = 300
SAMPLE_CHARACTERS = 2**24
BLOCK_CELLS = 200_000
DEFAULT_MISSING_MARKERS = ("?", "na", "n/a", "#n/a", "nan", "null", "-", ".")
# A number in any locale's format, including those that need a setting to be parsed.
NUMBER = re.compile(
    r"[-+−]?(?=[.,]?\d)([\d.,']|\s(?=\d{3}(?!\d)))+(e[-+]?\d+)?|[-+]?inf(inity)?", re.I
)
DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d\d(\d\d)?|\d{4}\.\d\d?\.\d\d?")
TIMES = (dates.LIKE_A_DATE, dates.MAY_BE_A_DATE, clock.CLOCK)
WIDE_MARKS = str.maketrans("．，＋－", ".,+-")
UNIT_MARKS = "%$€£ \u00a0"
# What a spreadsheet saves for a failed formula, such as #DIV/0! or #NV, or for a narrow column.
FORMULA_ERROR = re.compile(r"#([^\sa-z]+[!?]|NV|[^\W\da-z]/[^\W\da-z]|#+)")
UNSAVED_FORMULA = "#UNCOMPUTED!"
# A cell that is empty or part of a ruled line. A single dash is a value or a missing value.
LINE = re.compile(r"\s*([-=_+|:*][-=_+|:*\s]{2,})?")


@dataclass(frozen=True)
class Block:
    """A block of table rows: their row numbers in the file (B,), and an Arrow array per column.

    `left_out` holds the numbers of the empty or dropped rows in or before this block.
    """

    rows: Array
    columns: list[pa.Array]
    left_out: tuple[int, ...] = ()

    def only(self, kept: Array) -> "Block":
        """The block's rows where the (B,) mask is true. The others are recorded in `left_out`."""
        if kept.all():
            return self
        columns = [column.filter(kept) for column in self.columns]
        return Block(self.rows[kept], columns, (*self.left_out, *self.rows[~kept].tolist()))

    @classmethod
    def of_text(cls, rows: list[Row]) -> "Block":
        """Build a block from numbered rows of text cells, all of equal width."""
        numbers, cells = zip(*rows, strict=True)
        columns = [pa.array(column, pa.string()) for column in zip(*cells, strict=True)]
        return cls(np.array(numbers), columns)


@dataclass(frozen=True)
class Cells:
    """A file of untyped cells, before its header and its data rows have been identified.

    `rows()` iterates over all rows. So does `chunks(first, width)`, which yields whole blocks where
    the rows from `first` on are regular and have that width. `count(first, width, most)` quickly
    estimates the number of data rows. A workbook has no `delimiter`.
    """

    rows: Callable[[], Iterator[Row]]
    chunks: Callable[[int, int], Iterator[Block | list[Row]]]
    count: Callable[[int, int, int], int]
    delimiter: str | None = None


def sample_of(items: Iterable[Item], size: Callable[[Item], int]) -> list[Item]:
    """The first SAMPLE_ROWS rows or lines of a file, or fewer if they are very long."""
    sample = []
    total = 0
    for item in islice(items, SAMPLE_ROWS):
        sample.append(item)
        total = total + size(item)
        if total > SAMPLE_CHARACTERS:
            break
    return sample


def tidy(text: str) -> str:
    """Normalize text to Unicode NFC, and strip the spaces around it."""
    return unicodedata.normalize("NFC", text).strip()


def loose(name: str) -> str:
    """Normalize a column name for matching: lower case, without separators between words."""
    return re.sub(r"^[#']|[\s_.:-]", "", tidy(name).casefold())


def trimmed(cells: list[str]) -> list[str]:
    """A row without its trailing empty cells."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def is_number(cell: str) -> bool:
    """Whether the cell is a number in any locale's format."""
    return bool(NUMBER.fullmatch(cell.strip().translate(WIDE_MARKS))) and not _is_dotted_date(cell)


def _is_dotted_date(cell: str) -> bool:
    return bool(DOTTED_DATE.fullmatch(cell.strip()))


def with_ascii_digits(cell: str) -> str:
    """Replace full-width digits, and the digits of other scripts, by 0 to 9."""
    return re.sub(r"\d", lambda digit: str(int(digit[0])), cell.translate(WIDE_MARKS))


def has_unit(cell: str) -> bool:
    """Whether the cell is a number with a per cent or currency sign."""
    return not is_number(cell) and is_number(cell.strip(UNIT_MARKS))


def is_meant_as_number(cell: str) -> bool:
    """Whether the cell was meant as a number, even if it can't be read as one."""
    # Accountants write a negative amount as (1.50) or 1.50-.
    amount = cell.strip()
    if "." in amount or "," in amount:
        amount = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"\1\2", amount)
    return is_number(amount.strip(UNIT_MARKS)) or bool(FORMULA_ERROR.fullmatch(cell.strip()))


def looks_missing(cell: str) -> bool:
    """Whether the cell is empty or is one of the default missing-value markers."""
    return cell.strip().lower() in ("", *DEFAULT_MISSING_MARKERS)


def mostly_numbers(column: Sequence[str]) -> bool:
    """Whether most of a column's non-missing cells were meant as numbers."""
    return _mostly(is_meant_as_number, column)


def mostly_times(column: Sequence[str]) -> bool:
    """Whether most of a column's non-missing cells are dates, times or durations."""
    return _mostly(is_time, column)


def is_time(cell: str) -> bool:
    """Whether the cell looks like a date, a time or a duration."""
    return any(form.fullmatch(cell.strip()) for form in TIMES)


def _mostly(is_such: Callable[[str], bool], column: Sequence[str]) -> bool:
    present = [cell for cell in column if not looks_missing(cell)]
    return 2 * sum(map(is_such, present)) > len(present)


def is_blank_or_rule(cells: list[str]) -> bool:
    """Whether a row is empty or is a ruled line, such as `-----`."""
    return all(map(LINE.fullmatch, cells))


def is_data(cells: list[str], numeric: set[int]) -> bool:
    """Whether a row looks like data: its `numeric` columns hold numbers or missing values."""
    filled = [cells[j] for j in numeric if j < len(cells) and cells[j].strip()]
    values = sum(is_meant_as_number(c) or looks_missing(c) or _is_dotted_date(c) for c in filled)
    return 2 * values > len(numeric) or values == len(filled) > 1


def starts_with_comment(cells: list[str]) -> bool:
    """Whether a row starts with a # that is not part of a spreadsheet error such as #REF!."""
    first = cells[0].strip()
    is_value = FORMULA_ERROR.fullmatch(first) and (first.strip("#") or len(trimmed(cells)) > 1)
    return first.startswith("#") and not is_value and not looks_missing(first)
