"""The two families of Lp-spherical distributions, and their maximum-likelihood fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.norms import Norms, bits_per_component
from gauss_cli.methods.bases.options import P_RANGE
from gauss_cli.methods.lp.mixture import RadiusMixture, fit_mixture

# Stands in for |y| = 0, so that logs stay finite.
TINY = 1e-300


def log_norm(y: Array, p: float) -> Array:
    """log ‖y‖_p for (N, n) rows, in float64 and at any radius."""
    sizes = np.maximum(np.abs(y, dtype=float), TINY)
    peaks = sizes.max(axis=1)
    return np.log(peaks) + np.log(((sizes / peaks[:, None]) ** p).sum(axis=1)) / p


def log_surface(n: int, p: float) -> float:
    """log S, where S = 2ⁿ Γ(1/p)ⁿ / (p^(n−1) Γ(n/p)) measures the p-sphere."""
    return n * (np.log(2) + gammaln(1 / p)) - (n - 1) * np.log(p) - gammaln(n / p)


def unit_variance_scale(p: float | Array) -> Array:
    """s = (Γ(1/p) / Γ(3/p))^(p/2), for which the density ∝ exp(−|y|^p / s) has variance 1."""
    return np.exp(p / 2 * (gammaln(1 / p) - gammaln(3 / p)))


@dataclass(frozen=True)
class LpDistribution(ABC):
    """A density in n dimensions that depends on y only through the radius r = ‖y‖_p."""

    n: int
    p: float

    @abstractmethod
    def log_density_at(self, log_r: Array) -> Array:
        """The log density of y, from (N,) values of log r."""

    def log_density(self, y: Array) -> Array:
        """The log density of (N, n) responses, of shape (N,)."""
        return self.log_density_at(log_norm(y, self.p))

    def loss(self, log_r: Array) -> float:
        """The average log-loss in bits per component, from (N,) log radii."""
        return bits_per_component(self.log_density_at(log_r), self.n)


@stored("GeneralizedNormal")
class GeneralizedNormal(LpDistribution):
    """The p-generalized Normal: Π_i p / (2 s^(1/p) Γ(1/p)) · exp(−|y_i|^p / s)."""

    s: float

    @classmethod
    def fit(cls, log_r: Array, n: int, p: float) -> "GeneralizedNormal":
        """The maximum-likelihood fit to (N,) log radii: s = p · mean |y_i|^p."""
        return cls(n, p, float(p * np.exp(p * log_r).mean() / n))

    def log_density_at(self, log_r: Array) -> Array:
        """The log density at (N,) log radii."""
        log_height = np.log(self.p / 2) - np.log(self.s) / self.p - gammaln(1 / self.p)
        return self.n * log_height - np.exp(self.p * log_r) / self.s

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) responses, using that |y|^p / s is Gamma(1 / p)."""
        sizes = (self.s * rng.gamma(1 / self.p, size=(count, self.n))) ** (1 / self.p)
        return np.where(rng.random(sizes.shape) < 0.5, -sizes, sizes)

    def output_distributions(self) -> Distributions:
        """The generalized Normal distribution of each response."""
        return [(self.n, scipy.stats.gennorm(self.p, scale=self.s ** (1 / self.p)))]


@stored("LpSpherical")
class LpSpherical(LpDistribution):
    """An Lp-spherical density: mixture(log r) / (rⁿ S), where S is the unit p-sphere's surface."""

    mixture: RadiusMixture

    @classmethod
    def fit(cls, log_r: Array, n: int, p: float, components: int) -> "LpSpherical":
        """Fit a Gaussian mixture to the (N,) log radii by maximum likelihood, at this p."""
        return cls(n, p, fit_mixture(log_r, components))

    def log_density_at(self, log_r: Array) -> Array:
        """The log density at (N,) log radii: that of r, over the sphere's area."""
        return (
            self.mixture.distribution.log_density(log_r)
            - self.n * log_r
            - log_surface(self.n, self.p)
        )

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) responses: a random radius times a uniform direction on the Lp sphere."""
        directions = GeneralizedNormal(self.n, self.p, 1.0).sample(count, rng)
        log_gains = self.mixture.sample(count, rng) - log_norm(directions, self.p)
        return directions * np.exp(log_gains)[:, None]


Family = TypeVar("Family", bound=LpDistribution)


def fit_best_p(
    fit: Callable[[Array, int, float], Family], norms: Norms, p: float | None
) -> tuple[Family, float]:
    """Fit at `p` or, if it is None, at the p of least training loss. Also returns that loss."""
    fits: list[tuple[Family, float]] = []

    def loss_at(p: float) -> float:
        log_r = norms(p)
        distribution = fit(log_r, norms.n, p)
        fits.append((distribution, distribution.loss(log_r)))
        return fits[-1][1]

    if p is None:
        # The loss is close to a parabola in log p, so the search needs few steps there.
        search = {"bounds": np.log(P_RANGE), "options": {"xatol": 5e-3}}
        minimize_scalar(lambda log_p: loss_at(float(np.exp(log_p))), **search)
    else:
        loss_at(p)
    return min(fits, key=lambda pair: pair[1])
