"""Reads a table for training or testing, and assigns each column its role and type."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.storage import sources
from gauss_cli.tables import dates, ids, types
from gauss_cli.tables.form import Form
from gauss_cli.tables.formats.cells import loose
from gauss_cli.tables.formats.layout import KnownLayout, open_sheet
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.rows import EmptyColumnsError, RowReader
from gauss_cli.tables.table import Table
from gauss_cli.tables.zones import Zones

LABEL_NAMES = {"label", "labels", "class", "target"}


def read_table(
    path: Path, settings: TableReading, labelled: bool = True, finds_types: bool = False
) -> Table:
    """Read a training table. Missing values stay, unless `missing` refuses or drops them."""
    sheet = training_sheet(path, settings)
    return without_row_numbers(table_of(sheet, settings, labelled, finds_types), sheet, settings)


def training_sheet(path: Path, settings: TableReading, names: Sequence[str] = ()) -> Sheet:
    """Open a file that will be read whole.

    Column names in `names` and `settings` help find its header.
    """
    _check_size(path)
    listed = settings.categorical if isinstance(settings.categorical, list) else []
    named = [
        settings.label,
        settings.target_column,
        settings.group,
        *settings.drop,
        *listed,
        *settings.types,
        *names,
    ]
    return open_sheet(path, settings, [name for name in named if isinstance(name, str)])


def _check_size(path: Path) -> None:
    size = sum(file.stat().st_size for file in sources.files_of(path))
    limits.check(size, limits.TABLE_BYTES, "bytes", limits.SMALLER)


def table_of(sheet: Sheet, settings: TableReading, labelled: bool, finds_types: bool) -> Table:
    """Read the training table in a sheet. If it must be `labelled`, the label may be guessed.

    Unless `finds_types` is true, a text column without a declared type is refused.
    """
    group = None if settings.group is None else sheet.column(settings.group)
    left_out = sheet.ignored | {sheet.column(which) for which in settings.drop} | {group}
    outcome = settings.label if settings.target_column is None else settings.target_column
    label = None if outcome is None else sheet.column(outcome)
    if labelled and label is None:
        typed = types.listed_categories(sheet, settings)[0] | set(map(sheet.column, settings.types))
        label = _guess_label(sheet, left_out | typed)
    columns = [j for j in range(sheet.width) if j != label and j not in left_out]
    declared = types.declared_types(sheet, columns, settings)
    finds_types = finds_types or bool(settings.types)
    cells = types.survey(sheet, columns if finds_types else list(declared), declared)
    found = types.found_types(sheet, cells, declared)
    kinds = dict.fromkeys(columns, types.UNDECLARED) | declared | found
    positions = [j for j in columns if kinds[j] != types.ID]
    if columns and not positions:
        named = listing(repr(sheet.names[j]) for j in columns)
        raise InputError(f"has no feature columns, only identifiers: {named}.")
    if not positions:
        raise InputError(
            f"has no feature columns apart from its label. Check {setting('label')} and "
            f"{setting('drop')}."
        )

    names = sheet.names
    # A feature's name must be unique, or `apply` couldn't match it. This call raises.
    counts = Counter(names)
    for j in positions:
        if counts[names[j]] > 1:
            sheet.column(names[j])
    not_text = sheet.numeric | {j for j in positions if kinds[j] != types.CATEGORY}
    among_numbers = cache(partial(types.markers_among, sheet, sorted(not_text)))
    marks = sheet.delimiter, sheet.decimal, sheet.thousands
    form = Form(
        names=[names[j] for j in positions],
        positions=positions,
        width=sheet.width,
        named=sheet.header is not None,
        categorical=[names[j] for j in positions if kinds[j] in (types.CATEGORY, types.BOOLEAN)],
        label=None if label is None else names[label],
        label_position=label,
        label_is_text=label in sheet.text and label not in sheet.nominal,
        layout=KnownLayout(*marks, settings.encoding, settings.sheet, settings.missing_marks),
        types=[kinds[j] for j in positions] if found or settings.types else [],
        ids=[(j, names[j]) for j in columns if kinds[j] == types.ID],
        target_type=None if settings.target_column is None else _target_type(sheet, settings),
        found_categories=[names[j] for j in found if found[j] == types.CATEGORY],
        plain_words=[
            (names[j], word)
            for j in cells
            if kinds[j] == types.CATEGORY and settings.missing_marks is None
            for word in types.markers_that_are_values(sheet, cells[j], among_numbers)
        ],
        zones=[
            (names[j], asdict(Zones.fit(cells[j], kinds[j].partition(":")[2], sheet.zones.get(j))))
            for j in cells
            if "%z" in kinds[j]
        ],
    )
    recurring_id = types.recurring_id(sheet, cells, kinds) if group is None else None
    try:
        table = RowReader(sheet, form, settings, positions, label, recurring_id).read_all()
    except EmptyColumnsError as error:
        if error.columns == positions:
            raise
        warn(f"{error} It is not modelled.")
        sheet = replace(sheet, ignored=sheet.ignored.union(error.columns))
        return table_of(sheet, settings, labelled, finds_types)
    chosen = found.keys() | set(map(sheet.column, settings.types))
    for j, values in zip(positions, table.features, strict=True):
        if values.dtype == object:
            _check_categories(names[j], values, is_typed=j in chosen)
    is_guess = labelled and settings.label is None and loose(str(form.label)) not in LABEL_NAMES
    return replace(
        table,
        label_is_guess=is_guess,
        label_is_declared=label in sheet.nominal,
        has_undeclared_values=table.has_undeclared_values or bool(found),
    )


def without_row_numbers(table: Table, sheet: Sheet, settings: TableReading) -> Table:
    """Turn row-number columns into identifiers, since they leak the label of a sorted table.

    A column stays if its type is declared, or if no other feature would remain.
    """
    form = table.form
    declared = set(map(sheet.column, settings.types))
    pairs = enumerate(zip(form.positions, form.kinds, strict=True))
    undeclared = [i for i, (j, kind) in pairs if kind == types.UNDECLARED and j not in declared]
    numbering = [i for i in undeclared if ids.is_row_number(table.features[i])]
    if len(numbering) == len(form.names):
        numbering = []
    for i in undeclared:
        if i not in numbering and ids.is_monotonic(table.features[i]):
            warn(
                f"column {form.names[i]!r} follows the order of the rows, and so can leak the "
                f"label of a sorted table. If it is not a feature, add it to {setting('drop')}."
            )
    if not numbering:
        return table
    for name in (form.names[i] for i in numbering):
        warn(
            f"column {name!r} only numbers the rows, so it is not modelled. To model it, set "
            f"{setting('types', {name: 'integer'})}."
        )
    features = [values for i, values in enumerate(table.features) if i not in numbering]
    return replace(table, features=features, form=form.with_ids(numbering))


def _target_type(sheet: Sheet, settings: TableReading) -> str:
    assert settings.target_column is not None
    j = sheet.column(settings.target_column)
    given = {sheet.column(which): kind for which, kind in settings.types.items()}
    # A target is a number, even with an identifier's name or leading zeros.
    found = {} if j in sheet.numeric else types.found_types(sheet, types.survey(sheet, [j], {}), {})
    kind = given.get(j) or found.get(j, types.UNDECLARED)
    if kind not in (types.UNDECLARED, "number", "integer"):
        raise InputError(
            f"column {sheet.names[j]!r} is of the type {kind.partition(':')[0]}, but a target must "
            f"hold numbers. For classes, set {setting('label')}."
        )
    return kind


def read_test_table(path: Path, settings: TableReading, form: Form) -> Table:
    """Read a separate test table, matching its columns to those of the training table."""
    _check_size(path)
    sheet = form.open(path, settings)
    positions = form.find_in(sheet)
    label = None if form.label is None else _find_label(sheet, form, positions)
    form = form.as_in(sheet, positions, {}, {})
    return RowReader(sheet, form, settings, positions, label, is_training=False).read_all()


def _find_label(sheet: Sheet, form: Form, features: list[int]) -> int:
    others = [j for j in range(sheet.width) if j not in features and j not in sheet.ignored]
    is_only_one = len(others) == 1 and form.width - len(features) <= 1
    if form.named and sheet.header:
        return others[0] if is_only_one else sheet.column(str(form.label))
    label = form.outcome_in(sheet)
    if label is not None:
        return label
    raise InputError(f"has no label column. Give it the training table's {form.width} columns.")


def _guess_label(sheet: Sheet, left_out: set[int | None]) -> int:
    free = [j for j in range(sheet.width) if j not in left_out]
    names = list(map(loose, sheet.names))
    named = [j for j in free if names[j] in LABEL_NAMES]
    text = [j for j in free if j in sheet.text]
    candidates = (
        [j for j in named if j in text]
        or sorted(named + text)
        # A column named y is often a coordinate, so it has low priority.
        or [j for j in free if names[j] == "y"]
        or [j for j in free if j in sheet.with_units]
    )
    if len(candidates) != 1:
        choices = listing((sheet.names[j] for j in candidates or free), max_items=20)
        raise InputError(
            f"it isn't clear which column is the label. Set {setting('label')} to one of: "
            f"{choices}."
        )
    return candidates[0]


def _check_categories(name: str, values: Array, is_typed: bool) -> None:
    distinct = set(values) - {""}
    if not is_typed and distinct and all(map(dates.LIKE_A_DATE.fullmatch, distinct)):
        warn(
            f"column {name!r} holds dates, and each is treated as a separate category. To model "
            f"them as dates, set {setting('types', {name: types.DATE})}."
        )
    if not is_typed and types.has_too_many_categories(len(distinct), len(values)):
        raise InputError(
            f"column {name!r} has {len(distinct):,} categories in {len(values):,} rows, so it "
            f"looks like an identifier. List it under {setting('drop')}."
        )
    # Warnings are stored with the model, so they must name no personal value.
    categories = [value for value in distinct if not ids.PERSONAL.search(value)]
    spellings = Counter(category.casefold() for category in categories)
    if alike := sorted(repr(c) for c in categories if spellings[c.casefold()] > 1):
        warn(
            f"column {name!r}: {listing(alike)} differ only in case, and are treated as different "
            "categories."
        )
