"""Finds the header row, between any titles above it and the data below it.

A row with all the table's separators is the header or data. A row can be a title only if it is
shorter, or stands above the header.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from gauss_cli.core.errors import InputError, setting, warn
from gauss_cli.tables.formats.cells import (
    Row,
    is_data,
    is_meant_as_number,
    is_number,
    looks_missing,
    loose,
    mostly_numbers,
    mostly_times,
    starts_with_comment,
    trimmed,
)

# A cell that was meant as a number, such as 12 cm or <0.5.
DIRTY_NUMBER = re.compile(r"\s*[-+<>~]?\s*[.,]?\d(?!/)")


def has_fractions(column: Sequence[str]) -> bool:
    """Whether a column has fractional numbers, and so is measurements rather than row names."""
    return mostly_numbers(column) and any("." in cell or "," in cell for cell in column)


def find_header(
    sample: list[Row],
    numeric: set[int],
    width: int,
    has_all_separators: Callable[[list[str]], bool],
    has_header: bool | None,
    wanted: Sequence[str],
    had_none: bool,
) -> tuple[Row | None, int]:
    """Find the header row, if any, and the index in the sample at which the data start.

    `numeric` are the columns of numbers, and `width` is the number of non-empty columns. `wanted`
    are expected column names. `had_none` says that the training table had no header.
    """

    def could_name(cells: list[str]) -> bool:
        filled = sum(bool(cell.strip("# ")) for cell in cells)
        is_too_long = filled > width and not has_all_separators(cells)
        is_a_sentence = is_too_long and (width == 2 or starts_with_comment(cells))
        return filled >= max(width - 1, min(width, 2)) and not is_a_sentence

    def is_a_row(cells: list[str]) -> bool:
        return has_all_separators(cells) and not starts_with_comment(cells)

    def starts_data(cells: list[str]) -> bool:
        if starts_with_comment(cells) and 0 in numeric:
            return False
        if not numeric:
            return could_name(cells)
        return is_data(cells, numeric) or 2 * _likeness(cells, numeric, sample) > len(
            trimmed(cells)
        )

    start = next((i for i, (_, cells) in enumerate(sample) if starts_data(cells)), 0)
    unnamed_start = next((i for i in range(start) if is_a_row(sample[i][1])), start)
    if has_header is False:
        return None, unnamed_start
    first = sample[start]
    candidates = [row for row in sample[:start] if could_name(row[1])]
    matching = [row for row in candidates if _has_wanted_names(row[1], wanted)]
    if not matching and _has_wanted_names(first[1], wanted):
        return first, start + 1
    if candidates:
        header = max(matching or candidates, key=lambda row: len(set(row[1]) - {""}))
        below = range(sample.index(header) + 1, start)
        faulty = (
            i for i in below if _is_faulty_data(sample[i][1], numeric, sample, has_all_separators)
        )
        return header, next(faulty, start)
    heads_categories = not numeric and _heads_categories(first[1], sample[start + 1 :])
    if has_header or heads_categories:
        return first, start + 1
    if _counts_from_zero(first[1], numeric):
        is_header = not (had_none and first[1][0].strip())
        if not is_header or not any(has_fractions(row) for _, row in sample[start + 1 :]):
            taken, other = ("the header", "false") if is_header else ("data", "true")
            warn(
                f"row {first[0]} is read as {taken}. If it isn't, "
                f"set {setting('header')} to {other}."
            )
        return (first, start + 1) if is_header else (None, start)
    if not numeric and not _recurs(first[1], sample[start + 1 :]):
        raise InputError(
            "has no column of numbers or dates, so its header can't be distinguished from its "
            f"data. Check {setting('delimiter')} and that it has data rows, or set "
            f"{setting('header')}."
        )
    return None, unnamed_start


def _likeness(cells: list[str], numeric: set[int], sample: list[Row]) -> int:
    """How many of a row's cells resemble their column: as a number, or as a repeated value."""
    # A header may be repeated further down.
    others = [row for _, row in sample if row != cells]
    return sum(
        is_meant_as_number(cell)
        if j in numeric
        else any(row[j : j + 1] == [cell] for row in others)
        for j, cell in enumerate(cells)
        if cell.strip()
    )


def _is_faulty_data(
    cells: list[str],
    numeric: set[int],
    sample: list[Row],
    has_all_separators: Callable[[list[str]], bool],
) -> bool:
    """Whether a row below the header is data with missing or bad cells, not units or a subtitle."""
    values = [cells[j] for j in numeric if j < len(cells) and cells[j].strip()]
    text_count = sum(bool(cell.strip()) for cell in cells) - len(values)
    if starts_with_comment(cells) or not (
        values or len(trimmed(cells)) > 1 or has_all_separators(cells)
    ):
        return False
    if all(map(looks_missing, values)) or any(map(DIRTY_NUMBER.match, values)):
        return True
    return (
        _likeness(cells, numeric, sample[len(sample) // 2 :]) > 0 or text_count > len(values) == 1
    )


def _has_wanted_names(cells: list[str], wanted: Sequence[str]) -> bool:
    """Whether a row has the expected column names: any one in words, or all if they are numbers."""
    present = set(map(loose, cells))
    names = set(map(loose, wanted))
    if text_names := {loose(name) for name in wanted if not is_number(name)}:
        return bool(text_names & present)
    return len(names) > 1 and set(wanted) <= {cell.strip() for cell in cells}


def _counts_from_zero(cells: list[str], numeric: set[int]) -> bool:
    """Whether a row is 0, 1, 2 and so on, which is the header that pandas gives an array."""
    counted = [cells[j].strip() for j in sorted(numeric) if j < len(cells) and cells[j].strip()]
    return len(counted) > 2 and counted == [str(j) for j in range(len(counted))]


def _recurs(cells: list[str], rows: list[Row]) -> bool:
    """Whether each cell of a row recurs in its column, as categories do and names don't."""
    return all(any(row[j : j + 1] == [cell] for _, row in rows) for j, cell in enumerate(cells))


def _heads_categories(cells: list[str], rows: list[Row]) -> bool:
    """Whether a row heads categorical columns: none of its cells recurs, but the others do."""
    below = [Counter(row[j] for _, row in rows if j < len(row)) for j in range(len(cells))]
    repeating = sum(min(counts.values(), default=0) > 1 for counts in below)
    return repeating > 1 and not any(cell in c for cell, c in zip(cells, below, strict=True))


def may_be_wavelengths(data: list[Row], numeric: set[int]) -> bool:
    """Whether only the first row is increasing whole numbers, like a header of wavelengths."""

    def rises(cells: list[str]) -> bool:
        values = [cells[j].strip() for j in sorted(numeric) if j < len(cells)]
        are_whole = len(values) > 2 and all(map(str.isdecimal, values))
        return are_whole and list(map(int, values)) == sorted(set(map(int, values)))

    return rises(data[0][1]) and not any(rises(cells) for _, cells in data[1:])


def names_in(
    row: Row, filled: int, width: int, delimiter: str | None, data: list[Row]
) -> list[str]:
    """The column names in a header row. Data rows have `width` cells, `filled` of them in use."""
    cells = row[1]
    if len(cells) == filled - 1 and delimiter:
        # R's write.table gives its column of row names no header cell.
        if not _name_the_rows([line[0].strip() for _, line in data]):
            refuse_short_header(row, filled)
        warn(f"row {row[0]} has one name too few, so the first column is read as R's row names.")
        return ["", *cells]
    names = trimmed(cells)
    if names[0].strip() == "#" and len(names) > width:
        names[0] = ""
    if delimiter in (" ", "\t") and len(names) > width:
        names = [name for name in names if name.strip()]
    return names + [""] * (filled - len(names))


def _name_the_rows(cells: list[str]) -> bool:
    """Whether cells look like row names: distinct text, or a count from 0 or 1."""
    if mostly_numbers(cells) or mostly_times(cells):
        return any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))
    return len(set(cells)) == len(cells)


def refuse_short_header(row: Row, width: int) -> None:
    """Raise `InputError` for a header with too few names: a number may have been split in two."""
    number, cells = row
    count = sum(bool(cell.strip()) for cell in cells)
    if count > 1 and not cells[0].startswith("#"):
        raise InputError(
            f"row {number} has {count} names, but the rows below have {width} cells. Look for a "
            "missing name, or for commas inside numbers. If it is a title, set "
            f"{setting('header')} to false."
        )
