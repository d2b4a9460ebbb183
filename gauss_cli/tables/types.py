"""Determines each column's type: as the user or the format declares it, or from its cells."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.tables import dates, ids, spellings
from gauss_cli.tables.formats.cells import Block, is_meant_as_number, is_number
from gauss_cli.tables.formats.sheet import Sheet, as_text
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.spellings import DATE

# The type of a numeric column that nobody declared. Its values decide if it is integer.
UNDECLARED = ""
CATEGORY = "category"
BOOLEAN = "boolean"
ID = "id"
# Types are found from the first rows.
MAX_ROWS = 200_000
MAX_CELLS = 4_000_000
FEW_SIGNS = 5
MAY_BE_VALUES = ("na", "-")
FLOAT_DIGITS = 15
# Floats can't be codes, and the first few show whether they may be dates such as 20240131.
FEW_FLOATS = 100
LIKE_A_CODE = rf"^\s*(0\d+|\d{{16,}}|\+|{dates.EIGHT_DIGITS})\s*$"

# How often each cell occurs, by column.
Counts = dict[int, Counter[str]]


def listed_categories(sheet: Sheet, settings: TableReading) -> tuple[set[int], bool]:
    """The columns that `categorical` names, and whether it asks for every text column too."""
    if not isinstance(settings.categorical, list):
        return set(), settings.categorical == "auto"
    names = [
        n for n in settings.categorical if n != "auto" or "auto" in map(str.lower, sheet.names)
    ]
    return set(map(sheet.column, names)), len(names) < len(settings.categorical)


def declared_types(
    sheet: Sheet, columns: Collection[int], settings: TableReading
) -> dict[int, str]:
    """The type strings that the settings or the file format declare, by column position."""
    listed, is_auto = listed_categories(sheet, settings)
    typed = {sheet.column(which): kind for which, kind in settings.types.items()}
    nominal = {j for j in columns if j in sheet.nominal and j not in typed}
    like_numbers = {j for j in nominal if all(map(is_number, sheet.nominal[j]))}
    if isinstance(settings.categorical, list) and not is_auto:
        nominal -= like_numbers
    elif like_numbers:
        warn(
            f"{listing(repr(sheet.names[j]) for j in sorted(like_numbers))}: declared nominal, and "
            f"so read as categories. To read numbers there, set {setting('categorical', [])}."
        )
    types = dict.fromkeys(listed | nominal | (sheet.text if is_auto else set()), CATEGORY)
    types |= dict.fromkeys(sheet.opaque, ID) | typed
    return {j: types[j] for j in columns if j in types}


def survey(sheet: Sheet, columns: Collection[int], declared: dict[int, str]) -> Counts:
    """Count the values in the first rows of each column that may not be plain numbers."""
    numbers = [j for j in columns if j not in declared and j in sheet.numeric]
    named_like_ids = {j for j in numbers if ids.ID_NAME.search(sheet.names[j])}
    settled = set(numbers) - named_like_ids - _with_codes(sheet, numbers)
    settled |= {j for j, kind in declared.items() if kind in ("number", "integer", BOOLEAN)}
    return _counted_cells(sheet, [j for j in columns if j not in settled])


def found_types(sheet: Sheet, counts: Counts, declared: dict[int, str]) -> dict[int, str]:
    """Infer the types of the non-numeric columns, and the formats of declared dates."""
    types = {}
    for j, column_counts in counts.items():
        cells = _without_missing(sheet, column_counts)
        if j not in declared:
            types[j] = _type_of(sheet.names[j], cells)
        elif declared[j] in spellings.SPELLED:
            types[j] = spellings.type_with_format(sheet.names[j], cells, declared[j])
        elif declared[j].startswith(DATE):
            types[j] = spellings.with_century(declared[j], cells)
    return {j: kind for j, kind in types.items() if kind != UNDECLARED}


def markers_that_are_values(
    sheet: Sheet, counts: Counter[str], among_numbers: Callable[[], set[str]]
) -> list[str]:
    """The categories that only look like missing values, such as a region NA or a grade -.

    Such a marker is missing only if the file also has it `among_numbers`, and the other categories
    don't resemble it as ZA and + do. A format with true nulls needs no markers at all.
    """
    others = _without_missing(sheet, counts)
    markers = sorted(counts.keys() - others.keys() - {""})
    if sheet.has_nulls:
        return markers
    forms = list(map(_character_pattern, others))
    return [
        marker
        for marker in markers
        if marker.lower() in MAY_BE_VALUES
        and (
            2 * forms.count(_character_pattern(marker)) >= max(len(forms), 1)
            or marker.lower() not in among_numbers()
        )
    ]


def markers_among(sheet: Sheet, columns: list[int]) -> set[str]:
    """Which of the markers that may be values occur in the first rows of these columns."""
    found = set()
    for block in _first_blocks(sheet, len(columns)):
        for j in columns:
            cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(block.columns[j])))
            found.update(
                cells.filter(pc.is_in(cells, pa.array(MAY_BE_VALUES))).unique().to_pylist()
            )
    return found


def recurring_id(sheet: Sheet, counts: Counts, kinds: dict[int, str]) -> int | None:
    """The position of the identifier that repeats most, such as a patient's, or None."""
    id_counts = {j: _without_missing(sheet, counts[j]) for j in counts if kinds[j] == ID}
    recurring = [j for j in id_counts if ids.groups_rows(id_counts[j])]
    return min(recurring, key=lambda j: len(id_counts[j]) / id_counts[j].total(), default=None)


def _character_pattern(cell: str) -> list[tuple[bool, bool, bool]]:
    return [(sign.isupper(), sign.islower(), sign in "+-") for sign in cell]


def _with_codes(sheet: Sheet, numbers: list[int]) -> set[int]:
    """The numeric columns whose first rows have a cell like a postal code or a compact date."""
    found = set()
    for block in _first_blocks(sheet, len(numbers)):
        for j in numbers:
            is_float = pa.types.is_floating(block.columns[j].type)
            cells = as_text(block.columns[j][: FEW_FLOATS if is_float else MAX_ROWS])
            if pc.any(pc.match_substring_regex(cells, LIKE_A_CODE)).as_py():
                found.add(j)
    return found


def _first_blocks(sheet: Sheet, columns: int) -> Iterator[Block]:
    """Yield the first blocks of a sheet, enough to infer the types of `columns` columns."""
    rows = 0
    for block in sheet.blocks(sheet.numeric) if columns else ():
        yield block
        rows += len(block.rows)
        if rows >= min(MAX_ROWS, MAX_CELLS / columns):
            return


def _are_codes(cells: Collection[str]) -> bool:
    """Whether cells are codes: digits that a float would change, or a few signs like + and 0."""
    if "+" in cells:
        return len(cells) <= FEW_SIGNS
    if not cells or not all(cell.isdecimal() for cell in cells):
        return False
    # A 05 beside a 5 is a number that was typed carelessly.
    shortest = min(map(len, cells))
    is_padded = shortest > 1 and any(cell.startswith("0") for cell in cells)
    return is_padded or max(map(len, cells)) > FLOAT_DIGITS


def _without_missing(sheet: Sheet, counts: Counter[str]) -> Counter[str]:
    markers = ("", *sheet.marks)
    return Counter({cell: count for cell, count in counts.items() if cell.lower() not in markers})


def types_in(
    sheet: Sheet, kinds: dict[int, str], given: Mapping[str, str], years: Mapping[int, float | None]
) -> dict[int, str]:
    """The type strings of a model's columns in a new sheet, whose date formats may differ.

    A format is `given`, or else detected as in training. `years` fix the century of two-digit
    years.
    """
    declared = {sheet.column(name): kind for name, kind in given.items()}
    dated = [j for j, kind in kinds.items() if kind.startswith(DATE)]
    for j, kind in declared.items():
        if j not in dated or not kind.startswith(f"{DATE}:"):
            raise InputError(
                f"{setting('types')} can only give the format of the model's dates here, not of "
                f"{sheet.names[j]!r}."
            )
    found = {}
    for j, column_counts in _counted_cells(sheet, [j for j in kinds if ":" in kinds[j]]).items():
        cells = _without_missing(sheet, column_counts)
        if j in declared:
            found[j] = spellings.with_century(declared[j], cells, years[j])
        else:
            found[j] = spellings.type_with_format(sheet.names[j], cells, kinds[j], years[j])
    return kinds | found


def has_too_many_categories(distinct: int, count: int) -> bool:
    """Whether `distinct` values in `count` rows are too many for a categorical column."""
    return distinct > max(count / 2, ids.FEW_CATEGORIES)


def _counted_cells(sheet: Sheet, columns: list[int]) -> Counts:
    """Count each distinct value in the first rows of the given columns."""
    counts: Counts = {j: Counter() for j in columns}
    for block in _first_blocks(sheet, len(columns)):
        for j in columns:
            found = pc.value_counts(pc.utf8_trim_whitespace(as_text(block.columns[j][:MAX_ROWS])))
            cells, numbers = (part.to_pylist() for part in found.flatten())
            counts[j].update(dict(zip(cells, numbers, strict=True)))
    return counts


def _type_of(name: str, counts: Counter[str]) -> str:
    total = counts.total()
    if kind := spellings.found_type(name, counts):
        return kind
    if ids.is_numeric_id(name, counts):
        return ID
    numbers = sum(count for cell, count in counts.items() if is_meant_as_number(cell))
    if not total or (2 * numbers > total and not _are_codes(counts)):
        return UNDECLARED
    if {cell.lower() for cell in counts} <= {"true", "false"}:
        return BOOLEAN
    return ID if ids.is_text_id(counts) else CATEGORY
