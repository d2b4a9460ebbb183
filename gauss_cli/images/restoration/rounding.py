"""Converts a denoised image of photon counts to its output type, without losing light."""

import numpy as np

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.denoise import Denoised
from gauss_cli.images.restoration.noise.photons import PhotonNoise

# Integers are too coarse if a photon is worth this many levels or more, and if the noise's sd is
# below MAX_SD levels. The error after denoising is then about as small as that of rounding.
MIN_GAIN = 0.3
MAX_SD = 8
# Plain rounding may change the mean by this fraction.
MAX_CHANGE = 0.002
# The steps, down and across, of a sequence that covers [0, 1) evenly in every small region.
DITHER_STEPS = (0.7548776662, 0.5698402910)
STRIP_ROWS = 256


def in_output_type(denoised: Denoised, dtype: np.dtype, allows_floats: bool) -> Array:
    """The pixels in the input's dtype, or as floats if those are needed and allowed."""
    pixels = denoised.pixels
    noise = denoised.noise
    if pixels.dtype == dtype or not isinstance(noise, PhotonNoise):
        return pixels
    means = pixels.mean(axis=(0, 1), dtype=float)
    is_too_coarse = (noise.gains >= MIN_GAIN) & (noise.gains * (means - noise.offsets) < MAX_SD**2)
    if allows_floats and is_too_coarse.any():
        return pixels
    rounded = _rounded(pixels, dtype, dithers=False)
    changes = np.abs(rounded.mean(axis=(0, 1), dtype=float) - means)
    if (changes <= MAX_CHANGE * np.abs(means)).all():
        return rounded
    return _rounded(pixels, dtype, dithers=True)


def _rounded(pixels: Array, dtype: np.dtype, dithers: bool) -> Array:
    """Round (H, W, bands) floats. An ordered dither keeps the mean of every small region."""
    result = np.empty(pixels.shape, dtype)
    across = DITHER_STEPS[1] * np.arange(pixels.shape[1])
    for strip in blocks(len(pixels), STRIP_ROWS):
        down = DITHER_STEPS[0] * np.arange(strip.start, strip.stop)
        dither = 0.999 * (np.add.outer(down, across) % 1 - 0.5) * dithers
        result[strip] = levels.in_type(dtype, pixels[strip] + dither[:, :, None])
    return result
