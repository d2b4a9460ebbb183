"""The mixture of Gaussians that the network predicts for each pixel's target."""

from functools import partial

import numpy as np

from gauss_cli.core.numerics import Array, shares_and_log_total
from gauss_cli.core.numerics.scalar_mixtures import ScalarMixtures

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

    @property
    def scalars(self) -> ScalarMixtures:
        """The same, as maps to N(0, 1)."""
        return ScalarMixtures(self.log_weights, self.means, self.precisions)

    def _posterior(self, t: Array) -> tuple[Array, Array, Array]:
        scores = (t - self.means) * self.precisions
        return scores, *_softmax(self.log_weights - self.log_sds - 0.5 * scores**2)
