"""Forecasts the level of a series, by Bayesian averaging over structural time series models.

The rows are averaged in periods. A period's mean is the sum of a constant, white noise, and
possibly a linear trend, an AR(1) process, an annual cycle, and a random walk of the level or of the
slope. Each choice of their relative variances is a Gaussian process, which is weighted by its
restricted likelihood. So a trend counts only if no random walk explains it as well.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri, softmax, stdtrit

from gauss_cli.core.numerics import Array

MIN_PERIODS = 3
MAX_PERIODS = 64
# Times are fractions of the training period, and variances are multiples of the white noise's.
# The AR(1) processes, as (variance, time constant). A slower one can't be told from a random walk.
AUTOREGRESSIONS = list(product((2.0, 50.0), (0.01, 0.025, 0.06)))
LEVEL_VARIANCES = np.geomspace(3, 10_000, 6)
# With this variance, a random walk has next to no white noise.
PURE_WALK = 1e6
SLOPE_VARIANCES = 10.0 ** np.arange(1, 9)
# An annual cycle is tried on series of so many years. Longer ones have a calendar feature for it.
CYCLE_SPAN = (0.8, 2.0)
CYCLE_VARIANCES = (10.0, 300.0)
# A cycle that was seen only once is trusted for about this many years.
CYCLE_YEARS = 5
# The fraction of the periods, at the end, on which a trend must hold. There it may raise the
# squared error by this factor, as a weak trend often does by chance.
LATEST_FRACTION = 0.25
MAX_ERROR_RATIO = 1.5
# An effect of time is established if its posterior probability is this high.
MIN_PROBABILITY = 0.75
# Models with less weight are left out of the forecast.
MIN_WEIGHT = 1e-3
# The forecast's sd is that of the Gaussian whose central interval of this coverage is as wide.
COVERAGE = 0.9
QUANTILES = 30


@dataclass(frozen=True)
class Periods:
    """A series, averaged in K consecutive periods.

    Attributes:
        of_rows: The period of each of the N rows.
        times: Each period's mean time, as a fraction of the series' `span` in years.
        spreads: Half the mean distance between two times in each period.
    """

    span: float
    of_rows: Array
    counts: Array
    times: Array
    spreads: Array
    means: Array

    @classmethod
    def of(cls, years: Array, values: Array) -> "Periods":
        """Average (N,) values at (N,) times in years, with about equally many per period."""
        span = float(np.ptp(years))
        times = (years - years.min()) / (span or 1)
        order = np.argsort(times)
        earlier = np.searchsorted(times[order], times)
        _, of_rows, counts = np.unique(
            earlier * MAX_PERIODS // len(times), return_inverse=True, return_counts=True
        )
        ranks = np.argsort(order) - (counts.cumsum() - counts)[of_rows]
        gini_terms = times * (2 * ranks + 1 - counts[of_rows]) / counts[of_rows]
        means = (np.bincount(of_rows, terms) / counts for terms in (times, gini_terms, values))
        return cls(span, of_rows, counts, *means)

    def holds_trend(self) -> bool:
        """Whether the earlier periods' slope predicts the latest ones about as well as none."""
        count = max(round(LATEST_FRACTION * len(self.times)), 1)
        slope = np.polyfit(self.times[:-count], self.means[:-count], 1)[0]
        recent = slice(-2 * count, -count)
        changes = self.means[-count:] - self.means[recent].mean()
        predicted = slope * (self.times[-count:] - self.times[recent].mean())
        return bool(np.sum((changes - predicted) ** 2) < MAX_ERROR_RATIO * np.sum(changes**2))


@dataclass(frozen=True)
class Process:
    """One Gaussian process. Its variances are multiples of the white noise's."""

    has_trend: bool = False
    level_variance: float = 0.0
    slope_variance: float = 0.0
    ar_variance: float = 0.0
    time_constant: float = 1.0
    cycle_variance: float = 0.0
    cycles: float = 0.0

    def covariance(self, first: Array, second: Array) -> Array:
        """The covariance, without white noise, between times that broadcast together."""
        earlier = np.minimum(first, second)
        distance = np.abs(first - second)
        total = self.level_variance * earlier
        if self.slope_variance:
            total += self.slope_variance * earlier**2 * (earlier / 3 + distance / 2)
        if self.ar_variance:
            total += self.ar_variance * np.exp(-distance / self.time_constant)
        if self.cycle_variance:
            years = distance * self.cycles
            damping = np.exp(-((years / CYCLE_YEARS) ** 2) / 2)
            total += self.cycle_variance * np.cos(2 * np.pi * years) * damping
        return total

    def design(self, times: Array) -> Array:
        """The regressors (K, 1) or (K, 2) at (K,) times: a constant, and any trend."""
        return times[:, None] ** np.arange(1 + self.has_trend)


class Kriging:
    """A process that is conditioned on the periods' means, by generalized least squares.

    With covariance σ²C, regressors X and the residuals' weighted sum of squares S, the restricted
    log likelihood is −½ (log|C| + log 1ᵀC⁻¹1 + (K − 1) log S). As in BIC, a trend costs
    ½ log K more.
    """

    def __init__(self, process: Process, periods: Periods) -> None:
        self.process = process
        self.times = times = periods.times
        # Averaging within a period smooths a random walk.
        noise = periods.counts.mean() / periods.counts - process.level_variance * periods.spreads
        covariance = process.covariance(times[:, None], times) + np.diag(noise)
        self.factor = np.linalg.cholesky(covariance)
        whitened = self._whitened(np.column_stack([process.design(times), periods.means]))
        self.design = whitened[:, :-1]
        self.precision = self.design.T @ self.design
        self.coefficients = np.linalg.solve(self.precision, self.design.T @ whitened[:, -1])
        self.residuals = whitened[:, -1] - self.design @ self.coefficients
        self.squares = max(self.residuals @ self.residuals, 1e-300)
        self.degrees = len(times) - len(self.coefficients)
        self.log_likelihood = -0.5 * (
            2 * np.log(self.factor.diagonal()).sum()
            + np.log(self.precision[0, 0])
            + (len(times) - 1) * np.log(self.squares)
            + process.has_trend * np.log(len(times))
        )

    def quantiles(self, times: Array) -> Array:
        """Evenly spaced quantiles (QUANTILES, H) of a period's mean at (H,) new times."""
        cross = self._whitened(self.process.covariance(self.times[:, None], times))
        design = self.process.design(times)
        means = design @ self.coefficients + self.residuals @ cross
        gaps = design.T - self.design.T @ cross
        variances = (
            1
            + self.process.covariance(times, times)
            - (cross**2).sum(axis=0)
            + (gaps * np.linalg.solve(self.precision, gaps)).sum(axis=0)
        )
        scales = np.sqrt(variances.clip(0) * self.squares / self.degrees)
        scores = stdtrit(self.degrees, (np.arange(QUANTILES) + 0.5) / QUANTILES)
        return means + np.outer(scores, scales)

    def _whitened(self, columns: Array) -> Array:
        return solve_triangular(self.factor, columns, lower=True, check_finite=False)


class LevelModel:
    """The posterior over all processes, given at least MIN_PERIODS periods."""

    def __init__(self, periods: Periods) -> None:
        priors = _priors(periods)
        self.fits = [Kriging(process, periods) for process in priors]
        self.log_joint = np.log(list(priors.values())) + [fit.log_likelihood for fit in self.fits]

    @cached_property
    def weights(self) -> Array:
        """The posterior probability of each process."""
        return softmax(self.log_joint)

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood of the periods' means, up to a constant."""
        return float(np.logaddexp.reduce(self.log_joint))

    @property
    def has_trend(self) -> bool:
        """Whether a trend is established."""
        return bool(self.weights @ [fit.process.has_trend for fit in self.fits] >= MIN_PROBABILITY)

    @property
    def is_white_noise(self) -> bool:
        """Whether no effect of time is established."""
        return bool(1 - self.weights[0] < MIN_PROBABILITY)

    def forecast(self, times: Array) -> tuple[Array, Array]:
        """The level and its sd at (H,) new times, under the mixture of the processes."""
        kept = np.flatnonzero(self.weights >= MIN_WEIGHT)
        values = np.vstack([self.fits[i].quantiles(times) for i in kept])
        weights = np.repeat(self.weights[kept], QUANTILES)
        levels = np.average(values, axis=0, weights=weights)
        half_widths = np.quantile(
            np.abs(values - levels), COVERAGE, axis=0, weights=weights, method="inverted_cdf"
        )
        return levels, half_widths / ndtri((1 + COVERAGE) / 2)


def has_trend(years: Array, values: Array) -> bool:
    """Whether (N,) values at (N,) times in years have a trend that holds on the latest rows."""
    if len(years) < MIN_PERIODS:
        return False
    periods = Periods.of(years, values - values.mean())
    is_long = len(periods.times) >= MIN_PERIODS
    return is_long and periods.holds_trend() and LevelModel(periods).has_trend


def _priors(periods: Periods) -> dict[Process, float]:
    """Each process with its prior weight. White noise alone comes first.

    Seven families have equal weights: a fixed level, a noisy and a pure random walk, each with and
    without a trend, and a trend whose slope is a random walk. Within each, an AR(1) process and a
    cycle are as likely to be absent as present.
    """
    families = [
        [Process()],
        [Process(level_variance=variance) for variance in LEVEL_VARIANCES],
        [Process(level_variance=PURE_WALK)],
    ]
    if periods.holds_trend():
        families += [[replace(p, has_trend=True) for p in family] for family in families]
    families.append([Process(True, slope_variance=variance) for variance in SLOPE_VARIANCES])
    priors = {process: 1 / len(family) for family in families for process in family}
    variants = [{"ar_variance": v, "time_constant": t} for v, t in AUTOREGRESSIONS]
    priors |= _variants_of(priors, variants)
    if CYCLE_SPAN[0] <= periods.span < CYCLE_SPAN[1]:
        variants = [{"cycle_variance": v, "cycles": periods.span} for v in CYCLE_VARIANCES]
        priors |= _variants_of(priors, variants)
    return priors


def _variants_of(
    priors: dict[Process, float], variants: list[dict[str, Any]]
) -> dict[Process, float]:
    """Each process with each of the changes, which together weigh as much as it does."""
    return {
        replace(process, **changes): weight / len(variants)
        for process, weight in priors.items()
        for changes in variants
    }
