"""Partly observed rows, and the network column through which each unknown cell is predicted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN, Bins
from gauss_cli.methods.masked.conditionals import Conditionals, Evidence
from gauss_cli.methods.masked.structure import Structure


@dataclass(frozen=True)
class ColumnView:
    """How a table column is predicted in the `rows` of an (N,) mask.

    The network's `column`, at index `place`, holds slope · cell + rest. That is either the
    `table_column` itself, or the residual of a relation whose other terms are known.
    """

    rows: Array
    place: int
    column: Bins
    table_column: Bins
    rest: Array
    slope: float = 1.0

    def cells(self, values: Array) -> Array:
        """Convert values of the network's column to the table's cells.

        The last axis is the rows.
        """
        if self.column is self.table_column and not self.rest.any():
            return values
        rest = self.column.marginal.rounded(self.rest)
        return self.table_column.marginal.rounded((values - rest) / self.slope)

    def means(self, probabilities: Array) -> Array:
        """The conditional means (N,) of the cells, given (N, K) bin probabilities."""
        return (probabilities @ self.column.means - self.rest) / self.slope

    def quantiles(self, probabilities: Array, levels: Array) -> Array:
        """The cells' quantiles (Q, N) at (Q,) levels, not rounded to the column's decimals."""
        count = len(probabilities)
        values = [self.column.quantile(probabilities, np.full(count, level)) for level in levels]
        return (values - self.rest) / self.slope

    def values(self, cells: Array) -> Array:
        """Convert the table's cells to values of the network's column."""
        return self.slope * cells + self.column.marginal.rounded(self.rest)

    @property
    def log_unit(self) -> float:
        """The log Jacobian from the network column's density to the table column's."""
        return self.table_column.log_unit - self.column.log_unit + float(np.log(abs(self.slope)))


class PartialRows:
    """N rows that are observed cell by cell. At first all `cells` (N, d) are NaN and masked.

    A derived column is observed as soon as all of its source columns are. `bins` (d, N) are the
    cells' bins, and `evidence` is what the network sees of them.
    """

    def __init__(self, conditionals: Conditionals, structure: Structure, count: int) -> None:
        self.columns: Sequence[Bins] = conditionals.columns
        self.structure = structure
        self.cells = np.full((count, len(self.columns) - len(structure.derived)), np.nan)
        self.derived = dict(enumerate(structure.derived, self.cells.shape[1]))
        self.evidence = Evidence(conditionals, count)
        self.bins = np.full(self.cells.shape[::-1], HIDDEN)

    def show(self, j: int, cells: Array, bins: Array) -> None:
        """Set column j to (N,) cells. The network sees their `bins`, where HIDDEN masks a cell."""
        self.cells[:, j] = cells
        self.bins[j] = bins
        self.evidence.show(j, self._as_seen(j, bins))
        for place, derived in self.derived.items():
            if j in derived.source_columns:
                is_hidden = (self.bins[derived.source_columns] == HIDDEN).any(axis=0)
                derived_bins = self.columns[place].of(derived.of(self.cells))
                self.evidence.show(place, np.where(is_hidden, HIDDEN, derived_bins))

    def _as_seen(self, j: int, bins: Array) -> Array:
        """Column j's bins, with what stands in for a time after the training period."""
        for time in self.structure.times:
            if time.column == j:
                return np.where(time.is_later(self.cells) & (bins != HIDDEN), time.stand_in, bins)
        return bins

    def update(self, j: int, rows: Array | bool, cells: Array | float, bins: Array | int) -> None:
        """Set column j like `show`, but only in the rows of an (N,) mask."""
        self.show(j, np.where(rows, cells, self.cells[:, j]), np.where(rows, bins, self.bins[j]))

    def show_all(self, x: Array) -> None:
        """Observe all columns of x, with missing values masked."""
        for j, cells in enumerate(x.T):
            self.show(j, cells, self.columns[j].observed_bins(cells))

    def views(self, j: int, rows: Array | bool = True) -> list[ColumnView]:
        """Partition the `rows` by the network column through which column j is predicted."""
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
        """P(bin | observed cells) of a view's column: (N, K), or (N, K + 1) `with_missing`."""
        return self.evidence.probabilities(view.place, with_missing)

    def forecast(
        self, j: int, view: ColumnView, means: Array, cells: Array, levels: Array | float
    ) -> Array:
        """Apply a target's forecast to its (…, N) quantiles at `levels`, in the later rows.

        A mean counts as the quantile at ½. Any other column's cells stay as they are.
        """
        forecast = self.structure.forecast
        if forecast is None or j != self.cells.shape[1] - 1:
            return cells
        trend = self.structure.trend_in_time(view.place, self.cells)
        moved = forecast.quantiles(self.cells, means - trend, cells - trend, levels)
        return np.where(forecast.time.is_later(self.cells), moved, cells)

    def bounds(self, j: int, use_ranges: bool) -> tuple[Array, Array]:
        """The (N,) bounds on column j that satisfy all sums and orders. They may be infinite.

        An unknown term may take any value. With `use_ranges`, only the dependent column may, and
        the other terms stay within their training ranges.
        """
        low = np.full(len(self.cells), -np.inf)
        high = -low
        for relation in (*self.structure.remainders, *self.structure.orders):
            if relation.is_sum and j in relation.source_columns:
                cells = self.cells[:, relation.columns]
                ends = np.array([self.columns[k].range for k in relation.columns]).T
                is_unbounded = (relation.columns == relation.dependent) | (not use_ranges)
                ends[:, is_unbounded] = [[-np.inf], [np.inf]]
                least, most = relation.bounds(j, *np.where(np.isnan(cells), ends[:, None], cells))
                low = np.maximum(low, least)
                high = np.minimum(high, most)
        return self.columns[j].marginal.steps_between(low, high)
