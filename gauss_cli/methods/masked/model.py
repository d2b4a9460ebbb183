"""The fitted `masked` model: the Rosenblatt transform of a typed table, and its conditionals.

Rows are (N, d) cells: numbers, or the places of categories, with NaN for a gap and −1 for a
category that training never saw. A model with an answer (a label or a target) has it as one more
column. Rows may come without that, and the map and the density never use it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp, xlogy

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.masked.bins import Bins
from gauss_cli.methods.masked.conditionals import HIDDEN, Conditionals, Evidence, locate
from gauss_cli.methods.masked.marginal import TAIL_POWER
from gauss_cli.methods.masked.network import Network
from gauss_cli.methods.masked.noise import keyed_noise

BLOCK_ROWS = 1024
# A gap that is at least this likely, given the rest of its row, says something about that row.
USUAL_GAP = 0.05


@stored("Masked")
class Masked:
    """p(row) = Π_j p(cell_j | the cells before it in `order`). Any answer comes last.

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

    def forward(self, x: Array) -> Array:
        """z_j = Φ⁻¹(P(bins below) + place · P(bin)), of shape (N, d). A gap is a value here.

        A value that has a probability gets a random place inside it, keyed by its row's cells.
        """
        noise = keyed_noise(x[:, : self.feature_count], self.seed)
        z = np.empty(noise.shape)
        for block, evidence in self._blocks(len(x)):
            for j, column in self._features():
                values = x[block, j]
                shares = evidence.shares(j, with_gap=True)
                bins = column.of(values)
                rows = np.arange(len(values))
                rest = (1 - column.place(values, noise[block, j])) * shares[rows, bins]
                z[block, j] = _to_normal(column, values, shares.cumsum(axis=1)[rows, bins] - rest)
                evidence.show(j, bins)
        return z * self.gains

    def inverse(self, z: Array) -> Array:
        """The rows that map to z, whatever their noise was."""
        x = np.empty(z.shape)
        z = z / self.gains
        for block, evidence in self._blocks(len(z)):
            for j, column in self._features():
                x[block, j] = _from_normal(column, z[block, j], evidence.shares(j, with_gap=True))
                evidence.show(j, column.of(x[block, j]))
        return x

    def log_density(self, x: Array, widths: Array | None = None) -> Array:
        """Σ_j log p(cell_j | those before it), of shape (N,).

        A gap is hidden, and adds its expected log density given the rest of its row. A category
        that N training rows never had adds that, and −log(N + 1). With `widths` (d,), each number
        counts by its mean density over that width; and a column whose width is NaN is left out.
        """
        total = np.zeros(len(x))
        widths = np.zeros(self.feature_count) if widths is None else widths
        counted = [(j, column) for j, column in self._features() if not np.isnan(widths[j])]
        for block, evidence in self._blocks(len(x)):
            known = {j: _without_gaps(column, x[block, j]) for j, column in counted}
            for j, column in counted:
                own = column.log_density(
                    np.nan_to_num(x[block, j]), evidence.shares(j, False), widths[j]
                )
                total[block] += np.where(known[j] == HIDDEN, 0, own)
                evidence.show(j, known[j])
            for j, column in counted:
                is_gap = known[j] == HIDDEN
                if is_gap.any():
                    shares = evidence.shares(j, with_gap=False)
                    expected = xlogy(shares, shares).sum(axis=1) + shares @ column.usual_log_density
                    is_unseen = ~np.isnan(x[block, j])
                    expected[is_unseen] -= np.log1p(column.counts.sum())
                    total[block] += np.where(is_gap, expected, 0)
        return total

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Rows of the features."""
        return self.sample_given(count, rng, {})[:, : self.feature_count]

    def sample_given(self, count: int, rng: np.random.Generator, given: dict[int, float]) -> Array:
        """Whole rows, in which the `given` columns have these cells and the others follow them."""
        x = np.empty((count, len(self.columns)))
        for block in blocks(count, BLOCK_ROWS):
            evidence = Evidence(self._quick, block.stop - block.start)
            for j in sorted(self.order, key=lambda j: j not in given):
                column = self.columns[j]
                if j in given:
                    x[block, j] = given[j]
                else:
                    shares = evidence.shares(j, with_gap=column.counts[column.gap] > 0)
                    x[block, j] = _value_at(column, shares, rng.random(len(shares)))
                evidence.show(j, column.of(x[block, j]))
        return x

    def fill(self, x: Array, rng: np.random.Generator | None = None) -> Array:
        """The rows with the likeliest category or the median in each gap, or else with draws."""
        filled = x.copy()
        levels = rng.random(x.shape) if rng else None
        gappy = np.flatnonzero(np.isnan(x).any(axis=1))
        for block, evidence in self._blocks(len(gappy)):
            rows = gappy[block]
            are_gaps = np.isnan(x[rows])
            shown = self._show_with_usual_gaps(evidence, x[rows])
            for j in (j for j in self.order if j < x.shape[1] and are_gaps[:, j].any()):
                evidence.show(j, np.full(len(rows), HIDDEN))
                column = self.columns[j]
                shares = evidence.shares(j, with_gap=False)
                if levels is None:
                    values = _likeliest(column, shares)
                else:
                    values = _value_at(column, shares, levels[rows, j])
                filled[rows, j] = np.where(are_gaps[:, j], values, x[rows, j])
                # Choices count for later ones, so that a row fits together. A median is no choice.
                is_choice = column.is_category or levels is not None
                evidence.show(j, _without_gaps(column, filled[rows, j]) if is_choice else shown[j])
        return filled

    def _show_with_usual_gaps(self, evidence: Evidence, x: Array) -> list[Array]:
        """Show the rows, and return their bins. A gap is evidence where training had such gaps."""
        self._show_all(evidence, x, _without_gaps)
        bins = []
        for j, (column, values) in enumerate(zip(self.columns, x.T, strict=False)):
            bins.append(_without_gaps(column, values))
            if column.counts[column.gap] and np.isnan(values).any():
                is_usual = evidence.shares(j, with_gap=True)[:, column.gap] > USUAL_GAP
                bins[j][np.isnan(values) & is_usual] = column.gap
        for j, own in enumerate(bins):
            evidence.show(j, own)
        return bins

    def surprises(self, x: Array) -> tuple[Array, Array]:
        """For each cell log π − log P(bin | the rest of its row), and the likeliest value there.

        A value unlike any in training adds its novelty. A gap has −∞. Both are shaped like x.
        """
        surprises, expected = np.empty((2, *x.shape))
        for block, evidence in self._blocks(len(x)):
            self._show_all(evidence, x[block], _without_gaps)
            for j, (column, values) in enumerate(zip(self.columns, x[block].T, strict=False)):
                known = _without_gaps(column, values)
                rows = np.arange(len(values))
                evidence.show(j, np.full(len(values), HIDDEN))
                shares = evidence.shares(j, with_gap=False)
                prior = column.shares[:-1]
                ratios = np.log(prior[known] / prior.sum() / shares[rows, known])
                own = np.where(known == HIDDEN, 0, ratios) + column.novelty(np.nan_to_num(values))
                surprises[block, j] = np.where(np.isnan(values), -np.inf, own)
                expected[block, j] = _likeliest(column, shares)
                evidence.show(j, known)
        return surprises, expected

    def log_posterior(self, x: Array) -> Array:
        """log p(answer's bin | features), (N, K). A gap among those is evidence too."""
        parts = []
        for block, evidence in self._blocks(len(x)):
            self._show_all(evidence, x[block, : self.feature_count], _with_gaps)
            parts.append(np.log(evidence.shares(self.feature_count, with_gap=False)))
        return np.concatenate(parts)

    def log_posterior_after(self, z: Array) -> Array:
        """log p(answer's bin | features), from the mapped rows."""
        return self.log_posterior(self.inverse(z))

    def estimate(self, x: Array, level: float) -> Array:
        """The answer's mean, and the ends of its central interval of this level: (N, 3)."""
        column = self.columns[-1]
        shares = np.exp(self.log_posterior(x))
        ends = [
            column.quantile(*locate(shares, np.full(len(x), end)))
            for end in (0.5 - level / 2, 0.5 + level / 2)
        ]
        return np.column_stack([shares @ column.means, *ends])

    def independent(self) -> "Masked":
        """The model of the columns' own distributions: one whose network says nothing."""
        silent = Network(*map(np.zeros_like, vars(self.networks[0]).values()))
        return replace(self, networks=(silent,), excluded=self.excluded[:0])

    def scaled(self, gains: Array) -> "Masked":
        """The same density, with the columns of its map's output multiplied by these (d,)."""
        return replace(self, gains=self.gains * gains)

    def _features(self) -> list[tuple[int, Bins]]:
        return [(j, self.columns[j]) for j in self.order[: self.feature_count]]

    def _show_all(
        self, evidence: Evidence, x: Array, bins_of: Callable[[Bins, Array], Array]
    ) -> None:
        for j, values in enumerate(x.T):
            evidence.show(j, bins_of(self.columns[j], values))

    def _blocks(self, count: int) -> Iterator[tuple[slice, Evidence]]:
        return ((b, Evidence(self._exact, b.stop - b.start)) for b in blocks(count, BLOCK_ROWS))

    @cached_property
    def _exact(self) -> Conditionals:
        return Conditionals(self.columns, self.networks, self.excluded, np.float64)

    @cached_property
    def _quick(self) -> Conditionals:
        return Conditionals(self.columns, self.networks, self.excluded, np.float32)


def _without_gaps(column: Bins, values: Array) -> Array:
    bins = column.of(values)
    return np.where(bins == column.gap, HIDDEN, bins)


def _with_gaps(column: Bins, values: Array) -> Array:
    """Only an unseen category is hidden."""
    return np.where(np.isnan(values), column.gap, _without_gaps(column, values))


def _value_at(column: Bins, shares: Array, levels: Array) -> Array:
    return column.value_at(*locate(shares, levels), column.marginal.seen)


def _likeliest(column: Bins, shares: Array) -> Array:
    """The median of a number. A category's bin stands for the first and commonest in it."""
    if not column.is_category:
        return _value_at(column, shares, np.full(len(shares), 0.5))
    firsts = column.value_at(np.arange(column.gap), np.zeros(column.gap), column.marginal.seen)
    inside = column.log_density(firsts, np.eye(column.gap))
    return firsts[(np.log(shares) + inside).argmax(axis=1)]


def _to_normal(column: Bins, values: Array, levels: Array) -> Array:
    """The bins share what the two tails leave. In those, logs keep a far value's digits."""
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
