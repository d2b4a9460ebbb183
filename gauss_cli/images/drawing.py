"""Writes a model's output as PNG pictures: maps with a colour bar, tiles and sheets of patches."""

from collections.abc import Iterator
from math import isqrt
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError
from gauss_cli.core.models.patch_shape import PatchShape, without_dc
from gauss_cli.core.numerics import Array
from gauss_cli.images.mosaic import GREY_OR_RGB, joined, mosaic
from gauss_cli.storage import atomic

PICTURE = ".png"
MIN_BAR_HEIGHT = 100
MAX_DRAWN_PATCHES = 10_000


def tiled(shape: PatchShape, lines: Iterator[Array]) -> Array:
    """Join lines of (across, D) tiles to the values of one grey or RGB picture."""
    if shape.bands not in GREY_OR_RGB:
        raise InputError("only grey and RGB tiles make a picture. Write an array.")
    tiles = np.stack(list(lines))
    return joined(tiles.reshape(*tiles.shape[:2], *shape.sides))


def write_map(target: Path, values: Array, unit: str = "") -> str:
    """Write (H, W) values as a grey picture, with a colour bar if they have a `unit`."""
    low, high = np.nanquantile(values, [0.005, 0.995])
    # Missing pixels are drawn white, like high (unremarkable) scores.
    shades = (np.nan_to_num(values, nan=high) - low) / (high - low or 1)
    picture = PIL.Image.fromarray(np.rint(255 * shades.clip(0, 1)).astype(np.uint8))
    _save(_with_bar(picture, low, high, unit) if unit else picture, target)
    return f"a picture from {low:.4g} (black) to {high:.4g} (white)"


def _with_bar(picture: PIL.Image.Image, low: float, high: float, unit: str) -> PIL.Image.Image:
    """Add a colour bar to the right of a picture, so that its pixels keep their coordinates."""
    height = max(picture.height, MIN_BAR_HEIGHT)
    size = max(height // 30, 11)
    whole = PIL.Image.new("L", (picture.width + 7 * size, height), "white")
    whole.paste(picture)
    left = picture.width + size
    top = 2 * size
    bottom = height - size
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


def write_patches(target: Path, shape: PatchShape, count: int, blocks: Iterator[Array]) -> str:
    """Write a square mosaic of patches, each without its mean and scaled to its own peak."""
    limits.check(count, MAX_DRAWN_PATCHES, "patches in one picture", "Lower --count.")
    patches = without_dc(np.vstack(list(blocks)), shape.bands)
    _save(PIL.Image.fromarray(mosaic(patches, shape, isqrt(count - 1) + 1)), target)
    return f"a picture of {count:,} patches"


def _save(picture: PIL.Image.Image, target: Path) -> None:
    with atomic.replacing(target) as stream:
        picture.save(stream, "PNG")
