"""Estimates of the differential entropy of single columns, by Vasicek's spacing estimator."""

import numpy as np
import scipy
from scipy.special import digamma

from gauss_cli.core.numerics import Array, blocks


def column_entropies(rows: Array, half_window: int = 3) -> Array:
    """Each column's differential entropy in nats, (d,), from (N, d) rows without ties.

    H = mean_i [log(x_(b) − x_(a)) − ψ(b − a)] + ψ(N + 1), with a = i − m and b = i + m clipped to
    the sample. The ψ terms make it unbiased for a uniform, so the half window m can be narrow.
    """
    count = len(rows)
    ranks = np.arange(count)
    widths = np.minimum(ranks + half_window, count - 1) - np.maximum(ranks - half_window, 0)
    bias = np.log(count / (2 * half_window)) + digamma(widths).mean() - digamma(count + 1)
    return _vasicek(rows, half_window) - bias


def marginal_entropy(rows: Array) -> float:
    """The mean entropy in bits of the columns of (N, D) rows of pixels.

    H = mean_i log₂ (N / 2m · (x_(i+m) − x_(i−m))), with ranks clipped to the sample. The window
    m = 2√N is wide because pixels are quantised. Ties wider than it give −∞.
    """
    half_window = min(round(2 * np.sqrt(len(rows))), (len(rows) - 1) // 2)
    return float(_vasicek(rows, half_window).mean() / np.log(2))


def _vasicek(rows: Array, half_window: int) -> Array:
    """Vasicek's entropy estimate (d,) in nats, a few columns at a time to save memory."""
    entropies = np.empty(rows.shape[1])
    for block in blocks(rows.shape[1], 16):
        columns = np.array(rows[:, block].T, float, order="C")
        with np.errstate(divide="ignore"):
            entropies[block] = scipy.stats.differential_entropy(
                columns, window_length=half_window, method="vasicek", axis=1
            )
    return entropies
