"""One band of an image, stored so that every pixel's earlier neighbours are cheap to gather.

Pixels are in reading order. An image is given as (H, W, bands) levels: integers from 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from gauss_cli.core.numerics import Array, blocks

# The neighbourhood reaches this many pixels up, left and right.
REACH = 5
# The (row, column) offsets of the 40 earlier pixels within the reach, the nearest first.
NEIGHBOURS = np.array(
    sorted(
        (
            offset
            for offset in product(range(-REACH, 1), range(-REACH, REACH + 1))
            if offset < (0, 0) and np.hypot(*offset) <= REACH
        ),
        key=lambda offset: np.hypot(*offset),
    )
)
# A band is predicted with the help of this many bands before it.
REFERENCES = 2
# Rows are processed in strips of about this many pixels, which stay in the cache.
STRIP_PIXELS = 2**13


@dataclass(frozen=True)
class Band:
    """Some rows of a band, with a margin of REACH pixels above them and at both sides.

    The margin is NaN outside the image. A place is an index into the flattened arrays.

    Attributes:
        levels: The band's levels.
        values: What is predicted: the levels, minus those of the previous band if there is one.
        residuals: The values minus their linear predictions.
        references: The bands before it, the latest first.
        white: The level of white.
    """

    levels: Array
    values: Array
    residuals: Array
    references: tuple["Band", ...]
    white: int

    @classmethod
    def after(
        cls, earlier: list["Band"], shape: tuple[int, ...], white: int, dtype: type
    ) -> "Band":
        """An empty band of the shape (rows, width), which follows the `earlier` bands."""
        arrays: Array = np.full((3, shape[0] + REACH, shape[1] + 2 * REACH), np.nan, dtype)
        references = tuple(earlier[: -REFERENCES - 1 : -1])
        return cls(arrays[0], arrays[1], arrays[2], references, white)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns within the margin."""
        return self.levels.shape[0] - REACH, self.levels.shape[1] - 2 * REACH

    @cached_property
    def offsets(self) -> Array:
        """What to add to a place to reach each of the NEIGHBOURS, (40, 1)."""
        return NEIGHBOURS @ np.array([[self.levels.shape[1]], [1]])

    def places(self, pixels: Array) -> Array:
        """The places (N,) of pixels that are numbered in reading order within the margin."""
        rows, columns = np.divmod(pixels, self.shape[1])
        return (rows + REACH) * self.levels.shape[1] + columns + REACH

    def strips(self) -> Iterator[tuple[slice, Array]]:
        """Yield the rows in strips: each as a slice of rows, and as places in reading order."""
        height, width = self.shape
        for rows in blocks(height, STRIP_PIXELS // width):
            yield rows, self.places(np.arange(rows.start * width, rows.stop * width))

    def previous_levels(self, places: Array) -> Array | float:
        """The previous band's levels at (N,) places, or 0 if this is the first band."""
        return self.references[0].levels.take(places) if self.references else 0.0

    def put(self, places: Array, levels: Array) -> None:
        """Store (N,) levels, and their values."""
        self.levels.put(places, levels)
        self.values.put(places, levels - self.previous_levels(places))

    def differences(self, places: Array, count: int) -> tuple[Array, Array]:
        """The mean (N,) of each pixel's four nearest neighbours, and `count` neighbours minus it.

        The differences are (count, N). A neighbour outside the image has the difference 0.
        """
        neighbours = self.values.take(places + self.offsets[:count])
        is_outside = np.isnan(neighbours)
        neighbours[is_outside] = 0
        known = 4 - is_outside[:4].sum(axis=0, dtype=neighbours.dtype)
        means = neighbours[:4].sum(axis=0) / np.maximum(known, 1)
        neighbours -= means
        neighbours[is_outside] = 0
        return means, neighbours

    def scroll(self, rows: int) -> None:
        """Move the contents up, so that the last of `rows` finished rows fill the top margin."""
        for array in (self.levels, self.values, self.residuals):
            array[:REACH] = array[rows : rows + REACH]


def white_of(highest: int) -> int:
    """The level of white in an image whose highest level is given: 2ᵇ − 1, for 8 bits or more."""
    return max(2 ** highest.bit_length() - 1, 255)
