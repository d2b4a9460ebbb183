"""Rows as far as they are known, and which of the network's columns tells each other cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN, Bins
from gauss_cli.methods.masked.conditionals import Conditionals, Evidence
from gauss_cli.methods.masked.structure import Structure


@dataclass(frozen=True)
class ColumnView:
    """In the (N,) mask's `rows`, the network's `column` at `place` holds slope · cell + rest.

    That is the cell's `table_column` column, or the remainder of a relation whose other members are known.
    """

    rows: Array
    place: int
    column: Bins
    table_column: Bins
    rest: Array
    slope: float = 1.0

    def cells(self, values: Array) -> Array:
        """The cells that values of its column stand for. Their last axis is the N rows."""
        if self.column is self.table_column and not self.rest.any():
            return values
        rest = self.column.marginal.rounded(self.rest)
        return self.table_column.marginal.rounded((values - rest) / self.slope)

    def values(self, cells: Array) -> Array:
        """The inverse of `cells`."""
        return self.slope * cells + self.column.marginal.rounded(self.rest)

    @property
    def log_unit(self) -> float:
        """What turns its column's log densities into those of the cell."""
        return self.table_column.log_unit - self.column.log_unit + float(np.log(abs(self.slope)))


class PartialRows:
    """N rows, all of whose `cells` (N, d) are NaN and hidden at first.

    A derived column is shown as soon as all its members are.
    """

    def __init__(self, conditionals: Conditionals, structure: Structure, count: int) -> None:
        self.columns: Sequence[Bins] = conditionals.columns
        self.structure = structure
        self.cells = np.full((count, len(self.columns) - len(structure.derived)), np.nan)
        self.derived = dict(enumerate(structure.derived, self.cells.shape[1]))
        self.evidence = Evidence(conditionals, count)

    def show(self, j: int, cells: Array, bins: Array) -> None:
        """Set column j to these (N,) cells. The network sees their bins, which may be HIDDEN."""
        self.cells[:, j] = cells
        self.evidence.show(j, bins)
        for place, derived in self.derived.items():
            if j in derived.source_columns:
                is_hidden = (self.evidence.bins[derived.source_columns] == HIDDEN).any(axis=0)
                derived_bins = self.columns[place].of(derived.of(self.cells))
                self.evidence.show(place, np.where(is_hidden, HIDDEN, derived_bins))

    def update(self, j: int, rows: Array | bool, cells: Array | float, bins: Array | int) -> None:
        """As `show`, but only in the rows of an (N,) mask."""
        self.show(
            j, np.where(rows, cells, self.cells[:, j]), np.where(rows, bins, self.evidence.bins[j])
        )

    def show_all(self, x: Array) -> None:
        """Show the first columns, with their gaps hidden."""
        for j, cells in enumerate(x.T):
            self.show(j, cells, self.columns[j].observed_bins(cells))

    def views(self, j: int, rows: Array | bool = True) -> list[ColumnView]:
        """How column j is read in these rows, each of which is in one reading."""
        table_column = self.columns[j]
        remaining = np.ones(len(self.cells), bool) & rows
        views = []
        relations = self.structure.indexed_residuals(self.cells.shape[1])
        for place, relation in sorted(relations, key=lambda pair: pair[1].dependent != j):
            if relation.determines(j):
                rest = relation.rest(self.cells, j)
                related = remaining & ~np.isnan(rest)
                column = self.columns[place]
                slope = relation.slope(j)
                views.append(
                    ColumnView(related, place, column, table_column, np.nan_to_num(rest), slope)
                )
                remaining = remaining & ~related
        trend = self.structure.trend
        is_target = trend is not None and trend.relation.dependent == j
        rest = -trend.shift(self.cells) if trend and is_target else np.zeros(len(remaining))
        views.append(ColumnView(remaining, j, table_column, table_column, rest))
        return [view for view in views if view.rows.any()]

    def probabilities(self, view: ColumnView, with_missing: bool) -> Array:
        """P(bin | what is shown) of a reading's column: (N, K + 1), or (N, K) if it is no gap."""
        return self.evidence.probabilities(view.place, with_missing)

    def bounds(self, j: int, by_ranges: bool) -> tuple[Array, Array]:
        """The (N,) ends within which column j keeps all sums and orders. They may be infinite.

        A member that isn't known yet may be anything. With `by_ranges`, only the owner may:
        a term keeps to its training range.
        """
        low = np.full(len(self.cells), -np.inf)
        high = -low
        for relation in (*self.structure.remainders, *self.structure.orders):
            if relation.is_sum and j in relation.source_columns:
                cells = self.cells[:, relation.columns]
                ends = np.array([self.columns[k].range for k in relation.columns]).T
                is_unbounded = (relation.columns == relation.dependent) | (not by_ranges)
                ends[:, is_unbounded] = [[-np.inf], [np.inf]]
                least, most = relation.bounds(j, *np.where(np.isnan(cells), ends[:, None], cells))
                low = np.maximum(low, least)
                high = np.minimum(high, most)
        return self.columns[j].marginal.steps_between(low, high)
