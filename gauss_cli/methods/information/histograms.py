"""Uses histograms of pairs of columns to detect dependence that a small mixture would miss."""

from itertools import combinations
from math import isqrt

import numpy as np
from scipy.special import ndtr, xlogy

from gauss_cli.core.numerics import Array

MAX_BINS = 24
ROWS_IN_A_CELL = 8
# The information that chance gives is subtracted: its mean plus this many standard deviations.
SDS = 4


def nonlinear_information(scores: Array) -> float:
    """The largest non-Gaussian information between any two of the (d, N) normal scores, in nats.

    It is a histogram's information minus that of a Gaussian with the same correlation. Under
    independence, 2N times a histogram's information is χ² with (bins − 1)² degrees of freedom.
    """
    rows = scores.shape[1]
    bins = min(max(isqrt(rows // ROWS_IN_A_CELL), 2), MAX_BINS)
    indices = (bins * ndtr(scores)).astype(int).clip(max=bins - 1)
    freedom = (bins - 1) ** 2
    chance = (freedom + SDS * np.sqrt(2 * freedom)) / (2 * rows)
    largest = 0.0
    for i, j in combinations(range(len(scores)), 2):
        fractions = np.bincount(indices[i] * bins + indices[j]) / rows
        nats = xlogy(fractions, fractions).sum() + 2 * np.log(bins)
        correlation = scores[i] @ scores[j] / rows
        largest = max(largest, nats - chance + np.log1p(-(correlation**2)) / 2)
    return float(largest)
