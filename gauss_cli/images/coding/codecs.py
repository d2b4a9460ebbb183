"""The sizes of an image under standard lossless codecs, to compare a model's code length with."""

from collections.abc import Callable
from functools import partial

import imagecodecs
import numpy as np

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.coding.levels import unsigned
from gauss_cli.images.mosaic import GREY_OR_RGB

# JPEG XL's encoder takes over a hundred bytes for each pixel, so it gets a large image in strips.
# A strip's height is a multiple of the groups that the encoder works in.
JPEG_XL_GROUP = 256
JPEG_XL_STRIP_PIXELS = 2**19


def png_bits(pixels: Array) -> int:
    """The size in bits of (H, W, bands) pixels as PNG, at its highest level of compression."""
    return _bits(partial(imagecodecs.png_encode, level=9), pixels)


def jpeg_xl_bits(pixels: Array) -> int:
    """The size in bits of (H, W, bands) pixels as lossless JPEG XL, at its default effort."""
    encode = partial(imagecodecs.jpegxl_encode, lossless=True, effort=7)
    groups = max(JPEG_XL_STRIP_PIXELS // (JPEG_XL_GROUP * pixels.shape[1]), 1)
    return sum(_bits(encode, pixels[rows]) for rows in blocks(len(pixels), groups * JPEG_XL_GROUP))


def _bits(encode: Callable[[Array], bytes | bytearray], pixels: Array) -> int:
    """The encoded size in bits. Unless the image is grey or RGB, each band is a file."""
    parts = [pixels] if pixels.shape[2] in GREY_OR_RGB else np.dsplit(pixels, pixels.shape[2])
    return sum(8 * len(encode(unsigned(part))) for part in parts)
