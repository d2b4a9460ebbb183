"""The fitted `masked` model: the Rosenblatt transform of a typed table, and its conditionals.

Rows are (N, d) cells: numbers, or the places of categories, with NaN for a gap and −1 for a
category that training never saw. A model with an answer (a label or a target) has it as one more
column. Rows may come without that, and the map and the density never use it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp, xlogy

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.masked.bins import HIDDEN, Bins, locate
from gauss_cli.methods.masked.completion import chosen, turns
from gauss_cli.methods.masked.conditionals import Conditionals
from gauss_cli.methods.masked.marginal import TAIL_POWER
from gauss_cli.methods.masked.network import Layout, Network
from gauss_cli.methods.masked.noise import keyed_noise
from gauss_cli.methods.masked.shown import Shown
from gauss_cli.methods.masked.structure import Structure
from gauss_cli.methods.masked.surprises import surprises_of
from gauss_cli.methods.masked.wording import relation_lines

BLOCK_ROWS = 1024
# A gap that is at least this likely, given the rest of its row, says something about that row.
USUAL_GAP = 0.05


@stored("Masked")
class Masked:
    """p(row) = Π_j p(cell_j | the cells before it in `order`). Any answer comes last.

    The `columns` are those of the cells, and then those that the `structure` derives from them. A
    remainder counts in place of its owner, which is a triangular map with a unit Jacobian.
    `excluded` holds the pairs of bins that never go together, and `seed` keys the map's noise.
    The map's output is multiplied by `gains`.
    """

    columns: tuple[Bins, ...]
    networks: tuple[Network, ...]
    excluded: Array
    order: Array
    feature_count: int
    seed: int
    gains: Array | float = 1.0
    structure: Structure = field(default_factory=Structure)

    def forward(self, x: Array) -> Array:
        """z_j = Φ⁻¹(P(bins below) + place · P(bin)), of shape (N, d). A gap is a value here.

        A value that has a probability gets a random place inside it, keyed by its row's cells.
        """
        noise = keyed_noise(x[:, : self.feature_count], self.seed)
        z = np.empty(noise.shape)
        for block, shown in self._blocks(len(x)):
            values = self.structure.extended(self._cells(x[block]))
            for j, column in self._features():
                for reading in shown.readings(j):
                    shares = shown.shares(reading, with_gap=True)
                    own = _to_normal(
                        reading.column, values[:, reading.place], shares, noise[block, j]
                    )
                    np.copyto(z[block, j], own, where=reading.rows)
                shown.show(j, x[block, j], column.of(x[block, j]))
        return z * self.gains

    def inverse(self, z: Array) -> Array:
        """The rows that map to z, whatever their noise was."""
        x = np.empty(z.shape)
        z = z / self.gains
        for block, shown in self._blocks(len(z)):
            for j, column in self._features():
                for reading in shown.readings(j):
                    shares = shown.shares(reading, with_gap=True)
                    values = _from_normal(reading.column, z[block, j], shares)
                    np.copyto(x[block, j], reading.cells(values), where=reading.rows)
                shown.show(j, x[block, j], column.of(x[block, j]))
        return x

    def log_density(self, x: Array, widths: Array | None = None) -> Array:
        """Σ_j log p(cell_j | those before it), of shape (N,).

        A gap is hidden, and adds its expected log density given the rest of its row. A category
        that N training rows never had adds that, and −log(N + 1). So does a broken order.
        With `widths` (d,), each number counts by its mean density over that width; and a column
        whose width is NaN is left out.
        """
        total = np.zeros(len(x))
        widths = np.zeros(self.feature_count) if widths is None else widths
        counted = [(j, column) for j, column in self._features() if not np.isnan(widths[j])]
        for block, shown in self._blocks(len(x)):
            values = np.nan_to_num(self.structure.extended(self._cells(x[block])))
            for j, column in counted:
                known = column.without_gaps(x[block, j])
                for reading in shown.readings(j, known != HIDDEN):
                    shares = shown.shares(reading, with_gap=False)
                    own = reading.column.log_density(values[:, reading.place], shares, widths[j])
                    total[block] += np.where(
                        reading.rows, own + (0 if widths[j] else reading.log_unit), 0
                    )
                shown.show(j, x[block, j], known)
            for j, _ in counted:
                total[block] += self._of_gaps(shown, j)
            total[block] -= self._log_rows * self.broken_orders(shown.cells)
        return total

    def broken_orders(self, x: Array) -> Array:
        """How many of the orders that all training rows kept each row breaks, (N,)."""
        cells = self._cells(x)
        return sum((order.is_broken(cells) for order in self.structure.orders), np.zeros(len(x)))

    def _of_gaps(self, shown: Shown, j: int) -> Array:
        """What column j adds to the log density where it is hidden, and else 0: (N,)."""
        total = np.zeros(len(shown.cells))
        for reading in shown.readings(j, shown.evidence.bins[j] == HIDDEN):
            shares = shown.shares(reading, with_gap=False)
            expected = xlogy(shares, shares).sum(axis=1) + shares @ reading.column.usual_log_density
            expected[~np.isnan(shown.cells[:, j])] -= self._log_rows
            total[reading.rows] = expected[reading.rows] + reading.log_unit
        return total

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Rows of the features."""
        return self.sample_given(count, rng, {})[:, : self.feature_count]

    def sample_given(self, count: int, rng: np.random.Generator, given: dict[int, float]) -> Array:
        """Whole rows, in which the `given` columns have these cells and the others follow them."""
        x = np.empty((count, len(self.order)))
        for block in blocks(count, BLOCK_ROWS):
            size = block.stop - block.start
            shown = Shown(self._quick, self.structure, size)
            are_open = np.ones(shown.cells.shape, bool)
            for j, cell in given.items():
                shown.show(j, np.full(size, cell), self.columns[j].of(np.full(size, cell)))
                are_open[:, j] = False
            for j, rows in turns(shown, self.order.tolist(), are_open):
                column = self.columns[j]
                cells = chosen(shown, j, rows, rng.random(size), column.counts[column.gap] > 0)
                shown.update(j, rows, cells, column.of(cells))
            x[block] = shown.cells
        return x

    def fill(self, x: Array, rng: np.random.Generator | None = None) -> Array:
        """The rows with the likeliest category or the median in each gap, or else with draws."""
        filled = x.copy()
        levels = rng.random(x.shape) if rng else None
        gappy = np.flatnonzero(np.isnan(x).any(axis=1))
        for block, shown in self._blocks(len(gappy)):
            rows = gappy[block]
            self._show_with_usual_gaps(shown, x[rows])
            for j, own in turns(shown, self.order[: x.shape[1]].tolist(), np.isnan(x[rows])):
                column = self.columns[j]
                before = shown.evidence.bins[j].copy()
                shown.update(j, own, np.nan, HIDDEN)
                cells = chosen(shown, j, own, None if levels is None else levels[rows, j])
                # Choices count for later ones, so that a row fits together. A median is no choice.
                is_choice = column.is_category or levels is not None
                shown.update(j, own, cells, column.without_gaps(cells) if is_choice else before)
            filled[rows] = shown.cells[:, : x.shape[1]]
        return filled

    def _show_with_usual_gaps(self, shown: Shown, x: Array) -> None:
        """A gap is evidence where training had such gaps."""
        shown.show_all(x)
        are_usual = np.isnan(x)
        for j, column in enumerate(self.columns[: x.shape[1]]):
            are_usual[:, j] &= column.counts[column.gap] > 0
            if are_usual[:, j].any():
                are_usual[:, j] &= (
                    shown.evidence.shares(j, with_gap=True)[:, column.gap] > USUAL_GAP
                )
        for j, rows in enumerate(are_usual.T):
            shown.update(j, rows, np.nan, self.columns[j].gap)

    def surprises(self, x: Array) -> tuple[Array, Array]:
        """How badly each cell fits the rest of its row, and the likeliest value there.

        A gap has −∞. Both are shaped like x.
        """
        surprises, expected = np.empty((2, *x.shape))
        for block, shown in self._blocks(len(x), is_exact=False):
            shown.show_all(x[block])
            surprises[block], expected[block] = surprises_of(shown, x.shape[1], self._log_rows)
        return surprises, expected

    def log_posterior(self, x: Array) -> Array:
        """log p(answer's bin | features), (N, K)."""
        shares = [shown.evidence.shares(self.feature_count, False) for _, shown in self._asking(x)]
        return np.log(np.concatenate(shares))

    def log_posterior_after(self, z: Array) -> Array:
        """log p(answer's bin | features), from the mapped rows."""
        return self.log_posterior(self.inverse(z))

    def estimate(self, x: Array, level: float) -> Array:
        """The answer's mean, and the ends of its central interval of this level: (N, 3).

        Beyond the training range the trend's doubt adds to the interval's half width, in squares.
        """
        estimates = np.empty((len(x), 3))
        for block, shown in self._asking(x):
            for reading in shown.readings(self.feature_count):
                column = reading.column
                shares = shown.shares(reading, with_gap=False)
                levels = np.outer([1 - level, 1 + level], np.full(len(shares), 0.5))
                own = [shares @ column.means, *(column.quantile(shares, end) for end in levels)]
                estimates[block][reading.rows] = (own - reading.rest).T[reading.rows]
        if trend := self.structure.trend:
            half = (estimates[:, 2] - estimates[:, 1]) / 2
            more = np.hypot(half, ndtri((1 + level) / 2) * trend.doubt(x)) - half
            estimates += np.outer(more, [0, -1, 1])
        return estimates

    def relations(self, names: Sequence[str]) -> list[str]:
        """A line for each sum, trend and order, given the names of the cells' columns."""
        return relation_lines(self.structure, self.columns, names)

    def independent(self) -> "Masked":
        """The model of the columns' own distributions: one whose network says nothing."""
        columns = self.columns[: len(self.order)]
        layout = Layout(columns, 1)
        silent = layout.network(np.zeros(layout.size))
        return Masked(
            columns, (silent,), self.excluded[:0], self.order, self.feature_count, self.seed
        )

    def scaled(self, gains: Array) -> "Masked":
        """The same density, with the columns of its map's output multiplied by these (d,)."""
        return replace(self, gains=self.gains * gains)

    def _features(self) -> list[tuple[int, Bins]]:
        return [(j, self.columns[j]) for j in self.order[: self.feature_count]]

    def _cells(self, x: Array) -> Array:
        """Whole rows with the features of these, and a gap for any answer."""
        cells = np.full((len(x), len(self.order)), np.nan)
        cells[:, : self.feature_count] = x[:, : self.feature_count]
        return cells

    def _blocks(self, count: int, is_exact: bool = True) -> Iterator[tuple[slice, Shown]]:
        conditionals = self._exact if is_exact else self._quick
        for block in blocks(count, BLOCK_ROWS):
            yield block, Shown(conditionals, self.structure, block.stop - block.start)

    def _asking(self, x: Array) -> Iterator[tuple[slice, Shown]]:
        """Blocks with their features shown. A gap is evidence, and an unseen category is hidden."""
        for block, shown in self._blocks(len(x)):
            for j, column in enumerate(self.columns[: self.feature_count]):
                cells = x[block, j]
                shown.show(
                    j, cells, np.where(np.isnan(cells), column.gap, column.without_gaps(cells))
                )
            yield block, shown

    @property
    def _log_rows(self) -> float:
        return float(np.log1p(self.columns[0].counts.sum()))

    @cached_property
    def _exact(self) -> Conditionals:
        return Conditionals(self.columns, self.networks, self.excluded, np.float64)

    @cached_property
    def _quick(self) -> Conditionals:
        return Conditionals(self.columns, self.networks, self.excluded, np.float32)


def _to_normal(column: Bins, values: Array, shares: Array, noise: Array) -> Array:
    """The bins share what the two tails leave. In those, logs keep a far value's digits."""
    own = np.arange(len(values)), column.of(values)
    levels = shares.cumsum(axis=1)[own] - (1 - column.place(values, noise)) * shares[own]
    tails = column.marginal.tails
    (sides, reaches) = column.marginal.beyond(values)
    far = ndtri_exp(np.log(tails[sides]) - TAIL_POWER * reaches) * (1 - 2 * sides)
    is_far = (reaches > 0) & (not column.is_category)
    return np.where(is_far, far, ndtri(tails[0] + (1 - tails.sum()) * levels))


def _from_normal(column: Bins, z: Array, shares: Array) -> Array:
    marginal = column.marginal
    sides = (z > 0).astype(int)
    levels = (ndtr(z) - marginal.tails[0]) / (1 - marginal.tails.sum())
    inside = column.value_at(*locate(shares, levels), marginal.floored)
    reaches = (np.log(marginal.tails[sides]) - log_ndtr(-np.abs(z))) / TAIL_POWER
    is_far = (reaches > 0) & (not column.is_category)
    return np.where(is_far, marginal.rounded(marginal.in_tail(sides, reaches)), inside)
