"""The entropies of single columns, from which the total correlation follows."""

import numpy as np
from scipy.special import digamma

from gauss_cli.numerics import Array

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
