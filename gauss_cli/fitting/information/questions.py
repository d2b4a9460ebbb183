"""Mutual information between a table's columns: chooses the rows and types for the estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.progress import metered
from gauss_cli.methods.information.estimate import (
    MAX_COMPONENTS,
    Information,
    estimate,
    rows_needed,
)
from gauss_cli.methods.information.views import Side, Variable
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.table import Table

MAX_ROWS = 50_000
# All pairs are a survey, so each gets less work than a question of its own.
MAX_ROWS_OF_A_PAIR = 10_000
MAX_COMPONENTS_OF_A_PAIR = 16


@dataclass(frozen=True)
class PairInformation:
    """What the columns `a` and `b` share, or None if too few rows have both."""

    a: str
    b: str
    found: Information | None


class Columns:
    """A table's columns, which questions name by their positions in the file."""

    def __init__(self, table: Table, seed: int) -> None:
        table.warn_of_missing_values(are_kept=True)
        schema = Schema.fit(table.form, table.features, imputes=True)
        positions = table.form.positions
        cells, _ = schema.encode(table.features)
        self._cells = dict(zip(positions, cells.T, strict=True))
        self._is_category = dict(zip(positions, schema.is_category.tolist(), strict=True))
        self._ids = dict(table.form.ids)
        self._order = stream(seed, "rows").permutation(len(cells))
        self._seed = seed
        self.names = dict(zip(positions, table.form.names, strict=True))

    def between(self, x: Sequence[int], y: Sequence[int], given: Sequence[int]) -> Information:
        """I(x; y | given), from the rows that have all these columns."""
        sides = self._sides(x, y, given)
        limits.check(len(sides), limits.INFORMATION_COLUMNS, "columns", "Name fewer.")
        rows = self._complete_rows(sides)
        if incomplete := len(self._order) - len(rows):
            warn(
                f"{incomplete:,} of {len(self._order):,} rows have a missing value here, and were "
                "left out."
            )
        if len(rows) > MAX_ROWS:
            warn(f"a random {MAX_ROWS:,} of the {len(rows):,} rows were used.")
        return self._estimate(sides, rows[:MAX_ROWS], MAX_COMPONENTS)

    def all_pairs(self, given: Sequence[int]) -> list[PairInformation]:
        """Every pair of the columns that are not `given`, the strongest first."""
        free = [j for j in self.names if j not in given]
        advice = f"Leave some out with {setting('drop')}, or name the columns in question."
        limits.check(len(free), limits.PAIRED_COLUMNS, "columns to pair", advice)
        if len(free) < 2:
            raise InputError("has no two columns to compare.")
        if self._ids:
            ids = listing(self._ids.values())
            warn(f"these columns are identifiers, and were left out: {ids}.")
        if len(self._order) > MAX_ROWS_OF_A_PAIR:
            warn(
                f"each pair uses a random {MAX_ROWS_OF_A_PAIR:,} of the {len(self._order):,} rows."
            )
        pairs = []
        refusals = []
        wanted = list(combinations(free, 2))
        for a, b in metered(wanted, "Estimating each pair", len(wanted)):
            sides = self._sides([a], [b], given)
            rows = self._complete_rows(sides)[:MAX_ROWS_OF_A_PAIR]
            try:
                found = self._estimate(sides, rows, MAX_COMPONENTS_OF_A_PAIR)
            except InputError as error:
                found = None
                refusals.append(error)
            pairs.append(PairInformation(self.names[a], self.names[b], found))
        if len(refusals) == len(pairs):
            raise refusals[0]
        return sorted(pairs, key=lambda pair: -pair.found.bits if pair.found else 1)

    def _sides(self, *groups: Sequence[int]) -> dict[int, Side]:
        sides: dict[int, Side] = {}
        for side, group in zip(Side, groups, strict=True):
            for j in group:
                if j in self._ids:
                    raise InputError(
                        f"column {self._ids[j]!r} is an id: it names the rows, and so says nothing "
                        f"of new ones. To use it all the same, set "
                        f"{setting('types', {self._ids[j]: 'category'})}."
                    )
                if sides.setdefault(j, side) is not side:
                    raise InputError(
                        f"column {self.names[j]!r} is named in two roles. Each column belongs to "
                        "one side, or is given."
                    )
        return sides

    def _complete_rows(self, columns: dict[int, Side]) -> Array:
        """The numbers of the rows without a gap in these columns, in a random order."""
        has_missing = np.any([np.isnan(self._cells[j]) for j in columns], axis=0)
        return self._order[~has_missing[self._order]]

    def _estimate(self, sides: dict[int, Side], rows: Array, most_components: int) -> Information:
        counts = [len(np.unique(self._cells[j][rows])) for j in sides if self._is_category[j]]
        needed = rows_needed(len(sides) - len(counts), max(counts, default=0))
        if len(rows) < needed:
            raise InputError(f"{len(rows)} complete rows are too few: these columns need {needed}.")
        variables = [
            Variable.of(self._cells[j][rows], self._is_category[j], side)
            for j, side in sides.items()
        ]
        return estimate(variables, self._seed, most_components)
