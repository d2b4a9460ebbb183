"""A quick look at pairs of columns, for dependence that a few broad components would miss."""

from itertools import combinations
from math import isqrt

import numpy as np
from scipy.special import ndtr, xlogy

from gauss_cli.core.numerics import Array

MAX_BINS = 24
ROWS_IN_A_CELL = 8
# What chance alone gives is taken off, with this many of its sds.
SDS = 4


def hidden_in_a_pair(scores: Array) -> float:
    """The most nats that a histogram of two of the (d, N) normal scores shows beyond their ρ.

    By chance, 2N times a histogram's information is χ² with (bins − 1)² degrees of freedom.
    """
    rows = scores.shape[1]
    bins = min(max(isqrt(rows // ROWS_IN_A_CELL), 2), MAX_BINS)
    places = (bins * ndtr(scores)).astype(int).clip(max=bins - 1)
    freedom = (bins - 1) ** 2
    chance = (freedom + SDS * np.sqrt(2 * freedom)) / (2 * rows)
    most = 0.0
    for i, j in combinations(range(len(scores)), 2):
        shares = np.bincount(places[i] * bins + places[j]) / rows
        shown = xlogy(shares, shares).sum() + 2 * np.log(bins)
        correlation = scores[i] @ scores[j] / rows
        most = max(most, shown - chance + np.log1p(-(correlation**2)) / 2)
    return float(most)
