"""The entropies of single columns, from which the total correlation follows."""

import numpy as np
from scipy.special import digamma

from gauss_cli.core.numerics import Array, blocks

HALF_WINDOW = 3


def column_entropies(rows: Array) -> Array:
    """Each column's differential entropy in nats, (d,), from (N, d) rows without ties.

    H = mean_i [log(x_(b) − x_(a)) − ψ(b − a)] + ψ(N + 1), with a = i − 3 and b = i + 3 clipped to
    the sample. The ψ terms make it unbiased for a uniform, so the window can be narrow.
    """
    ordered, ranks = np.sort(rows, axis=0), np.arange(len(rows))
    low, high = np.maximum(ranks - HALF_WINDOW, 0), np.minimum(ranks + HALF_WINDOW, len(rows) - 1)
    with np.errstate(divide="ignore"):
        spacings = np.log(ordered[high] - ordered[low]).mean(axis=0)
    return spacings - digamma(high - low).mean() + digamma(len(rows) + 1)


def marginal_entropy(rows: Array) -> float:
    """The mean entropy in bits of the columns of (N, D) rows, by Vasicek's spacings.

    H = mean_i log₂ (N / 2m · (x_(i+m) − x_(i−m))), with ranks clipped to the sample. The window
    m = 2√N is wide because pixels are quantised. Ties wider than it give −∞.
    """
    count = len(rows)
    m = min(round(2 * np.sqrt(count)), (count - 1) // 2)
    total = 0.0
    for block in blocks(rows.shape[1], 16):
        ordered = np.array(rows[:, block].copy().T, order="C")
        ordered.sort()
        ordered = np.pad(ordered, ((0, 0), (m, m)), mode="edge")
        with np.errstate(divide="ignore"):
            total += np.log2(ordered[:, 2 * m :] - ordered[:, : -2 * m]).sum(dtype=float)
    return float(total / rows.size + np.log2(count / (2 * m)))
