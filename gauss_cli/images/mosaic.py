"""Patches side by side in one picture."""

from math import ceil

import numpy as np

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics import Array

# Patches with so many bands are shown as they are.
GREY_OR_RGB = (1, 3)
SPECTRUM_PIXELS = 24


def mosaic(rows: Array, shape: PatchShape, across: int) -> Array:
    """Arrange (n, D) patches in an 8-bit grey or RGB picture, each scaled to its own peak."""
    patches = rows.reshape(-1, *shape.sides)
    if shape.height == shape.bands == 1:
        tiles = _bars(rows, SPECTRUM_PIXELS)[..., None]
    elif shape.bands in GREY_OR_RGB:
        tiles = _to_peak(patches)
    else:
        tiles = _maps_and_spectra(patches)
    gap = ceil(tiles.shape[1] / 16)
    down = ceil(len(rows) / across)
    framed = np.pad(
        tiles, [(0, down * across - len(rows)), (0, gap), (0, gap), (0, 0)], constant_values=1
    )
    picture = np.rint(127.5 * (joined(framed.reshape(down, across, *framed.shape[1:])) + 1))
    return picture.astype(np.uint8)


def joined(tiles: Array) -> Array:
    """(down, across, height, width, bands) tiles as one image. A single band loses its axis."""
    down, _, height, _, bands = tiles.shape
    image = tiles.swapaxes(1, 2).reshape(down * height, -1, bands)
    return image[:, :, 0] if bands == 1 else image


def _to_peak(items: Array) -> Array:
    peaks = np.abs(items).max(axis=tuple(range(1, items.ndim)), keepdims=True)
    return items / np.maximum(peaks, 1e-30)


def _maps_and_spectra(patches: Array) -> Array:
    """Grey tiles of each multiband patch's best rank-one factors: a spatial map and a spectrum."""
    count, height, width, bands = patches.shape
    left, _, right = np.linalg.svd(patches.reshape(count, -1, bands), full_matrices=False)
    signs = np.where(right[:, 0].sum(axis=1, keepdims=True) < 0, -1, 1)
    zoom = ceil(SPECTRUM_PIXELS / height)
    maps = _to_peak(signs * left[:, :, 0]).reshape(count, height, width)
    zoomed = maps.repeat(zoom, axis=1).repeat(zoom, axis=2)
    return np.concatenate([zoomed, _bars(signs * right[:, 0], zoom * height)], axis=2)[..., None]


def _bars(curves: Array, height: int) -> Array:
    """Grey tiles of (n, length) curves, as bars that rise or fall from the middle line."""
    peaks = _to_peak(curves).repeat(ceil(SPECTRUM_PIXELS / curves.shape[1]), axis=1)[:, None]
    levels = np.linspace(1, -1, height)[:, None]
    is_bar = (levels * peaks >= 0) & (np.abs(levels) <= np.abs(peaks) + 1 / height)
    return np.where(is_bar, -0.7, 0.8)
