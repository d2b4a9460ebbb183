"""Radial factorization: the map from an Lp-spherical density to the p-generalized Normal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares
from scipy.special import gammainccinv, gammaincinv, gammaln, ndtri

from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.roots import invert_increasing
from gauss_cli.methods.lp.distributions import (
    GeneralizedNormal,
    LpSpherical,
    log_norm,
    unit_variance_scale,
)

# The map is exact between the radii with these tail probabilities.
LOG_TAIL = np.log(1e-50)
# A slope that is added to keep the map invertible between distant mixture components.
MIN_SLOPE = 1e-7
# A gain is fitted at this many quantiles of the radii.
GAIN_POINTS = 2000


@stored("RadialMap")
class RadialMap:
    """The radial map z = y · F₂⁻¹(F₁(r)) / r, where r = ‖y‖_p and z has unit variance.

    F₁ is the CDF of r under `source`; under F₂, r^p / s ~ Gamma(n/p). Far in the tails, where
    probabilities leave the range of floats, the slope in log r relaxes smoothly to 1.
    """

    source: LpSpherical

    @property
    def p(self) -> float:
        """The exponent of the norm."""
        return self.source.p

    def log_density_at(self, log_r: Array) -> Array:
        """The log density of the Lp-spherical source, from (N,) log radii."""
        return self.source.log_density_at(log_r)

    def log_density(self, y: Array) -> Array:
        """The source's log density of (N, n) responses, of shape (N,)."""
        return self.source.log_density(y)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) responses from the Lp-spherical source."""
        return self.source.sample(count, rng)

    def forward(self, y: Array) -> Array:
        """z = y · F₂⁻¹(F₁(r)) / r, for (N, n) responses y."""
        return y * np.exp(self.log_gain(log_norm(y, self.p)))[:, None]

    def inverse(self, z: Array) -> Array:
        """y = z · F₁⁻¹(F₂(r)) / r, for (N, n) rows z."""
        return z * np.exp(self.log_gain_back(log_norm(z, self.p)))[:, None]

    def log_gain_back(self, target: Array) -> Array:
        """The inverse map's log gain, log (r / ‖z‖_p), from (N,) values of log ‖z‖_p."""
        # Beyond the ends the map stays within 1 of a line of slope 1.
        low, high = self._ends
        mapped_low, mapped_high = self._curve(self._ends)[0]
        log_r = invert_increasing(
            lambda t: self._curve(t.ravel())[0].reshape(t.shape),
            target,
            low + np.minimum(target - mapped_low, 0) - 2,
            high + np.maximum(target - mapped_high, 0) + 2,
        )
        return log_r - target

    def log_gain(self, log_r: Array) -> Array:
        """The map's log gain, log (‖z‖_p / r), at (N,) log radii."""
        return self._curve(log_r)[0] - log_r

    def log_determinant(self, y: Array) -> Array:
        """log |det ∂z/∂y| = n log gain + log (d log ‖z‖_p / d log r), of shape (N,)."""
        return self.log_determinant_at(log_norm(y, self.p))

    def log_determinant_at(self, log_r: Array) -> Array:
        """log |det ∂z/∂y|, from (N,) log radii."""
        mapped, slope = self._curve(log_r)
        return self.source.n * (mapped - log_r) + np.log(slope)

    def kappa(self) -> float:
        """The exponent κ of the power law c / r^κ that best fits the gain, over typical radii."""
        log_r = self.source.mixture.distribution.from_normal(
            ndtri((np.arange(GAIN_POINTS) + 0.5) / GAIN_POINTS)
        )
        return fit_gain(log_r, self.log_gain(log_r)).kappa

    def output_distributions(self) -> Distributions:
        """The outputs' marginal distribution: the p-generalized Normal of variance 1."""
        return GeneralizedNormal(
            self.source.n, self.p, float(unit_variance_scale(self.p))
        ).output_distributions()

    @cached_property
    def _ends(self) -> Array:
        return self.source.mixture.ends(LOG_TAIL)

    def _curve(self, log_r: Array) -> tuple[Array, Array]:
        """The mapped log radius log ‖z‖_p, and its derivative in log r."""
        inside = np.clip(log_r, *self._ends)
        mapped, slope = self._match_quantiles(inside)
        beyond = log_r - inside
        rate = np.maximum(slope, 1)
        decay = np.exp(-rate * np.abs(beyond))
        mapped = mapped + beyond + (slope - 1) * np.sign(beyond) * (1 - decay) / rate
        return mapped, slope * decay + (1 - decay)

    def _match_quantiles(self, log_r: Array) -> tuple[Array, Array]:
        mixture = self.source.mixture.distribution
        p = self.source.p
        shape = self.source.n / p
        below = np.exp(mixture.log_cdf(log_r))
        above = np.exp(mixture.log_survival(log_r))
        upper = above < below
        gamma = np.empty(len(log_r))
        gamma[upper] = gammainccinv(shape, above[upper])
        gamma[~upper] = gammaincinv(shape, below[~upper])
        mapped = np.log(unit_variance_scale(p) * gamma) / p
        log_target_density = np.log(p) + shape * np.log(gamma) - gamma - gammaln(shape)
        slope = np.exp(mixture.log_density(log_r) - log_target_density)
        return mapped + MIN_SLOPE * (log_r - mapped), slope + MIN_SLOPE * (1 - slope)


@dataclass(frozen=True)
class GainFit:
    """Two summaries of a gain function g(r), by least squares in log g.

    `kappa` is that of the power law c / r^κ. The others belong to c / (σ + r^κ), with
    `sigma_share` = σ / (σ + median r^κ), which is free of units.
    """

    kappa: float
    saturating_kappa: float
    sigma: float
    sigma_share: float


def fit_gain(log_r: Array, log_gain: Array) -> GainFit:
    """Fit a power law and a saturating power law to (N,) log radii and their log gains."""
    median = np.median(log_r)
    t = log_r - median
    slope, intercept = np.polyfit(t, log_gain, 1)

    def residuals(parameters: Array) -> Array:
        log_c, relative_sigma, kappa = parameters
        return log_c - np.log(relative_sigma + np.exp(kappa * t)) - log_gain

    start = [intercept, 0.01, np.clip(-slope, -10, 10)]
    bounds = [-np.inf, 0, -10], [np.inf, np.inf, 10]
    _, relative_sigma, kappa = least_squares(residuals, start, bounds=bounds).x
    return GainFit(
        kappa=float(-slope),
        saturating_kappa=float(kappa),
        sigma=float(relative_sigma * np.exp(kappa * median)),
        sigma_share=float(relative_sigma / (relative_sigma + 1)),
    )
