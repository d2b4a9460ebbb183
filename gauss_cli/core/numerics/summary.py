"""Summary statistics of a numeric column: its centre, spread, decimals and quantiles."""

from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array

# With more digits than this, every float would count as rounded.
MAX_DIGITS = 14
MAX_DECIMALS = 10
QUANTILE_COUNT = 21
# Floating-point arithmetic changes a value by less than this fraction of its size.
FLOAT_NOISE = 5e-16
FEW_VALUES = 20
ROWS_FOR_A_VALUE = 3
ATOM_FRACTION = 0.1
ATOM_ROWS = 10


def summary_of(values: Array) -> dict[str, Any]:
    """Summary statistics of (N,) finite values. `marks` are quantiles, `counts` their `tally`."""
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
    """The point masses of a column, each as [value, CDF just below it, CDF at it].

    If the column has only a few distinct values, all are point masses. Otherwise, only the values
    that fill a large fraction of the rows are.
    """
    distinct, counts = np.unique(values, return_counts=True)
    are_few = len(distinct) <= min(FEW_VALUES, len(values) / ROWS_FOR_A_VALUE)
    is_atom = are_few | (counts >= max(ATOM_FRACTION * len(values), ATOM_ROWS))
    ends = counts.cumsum() / len(values)
    return np.column_stack([distinct, ends - counts / len(values), ends])[is_atom].tolist()


def tally(values: Array, quantiles: list[float]) -> Array:
    """Count the (N,) values below, at and between M sorted quantiles: (2M + 1,)."""
    below = np.searchsorted(quantiles, values)
    at_or_below = np.searchsorted(quantiles, values, "right")
    return np.bincount(below + at_or_below, minlength=2 * len(quantiles) + 1)


def _decimals(values: Array) -> int | None:
    """The fewest decimal places that represent all the values, up to floating-point error."""
    peak = np.abs(values).max()
    for count in range(MAX_DECIMALS + 1):
        if peak >= 10.0 ** (MAX_DIGITS - count):
            break
        # Testing a subsample first rules out most counts quickly.
        errors = (np.abs(part.round(count) - part).max() for part in (values[::97], values))
        if all(error <= FLOAT_NOISE * peak for error in errors):
            return count
    return None
