"""`score` and `apply` on an image: a map of log density, and Gaussianized tiles."""

from collections.abc import Iterator
from math import isqrt
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gauss_cli.commands.new_rows import check_scale
from gauss_cli.data.preprocessing import prepare
from gauss_cli.errors import InputError, warn
from gauss_cli.io import atomic, writers
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.images.reading import read_image
from gauss_cli.numerics import Array, finite_in_blocks, thinned
from gauss_cli.progress import Meter
from gauss_cli.saved import Saved

PICTURE = ".png"
SUFFIXES = (*writers.ARRAY_WRITERS, PICTURE)


def score_image(saved: Saved, source: Path, target: Path, key: str | None, stride: int) -> str:
    """The log density of the patch at every `stride`-th position, by its top left corner."""
    lines = _lines_of_patches(saved, source, key, stride)
    return _write(target, (finite_in_blocks(saved.model.log_density, x) for x in lines), saved)


def apply_to_image(saved: Saved, source: Path, target: Path, key: str | None) -> str:
    """Tiles that don't overlap, each mapped: an array (tiles down, tiles across, pixels)."""
    lines = _lines_of_patches(saved, source, key, None)
    return _write(target, (finite_in_blocks(saved.model.forward, x) for x in lines), saved)


def holds_tiles(saved: Saved, source: Path, key: str | None) -> bool:
    """Whether an array has the shape that `apply_to_image` writes."""
    if saved.columns or not writers.takes_array(source):
        return False
    shape = open_rows(source, key, "--key").shape
    return len(shape) == 3 and shape[2] == saved.width


def invert_tiles(saved: Saved, source: Path, target: Path, key: str | None) -> str:
    """The tiles of the preprocessed image, from those that `apply_to_image` wrote."""
    stored = open_rows(source, key, "--key")
    lines = (line.reshape(-1, saved.width) for block in stored.row_blocks() for line in block)
    return _write(target, (finite_in_blocks(saved.model.inverse, z) for z in lines), saved)


def _lines_of_patches(
    saved: Saved, source: Path, key: str | None, stride: int | None
) -> Iterator[Array]:
    """The (across, pixels) patches of each row of positions, preprocessed as in training."""
    if saved.images is None:
        raise InputError(
            "this model holds no preprocessing of images, so it takes rows only. Fit it with "
            "`images`, or keep its patches.h5 beside it."
        )
    settings = saved.images.model_copy(update={"key": key}) if key else saved.images
    pixels, side = read_image(source, settings), isqrt(saved.width)
    if min(pixels.shape[:2]) < side:
        raise InputError(f"is {pixels.shape[0]}×{pixels.shape[1]} pixels, smaller than a patch.")
    if stride is None and (pixels.shape[0] % side or pixels.shape[1] % side):
        warn(f"the last rows and columns fill no whole tile of {side}×{side}, and are left out.")
    # The dither is the same on every call, so that results repeat.
    rng = np.random.default_rng(0)
    image = prepare(pixels, np.zeros(pixels.shape[:2], bool), settings, rng)
    step = stride or side
    windows = sliding_window_view(image.values, (side, side))[::step, ::step]
    check_scale(image.finish(thinned(windows, 16).reshape(-1, side**2), rng), saved)
    meter = Meter("", "rows of patches", len(windows))
    for line in windows:
        yield image.finish(line.reshape(-1, side**2), rng)
        meter.advance()


def _write(target: Path, lines: Iterator[Array], saved: Saved) -> str:
    """Returns what was written."""
    if target.suffix.lower() != PICTURE:
        return f"{writers.write_array(target, (line[None] for line in lines)):,} rows of patches"
    values = np.stack(list(lines))
    if values.ndim == 3:
        side, (down, across, _) = isqrt(saved.width), values.shape
        values = values.reshape(down, across, side, side).swapaxes(1, 2).reshape(down * side, -1)
    low, high = np.quantile(values, [0.005, 0.995])
    grey = np.rint(255 * ((values - low) / (high - low or 1)).clip(0, 1)).astype(np.uint8)
    atomic.write(target, iio.imwrite("<bytes>", grey, extension=PICTURE))
    return f"a picture from {low:.4g} (black) to {high:.4g} (white)"
