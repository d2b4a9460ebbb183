"""What is kept of a column of numbers: its centre, its spread, its decimals and its quantiles."""

from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array

# With more digits than this, every float would count as rounded.
MAX_DIGITS = 14
MAX_DECIMALS = 10
QUANTILE_COUNT = 21
# Arithmetic in floats moves a value by less than this share of its size.
FLOAT_NOISE = 5e-16
FEW_VALUES = 20
ROWS_FOR_A_VALUE = 3
ATOM_FRACTION = 0.1
ATOM_ROWS = 10


def summary_of(values: Array) -> dict[str, Any]:
    """The facts of (N,) finite values. `quantiles` are quantiles, and `counts` their `tally`."""
    ordered = np.sort(values)
    quantiles = np.unique(
        ordered[np.linspace(0, len(ordered) - 1, QUANTILE_COUNT).astype(int)]
    ).tolist()
    return {
        "median": float(np.median(ordered)),
        "sd": float(ordered.std()),
        "range": ordered[[0, -1]].tolist(),
        "decimals": _decimals(ordered),
        "marks": quantiles,
        "counts": tally(ordered, quantiles).tolist(),
        "atoms": atoms_of(ordered),
    }


def atoms_of(values: Array) -> list[list[float]]:
    """The values that have a probability of their own, each with the CDF before it and at it.

    Those are all of a few values that repeat, or else any that fills a large share of the rows.
    """
    distinct, counts = np.unique(values, return_counts=True)
    are_few = len(distinct) <= min(FEW_VALUES, len(values) / ROWS_FOR_A_VALUE)
    is_atom = are_few | (counts >= max(ATOM_FRACTION * len(values), ATOM_ROWS))
    ends = counts.cumsum() / len(values)
    return np.column_stack([distinct, ends - counts / len(values), ends])[is_atom].tolist()


def tally(values: Array, quantiles: list[float]) -> Array:
    """How many of (N,) values lie below, at and between M sorted marks: (2M + 1,)."""
    below = np.searchsorted(quantiles, values)
    at_or_below = np.searchsorted(quantiles, values, "right")
    return np.bincount(below + at_or_below, minlength=2 * len(quantiles) + 1)


def _decimals(values: Array) -> int | None:
    """The fewest decimals that spell all the values, apart from the noise of floats."""
    peak = np.abs(values).max()
    for count in range(MAX_DECIMALS + 1):
        if peak >= 10.0 ** (MAX_DIGITS - count):
            break
        # A few of the values settle it for most counts.
        errors = (np.abs(part.round(count) - part).max() for part in (values[::97], values))
        if all(error <= FLOAT_NOISE * peak for error in errors):
            return count
    return None
