"""The marginal distribution of one column: point masses, a piecewise linear CDF and tails."""

from typing import Literal

import numpy as np
from scipy.special import pdtrc

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array

ROWS_PER_PIECE = 10
MAX_PIECES = 300
MAX_POINTS = 300
# A repeated value is a point mass if so many repeats have a p-value below this.
SIGNIFICANCE_LEVEL = 0.01
NEIGHBOURS = 10
# A pseudo-count that is spread over the whole range, so that no value has probability 0.
FLOOR_ROWS = 0.1
TAIL_POWER = 4


@stored("Marginal")
class Marginal:
    """A CDF that is linear between `knots` (M,), and jumps where a knot is repeated.

    Attributes:
        seen: The empirical CDF at the knots. Samples are drawn from it.
        floored: The same CDF with a little probability added everywhere in the range.
        decimals: The number of decimals, or None. A value stands for its rounding interval.
        spacing: The rounding step, or else the median distance between the values.
        is_discrete: Whether all the probability is in point masses.
        tails: The probabilities (2,) of a value below and above the range. Of each, a fraction
           (1 + distance / `scale`)^−4 lies beyond a given distance.
    """

    knots: Array
    seen: Array
    floored: Array
    decimals: int | None
    spacing: float
    is_discrete: bool
    tails: Array
    scale: float

    @property
    def step(self) -> float:
        """The rounding step of the column, or 0 if its values have no fixed decimals."""
        return 0.0 if self.decimals is None else self.spacing

    def rounded(self, values: Array) -> Array:
        """Round values to the column's decimals."""
        return values if self.decimals is None else values.round(self.decimals) + 0.0

    def steps_between(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The smallest and largest representable value of the column between `low` and `high`."""
        margin = 0.499 * self.step
        return self.rounded(low + margin), self.rounded(high - margin)

    def span(self, values: Array, cdf: Array, width: float = 0.0) -> tuple[Array, Array]:
        """The `cdf` at both ends of each value's rounding interval, or of a `width` around it."""
        half = max(width, self.step) / 2
        return self._at(values - half, cdf, "left"), self._at(values + half, cdf, "right")

    def slope(self, values: Array) -> Array:
        """The density at each value, without point masses, by the `floored` CDF."""
        piece = np.searchsorted(self.knots, values, "right").clip(1, len(self.knots) - 1)
        lengths = self.knots[piece] - self.knots[piece - 1]
        rises = self.floored[piece] - self.floored[piece - 1]
        return rises / np.where(lengths > 0, lengths, np.inf)

    def beyond(self, values: Array) -> tuple[Array, Array]:
        """Each value's side (0 below, 1 above), and log(1 + distance outside the range / scale)."""
        distances = np.maximum(self.knots[0] - values, values - self.knots[-1])
        return (values > self.knots[-1]).astype(int), np.log1p(np.fmax(distances, 0) / self.scale)

    def in_tail(self, sides: Array, log_distances: Array) -> Array:
        """The values in the tails with these sides and log distances. It inverts `beyond`."""
        distances = np.expm1(log_distances) * self.scale
        return np.where(sides, self.knots[-1] + distances, self.knots[0] - distances)

    def _at(self, points: Array, cdf: Array, side: Literal["left", "right"]) -> Array:
        piece = np.searchsorted(self.knots, points, side).clip(1, len(self.knots) - 1)
        start = self.knots[piece - 1]
        length = self.knots[piece] - self.knots[piece - 1]
        is_past = points >= start if side == "right" else points > start
        part = np.where(length > 0, (points - start) / np.where(length > 0, length, 1), is_past)
        return cdf[piece - 1] + part.clip(0, 1) * (cdf[piece] - cdf[piece - 1])


def borders(distinct: Array, decimals: int | None) -> Array:
    """The (U − 1,) midpoints of U sorted values, moved to boundaries of rounding intervals."""
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    if decimals is None:
        return middles
    step = 10.0**-decimals
    return (np.floor(middles / step + 0.25) + 0.5) * step


def fit_marginal(
    distinct: Array, counts: Array, decimals: int | None, edges: Array, is_discrete: bool
) -> Marginal:
    """Fit a marginal to sorted distinct values (U,) and their counts. Bin `edges` become knots."""
    total = counts.sum()
    step = 0.0 if decimals is None else 10.0**-decimals
    is_point = np.ones(len(counts), bool) if is_discrete else _are_points(distinct, counts, step)
    points = distinct[is_point]
    spread = distinct[~is_point]
    low = distinct[0] - step / 2
    high = distinct[-1] + step / 2
    breaks = (
        _breaks(spread, counts[~is_point], decimals, edges)
        if len(spread)
        else np.array([low, high])
    )
    at_breaks = np.r_[0, counts[~is_point].cumsum()][np.searchsorted(spread, breaks)]
    at_breaks[-1] = counts[~is_point].sum()

    knots = np.sort(np.r_[np.unique(np.r_[low, breaks, points, high]), points])
    jumps = np.zeros(len(knots))
    jumps[np.searchsorted(knots, points) + 1] = counts[is_point]
    seen = np.interp(knots, breaks, at_breaks) + jumps.cumsum()
    floored = seen + FLOOR_ROWS * (knots - low) / (high - low or 1)
    sd = np.sqrt(np.cov(distinct, fweights=counts, ddof=0))
    spacing = step or (float(np.median(np.diff(distinct))) if len(distinct) > 1 else 1.0)
    # If the extreme value is frequent, the range probably ends there, so its tail is lighter.
    tails = 1 / (total + 3) / counts[[0, -1]].astype(float) ** 2
    cdfs = seen / seen[-1], floored / floored[-1]
    return Marginal(
        knots, *cdfs, decimals, spacing, bool(is_point.all()), tails, float(max(sd / 2, spacing))
    )


def _are_points(distinct: Array, counts: Array, step: float) -> Array:
    """Which values are much more frequent than their neighbours, by a Poisson test."""
    places = np.arange(len(counts))
    before = np.r_[0, counts.cumsum()]
    first = (places - NEIGHBOURS).clip(0)
    last = (places + NEIGHBOURS).clip(max=len(counts) - 1)
    neighbours = before[last + 1] - before[first] - counts
    expected = neighbours * step / (distinct[last] - distinct[first] + step)
    is_point = (counts > 1) & (pdtrc((counts - 2).clip(0), expected) < SIGNIFICANCE_LEVEL)
    is_point[np.argsort(np.where(is_point, -counts, 0), kind="stable")[MAX_POINTS:]] = False
    # A single remaining value can't be spread over a range.
    return is_point | (np.count_nonzero(~is_point) == 1)


def _breaks(values: Array, counts: Array, decimals: int | None, edges: Array) -> Array:
    """The knots of the piecewise linear CDF. The pieces near the extremes hold fewer rows."""
    total = counts.sum()
    half = 0.0 if decimals is None else 10.0**-decimals / 2
    size = max(ROWS_PER_PIECE, total / MAX_PIECES)
    outer = 2.0 ** np.arange(1, np.log2(size))
    ranks = np.r_[outer, np.arange(size, total - size / 2, size), total - outer]
    at_edges = np.r_[0, counts.cumsum()][np.searchsorted(values, edges)]
    ranks = ranks[(np.abs(ranks[:, None] - at_edges) >= ROWS_PER_PIECE / 2).all(axis=1)]
    inner = borders(values, decimals)[
        np.searchsorted(counts.cumsum(), ranks).clip(max=len(values) - 2)
    ]
    low = values[0] - half
    high = values[-1] + half
    return np.unique(np.r_[low, inner, edges[(edges > low) & (edges < high)], high])
