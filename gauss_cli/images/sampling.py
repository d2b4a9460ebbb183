"""Cropping, dithering and random sampling of patches from an image."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter, minimum_filter

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array, blocks

# Levels this far apart, with this many pixels each, leave holes that U[0, 1) noise doesn't fill.
LATTICE_GAP = 2
LATTICE_PIXELS = 4


def central_square(pixels: Array, side: int | None) -> Array:
    """The middle `side` × `side` pixels, or all if `side` is None."""
    if side is None:
        return pixels
    height, width = pixels.shape[:2]
    if side > min(height, width):
        raise InputError(f"is {height}×{width} pixels, too small for images.crop {side}.")
    top = (height - side) // 2
    left = (width - side) // 2
    return pixels[top : top + side, left : left + side]


def is_whole(pixels: Array) -> bool:
    """Whether all of (H, W, bands) pixels are whole numbers."""
    bands = np.moveaxis(pixels, 2, 0)
    return pixels.dtype.kind != "f" or not any((band > np.floor(band)).any() for band in bands)


def luma(pixels: Array) -> Array:
    """Rec. 601 luma (H, W, 1) of RGB pixels. Whole numbers are rounded as Pillow rounds them."""
    if pixels.shape[2] == 1:
        return pixels
    if pixels.shape[2] != 3:
        raise InputError(
            f"has {pixels.shape[2]} bands, but `grey: luma` needs red, green and blue."
        )
    grey = pixels.astype(float) @ (np.array([[19595], [38470], [7471]]) / 2**16)
    return np.floor(grey + 0.5) if is_whole(pixels) else grey


def unit_dither(pixels: Array, rng: np.random.Generator) -> Array:
    """The band mean (H, W) of U[0, 1) noise on (H, W, bands) pixels."""
    return sum(rng.random(pixels.shape[:2]) for _ in range(pixels.shape[2])) / pixels.shape[2]


def spacing_dither(pixels: Array, masked: Array, rng: np.random.Generator) -> Array:
    """The band mean (H, W) of uniform noise that fills the spacing between the grey levels."""
    total = np.zeros(pixels.shape[:2])
    for band in np.moveaxis(pixels, 2, 0):
        usable = ~masked & np.isfinite(band)
        levels, places = np.unique(band[usable], return_inverse=True)
        if len(levels) < 2:
            continue
        halves = np.pad(np.diff(levels.astype(float)) / 2, 1, mode="edge")
        # The darkest level must not cross 0, where it would lose its log.
        halves[0] = min(halves[0], levels[0] / 2) if levels[0] >= 0 else halves[0]
        total[usable] += rng.uniform(-halves[places], halves[places + 1])
    return total / pixels.shape[2]


def has_spaced_levels(pixels: Array) -> bool:
    """Whether the first band of (H, W, bands) pixels uses only levels several counts apart."""
    band = pixels[:, :, 0]
    return is_lattice(*np.unique(band[np.isfinite(band)], return_counts=True))


def is_lattice(levels: Array, counts: Array) -> bool:
    """Whether the grey levels are spaced apart, though a typical one has several pixels.

    A small image of great bit depth skips levels too, but only by chance: its levels seldom repeat.
    """
    if len(levels) < 2:
        return False
    spacings = np.diff(levels.astype(float))
    spacing, count = np.quantile(
        [spacings, counts[:-1]], 0.5, axis=1, weights=counts[:-1], method="inverted_cdf"
    )
    return bool(spacing >= LATTICE_GAP and count >= LATTICE_PIXELS)


def without_flat_rows(rows: Array, bands: int) -> Array:
    """Drop the constant patches. Without their mean they coincide, with unbounded likelihood."""
    varies = np.ptp(rows.reshape(len(rows), -1, bands), axis=1).any(axis=1)
    return rows if varies.all() or rows.shape[1] == bands else rows[varies]


@dataclass(frozen=True)
class Positions:
    """The valid positions for patches: flat indices of top left corners away from masked pixels."""

    size: int
    corners: Array
    is_flat: Array

    @classmethod
    def find(cls, levels: Array, masked: Array, size: int, keep_flat: bool) -> "Positions":
        """Find the valid positions in an (H, W, bands) image before dither, and the flat ones."""
        height, width = masked.shape
        if size > min(height, width):
            raise InputError(f"is {height}×{width} pixels, too small for patches.size {size}.")
        inside = np.s_[: height - size + 1, : width - size + 1]
        window = {"size": size, "origin": -(size // 2)}
        corners = np.flatnonzero(~maximum_filter(masked, **window)[inside])
        is_flat = np.ones_like(masked)
        for band in map(np.nan_to_num, np.moveaxis(levels, 2, 0)):
            is_flat &= maximum_filter(band, **window) == minimum_filter(band, **window)
        is_flat = is_flat[inside].ravel()[corners]
        if is_flat.all():
            raise InputError("has no patch that is neither flat nor masked. Leave this image out.")
        return cls(size, corners, is_flat & (not keep_flat))

    def draw(self, image: Array, out: Array, rng: np.random.Generator) -> int:
        """Fill `out` (N, D) with random patches. Flat ones are redrawn; returns how many were."""
        chosen = rng.integers(len(self.corners), size=len(out))
        again = self.is_flat[chosen]
        chosen[again] = rng.choice(np.flatnonzero(~self.is_flat), again.sum())
        windows = sliding_window_view(image, (self.size, self.size, image.shape[2]))
        for block in blocks(len(out), 4096):
            places = np.unravel_index(self.corners[chosen[block]], windows.shape[:2])
            out[block] = windows[places].reshape(-1, out.shape[1])
        return int(again.sum())
