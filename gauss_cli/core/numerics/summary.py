"""What is kept of a column of numbers: its centre, its spread, its decimals and its quantiles."""

from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array

# With more digits than this, every float would count as rounded.
MAX_DIGITS = 14
MAX_DECIMALS = 10
MARKS = 21


def summary_of(values: Array) -> dict[str, Any]:
    """The facts of (N,) finite values. `marks` are quantiles, and `counts` their `tally`."""
    ordered = np.sort(values)
    marks = np.unique(ordered[np.linspace(0, len(ordered) - 1, MARKS).astype(int)]).tolist()
    return {
        "median": float(np.median(ordered)),
        "sd": float(ordered.std()),
        "range": ordered[[0, -1]].tolist(),
        "decimals": _decimals(ordered),
        "marks": marks,
        "counts": tally(ordered, marks).tolist(),
    }


def tally(values: Array, marks: list[float]) -> Array:
    """How many of (N,) values lie below, at and between M sorted marks: (2M + 1,)."""
    below = np.searchsorted(marks, values)
    at_or_below = np.searchsorted(marks, values, "right")
    return np.bincount(below + at_or_below, minlength=2 * len(marks) + 1)


def _decimals(values: Array) -> int | None:
    """The fewest decimals that spell all the values exactly."""
    peak = np.abs(values).max()
    for count in range(MAX_DECIMALS + 1):
        if peak >= 10.0 ** (MAX_DIGITS - count):
            break
        # A few of the values settle it for most counts.
        if all((part.round(count) == part).all() for part in (values[::97], values)):
            return count
    return None
