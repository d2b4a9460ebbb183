"""The mixture of Gaussians that the network predicts for each pixel's target."""

from functools import partial

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import log_ndtr, ndtri_exp

from gauss_cli.numerics import Array, shares_and_log_total

MAX_LOG_SD = 7.0
# Smaller exponents give subnormal floats, which are many times slower to work with.
_softmax = partial(shares_and_log_total, least=-40.0)


class Mixtures:
    """N mixtures of K Gaussians, from the network's (3K, N) logits, means and log sds."""

    def __init__(self, output: Array) -> None:
        logits, self.means, log_sds = output.reshape(3, -1, output.shape[1])
        self.weights, log_total = _softmax(logits)
        self.log_weights = logits - log_total
        self.log_sds = log_sds.clip(-MAX_LOG_SD, MAX_LOG_SD)
        self.precisions = np.exp(-self.log_sds)

    def log_density(self, t: Array) -> Array:
        """log Σ_k w_k N(t; μ_k, sd_k²), of shape (N,)."""
        return self._posterior(t)[2] - 0.5 * float(np.log(2 * np.pi))

    def loss_gradient(self, t: Array) -> Array:
        """The gradient of −log density in the network's output, (3K, N)."""
        scores, shares, _ = self._posterior(t)
        by_log_sds = shares * (1 - scores**2) * (np.abs(self.log_sds) < MAX_LOG_SD)
        by_means = -shares * scores * self.precisions
        return np.concatenate([self.weights - shares, by_means, by_log_sds])

    def to_normal(self, t: Array, which: Array | slice = slice(None)) -> Array:
        """Φ⁻¹(F(t)) for the mixtures `which`. It starts from the smaller tail, to stay exact."""
        scores = (t - self.means[:, which]) * self.precisions[:, which]
        log_weights = self.log_weights[:, which]
        log_tail = _softmax(log_weights + log_ndtr(scores))[1]
        upper = log_tail > np.log(0.5)
        log_tail[upper] = _softmax(log_weights[:, upper] + log_ndtr(-scores[:, upper]))[1]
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

    def _posterior(self, t: Array) -> tuple[Array, Array, Array]:
        scores = (t - self.means) * self.precisions
        return scores, *_softmax(self.log_weights - self.log_sds - 0.5 * scores**2)
