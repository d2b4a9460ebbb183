"""Soft labels for jittered rows, from kernel ridge regression.

On a small table a jittered row often lands nearer another class than its own. Ridge regression
smooths the labels better than the jitter does, and its leave-one-out error is known exactly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.special import log_softmax

from gauss_cli.core.numerics import Array
from gauss_cli.methods.coupling.kernel import squared_distances

# In units of the mean squared distance between rows.
SHARPNESSES = (0.5, 2.0, 8.0)
RIDGES = (0.003, 0.03, 0.3, 3.0)
GAINS = np.geomspace(1, 30, 12)
# The search takes time in the cube of the rows, and a large table needs no teacher.
MAX_ROWS = 1000


@dataclass(frozen=True)
class Teacher:
    """A kernel ridge classifier, which gives soft labels to jittered rows.

    p(c | u) = softmax(Σ_i `weights`_ic exp(−‖`scale` u − `points`_i‖²) + `offsets`_c).
    """

    scale: float
    points: Array
    weights: Array
    offsets: Array

    def predict_proba(self, u: Array) -> Array:
        """The class probabilities (B, C) of (B, d) float32 rows."""
        exponents = squared_distances(u * self.scale, self.points)
        kernel = np.exp(np.negative(exponents.clip(0, 30, out=exponents)), out=exponents)
        logits = kernel @ self.weights + self.offsets
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-30, 0))
        return odds / odds.sum(axis=1, keepdims=True)


def fit_teacher(u: Array, labels: Array) -> Teacher:
    """Fit to (N, d) rows, with the bandwidth, ridge and gain of least leave-one-out log-loss."""
    one_hot = labels[:, None] == np.arange(labels.max() + 1)
    priors = one_hot.mean(axis=0)
    targets = (one_hot - priors).astype(np.float32)
    candidates = []
    for sharpness in SHARPNESSES:
        scale = float(np.sqrt(sharpness / (2 * u.var(axis=0).sum())))
        points = u * scale
        kernel = np.exp(-squared_distances(points, points).clip(max=30)).astype(np.float32)
        variances, axes = eigh(kernel, driver="evd")
        for ridge in RIDGES:
            scaled = axes / (variances + ridge)
            weights = scaled @ (axes.T @ targets)
            left_out = one_hot - weights / np.einsum("ij,ij->i", scaled, axes)[:, None]
            logs = log_softmax(np.multiply.outer(GAINS, left_out.T), axis=1)
            losses = -logs[:, one_hot.T].mean(axis=1)
            gain = GAINS[np.argmin(losses)]
            arrays = (array.astype(np.float32) for array in (points, gain * weights, gain * priors))
            candidates.append((min(losses), Teacher(scale, *arrays)))
    return min(candidates, key=lambda candidate: candidate[0])[1]
