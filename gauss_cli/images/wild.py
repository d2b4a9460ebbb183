"""Pixels that lie so far from all others that they would decide an image's scale."""

from math import ceil

import numpy as np

from gauss_cli.core.errors import listing, warn
from gauss_cli.core.numerics import Array

# A few pixels are wild if they lie this many times further from the median than all others do.
FACTOR = 30
FEW = 0.001
# So may up to half of them be, if they are this far out, as a no-data value without its tag is.
HUGE = 1e9
SAMPLED_VALUES = 100_000
NAMED = 5


def inlier_range(pixels: Array, unknown: Array) -> tuple[float, float]:
    """The ends beyond which one of the (H, W, bands) pixels is wild, by the (H, W) known ones."""
    places = np.flatnonzero(~unknown)
    places = places[:: max(ceil(len(places) * pixels.shape[2] / SAMPLED_VALUES), 1)]
    values = pixels[np.divmod(places, unknown.shape[1])].astype(float).ravel()
    if not len(values):
        return -np.inf, np.inf
    middle = float(np.quantile(values, 0.5, method="lower"))
    distances = np.sort(np.abs(values / 2 - middle / 2))[len(values) // 2 :]
    are_few = np.arange(len(distances))[:0:-1] <= max(FEW * len(values), 1)
    inner = distances[:-1]
    outer = distances[1:]
    is_leap = (inner > 0) & (outer / FACTOR > inner) & (are_few | (outer > HUGE))
    reach = 2 * FACTOR * float(inner[is_leap][0] if is_leap.any() else distances[-1]) or np.inf
    return middle - reach, middle + reach


def extreme_outlier_pixels(pixels: Array, unknown: Array, action: str) -> Array:
    """Which (H, W) known pixels are wild. A warning names them, and tells their `action`."""
    low, high = np.array(inlier_range(pixels, unknown))
    is_outlier = ((pixels < low) | (pixels > high)).any(axis=2) & ~unknown
    if count := np.count_nonzero(is_outlier):
        named = [
            f"row {y}, column {x} ({max(pixels[y, x].tolist(), key=abs):.6g})"
            for y, x in np.argwhere(is_outlier)[:NAMED]
        ]
        more = f" and {count - NAMED:,} more" if count > NAMED else ""
        warn(
            f"{listing(named)}{more}: over {FACTOR} times further out than all other pixels. {action}"
        )
    return is_outlier


def magnitude(values: Array) -> float:
    """A power of 2 near the largest value. Dividing by it is exact, and keeps squares finite."""
    return float(np.ldexp(0.5, np.frexp(np.abs(values, dtype=float).max(initial=0))[1]))
