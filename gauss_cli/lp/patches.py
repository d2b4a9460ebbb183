"""From an image's pixels to patches."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter, minimum_filter

from gauss_cli.errors import InputError
from gauss_cli.numerics import Array, blocks


def central_square(pixels: Array, side: int | None) -> Array:
    if side is None:
        return pixels
    height, width = pixels.shape[:2]
    if side > min(height, width):
        raise InputError(f"is {height}×{width} pixels, too small for images.crop {side}.")
    top, left = (height - side) // 2, (width - side) // 2
    return pixels[top : top + side, left : left + side]


def dither(pixels: Array, rng: np.random.Generator) -> Array | float:
    """The band mean of U[0, 1) noise on (H, W, bands) pixels, or 0 unless all are whole."""
    bands = np.moveaxis(pixels, 2, 0)
    if pixels.dtype.kind == "f" and any((band > np.floor(band)).any() for band in bands):
        return 0.0
    return sum(rng.random(band.shape) for band in bands) / len(bands)


def intensities(grey: Array, masked: Array, log: bool, standardize: bool) -> Array:
    """(H, W) values to draw patches from. Masked pixels play no part."""
    grey = np.where(masked, 1.0, grey)
    if count := np.count_nonzero(~np.isfinite(grey)):
        raise InputError(
            f"{count:,} pixels are NaN or infinite. Cover them with images.masks or images.exclude."
        )
    if log:
        if count := np.count_nonzero(grey <= 0):
            raise InputError(
                f"{count:,} pixels are zero or negative, and have no log. Raise images.offset by "
                f"more than {abs(grey.min()):.6g}, or cover them with images.masks."
            )
        grey = np.log(grey)
    if standardize:
        grey = (grey - grey.mean(where=~masked)) / grey.std(where=~masked)
    return grey.astype(np.float32)


def without_flat_rows(rows: Array) -> Array:
    """Once DC is removed, constant rows would be one point, of unbounded likelihood."""
    varies = np.ptp(rows, axis=1) > 0
    return rows if varies.all() or rows.shape[1] == 1 else rows[varies]


@dataclass(frozen=True)
class Positions:
    """Flat indices of the top left corners of the patches that touch no masked pixel."""

    size: int
    corners: Array
    is_flat: Array

    @classmethod
    def find(cls, grey: Array, masked: Array, size: int) -> "Positions":
        """`grey` is the (H, W) image before any noise, in which flat patches are constant."""
        height, width = grey.shape
        if size > min(height, width):
            raise InputError(f"is {height}×{width} pixels, too small for patches.size {size}.")
        inside = np.s_[: height - size + 1, : width - size + 1]
        window = {"size": size, "origin": -(size // 2)}
        corners = np.flatnonzero(~maximum_filter(masked, **window)[inside])
        finite = np.nan_to_num(grey)
        is_flat = maximum_filter(finite, **window) == minimum_filter(finite, **window)
        is_flat = is_flat[inside].ravel()[corners]
        if is_flat.all():
            raise InputError("has no patch that is neither flat nor masked. Leave this image out.")
        return cls(size, corners, is_flat)

    def draw(self, image: Array, out: Array, rng: np.random.Generator) -> int:
        """Fill (N, size²) `out` with uniform draws. Flat ones are drawn again, and counted."""
        chosen = rng.integers(len(self.corners), size=len(out))
        again = self.is_flat[chosen]
        chosen[again] = rng.choice(np.flatnonzero(~self.is_flat), again.sum())
        windows = sliding_window_view(image, (self.size, self.size))
        for block in blocks(len(out), 4096):
            places = np.unravel_index(self.corners[chosen[block]], windows.shape[:2])
            out[block] = windows[places].reshape(-1, out.shape[1])
        return int(again.sum())
