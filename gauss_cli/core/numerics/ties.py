"""Dequantization: uniform noise that gives rounded or repeated values a density."""

import numpy as np

from gauss_cli.core.numerics import Array


def tie_spacings(x: Array) -> Array:
    """The median spacing (d,) of each column's distinct values, or 0 if no value repeats."""
    spacings = np.zeros(x.shape[1])
    for j, column in enumerate(x.T):
        distinct = np.unique(column)
        if 1 < len(distinct) < len(column):
            spacings[j] = np.median(np.diff(distinct))
    return spacings


def sorted_and_dequantized(x: Array, spacings: Array, rng: np.random.Generator) -> Array:
    """Sort the rows and then dequantize them, so that the input order has no effect."""
    return spread(x[np.lexsort(x.T)], spacings, rng)


def spread(x: Array, spacings: Array, rng: np.random.Generator) -> Array:
    """Dequantize (N, d) rows: add centred uniform noise as wide as each column's spacing (d,)."""
    return x + spacings * (rng.random(x.shape) - 0.5)
