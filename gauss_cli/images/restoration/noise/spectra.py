"""The power spectrum of an image's flattest blocks, in which little but noise remains."""

import numpy as np
from scipy.fft import dctn

from gauss_cli.core.numerics import Array
from gauss_cli.images.restoration.tiles import lattice, patches_of

SIDE = 8
MAX_BLOCKS = 12_000
# The frequency i + j of each coefficient of a block's DCT.
FREQUENCIES = np.add.outer(range(SIDE), range(SIDE)).ravel()
LOW = (FREQUENCIES >= 1) & (FREQUENCIES <= 5)


def complete_blocks(pixels: Array, missing: Array, side: int, max_count: int = MAX_BLOCKS) -> Array:
    """Evenly spaced blocks (N, side, side, bands) of an image that have no missing pixel."""
    if min(missing.shape) < side:
        return np.empty((0, side, side, pixels.shape[2]), pixels.dtype)
    holes = patches_of(missing[:, :, None], side)
    # An odd stride falls on every offset from JPEG's grid.
    stride = max(int(np.sqrt(missing.size / max_count)), side // 4) | 1
    grid = np.ix_(*(lattice(count, stride) for count in holes.shape[:2]))
    return patches_of(pixels, side)[grid][~holes[grid].any(axis=(2, 3, 4))]


def powers(blocks: Array) -> Array:
    """The squared orthonormal DCT coefficients (N, 64) of (N, 8, 8) blocks."""
    return dctn(blocks, axes=(1, 2), norm="ortho").reshape(len(blocks), SIDE**2) ** 2


def flat_level(power: Array, band: Array, fraction: float) -> float:
    """The root mean power at the frequencies in the mask `band`, in the flattest blocks.

    For each frequency, the `fraction` of the blocks with the least power at the other low
    frequencies is used. That choice is independent of the noise at the frequency itself.
    """
    totals = power[:, LOW].sum(axis=1)
    others = totals[:, None] - power[:, band] * LOW[band]
    return float(
        np.sqrt(power[:, band].mean(where=others <= np.quantile(others, fraction, axis=0)))
    )
