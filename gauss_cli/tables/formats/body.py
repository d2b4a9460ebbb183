"""Reads the rows below a header. A row that is neither data nor empty is reported by number."""

from collections.abc import Iterator
from dataclasses import replace

from gauss_cli.core.errors import InputError, listing, warn
from gauss_cli.tables.formats.cells import (
    Block,
    Cells,
    is_blank_or_rule,
    is_data,
    is_number,
    looks_missing,
    starts_with_comment,
    trimmed,
)


def data_blocks(
    cells: Cells, first: int, width: int, numeric: set[int], read_as_numbers: set[int]
) -> Iterator[Block]:
    """Yield the data rows from row `first` on, skipping comments, ruled lines and empty rows."""
    comments = []
    empty = list[int]()
    for chunk in cells.chunks(first, width):
        if not isinstance(chunk, Block):
            rows = []
            for number, row in (each for each in chunk if each[0] >= first):
                if not any(map(str.strip, row)):
                    empty.append(number)
                elif is_blank_or_rule(row) or _is_comment(
                    row, width, numeric, 0 in read_as_numbers
                ):
                    comments.append(number)
                else:
                    rows.append((number, _resized(number, row, width, cells)))
            if not rows:
                continue
            chunk = Block.of_text(rows)
        yield replace(chunk, left_out=tuple(empty))
        empty.clear()
    if comments:
        warn(f"skipped as comments or ruled lines: row {listing(comments)}.")


def _is_comment(row: list[str], width: int, numeric: set[int], starts_with_number: bool) -> bool:
    """Whether a row that starts with # is a comment, rather than data whose first cell has a #."""
    if "#" not in row[0] or not starts_with_comment(row):
        return False
    rest = row[0].strip().lstrip("#")
    if starts_with_number and (is_number(rest) or looks_missing(rest)):
        return True
    others = numeric - {0}
    if len(trimmed(row)) > width or (len(row) < width and not is_data(row, others)):
        return True
    if not is_data(row, others) and not all(looks_missing(row[j]) for j in others):
        return True
    # A tag such as #cats is a value, even if the rest of its row is missing.
    is_note = starts_with_number or rest[:1].isspace() or not rest
    return is_note and len(trimmed(row)) == 1 and (width > 1 or starts_with_number)


def _resized(number: int, row: list[str], width: int, cells: Cells) -> list[str]:
    """Pad or trim a row to the table's width, if only empty cells make the difference."""
    if len(row) == width:
        return row
    filled = [cell for cell in row if cell.strip()]
    short = trimmed(row)
    if cells.delimiter == "\t" and len(filled) == width:
        return filled
    # Workbooks omit a row's trailing empty cells. In a text file, a short row is an error.
    if len(short) <= width and (cells.delimiter is None or len(row) > width):
        return short + [""] * (width - len(short))
    raise InputError(
        f"row {number} has {len(short)} cells, but the table has {width} columns. "
        "Look for a missing value, a stray separator or a note among the rows."
    )
