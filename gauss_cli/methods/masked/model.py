"""The fitted `masked` model: the Rosenblatt transform of a table, and its conditionals.

Rows are (N, d) arrays of numbers and category indices, with NaN for a missing value and −1 for an
unseen category. An outcome (a label or a target) is one more column. Rows may come without it, and
the transform and the density never use it.
"""

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from gauss_cli.core.models.records import stored
from gauss_cli.core.models.relations import LearnedRelation
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.masked.bins import HIDDEN, Bins, locate
from gauss_cli.methods.masked.calendar import SEASON
from gauss_cli.methods.masked.conditionals import Conditionals
from gauss_cli.methods.masked.description import describe_relations
from gauss_cli.methods.masked.imputation import choose_values, imputation_order
from gauss_cli.methods.masked.marginal import TAIL_POWER
from gauss_cli.methods.masked.network import Layout, Network
from gauss_cli.methods.masked.noise import Repeats, keyed_noise
from gauss_cli.methods.masked.partial_rows import PartialRows
from gauss_cli.methods.masked.structure import Structure
from gauss_cli.methods.masked.surprises import surprises_of

BLOCK_ROWS = 1024
# Missingness is used as evidence only if it is at least this likely, given the rest of the row.
MIN_MISSING_PROBABILITY = 0.05


@stored("Masked")
class Masked:
    """An autoregressive model: p(row) = Π_j p(cell_j | the cells before it in `order`).

    Any outcome comes last. `columns` has the bins of the table's columns, and then of those that
    the `structure` derives from them. A residual is modelled in place of its dependent column,
    which is a triangular map with a unit Jacobian.

    `excluded` holds the pairs of bins that never occur together, and `seed` determines the
    dequantization noise. The transform's output is multiplied by `gains`.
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
        """Gaussianize (N, d) rows: z_j = Φ⁻¹(P(lower bins) + position in the bin · P(bin)).

        A missing value has a bin of its own. A discrete value gets a random position within its
        probability mass, which is determined by the cells of its row.
        """
        return self.forward_in_blocks()(x)

    def forward_in_blocks(self) -> Callable[[Array], Array]:
        """A `forward` for consecutive blocks of one table, which gives the whole table's result."""
        repeats = Repeats()
        return lambda x: self._forward(
            x, keyed_noise(x[:, : self.feature_count], self.seed, repeats)
        )

    def _forward(self, x: Array, noise: Array) -> Array:
        z = np.empty(noise.shape)
        for block, partial in self._blocks(len(x)):
            values = self.structure.extended(self._cells(x[block]))
            for j, column in self._features():
                for view in partial.views(j):
                    probabilities = partial.probabilities(view, with_missing=True)
                    scores = _to_normal(
                        view.column, values[:, view.place], probabilities, noise[block, j]
                    )
                    np.copyto(z[block, j], scores, where=view.rows)
                partial.show(j, x[block, j], column.of(x[block, j]))
        return z * self.gains

    def inverse(self, z: Array) -> Array:
        """Transform (N, d) Gaussian rows back to cells. It needs no knowledge of the noise."""
        x = np.empty(z.shape)
        z = z / self.gains
        for block, partial in self._blocks(len(z)):
            for j, column in self._features():
                for view in partial.views(j):
                    probabilities = partial.probabilities(view, with_missing=True)
                    values = _from_normal(view.column, z[block, j], probabilities)
                    np.copyto(x[block, j], view.cells(values), where=view.rows)
                partial.show(j, x[block, j], column.of(x[block, j]))
        return x

    def log_density(self, x: Array, widths: Array | None = None) -> Array:
        """The log density Σ_j log p(cell_j | the earlier cells), of shape (N,).

        A missing value is masked, and contributes its expected log density given the rest of its
        row. An unseen category contributes that too, minus log(N + 1) for N training rows. Each
        violated order constraint also costs log(N + 1). A time after the training period counts
        by its calendar alone.

        With `widths` (d,), each number counts by its mean density over that width, and a column
        whose width is NaN is left out.
        """
        total = np.zeros(len(x))
        are_later = self.are_later(x) & (widths is None)
        widths = np.zeros(self.feature_count) if widths is None else widths
        counted = [(j, column) for j, column in self._features() if not np.isnan(widths[j])]
        for block, partial in self._blocks(len(x)):
            values = np.nan_to_num(self.structure.extended(self._cells(x[block])))
            for j, column in counted:
                known = column.observed_bins(x[block, j])
                for view in partial.views(j, known != HIDDEN):
                    probabilities = partial.probabilities(view, with_missing=False)
                    log_densities = view.column.log_density(
                        values[:, view.place], probabilities, widths[j]
                    )
                    if view.place == j and are_later[block, j].any():
                        typical = self._later_log_density(j, probabilities, x[block, j])
                        log_densities = np.where(are_later[block, j], typical, log_densities)
                    total[block] += np.where(
                        view.rows, log_densities + (0 if widths[j] else view.log_unit), 0
                    )
                partial.show(j, x[block, j], known)
            for j, _ in counted:
                total[block] += self._expected_log_density(partial, j)
            total[block] -= self._log_rows * self.order_violations(partial.cells)
        return total

    def order_violations(self, x: Array) -> Array:
        """How many learned order constraints, such as low ≤ high, each row violates, (N,)."""
        cells = self._cells(x)
        return sum((order.is_violated(cells) for order in self.structure.orders), np.zeros(len(x)))

    @property
    def time_column(self) -> int | None:
        """The index of the main column in which time runs forward, if there is one."""
        return next((time.column for time in self.structure.times), None)

    def are_later(self, x: Array) -> Array:
        """Which of (N, d) cells are plausible times after the training period."""
        return self.structure.are_later(x)

    def _later_log_density(self, j: int, probabilities: Array, times: Array) -> Array:
        """The expected log density of a time, less what an unusual weekday or hour costs, (N,)."""
        total = self.columns[j].expected_log_density(probabilities)
        total += sum(time.score_offset for time in self.structure.times if time.column == j)
        for place, part in enumerate(self.structure.parts, len(self.order)):
            if part.column == j and part.name != SEASON:
                column = self.columns[place]
                prior = np.tile(column.value_probabilities, (len(times), 1))
                observed = column.log_density(np.nan_to_num(part.of_dates(times)), prior)
                total += (observed - column.expected_log_density(prior)).clip(-2 * self._log_rows)
        return total

    def _expected_log_density(self, partial: PartialRows, j: int) -> Array:
        """The expected log density (N,) of column j where it is masked, and 0 elsewhere."""
        total = np.zeros(len(partial.cells))
        for view in partial.views(j, partial.bins[j] == HIDDEN):
            probabilities = partial.probabilities(view, with_missing=False)
            expected = view.column.expected_log_density(probabilities)
            expected[~np.isnan(partial.cells[:, j])] -= self._log_rows
            total[view.rows] = expected[view.rows] + view.log_unit
        return total

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw rows of the features, without any label or target."""
        return self.sample_given(count, rng, {})[:, : self.feature_count]

    def sample_given(self, count: int, rng: np.random.Generator, given: dict[int, float]) -> Array:
        """Draw whole rows, conditional on the `given` values by column index."""
        x = np.empty((count, len(self.order)))
        for block in blocks(count, BLOCK_ROWS):
            size = block.stop - block.start
            partial = PartialRows(self._quick, self.structure, size)
            is_pending = np.ones(partial.cells.shape, bool)
            for j, cell in given.items():
                partial.show(j, np.full(size, cell), self.columns[j].of(np.full(size, cell)))
                is_pending[:, j] = False
            for j, rows in imputation_order(partial, self.order.tolist(), is_pending):
                column = self.columns[j]
                cells = choose_values(
                    partial, j, rows, rng.random(size), column.counts[column.missing_bin] > 0
                )
                partial.update(j, rows, cells, column.of(cells))
            x[block] = partial.cells
        return x

    def fill(self, x: Array, rng: np.random.Generator | None = None) -> Array:
        """Impute missing values by the conditional median or mode, or by draws, given `rng`."""
        filled = x.copy()
        levels = rng.random(x.shape) if rng else None
        incomplete = np.flatnonzero(np.isnan(x).any(axis=1))
        for block, partial in self._blocks(len(incomplete)):
            rows = incomplete[block]
            self._show_with_missingness(partial, x[rows])
            for j, is_next in imputation_order(
                partial, self.order[: x.shape[1]].tolist(), np.isnan(x[rows])
            ):
                column = self.columns[j]
                before = partial.bins[j].copy()
                partial.update(j, is_next, np.nan, HIDDEN)
                cells = choose_values(
                    partial, j, is_next, None if levels is None else levels[rows, j]
                )
                # Later cells are conditioned on drawn values and on categories, but not on medians.
                is_choice = column.is_category or levels is not None
                partial.update(
                    j, is_next, cells, column.observed_bins(cells) if is_choice else before
                )
            filled[rows] = partial.cells[:, : x.shape[1]]
        return filled

    def _show_with_missingness(self, partial: PartialRows, x: Array) -> None:
        """Observe the rows, with missingness as evidence where training had such missing values."""
        partial.show_all(x)
        is_informative = np.isnan(x)
        for j, column in enumerate(self.columns[: x.shape[1]]):
            is_informative[:, j] &= column.counts[column.missing_bin] > 0
            if is_informative[:, j].any():
                is_informative[:, j] &= (
                    partial.evidence.probabilities(j, with_missing=True)[:, column.missing_bin]
                    > MIN_MISSING_PROBABILITY
                )
        for j, rows in enumerate(is_informative.T):
            partial.update(j, rows, np.nan, self.columns[j].missing_bin)

    def surprises(self, x: Array) -> tuple[Array, Array]:
        """Each cell's anomaly score given the rest of its row, and its most likely value.

        Both have the shape of x. A missing value scores −∞.
        """
        surprises, expected = np.empty((2, *x.shape))
        for block, partial in self._blocks(len(x), is_exact=False):
            partial.show_all(x[block])
            surprises[block], expected[block] = surprises_of(partial, x.shape[1], self._log_rows)
        return surprises, expected

    def log_posterior(self, x: Array) -> Array:
        """log p(bin of the label or target | features), of shape (N, K)."""
        probabilities = [
            partial.evidence.probabilities(self.feature_count, False)
            for _, partial in self.prediction_blocks(x)
        ]
        return np.log(np.concatenate(probabilities))

    def log_posterior_after(self, z: Array) -> Array:
        """log p(bin of the label or target | features), from already transformed rows."""
        return self.log_posterior(self.inverse(z))

    def predict_target(self, x: Array, level: float) -> Array:
        """The target's conditional mean, and its central prediction interval at `level`: (N, 3).

        Outside the training range, the trend's extrapolation error widens the interval. It is added
        to the half width in quadrature.
        """
        estimates = np.empty((len(x), 3))
        levels = np.array([1, 1 - level, 1 + level]) / 2
        for block, partial in self.prediction_blocks(x):
            for view in partial.views(self.feature_count):
                probabilities = partial.probabilities(view, with_missing=False)
                means = view.means(probabilities)
                found = np.vstack([means, view.quantiles(probabilities, levels[1:])])
                found = partial.forecast(self.feature_count, view, means, found, levels[:, None])
                estimates[block][view.rows] = found.T[view.rows]
        if trend := self.structure.trend:
            half = (estimates[:, 2] - estimates[:, 1]) / 2
            widening = np.hypot(half, ndtri((1 + level) / 2) * trend.extrapolation_sd(x)) - half
            estimates += np.outer(widening, [0, -1, 1])
        return estimates

    def relations(self) -> list[LearnedRelation]:
        """The sums, trends and order constraints that the model found among its columns."""
        return describe_relations(self.structure, self.columns)

    def independent(self) -> "Masked":
        """The baseline with independent columns: the same marginals, and a network of zeros."""
        columns = self.columns[: len(self.order)]
        layout = Layout(columns, 1)
        zero_network = layout.network(np.zeros(layout.size))
        return Masked(
            columns, (zero_network,), self.excluded[:0], self.order, self.feature_count, self.seed
        )

    def scaled(self, gains: Array) -> "Masked":
        """The same density, with the transform's output columns multiplied by `gains` (d,)."""
        return replace(self, gains=self.gains * gains)

    def _features(self) -> list[tuple[int, Bins]]:
        return [(j, self.columns[j]) for j in self.order[: self.feature_count]]

    def _cells(self, x: Array) -> Array:
        """Rows of full width with these features, and a missing value for any label or target."""
        cells = np.full((len(x), len(self.order)), np.nan)
        cells[:, : self.feature_count] = x[:, : self.feature_count]
        return cells

    def _blocks(self, count: int, is_exact: bool = True) -> Iterator[tuple[slice, PartialRows]]:
        conditionals = self._exact if is_exact else self._quick
        for block in blocks(count, BLOCK_ROWS):
            yield block, PartialRows(conditionals, self.structure, block.stop - block.start)

    def prediction_blocks(self, x: Array) -> Iterator[tuple[slice, PartialRows]]:
        """Yield blocks with their features observed.

        Missingness counts; unseen categories don't.
        """
        for block, partial in self._blocks(len(x)):
            for j, column in enumerate(self.columns[: self.feature_count]):
                cells = x[block, j]
                partial.show(
                    j,
                    cells,
                    np.where(np.isnan(cells), column.missing_bin, column.observed_bins(cells)),
                )
            yield block, partial

    @property
    def _log_rows(self) -> float:
        return float(np.log1p(self.columns[0].counts.sum()))

    @cached_property
    def _exact(self) -> Conditionals:
        return Conditionals(self.columns, self.networks, self.excluded, np.float64)

    @cached_property
    def _quick(self) -> Conditionals:
        return Conditionals(self.columns, self.networks, self.excluded, np.float32)


def _to_normal(column: Bins, values: Array, probabilities: Array, noise: Array) -> Array:
    """Φ⁻¹(F(values)) under (N, K + 1) bin probabilities. The tails are computed in logs."""
    index = np.arange(len(values)), column.of(values)
    levels = (
        probabilities.cumsum(axis=1)[index]
        - (1 - column.position_in_bin(values, noise)) * probabilities[index]
    )
    tails = column.marginal.tails
    (sides, log_distances) = column.marginal.beyond(values)
    far = ndtri_exp(np.log(tails[sides]) - TAIL_POWER * log_distances) * (1 - 2 * sides)
    is_far = (log_distances > 0) & (not column.is_category)
    return np.where(is_far, far, ndtri(tails[0] + (1 - tails.sum()) * levels))


def _from_normal(column: Bins, z: Array, probabilities: Array) -> Array:
    marginal = column.marginal
    sides = (z > 0).astype(int)
    levels = (ndtr(z) - marginal.tails[0]) / (1 - marginal.tails.sum())
    inside = column.value_at(*locate(probabilities, levels), marginal.floored)
    log_distances = (np.log(marginal.tails[sides]) - log_ndtr(-np.abs(z))) / TAIL_POWER
    is_far = (log_distances > 0) & (not column.is_category)
    return np.where(is_far, marginal.rounded(marginal.in_tail(sides, log_distances)), inside)
