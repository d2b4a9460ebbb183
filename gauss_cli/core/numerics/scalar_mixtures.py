"""Mixtures of Gaussians in one dimension: densities, CDFs, and maps to N(0, 1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import log_ndtr, ndtri_exp

from gauss_cli.core.numerics import Array, softmax_and_logsumexp

# A term this many nats below the largest is lost in float64's rounding.
NEGLIGIBLE = -45.0
# Smaller responsibilities would be subnormal in float32, which is many times slower.
MIN_LOG_RESPONSIBILITY = -40.0
LOG_ROOT_OF_2_PI = 0.5 * float(np.log(2 * np.pi))


@dataclass(frozen=True)
class ScalarMixtures:
    """A Gaussian mixture p(t) = Σₖ wₖ N(t; μₖ, σₖ²) for each of N scalar values t.

    The arrays are (K, N), or (K, 1) where all values share one mixture.
    """

    log_weights: Array
    means: Array
    log_sds: Array

    @cached_property
    def precisions(self) -> Array:
        """The reciprocal standard deviations 1 / σₖ of the components."""
        return np.exp(-self.log_sds)

    def scores(self, t: Array) -> Array:
        """The z-scores eₖ = (t − μₖ) / σₖ under each component, of shape (K, N)."""
        return (t - self.means) * self.precisions

    def posterior(self, scores: Array) -> tuple[Array, Array]:
        """The responsibilities P(k | t) (K, N) and log p(t) (N,), from the z-scores."""
        logs = self.log_weights - self.log_sds - 0.5 * scores**2
        responsibilities, log_total = softmax_and_logsumexp(logs, MIN_LOG_RESPONSIBILITY)
        return responsibilities, log_total - LOG_ROOT_OF_2_PI

    def log_density(self, t: Array) -> Array:
        """The log density log p(t), of shape (N,)."""
        return self.posterior(self.scores(t))[1]

    def log_density_slope(self, t: Array) -> Array:
        """d/dt log p(t) = −Σₖ P(k | t) eₖ / σₖ, of shape (N,)."""
        scores = self.scores(t)
        return -(self.posterior(scores)[0] * scores * self.precisions).sum(axis=0)

    def log_cdf(self, t: Array) -> Array:
        """The log CDF log P(T ≤ t), of shape (N,)."""
        return _log_cdf(self.log_weights, self.scores(t))

    def log_survival(self, t: Array) -> Array:
        """The log survival function log P(T > t), of shape (N,)."""
        return _log_cdf(self.log_weights, -self.scores(t))

    def to_normal(self, t: Array) -> Array:
        """The normal scores Φ⁻¹(F(t)), (N,). The smaller tail is used, for precision."""
        log_tail = self.log_cdf(t)
        upper = log_tail > np.log(0.5)
        log_tail[upper] = self._only(upper).log_survival(t[upper])
        return np.where(upper, -1, 1) * ndtri_exp(log_tail)

    def from_normal(self, z: Array) -> Array:
        """Invert `to_normal` by a root search between the components' quantiles."""
        quantiles = self.means + z / self.precisions
        margin = 1e-6 * (1 + np.abs(quantiles).max(axis=0))
        return find_root(
            lambda t, which: self._only(which).to_normal(t) - z[which],
            (quantiles.min(axis=0) - margin, quantiles.max(axis=0) + margin),
            args=(np.arange(len(z)),),
            tolerances={"xatol": 1e-14, "fatol": 1e-14},
        ).x

    def _only(self, which: Array) -> "ScalarMixtures":
        """The mixtures of the values that `which` selects."""
        arrays = (self.log_weights, self.means, self.log_sds)
        return ScalarMixtures(
            *(array if array.shape[1] == 1 else array[:, which] for array in arrays)
        )


def _log_cdf(log_weights: Array, scores: Array) -> Array:
    """log Σₖ wₖ Φ(eₖ). Terms that a cheap upper bound shows to be negligible are not refined."""
    log_weights = np.broadcast_to(log_weights, scores.shape)
    terms = log_weights - 0.5 * np.minimum(scores, 0) ** 2
    matters = terms >= terms.max(axis=0) + NEGLIGIBLE
    terms[matters] = log_weights[matters] + log_ndtr(scores[matters])
    return softmax_and_logsumexp(terms, 2 * NEGLIGIBLE)[1]
