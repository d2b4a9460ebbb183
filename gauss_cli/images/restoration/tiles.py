"""Processes an image in tiles, and a tile in overlapping patches. Images are (H, W, bands)."""

from collections.abc import Callable
from itertools import product
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.core.progress import metered

TILE_VALUES = 800_000
MIN_TILE_SIDE = 64
# A tile is worked with this many pixels around it, which are then cut off, so that no seam shows.
MARGIN = 24
Region = tuple[slice, slice]
# The rows and the columns of some patches' top left corners.
Corners = tuple[Array, Array]


def process_in_tiles(
    work: Callable[[Region], Array], shape: tuple[int, ...], dtype: np.dtype, patch_side: int
) -> Array:
    """Build an image of this shape and dtype, by calling `work` on overlapping tiles."""
    side = max(int(np.sqrt(TILE_VALUES / max(shape[2], 3))), MIN_TILE_SIDE)
    margin = max(MARGIN, 2 * patch_side)
    result = np.empty(shape, dtype)
    # Tiles of equal sizes leave no sliver. Each starts at an even pixel, so that it can be halved.
    spans = (blocks(length, 2 * ceil(length / ceil(length / side) / 2)) for length in shape[:2])
    tiles = list(product(*spans))

    def finish(tile: tuple[slice, ...]) -> None:
        rows, columns = (slice(max(span.start - margin, 0), span.stop + margin) for span in tile)
        inside = work((rows, columns))[
            tile[0].start - rows.start :, tile[1].start - columns.start :
        ]
        result[tile] = inside[: result[tile].shape[0], : result[tile].shape[1]]

    with parallel_map() as each:
        list(metered(each(finish, tiles), "Restoring", len(tiles)))
    return result


def patches_of(image: Array, side: int) -> Array:
    """A view (rows, columns, side, side, bands) of the patch at every top left corner."""
    return sliding_window_view(image, (side, side, image.shape[2]))[:, :, 0]


def lattice(count: int, stride: int, shift: int = 0) -> Array:
    """Every `stride`-th index below `count`, always including the first and the last."""
    return np.unique(np.r_[0, shift:count:stride, count - 1])


class Canvas:
    """Accumulates overlapping patches into an image, as their weighted mean."""

    def __init__(self, shape: tuple[int, ...], side: int) -> None:
        self._shape = shape
        self._sums, self._weights = np.zeros((2, np.prod(shape)), np.float32)
        positions = np.arange(side * shape[1] * shape[2]).reshape(side, *shape[1:])
        self._offsets = positions[:, :side].ravel()

    def indices(self, rows: Array, columns: Array) -> Array:
        """The flat indices (..., D) of the values of the patches with these top left corners."""
        corners = (rows * self._shape[1] + columns) * self._shape[2]
        return corners[..., None] + self._offsets

    def add(self, indices: Array, patches: Array, weights: Array | None = None) -> None:
        """Add patches at their `indices`, with a weight for each value."""
        if weights is None:
            np.add.at(self._sums, indices.ravel(), patches.ravel())
            np.add.at(self._weights, indices.ravel(), np.float32(1))
        else:
            np.add.at(self._sums, indices.ravel(), (patches * weights).ravel())
            np.add.at(self._weights, indices.ravel(), weights.ravel())

    def image(self) -> Array:
        """The mean of the patches at each pixel, or 0 where none lies."""
        return (self._sums / np.where(self._weights > 0, self._weights, 1)).reshape(self._shape)


SAMPLED_PIXELS = 1_000_000


def some_known(pixels: Array, unknown: Array) -> Array:
    """An evenly spaced subsample (N, bands) of an image's known pixels."""
    places = np.flatnonzero(~unknown)
    return pixels[np.divmod(places[:: ceil(len(places) / SAMPLED_PIXELS)], unknown.shape[1])]
