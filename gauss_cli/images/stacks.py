"""Splits a file that holds several images, such as a TIFF of photographs, into those images."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from skimage.measure import block_reduce

from gauss_cli.core.errors import collected_warnings, reading
from gauss_cli.core.numerics import Array
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.formats.tiff import page_sizes, read_tiff
from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import format_of, is_bristol, read_picture
from gauss_cli.storage import sources

# Pages are compared in this many blocks along the shorter side, so that noise averages out.
BLOCKS = 32
COMPARED_PAGES = 16
# The edges of a scene's neighbouring bands correlate more than this.
MIN_CORRELATION = 0.2


def separate_images(path: Path, layout: ImageLayout) -> list[Raster]:
    """The images of a TIFF, an array or a folder, unless they are the bands of one scene."""
    return _separate_images(
        path, sources.stamp(path), layout.model_dump_json(include={*ImageLayout.model_fields})
    )


# A file's images are used one after another, and must not each read the whole file.
@lru_cache(maxsize=1)
def _separate_images(path: Path, stamp: str, layout_json: str) -> list[Raster]:
    layout = ImageLayout.model_validate_json(layout_json)
    images = []
    if path.suffix.lower() in sources.ARRAY_SUFFIXES:
        stack = read_picture(path, layout)
        images = _split(stack, stack.pixels.shape[2])
    elif path.is_dir() and not is_bristol(path):
        # Its warning that the folder is one scene is due only if that is so.
        with collected_warnings():
            stack = read_picture(path, layout)
        images = _split(stack, stack.pixels.shape[2])
    elif path.is_file() and format_of(path) in (".tif", ".tiff"):
        with reading("a .tif image"):
            for size in page_sizes(path, layout.band_axis):
                stack = read_tiff(path, layout.band_axis, size)
                images += _split(stack, stack.storage.pages)
    return images if len(images) > 1 else []


def _split(stack: Raster, pages: int) -> list[Raster]:
    """A stack's pages, or the stack itself if they show one scene."""
    samples, rest = divmod(stack.pixels.shape[2], pages)
    if pages == 1 or rest or not _are_unrelated(stack.pixels[:, :, ::samples], stack.missing):
        return [stack]
    return [Raster(pixels) for pixels in np.split(stack.pixels, pages, axis=2)]


def _are_unrelated(pages: Array, missing: Array) -> bool:
    """Whether neighbouring (H, W, pages) change in unrelated ways from one block to the next."""
    side = max(min(missing.shape) // BLOCKS, 1)
    height, width = (length - length % side for length in missing.shape)
    values = np.where(missing[:, :, None], np.nan, np.asarray(pages[:, :, :COMPARED_PAGES]))
    with np.errstate(over="ignore", invalid="ignore"):
        means = block_reduce(values[:height, :width], (side, side, 1), np.mean)
        steps = np.diff(means, axis=1).reshape(-1, means.shape[2])
    steps = steps[np.isfinite(steps).all(axis=1)]
    steps = steps[:, steps.any(axis=0)]
    if steps.shape[1] < 2:
        return False
    steps /= np.abs(steps).max(axis=0)
    steps /= np.linalg.norm(steps, axis=0)
    return bool(np.abs((steps[:, 1:] * steps[:, :-1]).sum(axis=0)).mean() < MIN_CORRELATION)
