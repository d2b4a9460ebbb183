"""A column as the network sees it: K bins of values and then one for the gap, with a basis."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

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
# A place is kept this far inside its bin, so that the way back finds the same bin.
MARGIN = 1e-8


@stored("Bins")
class Bins:
    """A category is a number too: its place among the categories, the commonest first.

    Attributes:
        edges: The (K − 1,) values between the bins.
        counts: The training rows in each, (K + 1,).
        means: Their mean values, (K,).
        basis: (K + 1, f). It serves as the network's input and as its output.
        scores: The normal scores (K,) of a number's bins. A category has none.
        unit: The seconds in one cell of a date, and else 0.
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
        """The gap's bin, K."""
        return len(self.means)

    @property
    def is_category(self) -> bool:
        """Whether its values have no order."""
        return len(self.scores) == 0

    @property
    def range(self) -> tuple[float, float]:
        """Its least and its greatest training value."""
        marginal = self.marginal
        return marginal.knots[0] + marginal.step / 2, marginal.knots[-1] - marginal.step / 2

    @property
    def log_unit(self) -> float:
        """log(probability / density) of a discrete column, which has probabilities. Else 0."""
        return float(np.log(self.marginal.spacing)) if self.marginal.is_discrete else 0.0

    @cached_property
    def probabilities(self) -> Array:
        """π, of shape (K + 1,)."""
        return (self.counts + PRIOR_COUNT) / (self.counts + PRIOR_COUNT).sum()

    @cached_property
    def inputs(self) -> Array:
        """The basis and a 1, and a last row of zeros for a hidden cell: (K + 2, f + 1).

        A gap counts as hidden where training had none.
        """
        inputs = np.pad(np.column_stack([self.basis, np.ones(len(self.basis))]), ((0, 1), (0, 0)))
        inputs[self.missing_bin] *= self.counts[self.missing_bin] > 0
        return inputs

    @cached_property
    def outputs(self) -> Array:
        """z, z² and 1 for each of a number's value bins, and then the basis: (K + 1, 3 + f)."""
        powers = np.zeros((len(self.basis), 3))
        powers[: len(self.scores)] = self.scores[:, None] ** [1, 2, 0]
        return np.hstack([powers, self.basis])

    def of(self, values: Array) -> Array:
        """Each value's bin. A category that training never saw counts as a gap."""
        is_missing = np.isnan(values)
        if self.is_category:
            knots = self.marginal.knots
            is_missing = knots[np.searchsorted(knots, values).clip(max=len(knots) - 1)] != values
        return np.where(is_missing, self.missing_bin, np.searchsorted(self.edges, values))

    def observed_bins(self, values: Array) -> Array:
        """Each value's bin, with HIDDEN in place of the gap's."""
        bins = self.of(values)
        return np.where(bins == self.missing_bin, HIDDEN, bins)

    def refitted(self, values: Array) -> "Bins":
        """The same bins and units, with the shares and the marginal of these (N,) values alone."""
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
        """Where in its bin each value lies, from 0 to 1. `noise` chooses inside its own share."""
        bins = self.of(values)
        noise = 0.001 + 0.998 * noise
        before, after = self.marginal.span(np.nan_to_num(values), self.marginal.floored)
        start, size = self._extent(bins, self.marginal.floored)
        positions = (before + noise * (after - before) - start) / size
        return np.where(bins == self.missing_bin, noise, positions.clip(MARGIN, 1 - MARGIN))

    def value_at(self, bins: Array, positions: Array, cdf: Array) -> Array:
        """The values at these places in their bins, by the marginal's `seen` or `floored`."""
        start, size = self._extent(bins, cdf)
        positions = positions.clip(MARGIN / 2, 1 - MARGIN / 2)
        if not self.marginal.step:
            # The ends of a continuous range are training values, which `position_in_bin` moved inward.
            positions = np.where((bins == 0) & (positions < 2 * MARGIN), 0, positions)
            positions = np.where(
                (bins == self.missing_bin - 1) & (positions > 1 - 2 * MARGIN), 1, positions
            )
        values = np.interp(start + positions * size, cdf, self.marginal.knots)
        return np.where(bins == self.missing_bin, np.nan, self.marginal.rounded(values))

    def values_at_levels(self, probabilities: Array, levels: Array) -> Array:
        """The values at which the CDFs of the bins' (N, K) probabilities reach (…, N) levels."""
        return self.value_at(*locate(probabilities, levels), self.marginal.seen)

    def cdf_around(self, probabilities: Array, low: Array, high: Array) -> tuple[Array, Array]:
        """Those CDFs just before the (N,) values `low`, and just after `high`."""
        seen = self.marginal.seen
        start, size = self._extent(np.arange(self.missing_bin), seen)
        first, last = (
            (probabilities * ((end[:, None] - start) / size).clip(0, 1)).sum(axis=1)
            for end in (self.marginal.span(low, seen)[0], self.marginal.span(high, seen)[1])
        )
        return first, last

    def mode(self, probabilities: Array) -> Array:
        """The (N,) likeliest categories. A bin stands for the first and commonest in it."""
        firsts = self.value_at(
            np.arange(self.missing_bin), np.zeros(self.missing_bin), self.marginal.seen
        )
        inside = self.log_density(firsts, np.eye(self.missing_bin))
        return firsts[(np.log(probabilities) + inside).argmax(axis=1)]

    def quantile(self, probabilities: Array, levels: Array) -> Array:
        """As `values_at_levels`, but with each value spread evenly over its last decimal."""
        marginal = self.marginal
        bins, positions = locate(probabilities, levels)
        (start, size) = self._extent(bins, self.marginal.seen)
        values = self.value_at(bins, positions, marginal.seen)
        before, after = marginal.span(values, marginal.seen)
        inside = ((start + positions * size - before) / (after - before).clip(1e-300)).clip(0, 1)
        return (values + (inside - 0.5) * marginal.step).clip(*self.range)

    def log_density(self, values: Array, probabilities: Array, width: float = 0.0) -> Array:
        """log p(value), (N,), given the value bins' probabilities (N, K).

        It is a probability if the column is discrete, and else a density: a step's probability
        over its length. With a `width`, it is the mean density over that width around the value.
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
        """The mean of `log_density` over each value bin that is certain, (K,)."""
        bins = np.repeat(np.arange(self.missing_bin), 50)
        values = self.value_at(
            bins, np.resize((np.arange(50) + 0.5) / 50, len(bins)), self.marginal.seen
        )
        return self.log_density(values, np.eye(self.missing_bin)[bins]).reshape(-1, 50).mean(axis=1)

    def novelty(self, values: Array) -> Array:
        """−log of how many training rows should be like each value, or 0 if one or more should."""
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
        """The CDF at the ends of the value bins, (K + 1,)."""
        return np.r_[0, np.interp(self.edges, self.marginal.knots, cdf), 1]

    def _extent(self, bins: Array, cdf: Array) -> tuple[Array, Array]:
        cuts = self._cuts(cdf)
        bins = bins.clip(max=self.missing_bin - 1)
        # A fold may have no row in a bin.
        return cuts[bins], np.diff(cuts).clip(1e-100)[bins]


def category_bins(values: Array, most: int) -> Bins:
    """A bin for each of the `most` commonest categories, and one for all the others."""
    distinct, counts = _value_counts(values)
    edges = distinct[: min(most, len(distinct) - 1)] + 0.5
    marginal = _marginal_of_categories(distinct, counts, edges)
    return Bins(
        marginal, edges, *_bin_counts_and_means(values, edges), np.eye(len(edges) + 2), np.zeros(0)
    )


def _marginal_of_categories(distinct: Array, counts: Array, edges: Array) -> Marginal:
    marginal = fit_marginal(distinct, counts, 0, edges, is_discrete=True)
    # No category lies between two others, so the floor would only take from their sum.
    return replace(marginal, floored=marginal.seen)


def number_bins(
    values: Array, decimals: int | None, count: int, thresholds: Array, unit: int = 0
) -> Bins:
    """About `count` quantile bins, which are also cut at the `thresholds`.

    A value that fills a bin's share has one to itself. The basis is the bin's normal score, bumps
    over the bins' order, a step at each threshold, and indicators of the gap and the large bins.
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
    # A threshold takes the place of an edge that would leave a sliver beside it.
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
    """A column with gaps alone gets the value 0, so that it has a bin."""
    present = values[~np.isnan(values)]
    return np.unique(present if len(present) else np.zeros(1), return_counts=True)


def _bin_counts_and_means(values: Array, edges: Array) -> tuple[Array, Array]:
    """The counts (K + 1,) and the mean values (K,)."""
    present = values[~np.isnan(values)]
    bins = np.searchsorted(edges, present)
    counts = np.bincount(bins, minlength=len(edges) + 1)
    sums = np.bincount(bins, present, len(counts))
    return np.r_[counts, len(values) - len(present)], sums / counts.clip(1)


def locate(probabilities: Array, levels: Array) -> tuple[Array, Array]:
    """The bins in which the CDFs of (N, K) probabilities reach (…, N) levels, and where inside."""
    ends = probabilities.cumsum(axis=1)
    rows = np.arange(len(probabilities))
    bins = np.count_nonzero(ends[:, :-1] <= levels[..., None], axis=-1)
    return bins, 1 - (ends[rows, bins] - levels) / probabilities[rows, bins]
