"""Detects a table's layout from a file's first rows: header, width and decimal separator."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.storage import sources
from gauss_cli.tables.formats import text, typed
from gauss_cli.tables.formats.arff import open_arff
from gauss_cli.tables.formats.body import data_blocks
from gauss_cli.tables.formats.cells import (
    Cells,
    Row,
    has_unit,
    is_blank_or_rule,
    is_number,
    is_time,
    looks_missing,
    loose,
    mostly_numbers,
    mostly_times,
    sample_of,
    starts_with_comment,
)
from gauss_cli.tables.formats.header import (
    find_header,
    has_fractions,
    may_be_wavelengths,
    names_in,
    refuse_short_header,
)
from gauss_cli.tables.formats.sheet import Sheet, number_pattern
from gauss_cli.tables.formats.text_file import COMPRESSIONS, FORMATS, TextFile
from gauss_cli.tables.options import UTF_8, TableLayout

# A number such as 1,234, whose separator may be a decimal or a thousands separator.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True)
class KnownLayout:
    """The file layout of a model's training table, which resolves ambiguities in new files.

    The `encoding` is only used in advice. Assuming it for another file could silently garble the
    text.
    """

    delimiter: str | None = None
    decimal: str = "."
    thousands: str | None = None
    encoding: str = UTF_8
    sheet: str | None = None
    missing_marks: list[str] | None = None


def open_sheet(
    path: Path, layout: TableLayout, wanted: Sequence[str] = (), known: KnownLayout | None = None
) -> Sheet:
    """Open a table file of any format. `wanted` are expected names, which help find the header."""
    known = known or KnownLayout()
    sheet = _open(path, layout, wanted, known)
    limits.check(sheet.width, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
    return sheet.with_missing_markers(
        known.missing_marks if layout.missing_marks is None else layout.missing_marks
    )


def _open(path: Path, layout: TableLayout, wanted: Sequence[str], known: KnownLayout) -> Sheet:
    suffix = path.suffix.lower()
    inner_suffix = Path(path.stem).suffix.lower() if suffix in COMPRESSIONS else suffix
    if suffix in sources.PARQUET_SUFFIXES or path.is_dir():
        return typed.open_parquet(path)
    if suffix == ".npz":
        return typed.open_npz(path)
    if inner_suffix == ".arff":
        return open_arff(TextFile(path, layout.encoding, known.encoding))
    if suffix in (".xlsx", ".xlsm"):
        from gauss_cli.tables.formats.workbook import open_workbook  # Slow to import.

        return _find_table(open_workbook(path, layout, known.sheet), layout, wanted, known)
    if suffix in (".xls", ".ods", ".npy", ".mat", ".h5", ".feather", ".zst"):
        raise InputError(f"{suffix} isn't read as a table. Save it as {FORMATS}.")
    return _find_table(
        text.open_text(
            TextFile(path, layout.encoding, known.encoding), layout.delimiter, known.delimiter
        ),
        layout,
        wanted,
        known,
    )


def _find_table(
    cells: Cells, layout: TableLayout, wanted: Sequence[str], known: KnownLayout
) -> Sheet:
    lines: list[int] = []

    def filled_rows() -> Iterator[Row]:
        for number, row in cells.rows():
            if not is_blank_or_rule(row):
                yield number, row
            elif any(map(str.strip, row)):
                lines.append(number)

    sample = sample_of(filled_rows(), lambda row: len(row[1]) + sum(map(len, row[1])))
    columns = _columns(sample[len(sample) // 2 :], cells.delimiter)
    numeric = {j for j, column in enumerate(columns) if mostly_numbers(column)}
    filled = {j for j, column in enumerate(columns) if any(map(str.strip, column))}
    had_none = bool(known.delimiter) and not wanted
    timed = {j for j, column in enumerate(columns) if j not in numeric and mostly_times(column)}

    def is_whole(row: list[str]) -> bool:
        # Workbooks omit trailing empty cells, and spaces also separate the words of a title.
        return cells.delimiter is None or (len(row) == len(columns) and cells.delimiter != " ")

    # The header search only knows numbers, so each time in a column of times is replaced by a
    # number. A date above a column of numbers stays a name.
    plain = [
        (
            number,
            [f"{number}.0" if j in timed and is_time(cell) else cell for j, cell in enumerate(row)],
        )
        for number, row in sample
    ]
    chosen, start = find_header(
        plain, numeric | timed, len(filled), is_whole, layout.header, wanted, had_none
    )
    chosen = chosen and sample[plain.index(chosen)]
    above = [row for row in sample[:start] if row is not chosen]
    data = sample[start:]
    if not (data and filled):
        raise InputError("holds no rows of data.")
    header = None
    width = max(filled) + 1
    if chosen:
        header = names_in(chosen, width, len(columns), cells.delimiter, data)
        width = len(header)
    elif above and layout.header is None and cells.delimiter != " ":
        refuse_short_header(above[-1], width)
    elif layout.header is None and may_be_wavelengths(data, numeric):
        warn(
            f"row {data[0][0]} is read as data. If it names the columns, set {setting('header')} "
            "to true."
        )
    if skipped := sorted([row[0] for row in above] + [n for n in lines if n < data[0][0]]):
        warn(f"skipped above the table: row {listing(skipped)}.")

    unnamed = {j for j in range(width) if not (header and header[j].strip())}
    used = {j for _, row in data for j, cell in enumerate(row) if cell.strip()}
    ignored = unnamed - used
    corner = min(filled)
    if header and loose(header[corner]) in ("", "unnamed0") and not has_fractions(columns[corner]):
        ignored.add(corner)
    decimal, thousands = _number_marks(data, numeric, cells.delimiter, layout, known)
    return Sheet(
        header=header,
        width=width,
        blocks=partial(data_blocks, cells, data[0][0], width, numeric),
        count=partial(cells.count, data[0][0], width),
        numeric=numeric,
        text={j for j in filled - numeric if not all(map(looks_missing, columns[j]))},
        ignored=ignored,
        with_units={j for j in numeric if any(map(has_unit, columns[j]))},
        delimiter=cells.delimiter,
        decimal=decimal,
        thousands=thousands,
        is_text=cells.delimiter is not None,
    )


def _columns(rows: list[Row], delimiter: str | None) -> list[tuple[str, ...]]:
    """Transpose into columns the sampled rows that have the most frequent width."""
    body = [cells for _, cells in rows]
    body = [cells for cells in body if not starts_with_comment(cells)] or body
    if not body:
        raise InputError("holds no rows of data.")
    if delimiter is None:
        # Workbooks omit a row's trailing empty cells.
        longest = max(map(len, body))
        body = [cells + [""] * (longest - len(cells)) for cells in body]
    width = Counter(map(len, body)).most_common(1)[0][0]
    limits.check(width, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
    return list(zip(*(cells for cells in body if len(cells) == width), strict=True))


def _number_marks(
    rows: list[Row],
    numeric: set[int],
    delimiter: str | None,
    layout: TableLayout,
    known: KnownLayout,
) -> tuple[str, str | None]:
    """The decimal and thousands separators: as given, as in training, or as the cells show."""
    if layout.decimal and layout.decimal == layout.thousands:
        raise InputError(
            f"{setting('decimal')} and {setting('thousands')} can't be the same character."
        )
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
            f"row {marked[0][0]}: the separator in {marked[0][1]!r} may be decimal or group "
            f"thousands. Set {setting('decimal')} or {setting('thousands')}."
        )
    return "," if marked is commas else ".", layout.thousands
