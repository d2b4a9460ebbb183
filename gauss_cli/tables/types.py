"""The type of each column: as the user or the format declares it, or as its cells show."""

from collections import Counter
from collections.abc import Collection, Mapping

import pyarrow.compute as pc

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.tables import dates
from gauss_cli.tables.formats.cells import is_number, stands_for_number
from gauss_cli.tables.formats.sheet import Sheet, as_text
from gauss_cli.tables.options import TableReading

# A column that is read as numbers, whose values decide whether they are integers.
UNDECLARED = ""
CATEGORY = "category"
BOOLEAN = "boolean"
DATE = "date"
ID = "id"
# Types are found from the first rows, and a spelling of dates from this many of their values.
MAX_ROWS = 200_000
MAX_CELLS = 4_000_000
MAX_DATES = 2000
FEW_CATEGORIES = 20
FEW_ROWS = 5


def listed_categories(sheet: Sheet, keys: TableReading) -> tuple[set[int], bool]:
    """The columns that `categorical` names, and whether it asks for every text column too."""
    if not isinstance(keys.categorical, list):
        return set(), keys.categorical == "auto"
    names = [n for n in keys.categorical if n != "auto" or "auto" in map(str.lower, sheet.names)]
    return set(map(sheet.column, names)), len(names) < len(keys.categorical)


def declared_types(sheet: Sheet, columns: Collection[int], keys: TableReading) -> dict[int, str]:
    """The types that the settings or the format give to some of the columns."""
    listed, is_auto = listed_categories(sheet, keys)
    typed = {sheet.column(which): kind for which, kind in keys.types.items()}
    nominal = {j for j in columns if j in sheet.nominal and j not in typed}
    like_numbers = {j for j in nominal if all(map(is_number, sheet.nominal[j]))}
    if isinstance(keys.categorical, list) and not is_auto:
        nominal -= like_numbers
    elif like_numbers:
        warn(
            f"{listing(repr(sheet.names[j]) for j in sorted(like_numbers))}: declared nominal, and "
            f"so read as categories. To read numbers there, set {setting('categorical', [])}."
        )
    types = dict.fromkeys(listed | nominal | (sheet.text if is_auto else set()), CATEGORY) | typed
    return {j: types[j] for j in columns if j in types}


def found_types(sheet: Sheet, columns: Collection[int], declared: dict[int, str]) -> dict[int, str]:
    """The types of the columns that are not plain numbers, and the spellings of declared dates."""
    open_columns = [j for j in columns if j not in declared and j not in sheet.numeric]
    open_columns += [j for j, kind in declared.items() if kind == DATE]
    counts = _counted_cells(sheet, open_columns)
    types = {j: _type_of(sheet.names[j], own, j in declared) for j, own in counts.items()}
    return {j: kind for j, kind in types.items() if kind != UNDECLARED}


def types_in(sheet: Sheet, kinds: dict[int, str], given: Mapping[str, str]) -> dict[int, str]:
    """The types of a model's columns in a new sheet, whose dates may be spelled in another way.

    Their spelling is the one `given`, or else it is found as in training.
    """
    told = {sheet.column(name): kind for name, kind in given.items()}
    dated = [j for j, kind in kinds.items() if kind.startswith(DATE)]
    for j, kind in told.items():
        if j not in dated or not kind.startswith(f"{DATE}:"):
            raise InputError(
                f"{setting('types')} can only respell the model's dates here, not "
                f"{sheet.names[j]!r}."
            )
    counts = _counted_cells(sheet, [j for j in dated if j not in told])
    found = {j: _date_type(sheet.names[j], own, kinds[j]) for j, own in counts.items()}
    return kinds | told | found


def names_the_rows(distinct: int, count: int) -> bool:
    """Whether so many distinct words among `count` rows are too many for categories."""
    return distinct > max(count / 2, FEW_CATEGORIES)


def _counted_cells(sheet: Sheet, columns: list[int]) -> dict[int, Counter[str]]:
    """How often the first rows have each cell that is no gap."""
    if not columns:
        return {}
    counts: dict[int, Counter[str]] = {j: Counter() for j in columns}
    rows = 0
    for block in sheet.blocks(sheet.numeric):
        for j in columns:
            found = pc.value_counts(pc.utf8_trim_whitespace(as_text(block.columns[j][:MAX_ROWS])))
            cells, numbers = (part.to_pylist() for part in found.flatten())
            counts[j].update(dict(zip(cells, numbers, strict=True)))
        rows += len(block.rows)
        if rows >= min(MAX_ROWS, MAX_CELLS / len(columns)):
            break
    gaps = ("", *sheet.marks)
    return {
        j: Counter({c: n for c, n in counts[j].items() if c.lower() not in gaps}) for j in counts
    }


def _type_of(name: str, counts: Counter[str], is_date: bool) -> str:
    total = counts.total()
    like_dates = [cell for cell in counts if dates.LIKE_A_DATE.fullmatch(cell)]
    if is_date or 2 * sum(counts[cell] for cell in like_dates) > total:
        return _date_type(name, counts)
    if 2 * sum(n for cell, n in counts.items() if stands_for_number(cell)) > total or not total:
        return UNDECLARED
    if {cell.lower() for cell in counts} <= {"true", "false"}:
        return BOOLEAN
    is_id = names_the_rows(len(counts), total) or len(counts) == total >= FEW_ROWS
    return ID if is_id else CATEGORY


def _date_type(name: str, counts: Counter[str], of_training: str = "") -> str:
    """`date:SPELLING`. A model's own spelling stands unless another one fits better."""
    # A cell that is no date is named when the column is read.
    cells = list(filter(dates.LIKE_A_DATE.fullmatch, counts)) or list(counts) or ["1970-01-01"]
    cells = cells[:: len(cells) // MAX_DATES + 1]
    spellings = dates.spellings_of(cells, preferred=of_training.partition(":")[2])
    if len(spellings) == 1:
        return f"{DATE}:{spellings[0]}"
    if of_training and not spellings:
        return of_training
    choices = [setting("types", {name: f"{DATE}:{s}"}) for s in spellings or ["%d.%m.%Y"]]
    if spellings:
        raise InputError(
            f"column {name!r} has dates such as {cells[0]!r}, and none of them tells the day from "
            f"the month. Set {' or '.join(choices)}."
        )
    raise InputError(
        f"column {name!r} has cells such as {cells[0]!r}, but no one spelling of dates fits them "
        f"all. Correct them, or give their spelling, as in {choices[0]}. If they are no dates, set "
        f"{setting('types', {name: CATEGORY})}."
    )
