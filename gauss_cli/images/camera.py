"""Simulates a worse camera: optical blur, and then sensor noise."""

import numpy as np
from scipy.ndimage import gaussian_filter

from gauss_cli.core.numerics import Array
from gauss_cli.images.options import Images


def degrade(pixels: Array, masked: Array, settings: Images, rng: np.random.Generator) -> Array:
    """Apply `images.blur` and `images.noise` to (H, W, bands) pixels, ignoring masked ones."""
    is_usable = ~masked[:, :, None] & np.isfinite(pixels)
    if not (settings.blur or settings.noise) or not is_usable.any():
        return pixels
    sums, weights = (
        gaussian_filter(values, settings.blur, output=float, axes=(0, 1))
        for values in (np.where(is_usable, pixels, 0.0), is_usable.astype(float))
    )
    blurred = np.divide(sums, weights, out=pixels.astype(float), where=is_usable)
    noisy = blurred + rng.normal(0, settings.noise * abs(blurred[is_usable].mean()), pixels.shape)
    # Noise must not take a dark pixel to 0 or below, where it has no log.
    return noisy.clip(blurred[is_usable].min()) if settings.intensity == "log" else noisy
