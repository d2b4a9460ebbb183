"""Finding the table among a file's first rows: its header, its width and its decimal mark."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from gauss_cli import limits
from gauss_cli.errors import InputError, listing, warn
from gauss_cli.io.cells import SAMPLE_ROWS, Cells, Row, is_number, open_cells
from gauss_cli.io.sheet import Sheet, is_data, is_missing, loose, trimmed
from gauss_cli.options import TableLayout

# A number such as 1,234, whose one mark may be a decimal mark or group its digits.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


def open_sheet(path: Path, layout: TableLayout, wanted: Sequence[str] = ()) -> Sheet:
    """`wanted` are column names that the caller expects, which help to tell the header."""
    cells = open_cells(path, layout)
    sample = list(islice(cells.rows(), SAMPLE_ROWS))
    columns = _columns(sample[len(sample) // 2 :])
    numeric = {j for j, column in enumerate(columns) if _mostly_numbers(column)}
    if not numeric:
        raise InputError("has no column of numbers. Check `delimiter`, and that it has data rows.")

    start = next((i for i, (_, row) in enumerate(sample) if is_data(row, numeric)), 0)
    candidates = [row for row in sample[:start] if _could_name(row[1], len(columns))]
    if cells.named:
        candidates, start = sample[:1], 1
    elif layout.header is False:
        candidates = []
    elif not candidates and (layout.header or _names(sample[start][1], wanted, numeric)):
        candidates, start = [sample[start]], start + 1
    above, data = sample[:start], sample[start:]
    if not data:
        raise InputError("holds no rows of data.")

    header = None
    if candidates:
        matching = [row for row in candidates if _names(row[1], wanted, set())]
        chosen = max(matching or candidates, key=lambda row: len(set(row[1]) - {""}))
        above.remove(chosen)
        header = _header(chosen, len(columns), cells.delimiter, data)
    elif above and layout.header is None and cells.delimiter != " ":
        _refuse_short_header(above[-1], len(columns))
    if above:
        warn(f"skipped above the data: row {listing(number for number, _ in above)}.")

    unnamed = {j for j in range(len(columns)) if not (header and header[j].strip())}
    ignored = {j for j in unnamed if not any(map(str.strip, columns[j]))}
    if header and loose(header[0]) in ("", "unnamed0") and not _has_fractions(columns[0]):
        ignored.add(0)
    decimal = layout.decimal or _decimal_mark(data, numeric, cells, layout.thousands)
    if decimal == layout.thousands:
        raise InputError("`decimal` and `thousands` can't be the same mark.")
    width = len(header or columns)
    return Sheet(cells, header, width, data[0][0], numeric, ignored, decimal, layout.thousands)


def _columns(rows: list[Row]) -> list[tuple[str, ...]]:
    """The columns of those rows that have the commonest width."""
    body = [trimmed(cells) for _, cells in rows]
    body = [cells for cells in body if not cells[0].startswith("#")] or body
    if not body:
        raise InputError("holds no rows of data.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    limits.check(width, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
    return list(zip(*(cells for cells in body if len(cells) == width), strict=True))


def _mostly_numbers(column: Sequence[str]) -> bool:
    present = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def _has_fractions(column: Sequence[str]) -> bool:
    return _mostly_numbers(column) and any("." in cell or "," in cell for cell in column)


def _could_name(cells: list[str], width: int) -> bool:
    filled = sum(bool(cell.strip("# ")) for cell in cells)
    return filled >= max(width - 1, min(width, 2)) and not (width == 2 and filled > 2)


def _names(cells: list[str], wanted: Sequence[str], numeric: set[int]) -> bool:
    """Whether a row holds a wanted name, or numbers its columns from 0 as pandas does."""
    counted = [cells[j].strip() for j in sorted(numeric) if j < len(cells) and cells[j].strip()]
    counts_from_zero = len(counted) > 2 and counted == [str(j) for j in range(len(counted))]
    names = {loose(name) for name in wanted if not is_number(name)}
    return counts_from_zero or any(loose(cell.lstrip("#")) in names for cell in cells)


def _header(row: Row, width: int, delimiter: str | None, data: list[Row]) -> list[str]:
    cells = row[1]
    if len(cells) == width - 1 and delimiter:
        # R's write.table gives its column of row names no header cell.
        firsts = [line[0] for _, line in data]
        if len(set(firsts)) < len(firsts) or _has_fractions(firsts):
            _refuse_short_header(row, width)
        return ["", *cells]
    names = trimmed([re.sub(r"^#\s*", "", cells[0]), *cells[1:]])
    if delimiter in (" ", "\t") and len(names) > width:
        names = [name for name in names if name.strip()]
    return names + [""] * (width - len(names))


def _refuse_short_header(row: Row, width: int) -> None:
    """Names that don't line up with the data may mean that a number was split in two."""
    number, cells = row
    if (count := sum(bool(cell.strip()) for cell in cells)) > 1 and not cells[0].startswith("#"):
        raise InputError(
            f"row {number} has {count} names, but the rows below have {width} cells. Look for a "
            "missing name, or for commas inside numbers. If it is a title, set `header` to false."
        )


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
