"""Discretizes a column for the network: K bins of values, and one for missing values."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, xlogy

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.cycles import with_periodic_weights
from gauss_cli.methods.masked.marginal import TAIL_POWER, Marginal, borders, fit_marginal

HIDDEN = -1
ROWS_PER_BIN = 10
PRIOR_COUNT = 0.1
BUMPS = 6
BUMP_WIDTH = 0.7
BUMP_SCALE = 0.7
HEAVY_FRACTION = 0.05
# A position is kept this far inside its bin, so that the inverse finds the same bin.
MARGIN = 1e-8


@stored("Bins")
class Bins:
    """The bins of one column. A category is stored as its index, the most frequent first.

    Attributes:
        edges: The (K − 1,) boundaries between the bins.
        counts: The number of training rows in each bin, (K + 1,). The last counts missing values.
        means: The mean training value in each bin, (K,).
        basis: Features of each bin, (K + 1, f), for both the network's input and its output.
        scores: The normal scores (K,) of a numeric column's bins. Empty for a categorical one.
        unit: For a date column, the seconds that a difference of 1 stands for. Otherwise 0.
    """

    marginal: Marginal
    edges: Array
    counts: Array
    means: Array
    basis: Array
    scores: Array
    unit: int = 0

    @property
    def missing_bin(self) -> int:
        """The index K of the bin for missing values, which is also the number of value bins."""
        return len(self.means)

    @property
    def is_category(self) -> bool:
        """Whether the column is categorical, so that its values have no order."""
        return len(self.scores) == 0

    @property
    def range(self) -> tuple[float, float]:
        """The column's smallest and largest training value."""
        marginal = self.marginal
        return marginal.knots[0] + marginal.step / 2, marginal.knots[-1] - marginal.step / 2

    @property
    def log_unit(self) -> float:
        """log(probability / density) for a discrete column, which is scored by mass. Else 0."""
        return float(np.log(self.marginal.spacing)) if self.marginal.is_discrete else 0.0

    @cached_property
    def probabilities(self) -> Array:
        """The smoothed training frequency π of each bin, of shape (K + 1,)."""
        return (self.counts + PRIOR_COUNT) / (self.counts + PRIOR_COUNT).sum()

    @cached_property
    def value_probabilities(self) -> Array:
        """The smoothed training frequency of each bin, among the values that are not missing."""
        return self.probabilities[:-1] / self.probabilities[:-1].sum()

    @cached_property
    def inputs(self) -> Array:
        """The network's input for each bin, (K + 2, f + 1): the bin's basis features and a 1.

        The last row, all zeros, is for a masked cell. If training had no missing values, a missing
        value is treated as masked too.
        """
        inputs = np.pad(np.column_stack([self.basis, np.ones(len(self.basis))]), ((0, 1), (0, 0)))
        inputs[self.missing_bin] *= self.counts[self.missing_bin] > 0
        return inputs

    @cached_property
    def outputs(self) -> Array:
        """The output features of each bin, (K + 1, 3 + f): z, z², 1 and the basis.

        z is the normal score of a numeric column's bin.
        """
        powers = np.zeros((len(self.basis), 3))
        powers[: len(self.scores)] = self.scores[:, None] ** [1, 2, 0]
        return np.hstack([powers, self.basis])

    def of(self, values: Array) -> Array:
        """The bin index of each value. An unseen category is treated as a missing value."""
        is_missing = np.isnan(values)
        if self.is_category:
            knots = self.marginal.knots
            is_missing = knots[np.searchsorted(knots, values).clip(max=len(knots) - 1)] != values
        return np.where(is_missing, self.missing_bin, np.searchsorted(self.edges, values))

    def observed_bins(self, values: Array) -> Array:
        """The bin index of each value, with HIDDEN for missing values and unseen categories."""
        bins = self.of(values)
        return np.where(bins == self.missing_bin, HIDDEN, bins)

    def refitted(self, values: Array) -> "Bins":
        """The same bins, with counts and a marginal distribution from these (N,) values alone."""
        old = self.marginal
        if self.is_category:
            marginal = _marginal_of_categories(*_value_counts(values), self.edges)
        else:
            marginal = fit_marginal(
                *_value_counts(values), old.decimals, self.edges, old.is_discrete
            )
            marginal = with_periodic_weights(marginal, values, self.unit)
        marginal = replace(marginal, spacing=old.spacing, is_discrete=old.is_discrete)
        counts, means = _bin_counts_and_means(values, self.edges)
        means = np.where(counts[:-1], means, self.means)
        return replace(self, marginal=marginal, counts=counts, means=means)

    def position_in_bin(self, values: Array, noise: Array) -> Array:
        """Each value's position in its bin, from 0 to 1. Uniform `noise` spreads point masses."""
        bins = self.of(values)
        noise = 0.001 + 0.998 * noise
        before, after = self.marginal.span(np.nan_to_num(values), self.marginal.floored)
        start, size = self._extent(bins, self.marginal.floored)
        positions = (before + noise * (after - before) - start) / size
        return np.where(bins == self.missing_bin, noise, positions.clip(MARGIN, 1 - MARGIN))

    def value_at(self, bins: Array, positions: Array, cdf: Array) -> Array:
        """The values at given positions in given bins.

        `cdf` is the marginal's `seen` or `floored`.
        """
        start, size = self._extent(bins, cdf)
        positions = positions.clip(MARGIN / 2, 1 - MARGIN / 2)
        if not self.marginal.step:
            # The ends of a continuous range are training values, which `position_in_bin` moved
            # inward.
            positions = np.where((bins == 0) & (positions < 2 * MARGIN), 0, positions)
            positions = np.where(
                (bins == self.missing_bin - 1) & (positions > 1 - 2 * MARGIN), 1, positions
            )
        values = np.interp(start + positions * size, cdf, self.marginal.knots)
        return np.where(bins == self.missing_bin, np.nan, self.marginal.rounded(values))

    def values_at_levels(self, probabilities: Array, levels: Array) -> Array:
        """The quantiles at (…, N) `levels` of distributions with (N, K) bin probabilities."""
        return self.value_at(*locate(probabilities, levels), self.marginal.seen)

    def cdf_around(self, probabilities: Array, low: Array, high: Array) -> tuple[Array, Array]:
        """The CDFs just below `low` and just above `high`, (N,) each, given bin probabilities."""
        seen = self.marginal.seen
        start, size = self._extent(np.arange(self.missing_bin), seen)
        first, last = (
            (probabilities * ((end[:, None] - start) / size).clip(0, 1)).sum(axis=1)
            for end in (self.marginal.span(low, seen)[0], self.marginal.span(high, seen)[1])
        )
        return first, last

    def mode(self, probabilities: Array) -> Array:
        """The most likely category (N,), given (N, K) bin probabilities.

        A bin of several rare categories is represented by the most frequent one.
        """
        firsts = self.value_at(
            np.arange(self.missing_bin), np.zeros(self.missing_bin), self.marginal.seen
        )
        inside = self.log_density(firsts, np.eye(self.missing_bin))
        return firsts[(np.log(probabilities) + inside).argmax(axis=1)]

    def quantile(self, probabilities: Array, levels: Array) -> Array:
        """Like `values_at_levels`, with each rounded value spread over its rounding interval."""
        marginal = self.marginal
        bins, positions = locate(probabilities, levels)
        (start, size) = self._extent(bins, self.marginal.seen)
        values = self.value_at(bins, positions, marginal.seen)
        before, after = marginal.span(values, marginal.seen)
        inside = ((start + positions * size - before) / (after - before).clip(1e-300)).clip(0, 1)
        return (values + (inside - 0.5) * marginal.step).clip(*self.range)

    def log_density(self, values: Array, probabilities: Array, width: float = 0.0) -> Array:
        """log p(value), (N,), given the value bins' probabilities (N, K).

        For a discrete column it is a probability. Otherwise it is a density: the probability of the
        rounding interval over its length. With a `width`, it is the mean density over that width
        around the value.
        """
        marginal = self.marginal
        rows = np.arange(len(values))
        bins = self.of(values).clip(max=self.missing_bin - 1)
        heights = probabilities / self._extent(np.arange(self.missing_bin), marginal.floored)[1]
        before, after = marginal.span(values, marginal.floored, width)
        masses = heights[rows, bins] * (after - before)
        if width:
            cuts = self._cuts(marginal.floored)
            overlaps = np.minimum(after[:, None], cuts[1:]) - np.maximum(before[:, None], cuts[:-1])
            masses = (heights * overlaps.clip(0)).sum(axis=1)
        sides, log_distances = marginal.beyond(values)
        between_points = np.where(
            log_distances == 0, heights[rows, bins] * marginal.slope(values), 0
        )
        density = np.where(masses > 0, masses / (width or marginal.spacing), between_points)
        in_range = 1 if self.is_category else 1 - marginal.tails.sum()
        inside = np.log(density.clip(1e-300) * in_range)
        peaks = np.log(marginal.tails[sides] * TAIL_POWER / marginal.scale)
        in_tails = np.where(log_distances > 0, peaks - (TAIL_POWER + 1) * log_distances, -np.inf)
        return np.logaddexp(inside, in_tails) + (0 if width else self.log_unit)

    @cached_property
    def mean_log_density(self) -> Array:
        """The expected log density of a value, given that it lies in each bin, (K,)."""
        bins = np.repeat(np.arange(self.missing_bin), 50)
        values = self.value_at(
            bins, np.resize((np.arange(50) + 0.5) / 50, len(bins)), self.marginal.seen
        )
        return self.log_density(values, np.eye(self.missing_bin)[bins]).reshape(-1, 50).mean(axis=1)

    def expected_log_density(self, probabilities: Array) -> Array:
        """The expected log density (N,) of a value, given the value bins' probabilities (N, K)."""
        negative_entropies = xlogy(probabilities, probabilities).sum(axis=1)
        return negative_entropies + probabilities @ self.mean_log_density

    def novelty(self, values: Array) -> Array:
        """−log of the expected number of training rows like each value, clipped at 0."""
        marginal = self.marginal
        log_rows = np.log1p(self.counts.sum())
        before, after = marginal.span(values, marginal.seen)
        sides, log_distances = marginal.beyond(values)
        in_tails = TAIL_POWER * log_distances - np.log(marginal.tails[sides]) - log_rows
        is_unseen = marginal.is_discrete & (after == before)
        return np.maximum(
            np.where(log_distances > 0, in_tails, 0), np.where(is_unseen, log_rows, 0)
        )

    def _cuts(self, cdf: Array) -> Array:
        """The CDF at the boundaries of the value bins, (K + 1,)."""
        return np.r_[0, np.interp(self.edges, self.marginal.knots, cdf), 1]

    def _extent(self, bins: Array, cdf: Array) -> tuple[Array, Array]:
        cuts = self._cuts(cdf)
        bins = bins.clip(max=self.missing_bin - 1)
        # A fold may have no row in a bin.
        return cuts[bins], np.diff(cuts).clip(1e-100)[bins]


def category_bins(values: Array, most: int) -> Bins:
    """One bin for each of the `most` most frequent categories, and one for all the others."""
    distinct, counts = _value_counts(values)
    edges = distinct[: min(most, len(distinct) - 1)] + 0.5
    marginal = _marginal_of_categories(distinct, counts, edges)
    return Bins(
        marginal, edges, *_bin_counts_and_means(values, edges), np.eye(len(edges) + 2), np.zeros(0)
    )


def _marginal_of_categories(distinct: Array, counts: Array, edges: Array) -> Marginal:
    marginal = fit_marginal(distinct, counts, 0, edges, is_discrete=True)
    # No category lies between two others, so a probability floor would only lose mass.
    return replace(marginal, floored=marginal.seen)


def number_bins(
    values: Array, decimals: int | None, count: int, thresholds: Array, unit: int = 0
) -> Bins:
    """About `count` quantile bins for a numeric column, with extra edges at the `thresholds`.

    A value that is frequent enough to fill a bin gets its own. The basis features are the bin's
    normal score, Gaussian bumps over the bin order, a step at each threshold, and indicators of the
    large bins and of missing values.
    """
    distinct, counts = _value_counts(values)
    is_heavy = (counts >= counts.sum() / count) | (len(distinct) <= count)
    light = np.where(is_heavy, 0, counts)
    size = max(
        light.sum() / max(count - is_heavy.sum(), 1), min(ROWS_PER_BIN, counts.sum() / count)
    )
    is_edge = is_heavy[1:] | is_heavy[:-1] | (np.diff((light.cumsum() - light / 2) // size) > 0)
    splits = np.unique(
        np.searchsorted(distinct, thresholds, "right").clip(1, len(distinct) - 1) - 1
    )
    # A threshold replaces any edge so close to it that the bin between them would be tiny.
    below = counts.cumsum()[:-1]
    is_near = (np.abs(below[:, None] - below[splits]) < size / 2).any(axis=1)
    is_edge &= ~is_near | is_heavy[1:] | is_heavy[:-1]
    is_edge[splits] = True
    between = borders(distinct, decimals)
    edges = between[is_edge]
    sizes, means = _bin_counts_and_means(values, edges)

    probabilities = (sizes[:-1] + PRIOR_COUNT) / (sizes[:-1] + PRIOR_COUNT).sum()
    scores = ndtri(probabilities.cumsum() - probabilities / 2)
    order = (np.arange(len(means)) + 0.5) / len(means)
    bump_count = min(BUMPS, len(means))
    offsets = (order[:, None] * bump_count - np.arange(bump_count) - 0.5) / BUMP_WIDTH
    steps = np.sign(means[:, None] - between[splits]) / 2
    features = np.column_stack([scores, BUMP_SCALE * np.exp(-(offsets**2) / 2), steps])
    is_one_value = np.bincount(np.searchsorted(edges, distinct)) == 1
    indicators = np.eye(len(sizes))[
        :, np.r_[(probabilities >= HEAVY_FRACTION) & is_one_value, True]
    ]
    basis = np.hstack([np.pad(features, ((0, 1), (0, 0))), indicators])
    marginal = fit_marginal(distinct, counts, decimals, edges, is_discrete=len(distinct) <= count)
    return Bins(
        with_periodic_weights(marginal, values, unit), edges, sizes, means, basis, scores, unit
    )


def _value_counts(values: Array) -> tuple[Array, Array]:
    """The distinct values and their counts.

    An all-missing column gets a 0, so that it has a bin.
    """
    present = values[~np.isnan(values)]
    return np.unique(present if len(present) else np.zeros(1), return_counts=True)


def _bin_counts_and_means(values: Array, edges: Array) -> tuple[Array, Array]:
    """The row count of each bin (K + 1,), and the mean of each value bin (K,)."""
    present = values[~np.isnan(values)]
    bins = np.searchsorted(edges, present)
    counts = np.bincount(bins, minlength=len(edges) + 1)
    sums = np.bincount(bins, present, len(counts))
    return np.r_[counts, len(values) - len(present)], sums / counts.clip(1)


def locate(probabilities: Array, levels: Array) -> tuple[Array, Array]:
    """Invert the CDFs of (N, K) bin probabilities at (…, N) levels: the bins, and positions."""
    ends = probabilities.cumsum(axis=1)
    rows = np.arange(len(probabilities))
    bins = np.count_nonzero(ends[:, :-1] <= levels[..., None], axis=-1)
    return bins, 1 - (ends[rows, bins] - levels) / probabilities[rows, bins]
