"""A whole table for training or testing: its features, its labels and its groups."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gauss_cli import limits
from gauss_cli.errors import InputError, listing, setting, warn
from gauss_cli.io import sources
from gauss_cli.io.tables import dates, types
from gauss_cli.io.tables.cells import Block, loose
from gauss_cli.io.tables.form import Form
from gauss_cli.io.tables.layout import KnownLayout, open_sheet
from gauss_cli.io.tables.sheet import Sheet, as_text
from gauss_cli.io.tables.summaries import summary_rows, warn_of_summaries
from gauss_cli.numerics import Array
from gauss_cli.options import TableReading

LABEL_NAMES = {"label", "labels", "class", "target"}
# These marks of a gap are nobody's value.
PLAIN_MARKS = ("", "?")


@dataclass(frozen=True)
class Table:
    """Each feature as (N,) floats or words, and each row's label and group as words.

    `label_is_guess` is set where only its being text made a column the label, and
    `label_is_declared` where the format lists the classes. The `labels` of a target are numbers.
    `gaps` counts the marks of the gaps that are still in it. It `is_raw` if it has text or gaps
    that no setting spoke of. `rows` (N,) are the rows' numbers in their file.
    """

    features: list[Array]
    labels: Array | None
    groups: Array | None
    form: Form
    label_is_guess: bool = False
    label_is_declared: bool = False
    gaps: Counter[str] = field(default_factory=Counter)
    is_raw: bool = False
    rows: Array | None = None

    @classmethod
    def of_array(cls, x: Array, names: Sequence[str] = ()) -> "Table":
        """From (N, d) numbers, with NaN for gaps."""
        form, count = Form.of_numbers(x.shape[1], names), int(np.isnan(x).sum())
        features = list(x.astype(float, copy=False).T)
        return cls(features, None, None, form, gaps=+Counter({"": count}), is_raw=count > 0)

    def warn_of_gaps(self, are_kept: bool) -> None:
        """Say that gaps get filled. Where they `are_kept`, name the marks that may be values."""
        if self.gaps and not are_kept:
            warn(f"Gaps were filled from the training rows: {described(self.gaps)}.")
        elif doubtful := Counter({m: n for m, n in self.gaps.items() if m not in PLAIN_MARKS}):
            warn(
                f"These are taken for gaps: {described(doubtful)}. If a mark is a value, set "
                f"{setting('missing_marks')}."
            )

    def with_labels(self, labels: Array, name: str = "class") -> "Table":
        """This table with (N,) labels of any type as a last column."""
        form = replace(self._widened(name), label_is_text=isinstance(labels[0], str))
        words = labels.astype(str).astype(object)
        return replace(self, labels=words, form=form, label_is_declared=True)

    def with_target(self, values: Array, name: str) -> "Table":
        """This table with (N,) numbers to predict as a last column."""
        form = replace(self._widened(name), target_type=types.UNDECLARED)
        return replace(self, labels=values.astype(float), form=form)

    def _widened(self, name: str) -> Form:
        width = self.form.width
        return replace(self.form, width=width + 1, label=name, label_position=width)

    def followed_by(self, other: "Table") -> "Table":
        """This table with another's rows appended."""

        def joined(ours: Array | None, theirs: Array | None) -> Array | None:
            return None if ours is None or theirs is None else np.concatenate([ours, theirs])

        pairs = zip(self.features, other.features, strict=True)
        return replace(
            self,
            features=[np.concatenate(pair) for pair in pairs],
            labels=joined(self.labels, other.labels),
            groups=joined(self.groups, other.groups),
            rows=joined(self.rows, other.rows),
        )


def read_table(
    path: Path, keys: TableReading, labelled: bool = True, finds_types: bool = False
) -> Table:
    """A training table. Gaps stay in it unless `missing` refuses or drops them."""
    _check_size(path)
    listed = keys.categorical if isinstance(keys.categorical, list) else []
    named = [keys.label, keys.target_column, keys.group, *keys.drop, *listed, *keys.types]
    sheet = open_sheet(path, keys, [name for name in named if isinstance(name, str)])
    return table_of(sheet, keys, labelled, finds_types)


def _check_size(path: Path) -> None:
    size = sum(file.stat().st_size for file in sources.files_of(path))
    limits.check(size, limits.TABLE_BYTES, "bytes", limits.SMALLER)


def table_of(sheet: Sheet, keys: TableReading, labelled: bool, finds_types: bool) -> Table:
    """The training table in a sheet. Where it must be `labelled`, the label may be guessed.

    Unless it `finds_types`, a column of text that no setting speaks of is refused.
    """
    group = None if keys.group is None else sheet.column(keys.group)
    left_out = sheet.ignored | {sheet.column(which) for which in keys.drop} | {group}
    answer = keys.label if keys.target_column is None else keys.target_column
    label = None if answer is None else sheet.column(answer)
    if labelled and label is None:
        typed = types.listed_categories(sheet, keys)[0] | set(map(sheet.column, keys.types))
        label = _guess_label(sheet, left_out | typed)
    columns = [j for j in range(sheet.width) if j != label and j not in left_out]
    declared = types.declared_types(sheet, columns, keys)
    found = types.found_types(sheet, columns, declared) if finds_types or keys.types else {}
    kinds = dict.fromkeys(columns, types.UNDECLARED) | declared | found
    positions = [j for j in columns if kinds[j] != types.ID]
    if not positions:
        raise InputError(
            f"has no feature columns apart from its label. Check {setting('label')} and "
            f"{setting('drop')}."
        )

    names = sheet.names
    # Names must lead back to their columns, or `apply` couldn't match them.
    counts = Counter(names)
    for j in positions:
        if counts[names[j]] > 1:
            sheet.column(names[j])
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
        layout=KnownLayout(*marks, keys.encoding, keys.sheet, keys.missing_marks),
        types=[kinds[j] for j in positions] if found or keys.types else [],
        ids=[(j, names[j]) for j in columns if kinds[j] == types.ID],
        target_type=None if keys.target_column is None else _target_type(sheet, keys),
    )
    table = _Reader(sheet, form, keys, positions, label).read_all()
    chosen = found.keys() | set(map(sheet.column, keys.types))
    for j, values in zip(positions, table.features, strict=True):
        _check_feature(names[j], values, is_typed=j in chosen)
    is_guess = labelled and keys.label is None and loose(str(form.label)) not in LABEL_NAMES
    return replace(
        table,
        label_is_guess=is_guess,
        label_is_declared=label in sheet.nominal,
        is_raw=table.is_raw or bool(found),
    )


def _target_type(sheet: Sheet, keys: TableReading) -> str:
    assert keys.target_column is not None
    j = sheet.column(keys.target_column)
    given = {sheet.column(which): kind for which, kind in keys.types.items()}
    kind = given.get(j) or types.found_types(sheet, [j], {}).get(j, types.UNDECLARED)
    if kind not in (types.UNDECLARED, "number", "integer"):
        raise InputError(
            f"column {sheet.names[j]!r} is of the type {kind.partition(':')[0]}, but a target must "
            f"hold numbers. For classes, set {setting('label')}."
        )
    return kind


def read_test_table(path: Path, keys: TableReading, form: Form) -> Table:
    """A second table, whose columns are found as `apply` finds them."""
    _check_size(path)
    sheet = form.open(path, keys)
    positions = form.find_in(sheet)
    label = None if form.label is None else _find_label(sheet, form, positions)
    return _Reader(sheet, form.as_in(sheet, positions, {}), keys, positions, label).read_all()


def _find_label(sheet: Sheet, form: Form, features: list[int]) -> int:
    others = [j for j in range(sheet.width) if j not in features and j not in sheet.ignored]
    is_only_one = len(others) == 1 and form.width - len(features) <= 1
    if form.named and sheet.header:
        return others[0] if is_only_one else sheet.column(str(form.label))
    if (label := form.answer_in(sheet)) is not None:
        return label
    raise InputError(f"has no label column. Give it the training table's {form.width} columns.")


def _guess_label(sheet: Sheet, left_out: set[int | None]) -> int:
    free = [j for j in range(sheet.width) if j not in left_out]
    names = list(map(loose, sheet.names))
    named, text = [j for j in free if names[j] in LABEL_NAMES], [j for j in free if j in sheet.text]
    candidates = (
        [j for j in named if j in text]
        or sorted(named + text)
        # y is as often a coordinate, so it comes late.
        or [j for j in free if names[j] == "y"]
        or [j for j in free if j in sheet.with_units]
    )
    if len(candidates) != 1:
        choices = listing((sheet.names[j] for j in candidates or free), most=20)
        raise InputError(
            f"it isn't clear which column is the label. Set {setting('label')} to one of: "
            f"{choices}."
        )
    return candidates[0]


class _Reader:
    """One pass over a sheet, which treats its gaps as `missing` says."""

    def __init__(
        self, sheet: Sheet, form: Form, keys: TableReading, features: list[int], label: int | None
    ) -> None:
        self.sheet, self.form, self.keys, self.features = sheet, form, keys, features
        self.label, self.group = label, None if keys.group is None else sheet.column(keys.group)
        self.roles = [j for j in (label, self.group) if j is not None]
        self.count = self.kept = 0
        self.keeps_gaps = keys.missing in ("impute", None)
        self.gaps_by_column: Counter[int] = Counter()
        self.marks: Counter[str] = Counter()
        self.label_marks: Counter[str] = Counter()
        self.first_gap = ""
        self.dropped: list[int] = []
        self.summaries: list[int] = []

    def read_all(self) -> Table:
        """The rows that are kept."""
        most = min(limits.TABLE_ROWS, limits.TABLE_CELLS // len(self.features))
        limits.check_table(self.sheet.count(most), len(self.features))
        blocks = self.sheet.blocks(self.form.numeric_among(self.features))
        values = _joined(self._read(block) for block in blocks if len(block.rows))
        self._judge_gaps()
        rows = values.pop()
        groups = None if self.group is None else values.pop()
        labels = None if self.label is None else values.pop()
        gaps = self.marks if self.keeps_gaps else Counter()
        is_raw = self.keys.missing is None and bool(self.first_gap)
        warn_of_summaries(values, rows, self.summaries)
        return Table(values, labels, groups, self.form, gaps=gaps, is_raw=is_raw, rows=rows)

    def _read(self, block: Block) -> list[Array]:
        self.count += len(block.rows)
        limits.check_table(self.count, len(self.features))
        self.summaries += summary_rows(self.sheet, block)
        values, gaps = self.form.read(self.sheet, block, self.features)
        words = [self.sheet.words(block, j) for j in self.roles]
        gaps = np.column_stack([gaps, *map(self.sheet.are_gaps, words)])
        if self.label is not None and self.form.target_type is not None:
            words[0] = self.sheet.numbers(block, self.label)
            gaps[:, len(values)] = np.isnan(words[0])
        if not gaps.any():
            self.kept += len(gaps)
            return [*values, *words, block.rows]

        places = self.features + self.roles
        row, column = np.argwhere(gaps)[0]
        self.first_gap = self.first_gap or self.sheet.place(block.rows[row], places[column])
        for j, own in zip(places, gaps.T, strict=True):
            self.gaps_by_column[j] += int(own.sum())
            marks = map(str.strip, as_text(block.columns[j].filter(own)).to_pylist())
            (self.label_marks if j == self.label else self.marks).update(marks)
        # A label or a group can't be filled in.
        fatal = gaps[:, len(self.features) :] if self.keeps_gaps else gaps
        whole = ~fatal.any(axis=1)
        self.kept += int(whole.sum())
        self.dropped += block.rows[~whole].tolist()
        return [column[whole] for column in [*values, *words, block.rows]]

    def _judge_gaps(self) -> None:
        if not self.count:
            raise InputError("holds no rows of data.")
        names, missing = self.sheet.names, self.keys.missing
        if empty := [repr(names[j]) for j in self.features if self.gaps_by_column[j] == self.count]:
            raise InputError(
                f"no row has a value in column {listing(empty)}. List it under {setting('drop')}."
            )
        doubtful = [mark for mark in self.label_marks if mark not in PLAIN_MARKS]
        is_class = self.form.target_type is None
        if doubtful and is_class and missing != "drop" and self.keys.missing_marks is None:
            raise InputError(
                f"{self.label_marks[doubtful[0]]} rows have the label {doubtful[0]!r}, which may "
                "be a class or a gap. List the marks that mean a gap under "
                f"{setting('missing_marks')}, which may be empty: {setting('missing_marks', [])}."
            )
        if not self.first_gap:
            return
        marks = described(self.marks + self.label_marks)
        if missing == "refuse":
            raise InputError(
                f"{self.first_gap} has no value. In all there are {marks}. Set "
                f"{setting('missing', 'impute')} to fill gaps, or {setting('missing', 'drop')} to "
                f"leave such rows out. If a mark is a value, set {setting('missing_marks')}."
            )
        if dropped := self.count - self.kept:
            message = (
                f"{dropped} of {self.count} rows have a missing value and were left out ({marks}): "
                f"row {listing(self.dropped)}."
            )
            if missing == "drop" and 2 * dropped > self.count:
                message += f" {setting('missing', 'impute')} would keep them."
            # So few rows would fail later, for a reason that hides this one.
            if self.kept < max(self.count / 20, 1) and self.kept < 20:
                raise InputError(message)
            warn(message)


def _joined(parts: Iterable[list[Array]]) -> list[Array]:
    """Each column of the parts, end to end. It grows in place, so that no row is held twice."""
    columns: list[Array] = []
    count = 0
    for part in parts:
        columns = columns or [np.empty(0, piece.dtype) for piece in part]
        start, count = count, count + len(part[0])
        for column, piece in zip(columns, part, strict=True):
            if len(column) < count:
                column.resize(count + count // 8, refcheck=False)
            column[start:count] = piece
    return [column[:count] for column in columns]


def described(marks: Counter[str]) -> str:
    """How many gaps have each mark, in words."""
    phrases = []
    for mark, count in marks.most_common():
        cells = "cell" if count == 1 else "cells"
        phrases.append(f"{count} {cells} marked {mark!r}" if mark else f"{count} empty {cells}")
    return listing(phrases)


def _check_feature(name: str, values: Array, is_typed: bool) -> None:
    if values.dtype != object:
        if not is_typed and _numbers_the_rows(values):
            warn(
                f"column {name!r} only numbers the rows and can leak the label. Add it to "
                f"{setting('drop')}."
            )
        return
    categories = set(values) - {""}
    if not is_typed and categories and all(map(dates.LIKE_A_DATE.fullmatch, categories)):
        warn(
            f"column {name!r} holds dates, and each is taken for a category of its own. To model "
            f"them as dates, set {setting('types', {name: types.DATE})}."
        )
    if not is_typed and types.names_the_rows(len(categories), len(values)):
        raise InputError(
            f"column {name!r} has {len(categories):,} categories in {len(values):,} rows, so it "
            f"names the rows more than it describes them. List it under {setting('drop')}."
        )
    spellings = Counter(category.casefold() for category in categories)
    if alike := sorted(repr(c) for c in categories if spellings[c.casefold()] > 1):
        warn(f"column {name!r}: {listing(alike)} differ only in case, and are kept apart.")


def _numbers_the_rows(column: Array) -> bool:
    """Whole numbers that rise or fall down the table, or that are a shuffled count."""
    # The first rows settle it for nearly every column.
    if len(column) < 10 or any((part != np.rint(part)).any() for part in (column[:99], column)):
        return False
    steps = np.diff(column)
    return bool((steps > 0).all() or (steps < 0).all() or (np.diff(np.sort(column)) == 1).all())
