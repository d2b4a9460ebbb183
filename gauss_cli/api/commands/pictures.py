"""`score` and `apply` on an image: a map of log density, and Gaussianized tiles."""

from collections.abc import Callable, Iterator
from math import isqrt
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.lib.stride_tricks import sliding_window_view

from gauss_cli.api.commands.request import Request
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about, warn
from gauss_cli.core.models.patch_shape import PatchShape, without_dc
from gauss_cli.core.models.protocols import Density
from gauss_cli.core.numerics import Array, finite_in_blocks, thinned
from gauss_cli.core.progress import metered
from gauss_cli.fitting.fitted import Fitted
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.mosaic import GREY_OR_RGB, joined, mosaic
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.preprocessing import prepare
from gauss_cli.storage import atomic, writers
from gauss_cli.storage.arrays import open_rows

PICTURE = ".png"
MIN_BAR_HEIGHT, MAX_DRAWN_PATCHES = 100, 10_000


def holds_tiles(request: Request) -> bool:
    """Whether the input has the shape of a mapped image: (tiles down, tiles across, pixels)."""
    source = request.source
    if not (request.fitted.typical_size and writers.takes_array(source) and source.is_file()):
        return False
    with about(source):
        return open_rows(source, request.key, "--key").shape[2:] == (request.fitted.schema.width,)


def lines_of_tiles(request: Request) -> Iterator[Array]:
    """The (across, pixels) tiles of each row of such an input."""
    for block in open_rows(request.source, request.key, "--key").row_blocks(with_gaps=True):
        yield from block.reshape(len(block), -1, request.fitted.schema.width)


def read(request: Request) -> tuple[Raster, Preprocessing, PatchShape]:
    """The input, and the model's preprocessing and shape of patches."""
    from gauss_cli.images.reading import read_picture  # Tables needn't import its libraries.

    settings, shape = request.fitted.images, request.fitted.shape
    if settings is None or shape is None:
        raise InputError(
            "this model holds no preprocessing of images, so it takes rows only. Fit it with "
            "`images`, or keep its patches.h5 beside it."
        )
    settings = settings.model_copy(update={"key": request.key or settings.key})
    picture = read_picture(request.source, settings)
    height, width, bands = picture.pixels.shape
    if height < shape.height or width < shape.width:
        raise InputError(f"is {height}×{width} pixels, smaller than a patch.")
    if shape.bands not in (1, bands):
        raise InputError(f"has {bands} band(s), but the model's patches have {shape.bands}.")
    return picture, settings, shape


def lines_of_patches(request: Request, stride: int | None) -> Iterator[Array]:
    """The same of an image, preprocessed as in training. Without a stride, they don't overlap."""
    picture, settings, shape = read(request)
    pixels, missing = np.asarray(picture.pixels), picture.missing
    if settings.bands == "keep" and pixels.shape[2] != shape.bands:
        raise InputError(f"has {pixels.shape[2]} bands, but the model's patches have one.")
    side = shape.height
    if stride is None and (pixels.shape[0] % side or pixels.shape[1] % side):
        warn(f"the last rows and columns fill no whole tile of {side}×{side}, and are left out.")
    # The dither is the same on every call, so that results repeat.
    rng = np.random.default_rng(0)
    image = prepare(pixels, missing, settings, rng)
    step = stride or side
    values = np.where(missing[:, :, None], np.nan, image.values)
    windows = sliding_window_view(values, shape.sides)[::step, ::step]
    some = image.finish(thinned(windows, 16).reshape(-1, shape.size), rng)
    if len(some := some[~np.isnan(some).any(axis=1)]):
        request.fitted.check_scale(some)
    for line in metered(windows, "rows of patches", len(windows)):
        yield image.finish(line.reshape(-1, shape.size), rng)


def _where_whole(function: Callable[[Array], Array], patches: Array) -> Array:
    """A patch with a missing pixel gets NaN."""
    results = finite_in_blocks(function, np.nan_to_num(patches))
    results[np.isnan(patches).any(axis=1)] = np.nan
    return results


def write(
    request: Request, function: Callable[[Array], Array], lines: Iterator[Array], unit: str = ""
) -> str:
    """Write the function of each line as an array or a picture, and say what was written.

    A map, whose values have a `unit`, gets a colour bar.
    """
    with request.checked((*writers.ARRAY_WRITERS, PICTURE)):
        results = (_where_whole(function, line) for line in lines)
        if writers.takes_array(request.target):
            return f"{writers.write_array(request.target, (r[None] for r in results))} of patches"
        values = np.stack(list(results))
    if values.ndim == 3:
        shape = request.fitted.shape
        if shape is None or shape.bands not in GREY_OR_RGB:
            raise InputError("only grey and RGB tiles make a picture. Write an array.")
        values = joined(values.reshape(*values.shape[:2], *shape.sides))
    low, high = np.nanquantile(values, [0.005, 0.995])
    # Where pixels are missing, the picture is white, like all that is ordinary.
    grey = np.rint(
        255 * ((np.nan_to_num(values, nan=high) - low) / (high - low or 1)).clip(0, 1)
    ).astype(np.uint8)
    picture = PIL.Image.fromarray(grey)
    _save(_with_bar(picture, low, high, unit) if unit else picture, request.target)
    return f"a picture from {low:.4g} (black) to {high:.4g} (white)"


def _with_bar(picture: PIL.Image.Image, low: float, high: float, unit: str) -> PIL.Image.Image:
    """The bar stands to the right, so that each pixel of the map keeps its place."""
    height = max(picture.height, MIN_BAR_HEIGHT)
    size = max(height // 30, 11)
    whole = PIL.Image.new("L", (picture.width + 7 * size, height), "white")
    whole.paste(picture)
    left, top, bottom = picture.width + size, 2 * size, height - size
    bar = PIL.Image.linear_gradient("L").rotate(180).resize((size, bottom - top))
    whole.paste(bar, (left, top))
    pen = PIL.ImageDraw.Draw(whole)
    pen.rectangle((left, top, left + size, bottom), outline="black")
    pen.text((left, size // 3), unit, font_size=size, fill="black")
    for place, value in zip(np.linspace(bottom, top, 3), np.linspace(low, high, 3), strict=True):
        pen.text(
            (left + 1.4 * size, place), f"{value:.3g}", anchor="lm", font_size=size, fill="black"
        )
    return whole


def by_contrast(fitted: Fitted) -> Callable[[Array], Array]:
    """From patches to their scores, in sds above those of training patches of like contrast."""
    usual, density = fitted.by_contrast, fitted.as_a(Density)
    if usual is None:
        raise InputError(
            "this model's file lacks its training patches' scores, which --by-contrast needs. "
            "Fit it again; in an experiment, with --force."
        )
    return lambda patches: usual.standard_scores(patches, density.log_density(patches))


def write_patches(target: Path, shape: PatchShape, count: int, blocks: Iterator[Array]) -> str:
    """A square of patches, each without its mean and scaled to its own peak."""
    limits.check(count, MAX_DRAWN_PATCHES, "patches in one picture", "Lower --count.")
    patches = without_dc(np.vstack(list(blocks)), shape.bands)
    _save(PIL.Image.fromarray(mosaic(patches, shape, isqrt(count - 1) + 1)), target)
    return f"a picture of {count:,} patches"


def _save(picture: PIL.Image.Image, target: Path) -> None:
    with atomic.replacing(target) as stream:
        picture.save(stream, "PNG")
