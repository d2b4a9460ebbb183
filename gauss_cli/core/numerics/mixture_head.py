"""A network's output as a mixture of Gaussians for each pixel's target, and its gradient."""

import numpy as np
from scipy.special import ndtr

from gauss_cli.core.numerics import Array, softmax_and_logsumexp
from gauss_cli.core.numerics.scalar_mixtures import MIN_LOG_RESPONSIBILITY, ScalarMixtures

MAX_LOG_SD = 7.0
MAX_OUTPUT_GRADIENT = 30.0
# Z-scores are clipped at FAR. A pixel less probable than MIN_PROBABILITY gives no gradient.
FAR = 30.0
MIN_PROBABILITY = 1e-9


def mixtures_of(output: Array) -> ScalarMixtures:
    """N mixtures of K Gaussians, from the network's (3K, N) logits, means and log sds."""
    return _with_weights(output)[0]


def loss_gradient(output: Array, t: Array) -> Array:
    """The gradient (3K, N) of −log p(t) in the network's output, for (N,) targets."""
    mixtures, weights = _with_weights(output)
    scores = mixtures.scores(t)
    responsibilities, _ = mixtures.posterior(scores)
    grad_means = -responsibilities * scores * mixtures.precisions
    grad_log_sds = responsibilities * (1 - scores**2) * (np.abs(mixtures.log_sds) < MAX_LOG_SD)
    return np.concatenate([weights - responsibilities, grad_means, grad_log_sds])


def interval_probabilities(output: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """P = F(upper) − F(lower) (N,), and the gradient (3K, N) of −log P in the network's output.

    The ends may be infinite.
    """
    mixtures, weights = _with_weights(output)
    low, high = (mixtures.scores(end).clip(-FAR, FAR) for end in (lower, upper))
    masses = ndtr(high) - ndtr(low)
    total = (weights * masses).sum(axis=0)
    at_low, at_high = (np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) for end in (low, high))
    scaled_weights = weights / (total + MIN_PROBABILITY)
    grad_means = scaled_weights * (at_high - at_low) * mixtures.precisions
    grad_log_sds = scaled_weights * (high * at_high - low * at_low)
    gradient = np.concatenate([scaled_weights * (total - masses), grad_means, grad_log_sds])
    return total, gradient.clip(-MAX_OUTPUT_GRADIENT, MAX_OUTPUT_GRADIENT)


def _with_weights(output: Array) -> tuple[ScalarMixtures, Array]:
    logits, means, log_sds = output.reshape(3, -1, output.shape[1])
    weights, log_total = softmax_and_logsumexp(logits, MIN_LOG_RESPONSIBILITY)
    return ScalarMixtures(logits - log_total, means, log_sds.clip(-MAX_LOG_SD, MAX_LOG_SD)), weights
