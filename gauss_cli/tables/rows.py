"""Reads all rows of a sheet into memory, and applies the policy for missing values."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.threads import prefetched
from gauss_cli.tables.form import Form
from gauss_cli.tables.formats.cells import Block
from gauss_cli.tables.formats.sheet import Sheet, as_text
from gauss_cli.tables.ids import FEW_ROWS
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.table import UNAMBIGUOUS_MARKERS, Table, described
from gauss_cli.tables.totals import find_total_rows, rows_named_total


class EmptyColumnsError(InputError):
    """Raised if some columns have no values, or too few to model."""

    def __init__(self, message: str, columns: list[int]) -> None:
        super().__init__(message)
        self.columns = columns


class Parsed(NamedTuple):
    """A parsed block: its rows labelled as totals, its feature values and their missing mask."""

    block: Block
    named: list[int]
    values: list[Array]
    is_missing: Array


class RowReader:
    """Reads a sheet in one pass, and treats missing values as the `missing` setting says.

    The column `recurring_id` is used as the group if none is set. A row without that identifier is
    its own group.
    """

    def __init__(
        self,
        sheet: Sheet,
        form: Form,
        settings: TableReading,
        features: list[int],
        label: int | None,
        recurring_id: int | None = None,
        is_training: bool = True,
    ) -> None:
        self.sheet = sheet
        self.form = form
        self.settings = settings
        self.features = features
        self.starts_with_number = 0 in form.numeric_among(features)
        self.label = label
        self.group = None if settings.group is None else sheet.column(settings.group)
        self.recurring_id = recurring_id
        self.is_training = is_training
        self.roles = [j for j in (label, self.group) if j is not None]
        self.count = self.kept = 0
        self.keeps_missing = settings.missing in ("impute", None)
        self.missing_by_column: Counter[int] = Counter()
        self.markers: Counter[str] = Counter()
        self.label_markers: Counter[str] = Counter()
        self.first_missing = ""
        self.dropped: list[int] = []
        self.summaries: list[int] = []

    def read_all(self) -> Table:
        """Read all rows into a `Table`, without the dropped rows and the rows of totals."""
        most = min(limits.TABLE_ROWS, limits.TABLE_CELLS // len(self.features))
        expected = self.sheet.count(most)
        limits.check_table(expected, len(self.features))
        blocks = self.sheet.blocks(self.form.numeric_among(self.features))
        parsed = prefetched(self._parse, (block for block in blocks if len(block.rows)))
        values = _joined(map(self._gather, parsed), expected)
        self._check_missing_values()
        values = self._without_totals(values)
        rows = values.pop()
        groups = None if self.group is None and self.recurring_id is None else values.pop()
        labels = None if self.label is None else values.pop()
        missing_counts = self.markers if self.keeps_missing else Counter()
        has_undeclared_values = self.settings.missing is None and bool(self.first_missing)
        return Table(
            values,
            labels,
            groups,
            self.form,
            missing_counts=missing_counts,
            has_undeclared_values=has_undeclared_values,
            rows=rows,
        )

    def _without_totals(self, values: list[Array]) -> list[Array]:
        """Remove the rows of totals from the columns. The last column holds the row numbers."""
        numbers = [column for column in values[:-1] if column.dtype != object]
        is_total = find_total_rows(numbers, values[-1], self.summaries)
        if not is_total.any():
            return values
        _warn_of_totals(values[-1][is_total])
        return [column[~is_total] for column in values]

    def _parse(self, block: Block) -> Parsed:
        """Parse a block.

        This is the slow part, and has no side effects, so a thread can prefetch.
        """
        named = rows_named_total(self.sheet, block)
        if named and self.starts_with_number:
            # In a column of dates or numbers, a word such as Total can't be a category.
            block = block.only(~np.isin(block.rows, named))
        return Parsed(block, named, *self.form.read(self.sheet, block, self.features))

    def _gather(self, parsed: Parsed) -> list[Array]:
        block, named, values, is_missing = parsed
        if named and self.starts_with_number:
            _warn_of_totals(named)
        self.summaries += named
        self.count += len(block.rows)
        limits.check_table(self.count, len(self.features))
        strings = [self.sheet.strings(block, j) for j in self.roles]
        is_missing = np.column_stack([is_missing, *map(self.sheet.is_missing, strings)])
        if self.label is not None and self.form.target_type is not None:
            strings[0] = self.sheet.numbers(block, self.label)
            is_missing[:, len(values)] = np.isnan(strings[0])
        if self.recurring_id is not None:
            names = self.sheet.strings(block, self.recurring_id)
            strings.append(
                np.where(self.sheet.is_missing(names), names + block.rows.astype(str), names)
            )
        if not is_missing.any():
            self.kept += len(is_missing)
            return [*values, *strings, block.rows]

        positions = self.features + self.roles
        row, column = np.argwhere(is_missing)[0]
        self.first_missing = self.first_missing or self.sheet.place(
            block.rows[row], positions[column]
        )
        for j, mask in zip(positions, is_missing.T, strict=True):
            self.missing_by_column[j] += int(mask.sum())
            markers = map(str.strip, as_text(block.columns[j].filter(mask)).to_pylist())
            (self.label_markers if j == self.label else self.markers).update(markers)
        # A label or a group can't be imputed.
        required_missing = is_missing[:, len(self.features) :] if self.keeps_missing else is_missing
        is_kept = ~required_missing.any(axis=1)
        self.kept += int(is_kept.sum())
        self.dropped += block.rows[~is_kept].tolist()
        return [column[is_kept] for column in [*values, *strings, block.rows]]

    def _check_missing_values(self) -> None:
        if not self.count:
            raise InputError("holds no rows of data.")
        names = self.sheet.names
        missing = self.settings.missing
        known = {j: self.count - self.missing_by_column[j] for j in self.features}
        if empty := [j for j in self.features if not known[j]]:
            named = listing(repr(names[j]) for j in empty)
            raise EmptyColumnsError(f"no row has a value in column {named}.", empty)
        # Samples would repeat those few numbers exactly.
        numeric = self.form.numeric_among(self.features)
        sparse = [
            j for j in self.features if j in numeric and known[j] < min(FEW_ROWS, self.count / 4)
        ]
        if sparse and self.keeps_missing and self.is_training:
            named = listing(repr(names[j]) for j in sparse)
            raise EmptyColumnsError(
                f"under {FEW_ROWS} rows have a value in column {named}.", sparse
            )
        doubtful = [mark for mark in self.label_markers if mark not in UNAMBIGUOUS_MARKERS]
        is_class = self.form.target_type is None
        if doubtful and is_class and missing != "drop" and self.settings.missing_marks is None:
            raise InputError(
                f"{self.label_markers[doubtful[0]]} rows have the label {doubtful[0]!r}, which "
                "may be a class or a missing value. List the missing-value markers under "
                f"{setting('missing_marks')}, which may be empty: {setting('missing_marks', [])}."
            )
        if not self.first_missing:
            return
        markers = described(self.markers + self.label_markers)
        if missing == "refuse":
            raise InputError(
                f"{self.first_missing} has no value. In all there are {markers}. Set "
                f"{setting('missing', 'impute')} to impute them, or {setting('missing', 'drop')} "
                "to leave such rows out. If a marker is a real value, set "
                f"{setting('missing_marks')}."
            )
        if dropped := self.count - self.kept:
            message = (
                f"{dropped} of {self.count} rows have a missing value and were left out "
                f"({markers}): row {listing(self.dropped)}."
            )
            if missing == "drop" and 2 * dropped > self.count:
                message += f" {setting('missing', 'impute')} would keep them."
            # So few rows would fail later, with an error that hides this cause.
            if self.kept < max(self.count / 20, 1) and self.kept < 20:
                raise InputError(message)
            warn(message)


def _warn_of_totals(rows: Iterable[int]) -> None:
    warn(f"row {listing(rows)} is a total or mean of other rows, and was left out.")


def _joined(parts: Iterable[list[Array]], expected: int) -> list[Array]:
    """Concatenate the blocks' columns into arrays of `expected` rows, which grow if needed."""
    columns: list[Array] = []
    count = 0
    for part in parts:
        columns = columns or [np.empty(expected, piece.dtype) for piece in part]
        start = count
        count = count + len(part[0])
        for column, piece in zip(columns, part, strict=True):
            if len(column) < count:
                column.resize(count + count // 8, refcheck=False)
            column[start:count] = piece
    return [column[:count] for column in columns]
