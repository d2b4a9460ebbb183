"""Numerical tools that both families of methods use."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def blocks(count: int, size: int) -> Iterator[slice]:
    """Slices that cover range(count), each of `size` rows or fewer."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def inverse_square_root(covariance: Array) -> Array:
    """The symmetric C^(−1/2) of a positive definite (d, d) matrix."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes / np.sqrt(variances)) @ axes.T
