"""Conversions between an image's pixel type and the floats that the model works with."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr

from gauss_cli.core.numerics import Array
from gauss_cli.images.outliers import magnitude

REACH = 1e5


def range_of(pixels: Array) -> tuple[float, float]:
    """The least and the greatest value of the pixels' type."""
    if pixels.dtype.kind == "f":
        return -np.inf, np.inf
    return float(np.iinfo(pixels.dtype).min), float(np.iinfo(pixels.dtype).max)


def in_type(dtype: np.dtype, values: Array) -> Array:
    """Convert values to a dtype, with clipping and, for integers, rounding."""
    if dtype.kind != "f":
        return np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    largest = float(np.finfo(dtype).max)
    return values.clip(-largest, largest).astype(dtype)


def mean_and_sd(values: Array) -> tuple[float, float]:
    """The mean and the sd of values, without overflow at any scale."""
    size = magnitude(values)
    scaled = values.astype(float) / size
    return size * float(scaled.mean()), size * float(scaled.std())


def for_the_model(values: Array, centre: float, unit: Array | float) -> Array:
    """(values − centre) / unit in float32, clipped so that its squares can't overflow."""
    with np.errstate(over="ignore"):
        return ((values.astype(float) - centre) / unit).clip(-REACH, REACH).astype(np.float32)


def unclipped(means: Array, sd: float, low: float, high: float) -> Array:
    """Undo the bias of clipping: the clean x whose noisy, clipped values have these `means`.

    E clip(x + σε) = low + σ (ψ((x − low) / σ) − ψ((x − high) / σ)), with ψ(t) = t Φ(t) + φ(t).
    """
    if not np.isfinite(low):
        return means
    steps = np.minimum(np.linspace(0, 6 * sd, 100), (high - low) / 2)
    x = np.unique(np.r_[low + steps, high - steps])
    above, beyond = (
        t * ndtr(t) + np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)
        for t in ((x - low) / sd, (x - high) / sd)
    )
    return np.interp(means, low + sd * (above - beyond), x)


def smoothly_filled(pixels: Array, unknown: Array) -> Array:
    """Fill an image's unknown pixels with a coarse-to-fine blur of the known ones around them."""
    if not unknown.any():
        return pixels
    filled = pixels.astype(np.result_type(pixels.dtype, np.float32))
    weights = (~unknown).astype(np.float32)
    for band in np.moveaxis(filled, 2, 0):
        band[unknown] = 0
        size = magnitude(band)
        band[unknown] = size * _blurred(band / size, weights)[unknown]
    return filled


def _blurred(sums: Array, weights: Array) -> Array:
    """A normalized Gaussian blur, which falls back on coarser scales where weights are small."""
    from skimage.transform import resize  # Slow to import, and most images have no holes.

    if max(sums.shape) <= 2:
        return np.full_like(sums, sums.sum() / weights.sum())
    sums = gaussian_filter(sums, 1.0)
    weights = gaussian_filter(weights, 1.0)
    coarse = resize(_blurred(sums[::2, ::2], weights[::2, ::2]), sums.shape, order=1)
    return (sums + 0.01 * coarse) / (weights + 0.01)
