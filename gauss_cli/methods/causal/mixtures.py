"""The network's output as a mixture of Gaussians for each pixel's target, and its gradient."""

import numpy as np

from gauss_cli.core.numerics import Array, shares_and_log_total
from gauss_cli.core.numerics.scalar_mixtures import LEAST_LOG_SHARE, ScalarMixtures

MAX_LOG_SD = 7.0


def mixtures_of(output: Array) -> ScalarMixtures:
    """N mixtures of K Gaussians, from the network's (3K, N) logits, means and log sds."""
    return _with_weights(output)[0]


def loss_gradient(output: Array, t: Array) -> Array:
    """The gradient (3K, N) of −log p(t) in the network's output, for (N,) targets."""
    mixtures, weights = _with_weights(output)
    scores = mixtures.scores(t)
    shares, _ = mixtures.posterior(scores)
    by_means = -shares * scores * mixtures.precisions
    by_log_sds = shares * (1 - scores**2) * (np.abs(mixtures.log_sds) < MAX_LOG_SD)
    return np.concatenate([weights - shares, by_means, by_log_sds])


def _with_weights(output: Array) -> tuple[ScalarMixtures, Array]:
    logits, means, log_sds = output.reshape(3, -1, output.shape[1])
    weights, log_total = shares_and_log_total(logits, LEAST_LOG_SHARE)
    return ScalarMixtures(logits - log_total, means, log_sds.clip(-MAX_LOG_SD, MAX_LOG_SD)), weights
