"""Finding the table among a file's first rows: its header, its width and its decimal mark."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from gauss_cli import limits
from gauss_cli.errors import InputError, listing, setting, warn
from gauss_cli.io.tables import text, typed
from gauss_cli.io.tables.arff import open_arff
from gauss_cli.io.tables.cells import (
    SAMPLE_ROWS,
    Block,
    Cells,
    Row,
    has_unit,
    is_data,
    is_number,
    looks_missing,
    loose,
    mostly_numbers,
    stands_for_number,
    starts_with_remark,
    trimmed,
)
from gauss_cli.io.tables.sheet import Sheet, number_pattern
from gauss_cli.io.tables.workbook import open_workbook
from gauss_cli.options import TableLayout

# A number such as 1,234, whose one mark may be a decimal mark or group its digits.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True)
class KnownLayout:
    """How a model's training table was read. It settles what another file leaves open."""

    delimiter: str | None = None
    decimal: str = "."
    thousands: str | None = None
    encoding: str = TableLayout().encoding
    sheet: str | None = None
    missing_marks: list[str] | None = None


def open_sheet(
    path: Path, layout: TableLayout, wanted: Sequence[str] = (), known: KnownLayout | None = None
) -> Sheet:
    """`wanted` are column names that the caller expects, which help to tell the header."""
    known = known or KnownLayout()
    try:
        sheet = _open(path, layout, wanted, known)
    except InputError as error:
        # A file in UTF-8, such as our own output, shows that by itself.
        is_open = "encoding" not in layout.model_fields_set and known.encoding != layout.encoding
        if not (is_open and isinstance(error.__cause__, UnicodeError)):
            raise
        sheet = _open(path, layout.model_copy(update={"encoding": known.encoding}), wanted, known)
    limits.check(sheet.width, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
    return sheet.with_marks(
        known.missing_marks if layout.missing_marks is None else layout.missing_marks
    )


def _open(path: Path, layout: TableLayout, wanted: Sequence[str], known: KnownLayout) -> Sheet:
    suffix = path.suffix.lower()
    inner_suffix = Path(path.stem).suffix.lower() if suffix in text.COMPRESSIONS else suffix
    if suffix in (".parquet", ".pq"):
        return typed.open_parquet(path)
    if suffix == ".npz":
        return typed.open_npz(path)
    if inner_suffix == ".arff":
        return open_arff(path, layout.encoding)
    if suffix in (".xlsx", ".xlsm"):
        return _find_table(open_workbook(path, layout, known.sheet), layout, wanted, known)
    if suffix in (".xls", ".ods", ".npy", ".mat", ".h5", ".feather", ".zst"):
        raise InputError(
            f"{suffix} isn't read as a table. Save it as CSV, Parquet, .xlsx, ARFF or .npz."
        )
    return _find_table(text.open_text(path, layout, known.delimiter), layout, wanted, known)


def _find_table(
    cells: Cells, layout: TableLayout, wanted: Sequence[str], known: KnownLayout
) -> Sheet:
    sample = list(islice(cells.rows(), SAMPLE_ROWS))
    columns = _columns(sample[len(sample) // 2 :], cells.delimiter)
    numeric = {j for j, column in enumerate(columns) if mostly_numbers(column)}
    filled = {j for j, column in enumerate(columns) if any(map(str.strip, column))}
    chosen, start = _find_header(sample, numeric, len(filled), layout.header, wanted)
    above, data = [row for row in sample[:start] if row is not chosen], sample[start:]
    if not data:
        raise InputError("holds no rows of data.")

    header, width = None, max(filled) + 1
    if chosen:
        header = _names(chosen, width, len(columns), cells.delimiter, data)
        width = len(header)
    elif above and layout.header is None and cells.delimiter != " ":
        _refuse_short_header(above[-1], width)
    elif layout.header is None and _may_be_wavelengths(data, numeric):
        warn(
            f"row {data[0][0]} is read as data. If it names the columns, set {setting('header')} "
            "to true."
        )
    if above:
        warn(f"skipped above the data: row {listing(number for number, _ in above)}.")

    unnamed = {j for j in range(width) if not (header and header[j].strip())}
    used = {j for _, row in data for j, cell in enumerate(row) if cell.strip()}
    ignored = unnamed - used
    corner = min(filled)
    if header and loose(header[corner]) in ("", "unnamed0") and not _has_fractions(columns[corner]):
        ignored.add(corner)
    decimal, thousands = _number_marks(data, numeric, cells.delimiter, layout, known)
    return Sheet(
        header=header,
        width=width,
        blocks=partial(_data_blocks, cells, data[0][0], width, numeric),
        numeric=numeric,
        text={j for j in filled - numeric if not all(map(looks_missing, columns[j]))},
        ignored=ignored,
        with_units={j for j in numeric if any(map(has_unit, columns[j]))},
        delimiter=cells.delimiter,
        decimal=decimal,
        thousands=thousands,
    )


def _columns(rows: list[Row], delimiter: str | None) -> list[tuple[str, ...]]:
    """The columns of those rows that have the commonest width."""
    body = [cells for _, cells in rows]
    body = [cells for cells in body if not starts_with_remark(cells)] or body
    if not body:
        raise InputError("holds no rows of data.")
    if delimiter is None:
        # Workbooks leave out a row's empty last cells.
        longest = max(map(len, body))
        body = [cells + [""] * (longest - len(cells)) for cells in body]
    width = Counter(map(len, body)).most_common(1)[0][0]
    limits.check(width, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
    return list(zip(*(cells for cells in body if len(cells) == width), strict=True))


def _has_fractions(column: Sequence[str]) -> bool:
    return mostly_numbers(column) and any("." in cell or "," in cell for cell in column)


def _find_header(
    sample: list[Row], numeric: set[int], width: int, has_header: bool | None, wanted: Sequence[str]
) -> tuple[Row | None, int]:
    """The row of names, if any, and the index in the sample at which the data start."""

    def starts_data(cells: list[str]) -> bool:
        if starts_with_remark(cells) and 0 in numeric:
            return False
        return is_data(cells, numeric) if numeric else _could_name(cells, width)

    start = next((i for i, (_, cells) in enumerate(sample) if starts_data(cells)), 0)
    if has_header is False:
        return None, start
    first = sample[start]
    candidates = [row for row in sample[:start] if _could_name(row[1], width)]
    matching = [row for row in candidates if _has_wanted_names(row[1], wanted)]
    if not matching and _has_wanted_names(first[1], wanted):
        return first, start + 1
    if candidates:
        header = max(matching or candidates, key=lambda row: len(set(row[1]) - {""}))
        below = range(sample.index(header) + 1, start)
        return header, next((i for i in below if _is_mostly_gaps(sample[i][1], numeric)), start)
    heads_categories = not numeric and _heads_categories(first[1], sample[start + 1 :])
    if has_header or heads_categories or _counts_from_zero(first[1], numeric):
        return first, start + 1
    if not numeric and not _recurs(first[1], sample[start + 1 :]):
        raise InputError(
            "has no column of numbers, so its header can't be told from its data. Check "
            f"{setting('delimiter')} and that it has data rows, or set {setting('header')}."
        )
    return None, start


def _is_mostly_gaps(cells: list[str], numeric: set[int]) -> bool:
    """Whether a row under the header is data with few values, and no row of units or subtitle."""
    values = [cells[j] for j in numeric if j < len(cells) and cells[j].strip()]
    has_text = not all(stands_for_number(cell) or looks_missing(cell) for cell in values)
    return not has_text and (bool(values) or len(trimmed(cells)) > 1)


def _could_name(cells: list[str], width: int) -> bool:
    filled = sum(bool(cell.strip("# ")) for cell in cells)
    return filled >= max(width - 1, min(width, 2)) and not (width == 2 and filled > 2)


def _has_wanted_names(cells: list[str], wanted: Sequence[str]) -> bool:
    """One name in words is enough. Names that are numbers must all be there."""
    present, names = set(map(loose, cells)), set(map(loose, wanted))
    if words := {loose(name) for name in wanted if not is_number(name)}:
        return bool(words & present)
    return len(names) > 1 and set(wanted) <= {cell.strip() for cell in cells}


def _counts_from_zero(cells: list[str], numeric: set[int]) -> bool:
    """pandas numbers the columns of an array so."""
    counted = [cells[j].strip() for j in sorted(numeric) if j < len(cells) and cells[j].strip()]
    return len(counted) > 2 and counted == [str(j) for j in range(len(counted))]


def _recurs(cells: list[str], rows: list[Row]) -> bool:
    """Whether each cell comes again in its column, as a category does and a name doesn't."""
    return all(any(row[j : j + 1] == [cell] for _, row in rows) for j, cell in enumerate(cells))


def _heads_categories(cells: list[str], rows: list[Row]) -> bool:
    """Whether no cell comes again in its column, where two columns have no other lone cell."""
    below = [Counter(row[j] for _, row in rows if j < len(row)) for j in range(len(cells))]
    repeating = sum(min(counts.values(), default=0) > 1 for counts in below)
    return repeating > 1 and not any(cell in c for cell, c in zip(cells, below, strict=True))


def _may_be_wavelengths(data: list[Row], numeric: set[int]) -> bool:
    """Whether the first row alone holds rising whole numbers."""

    def rises(cells: list[str]) -> bool:
        values = [cells[j].strip() for j in sorted(numeric) if j < len(cells)]
        are_whole = len(values) > 2 and all(map(str.isdecimal, values))
        return are_whole and list(map(int, values)) == sorted(set(map(int, values)))

    return rises(data[0][1]) and not any(rises(cells) for _, cells in data[1:])


def _names(row: Row, filled: int, width: int, delimiter: str | None, data: list[Row]) -> list[str]:
    """A name for each column. The data's rows have `width` cells, of which `filled` are in use."""
    cells = row[1]
    if len(cells) == filled - 1 and delimiter:
        # R's write.table gives its column of row names no header cell.
        firsts = [line[0] for _, line in data]
        if len(set(firsts)) < len(firsts) or _has_fractions(firsts):
            _refuse_short_header(row, filled)
        return ["", *cells]
    names = trimmed(cells)
    if names[0].strip() != "#" or len(names) > width:
        names[0] = re.sub(r"^#\s*", "", names[0])
    if delimiter in (" ", "\t") and len(names) > width:
        names = [name for name in names if name.strip()]
    return names + [""] * (filled - len(names))


def _refuse_short_header(row: Row, width: int) -> None:
    """Names that don't line up with the data may mean that a number was split in two."""
    number, cells = row
    if (count := sum(bool(cell.strip()) for cell in cells)) > 1 and not cells[0].startswith("#"):
        raise InputError(
            f"row {number} has {count} names, but the rows below have {width} cells. Look for a "
            "missing name, or for commas inside numbers. If it is a title, set "
            f"{setting('header')} to false."
        )


def _number_marks(
    rows: list[Row],
    numeric: set[int],
    delimiter: str | None,
    layout: TableLayout,
    known: KnownLayout,
) -> tuple[str, str | None]:
    """The decimal and the thousands mark: as given, or as in training, or as the cells show."""
    if layout.decimal and layout.decimal == layout.thousands:
        raise InputError(f"{setting('decimal')} and {setting('thousands')} can't be the same mark.")
    if layout.decimal:
        return layout.decimal, layout.thousands
    if layout.thousands in (".", ","):
        return "," if layout.thousands == "." else ".", layout.thousands

    texts = [(number, row[j].strip()) for number, row in rows for j in numeric if j < len(row)]
    texts = [(number, cell) for number, cell in texts if is_number(cell)]
    pattern = re.compile(number_pattern(known.decimal, known.thousands))
    as_in_training = all(pattern.match(re.sub(r"\s", " ", cell.lower())) for _, cell in texts)
    as_in_training = as_in_training and bool(delimiter) and not layout.thousands
    if as_in_training and delimiter == known.delimiter:
        return known.decimal, known.thousands

    commas, points = ([t for t in texts if mark in t[1]] for mark in ",.")
    marked = commas if len(commas) > len(points) else points
    doubtful = marked is commas or delimiter == ";"
    is_ambiguous = doubtful and all(GROUPED.fullmatch(cell) for _, cell in marked)
    if marked and (
        is_ambiguous or (as_in_training and known.thousands == "." and marked is points)
    ):
        raise InputError(
            f"row {marked[0][0]}: the mark in {marked[0][1]!r} may be decimal or group thousands. "
            f"Set {setting('decimal')} or {setting('thousands')}."
        )
    return "," if marked is commas else ".", layout.thousands


def _data_blocks(
    cells: Cells, first: int, width: int, numeric: set[int], read_as_numbers: set[int]
) -> Iterator[Block]:
    """The rows from `first` on, without remarks.

    A row that starts with # is data if it looks so, unless that # stands in a numeric feature.
    """
    skipped = []
    for chunk in cells.chunks(first, width):
        if isinstance(chunk, Block):
            yield chunk
            continue
        rows = []
        for number, row in chunk:
            if number < first:
                continue
            if "#" in row[0] and starts_with_remark(row):
                looks_like_data = is_data(row, numeric - {0}) or (not numeric and len(row) == width)
                if 0 in read_as_numbers or not looks_like_data:
                    if len(trimmed(row)) == width:
                        skipped.append(number)
                    continue
            rows.append((number, row if len(row) == width else _fitted(number, row, width, cells)))
        if rows:
            yield Block.of_text(rows)
    if skipped:
        warn(f"{len(skipped)} rows start with # and were skipped as remarks: {listing(skipped)}.")


def _fitted(number: int, row: list[str], width: int, cells: Cells) -> list[str]:
    """A row of another width as one of the table's, where only empty cells make the difference."""
    filled, short = [cell for cell in row if cell.strip()], trimmed(row)
    if cells.delimiter == "\t" and len(filled) == width:
        return filled
    # Workbooks leave out a row's empty last cells. In text, a short row is a fault.
    if len(short) <= width and (cells.delimiter is None or len(row) > width):
        return short + [""] * (width - len(short))
    raise InputError(
        f"row {number} has {len(short)} cells, but the table has {width} columns. "
        "Look for a missing value, a stray separator or a note among the rows."
    )
