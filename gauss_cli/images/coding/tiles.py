"""An upper bound on the code length, from any density of patches.

The image is cut into tiles, and each value is moved uniformly within its level. The mean of
−log₂ (density × the levels' widths) is at least −log₂ P of the integers, and bits-back coding
reaches it (Theis, van den Oord & Bethge 2016). Pixels that fill no tile are coded from a neighbour.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics import Array, blocks, in_blocks
from gauss_cli.core.progress import metered
from gauss_cli.images.coding.levels import Plane

# The scales that the border of each line of tiles chooses from, in widths of a level.
SCALES = 2.0 ** np.arange(-2, 14)


def add_tile_bits(
    log_density: Callable[[Array], Array], shape: PatchShape, plane: Plane, bits: Array
) -> None:
    """Add each tile's code length, divided evenly among its pixels, to the (H, W) `bits`.

    `log_density` covers whole (N, D) patches, DC included.
    """
    # The noise is the same on every call, so that results repeat.
    rng = np.random.default_rng(0)
    levels = plane.levels
    lines = list(blocks(len(bits), shape.height))
    for rows in metered(lines, "Counting bits", len(lines)):
        places, values = plane.rows(rows)
        count = places.shape[1] // shape.width if len(places) == shape.height else 0
        tiled = count * shape.width
        if count:
            widths = levels.below[places] + levels.above[places]
            noisy = values - levels.below[places] + widths * rng.random(widths.shape)
            with np.errstate(over="ignore"):
                logs = in_blocks(log_density, _tiles(noisy, count, shape))
            logs += np.log(_tiles(widths, count, shape)).sum(axis=1)
            costs = levels.bits(logs, shape.size) / (shape.height * shape.width)
            bits[rows, :tiled] += costs.repeat(shape.width)
        if tiled < bits.shape[1]:
            bits[rows, tiled:] += _border_bits(plane, rows, tiled)


def _tiles(line: Array, count: int, shape: PatchShape) -> Array:
    """The first tiles of a (height, W, bands) line, as (count, D) rows."""
    tiles = line[:, : count * shape.width].reshape(shape.height, count, -1)
    return tiles.swapaxes(0, 1).reshape(count, -1)


def _border_bits(plane: Plane, rows: slice, left: int) -> Array:
    """The bits of pixels outside the tiles, by a logistic around the left or upper neighbour."""
    levels = plane.levels
    places, values = plane.rows(rows)
    above = plane.rows(slice(rows.start - 1, rows.start))[1] if rows.start else 0 * values[:1]
    guesses = np.hstack([np.vstack([above, values[:-1]])[:, :1], values[:, :-1]])
    residuals = (values - guesses)[:, left:]
    lower, upper = levels.reaches_with_tails(places[:, left:])
    widths = levels.below + levels.above

    def bits_at(scale: float) -> Array:
        probabilities = expit((residuals + upper) / scale) - expit((residuals - lower) / scale)
        with np.errstate(divide="ignore"):
            return levels.bits(np.log(probabilities)).sum(axis=2)

    best = min(map(bits_at, SCALES * widths[widths > 0].min()), key=np.sum)
    # Naming the scale has its cost too.
    return best + np.log2(len(SCALES)) / best.size
