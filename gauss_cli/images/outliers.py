"""Detects extreme outlier pixels, which would otherwise decide an image's scale."""

from math import ceil

import numpy as np

from gauss_cli.core.errors import listing, warn
from gauss_cli.core.numerics import Array

# A few pixels are outliers if they are this many times further from the median than the rest.
FACTOR = 30
FEW = 0.001
# Up to half of the pixels may be outliers if they are this large, like an untagged no-data value.
HUGE = 1e9
SAMPLED_VALUES = 100_000
NAMED = 5


def inlier_range(pixels: Array, unknown: Array) -> tuple[float, float]:
    """The range outside which a pixel is an extreme outlier, from the image's known pixels."""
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
    """The (H, W) mask of extreme outliers. A warning names them, and says what `action` follows."""
    low, high = np.array(inlier_range(pixels, unknown))
    is_outlier = ((pixels < low) | (pixels > high)).any(axis=2) & ~unknown
    if count := np.count_nonzero(is_outlier):
        named = [
            f"row {y}, column {x} ({max(pixels[y, x].tolist(), key=abs):.6g})"
            for y, x in np.argwhere(is_outlier)[:NAMED]
        ]
        more = f" and {count - NAMED:,} more" if count > NAMED else ""
        warn(
            f"{listing(named)}{more}: an extreme outlier, over {FACTOR} times further out than "
            f"all other pixels. {action}"
        )
    return is_outlier


def magnitude(values: Array) -> float:
    """A power of 2 near the largest value. Dividing by it is exact, and keeps squares finite."""
    return float(np.ldexp(0.5, np.frexp(np.abs(values, dtype=float).max(initial=0))[1]))


def non_finite(pixels: Array) -> Array:
    """The (H, W) mask of the pixels that are NaN or infinite in any band."""
    return np.asarray(~np.isfinite(pixels).all(axis=2))
