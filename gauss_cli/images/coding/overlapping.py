"""An exact code length, from a model that predicts each pixel from those before it.

Overlapping patches are laid over the image. Each codes a block of pixels in its lower middle, which
have the most of their neighbours inside it. Those at the top and the left also code their edges.
"""

from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import PixelByPixel, PixelCoder
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.core.progress import metered
from gauss_cli.images.coding.levels import Plane


def add_pixel_bits(model: PixelByPixel, shape: PatchShape, plane: Plane, bits: Array) -> None:
    """Add −log₂ P(pixel | the pixels above it and to its left) to the (H, W) `bits`."""
    down = shape.height - shape.height // 2
    tops = range(0, max(len(bits) - shape.height // 2, 1), down)
    coder = model.coder()
    with one_blas_thread():
        for top in metered(tops, "Counting bits", len(tops)):
            first = 0 if top == 0 else shape.height // 2
            found = _line_bits(coder, shape, plane, top, first)
            rows = bits[top + first : top + shape.height]
            rows += found[: len(rows), : bits.shape[1]]
            coder.learn()


def _line_bits(coder: PixelCoder, shape: PatchShape, plane: Plane, top: int, first: int) -> Array:
    """The bits of each pixel in one line of patches, from the patches' row `first` down."""
    height, width, bands = shape.sides
    left = max(width // 4, 1)
    across = max(width // 2, 1)
    places, values = plane.rows(slice(top, top + height))
    count = max(ceil((places.shape[1] - left) / across), 1)
    # Copies of the last row and column fill the patches up. Each comes after its original.
    padding = [
        (0, height - len(places)),
        (0, (count - 1) * across + width - places.shape[1]),
        (0, 0),
    ]

    def patches_of(image: Array) -> Array:
        windows = sliding_window_view(np.pad(image, padding, "edge"), shape.sides)
        return windows[0, ::across, 0].reshape(count, -1)

    places = patches_of(places)
    values = patches_of(values)
    numbers = np.arange(shape.size).reshape(shape.sides)

    def bits_at(patches: slice, columns: slice) -> Array:
        """The bits (rows, pixels across) of the given columns of the given patches."""
        wanted = numbers[first:, columns].ravel()
        # Nothing precedes an image's first pixel, so all its levels are equally likely.
        probabilities = np.full((len(values[patches]), len(wanted)), 1 / plane.levels.count)
        predicted = wanted[wanted >= bands]
        reaches = plane.levels.reaches_with_tails(places[patches, predicted])
        probabilities[:, wanted >= bands] = coder.probabilities(
            values[patches], predicted, *reaches
        )
        with np.errstate(divide="ignore"):
            found = plane.levels.bits(np.log(probabilities))
        by_pixel = found.reshape(len(found), height - first, -1, bands).sum(axis=3)
        return np.hstack(list(by_pixel))

    edge = bits_at(slice(1), slice(left))
    return np.hstack([edge, bits_at(slice(None), slice(left, left + across))])
