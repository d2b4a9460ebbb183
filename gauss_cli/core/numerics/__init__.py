"""Numerical tools that the methods share."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gauss_cli.core.errors import InputError, RowOverflowError

Array = NDArray[Any]
BLOCK_VALUES = 2**18
BLOCK_ROWS = 2**12


def blocks(count: int, size: int) -> Iterator[slice]:
    """Slices that cover range(count), each of `size` rows or fewer."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def in_blocks(function: Callable[[Array], Array], rows: Array) -> Array:
    """Apply a row-wise function block by block, so that its temporary arrays stay small."""
    parts = blocks(len(rows), min(BLOCK_VALUES // rows.shape[1], BLOCK_ROWS))
    return np.concatenate([function(rows[block]) for block in parts])


def finite_in_blocks(function: Callable[[Array], Array], rows: Array) -> Array:
    """Apply a row-wise function block by block. Raises `RowOverflowError` if a result overflows."""
    with np.errstate(over="ignore", invalid="ignore"):
        result = in_blocks(function, rows)
    refuse_overflow(~np.isfinite(result))
    return result


def refuse_overflow(overflows: Array) -> None:
    """Raise `RowOverflowError` for the first row in which the (N, …) mask has a true entry."""
    if overflows.any():
        raise RowOverflowError(int(np.argwhere(overflows)[0, 0]))


def in_float32(values: Array) -> Array:
    """Convert values to float32. Raises `InputError` if they are outside its range."""
    peak = max(np.nanmax(values), -np.nanmin(values)) or 1
    if not 1e-30 < peak < 1e30:
        raise InputError(f"values of size {peak:.3g} don't fit float32. Rescale them.")
    return values.astype(np.float32, copy=False)


def thinned(rows: Array, max_rows: int) -> Array:
    """At most `max_rows` evenly spaced rows."""
    return rows[:: max(ceil(len(rows) / max_rows), 1)]


def shuffled(columns: Sequence[Array], rng: np.random.Generator) -> Array:
    """A random permutation of the row indices.

    The shuffled rows don't depend on the input order.
    """
    return rng.permutation(np.lexsort(columns))


def softmax_and_logsumexp(logs: Array, min_log_ratio: float = -np.inf) -> tuple[Array, Array]:
    """The softmax (K, N) and logsumexp (N,) over the first axis, without scipy's overhead."""
    peak = logs.max(axis=0)
    probabilities = logs - peak
    np.exp(np.maximum(probabilities, min_log_ratio, out=probabilities), out=probabilities)
    total = probabilities.sum(axis=0)
    probabilities /= total
    return probabilities, peak + np.log(total)


def inverse_square_root(covariance: Array) -> Array:
    """The symmetric C^(−1/2) of a positive definite (d, d) matrix."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes / np.sqrt(variances)) @ axes.T
