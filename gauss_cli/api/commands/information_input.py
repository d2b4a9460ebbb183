"""Reads the columns that `gauss information` is asked about, and those that order the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, collected_warnings, warn
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.information.columns import NamedColumn, columns_of
from gauss_cli.fitting.information.order import TIME_NAME, RowOrder
from gauss_cli.fitting.information.questions import OrderedTable
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.storage import sources
from gauss_cli.storage.arrays import open_rows
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.formats.typed import open_frame
from gauss_cli.tables.ids import ID_NAME
from gauss_cli.tables.reading import table_of, training_sheet
from gauss_cli.tables.table import Table


@dataclass(frozen=True)
class Source:
    """A file, and how to read it. `key` names an array in it, and `time` its time column."""

    path: Path
    key: str | None
    settings: FitSettings
    time: str | None

    def read(
        self, selections: Sequence[Sequence[str]], reads_all: bool, seed: int
    ) -> tuple[OrderedTable, list[list[int]]]:
        """Read the table, and find the columns' positions for each flag's `selections`.

        Unless it `reads_all`, an error in another column is no reason to refuse the selected ones.
        """
        names = [name for texts in selections for text in texts for name in text.split(",")]
        sheet = self._open([*filter(_is_plain_name, names), *filter(None, [self.time])])
        dropped = set(map(sheet.column, self.settings.drop))
        group = set() if self.settings.group is None else {sheet.column(self.settings.group)}
        free = set(range(sheet.width)) - dropped - sheet.ignored - group
        positions = _select(sheet, selections, free)
        named = {j for chosen in positions for j in chosen}
        for j in named & dropped:
            raise InputError(f"column {sheet.names[j]!r} is dropped.")

        table = self._table(sheet, named | (free if reads_all else set()), None)
        table.warn_of_missing_values(are_kept=True)
        columns = columns_of(table)
        for j in named - columns.keys() - dict(table.form.ids).keys():
            raise InputError(f"column {sheet.names[j]!r} is empty, or nearly so.")
        order = self._order(sheet, table, columns, dropped)
        return OrderedTable(columns, dict(table.form.ids), order, seed), positions

    def _open(self, names: list[str]) -> Sheet:
        if not sources.is_array(self.path, self.key):
            return training_sheet(self.path, self.settings, names)
        stored = open_rows(self.path, self.key, "--key")
        limits.check_table(stored.shape[0], prod(stored.shape[1:]))
        return open_frame(pd.DataFrame(stored.all_rows(np.float64, allow_nan=True)))

    def _table(self, sheet: Sheet, columns: set[int], group: str | int | None) -> Table:
        """Read some columns, even if one is unnamed and would otherwise be taken for row names."""
        others = sorted(set(range(sheet.width)) - columns)
        settings = self.settings.model_copy(update={"drop": others, "group": group})
        sheet = replace(sheet, ignored=sheet.ignored - columns)
        return table_of(sheet, settings, labelled=False, finds_types=True)

    def _order(
        self, sheet: Sheet, table: Table, columns: dict[int, NamedColumn], dropped: set[int]
    ) -> RowOrder:
        """Order a table's rows by the file's columns of groups and times, which it may lack."""
        time = None if self.time is None else sheet.column(self.time)
        required = set(table.form.positions[:2]) | ({time} if time is not None else set())
        wanted = required | (_ordering_columns(sheet) - dropped)
        groups = table.groups
        if self.settings.group is not None or not wanted <= {*columns, *dict(table.form.ids)}:
            context = self._context(sheet, wanted, required)
            rows = _matching_rows(context, table)
            columns = {j: column.take(rows) for j, column in columns_of(context).items()}
            groups = None if context.groups is None else context.groups[rows]
        time_column = None if time is None else _time_column(columns, time, sheet)
        return RowOrder.of(list(columns.values()), groups, time_column)

    def _context(self, sheet: Sheet, wanted: set[int], required: set[int]) -> Table:
        """Read the `wanted` columns, or only the `required` ones if another has an error."""
        try:
            return self._quietly(sheet, wanted)
        except InputError as error:
            table = self._quietly(sheet, required)
            warn(f"the other columns were not searched for times and ids, because {error}")
            return table

    def _quietly(self, sheet: Sheet, columns: set[int]) -> Table:
        with collected_warnings():
            return self._table(sheet, columns, self.settings.group)


def _ordering_columns(sheet: Sheet) -> set[int]:
    """The columns that may hold times or ids: those of text, and those with such a name."""
    return {
        j
        for j, name in enumerate(sheet.names)
        if j not in sheet.numeric or TIME_NAME.fullmatch(name) or ID_NAME.search(name)
    }


def _matching_rows(context: Table, table: Table) -> Array:
    """For each of the table's rows, its index in another reading of the same file, or −1."""
    assert context.rows is not None
    assert table.rows is not None
    found = context.rows.searchsorted(table.rows).clip(max=len(context.rows) - 1)
    return np.where(context.rows[found] == table.rows, found, -1)


def _time_column(columns: dict[int, NamedColumn], j: int, sheet: Sheet) -> NamedColumn:
    if j not in columns or columns[j].is_category:
        raise InputError(f"the time column {sheet.names[j]!r} must hold dates or numbers.")
    return columns[j]


def _select(sheet: Sheet, selections: Sequence[Sequence[str]], free: set[int]) -> list[list[int]]:
    """The positions for each flag. A glob matches only `free` columns that no flag names."""
    names = [[name for text in texts for name in _split(sheet, text)] for texts in selections]
    exact = {name: _positions(sheet, name) for chosen in names for name in chosen}
    unnamed = sorted(free.difference(*exact.values()))
    positions = []
    for chosen in names:
        found = [j for name in chosen for j in exact[name] or _matches(sheet, name, unnamed)]
        positions.append(list(dict.fromkeys(found)))
    return positions


def _split(sheet: Sheet, text: str) -> list[str]:
    """Split at commas, unless they are part of a column's name."""
    return [text] if text in sheet.names else [name.strip() for name in text.split(",")]


def _is_plain_name(name: str) -> bool:
    return not re.search(r"[*?[]|^\d+-\d+$", name)


def _positions(sheet: Sheet, name: str) -> list[int]:
    """The columns of a name or of a range such as 1-8. A glob gives an empty list."""
    if name in sheet.names or _is_plain_name(name):
        return [sheet.column(name)]
    if ends := re.fullmatch(r"(\d+)-(\d+)", name):
        first, last = sorted(map(sheet.column, ends.groups()))
        return list(range(first, last + 1))
    return []


def _matches(sheet: Sheet, glob: str, columns: list[int]) -> list[int]:
    found = [j for j in columns if fnmatchcase(sheet.names[j].lower(), glob.lower())]
    # A name such as "Size [cm]", typed in another letter case, only looks like a glob.
    return found or [sheet.column(glob)]
