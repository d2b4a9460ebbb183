"""Carries a target's predictions past the training period, by a forecast of their errors.

For a later row, the network predicts from the calendar and the other features. What it can't know
is how the target's level will have moved. That is forecast from the series of its held-out errors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc, ndtri

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.levels import MIN_PERIODS, LevelModel, Periods
from gauss_cli.methods.masked.timeline import TimeColumn

# The forecast is tabulated at these distances past the end, in training periods, and also
# at these in years, which resolve an annual cycle.
HORIZONS = np.geomspace(0.01, 1000, 50)
YEARS_AHEAD = np.arange(0, 8, 1 / 16)
# The noise is measured on this latest fraction of the rows, since it may have changed.
RECENT_FRACTION = 1 / 3
# The quantile levels from which the network's own variance is computed.
SPREAD_LEVELS = (np.arange(20) + 0.5) / 20
SIGNIFICANCE_LEVEL = 0.001
MAX_LOG = 300


@stored("Scale")
class Scale:
    """The scale g on which a level moves: g(y) = y, or else log(max(y + `offset`, `floor`))."""

    is_log: bool = False
    offset: float = 0.0
    floor: float = 0.0

    @classmethod
    def log_of(cls, values: Array) -> "Scale":
        """The log scale of (N,) values ≥ 0. If some are 0, the smallest other one is added."""
        smallest = float(values[values > 0].min())
        return cls(True, 0.0 if values.all() else smallest, smallest / 2)

    def forward(self, values: Array) -> Array:
        """g(values)."""
        return np.log((values + self.offset).clip(min=self.floor)) if self.is_log else values

    def inverse(self, scaled: Array) -> Array:
        """g⁻¹(scaled)."""
        return np.exp(scaled.clip(max=MAX_LOG)) - self.offset if self.is_log else scaled


@stored("Forecast")
class Forecast:
    """The change of a target's level, and its uncertainty, at later `times` (H,).

    On its `scale` g, a prediction with mean m and quantile q at level u gets the quantile
    g⁻¹(g(m) + shift + shrinkage · (g(q) − g(m)) + Φ⁻¹(u) · extra_sd).

    Attributes:
        shrinkage: The fraction of the network's sd that is noise, and not movement of the level.
    """

    time: TimeColumn
    scale: Scale
    shrinkage: float
    times: Array
    shifts: Array
    extra_sds: Array

    def quantiles(self, cells: Array, means: Array, values: Array, levels: Array | float) -> Array:
        """The forecast quantiles (…, N) of later rows, from the network's `values` at `levels`."""
        times = cells[:, self.time.column]
        centres = self.scale.forward(means)
        moved = (
            centres
            + np.interp(times, self.times, self.shifts)
            + self.shrinkage * (self.scale.forward(values) - centres)
            + ndtri(np.clip(levels, 1e-12, 1 - 1e-12))
            * np.interp(times, self.times, self.extra_sds)
        )
        return self.scale.inverse(moved)


@dataclass(frozen=True)
class Hindcast:
    """Held-out rows of a target, predicted as if they were later rows.

    Attributes:
        years: The rows' times in years.
        quantiles: The predicted quantiles at SPREAD_LEVELS, (20, N).
    """

    years: Array
    truth: Array
    means: Array
    quantiles: Array

    @property
    def is_recent(self) -> Array:
        """The (N,) mask of the latest rows."""
        return self.years >= np.quantile(self.years, 1 - RECENT_FRACTION)

    @property
    def recent_variance(self) -> float:
        """The variance of the latest rows' errors. A forecast would remove their mean."""
        return float((self.truth - self.means)[self.is_recent].var())


class ErrorSeries:
    """A hindcast's errors in time, on a given scale."""

    def __init__(self, hindcast: Hindcast, scale: Scale) -> None:
        self.hindcast = hindcast
        self.scale = scale
        errors = scale.forward(hindcast.truth) - scale.forward(hindcast.means)
        self.periods = Periods.of(hindcast.years, errors)
        self.deviations = errors - self.periods.means[self.periods.of_rows]

    @cached_property
    def model(self) -> LevelModel:
        """The time series model of the periods' mean errors."""
        return LevelModel(self.periods)

    @property
    def depends_on_time(self) -> bool:
        """Whether the periods' means form a pattern, or differ by an analysis of variance."""
        periods = self.periods
        between = len(periods.times) - 1
        within = len(self.deviations) - len(periods.times)
        if within and self.deviations.any():
            variance = np.cov(periods.means, fweights=periods.counts, ddof=0)
            ratio = variance / between / (self.deviations.var() / within)
            if fdtrc(between, within, ratio) < SIGNIFICANCE_LEVEL:
                return True
        return not self.model.is_white_noise

    @property
    def log_evidence(self) -> float:
        """The log likelihood of the target, with the scale's Jacobian as in Box–Cox."""
        count = len(self.deviations)
        within = count - len(self.periods.times)
        log_unit = self.scale.forward(self.hindcast.truth).mean() if self.scale.is_log else 0
        log_variance = np.log(self.deviations.var() + 1e-300)
        return self.model.log_evidence - within * log_variance / 2 - (count - 1) * log_unit

    def forecast(self, time: TimeColumn) -> Forecast:
        """Extend the series past the end of the training period."""
        hindcast = self.hindcast
        is_recent = hindcast.is_recent
        span = self.periods.span
        years = time.end / time.year + np.union1d(HORIZONS * span, YEARS_AHEAD)
        shifts, sds = self.model.forecast((years - hindcast.years.min()) / span)
        deviations = self.deviations[is_recent]
        if self.scale.is_log:
            # Duan's smearing estimate, since the mean of logs is below the log of the mean.
            shifts += np.log(np.exp(deviations).mean())
        sds = np.sqrt(sds**2 + np.mean(deviations**2))
        own_sd = np.sqrt(self.scale.forward(hindcast.quantiles[:, is_recent]).var(axis=0).mean())
        noise_sd = min(sds.min(), own_sd)
        shrinkage = float(noise_sd / own_sd) if own_sd else 1.0
        return Forecast(time, self.scale, shrinkage, years * time.year, shifts, sds - noise_sd)


def fit_forecast(time: TimeColumn, hindcast: Hindcast) -> Forecast | None:
    """The forecast of a target's level, or None if the errors don't depend on the time."""
    series = [ErrorSeries(hindcast, Scale())]
    if len(series[0].periods.times) < MIN_PERIODS or not series[0].depends_on_time:
        return None
    if hindcast.truth.min() >= 0 and hindcast.truth.any():
        series.append(ErrorSeries(hindcast, Scale.log_of(hindcast.truth)))
    return max(series, key=lambda errors: errors.log_evidence).forecast(time)
