"""Mixtures of Gaussians in one dimension, to the standard normal and back."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import log_ndtr, ndtri_exp

from gauss_cli.core.numerics import Array, shares_and_log_total

# A term this many nats below the largest is lost in float64's rounding.
NEGLIGIBLE = -45.0


@dataclass(frozen=True)
class ScalarMixtures:
    """N mixtures of K Gaussians. All three arrays are (K, N); `precisions` are 1 / sd."""

    log_weights: Array
    means: Array
    precisions: Array

    def to_normal(self, t: Array, which: Array | slice = slice(None)) -> Array:
        """Φ⁻¹(F(t)) for the mixtures `which`. It starts from the smaller tail, to stay exact."""
        scores = (t - self.means[:, which]) * self.precisions[:, which]
        log_weights = self.log_weights[:, which]
        log_tail = _log_cdf(log_weights, scores)
        upper = log_tail > np.log(0.5)
        log_tail[upper] = _log_cdf(log_weights[:, upper], -scores[:, upper])
        return np.where(upper, -1, 1) * ndtri_exp(log_tail)

    def from_normal(self, z: Array) -> Array:
        """The t with to_normal(t) = z. It lies between the components' own quantiles."""
        quantiles = self.means + z / self.precisions
        margin = 1e-6 * (1 + np.abs(quantiles).max(axis=0))
        return find_root(
            lambda t, which: self.to_normal(t, which) - z[which],
            (quantiles.min(axis=0) - margin, quantiles.max(axis=0) + margin),
            args=(np.arange(len(z)),),
            tolerances={"xatol": 1e-14, "fatol": 1e-14},
        ).x


def _log_cdf(log_weights: Array, scores: Array) -> Array:
    """log Σₖ wₖ Φ(eₖ). A cheap bound on each term tells which are worth working out."""
    terms = log_weights - 0.5 * np.minimum(scores, 0) ** 2
    matters = terms > terms.max(axis=0) + NEGLIGIBLE
    terms[matters] = log_weights[matters] + log_ndtr(scores[matters])
    return shares_and_log_total(terms, 2 * NEGLIGIBLE)[1]
