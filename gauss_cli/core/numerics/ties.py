"""Noise that gives rounded or repeated values a density."""

import numpy as np

from gauss_cli.core.numerics import Array


def tie_spacings(x: Array) -> Array:
    """For each column of (N, d) rows the median gap between its values, or 0 if none repeats."""
    spacings = np.zeros(x.shape[1])
    for j, column in enumerate(x.T):
        distinct = np.unique(column)
        if 1 < len(distinct) < len(column):
            spacings[j] = np.median(np.diff(distinct))
    return spacings


def sorted_and_dequantized(x: Array, spacings: Array, rng: np.random.Generator) -> Array:
    """The rows spread in sorted order, so that the order in which they came changes nothing."""
    return spread(x[np.lexsort(x.T)], spacings, rng)


def spread(x: Array, spacings: Array, rng: np.random.Generator) -> Array:
    """(N, d) rows with each value moved uniformly over its column's gap (d,)."""
    return x + spacings * (rng.random(x.shape) - 0.5)
