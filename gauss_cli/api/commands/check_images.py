"""`gauss check` and `gauss information` on images: the bits per pixel, beside standard codecs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gauss_cli.core import progress
from gauss_cli.core.errors import about, warn
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import image_bits
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.images.coding.codecs import jpeg_xl_bits, png_bits
from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import read_picture
from gauss_cli.images.scenes import distinct_names
from gauss_cli.report.check_images import MAX_MAPS, PNG, CodedImage, CodedImages, small_map


def code_images(fitted: Fitted | None, paths: list[Path], key: str | None) -> CodedImages:
    """The code lengths of each image, with one in memory at a time. The model may be None."""
    model = require.image_coder(fitted) if fitted else None
    layout = model.images if model and model.images else ImageLayout()
    images: list[CodedImage] = []
    pairs = zip(paths, distinct_names(paths), strict=True)
    for path, name in progress.metered(pairs, "Checking images", len(paths)):
        with about(path), progress.within(name):
            picture = read_picture(path, layout.with_key(key))
            pixels = np.asarray(picture.pixels)
            count_bits = model.pixel_bits if model else None
            coded = code_image(name, pixels, count_bits, len(images) < MAX_MAPS)
            if path.suffix.lower() == ".png":
                # The file itself may be smaller, for example through a palette.
                stored = 8 * path.stat().st_size / pixels[:, :, 0].size
                coded.lengths[PNG] = min(coded.lengths[PNG], stored)
            images.append(coded)
            if picture.alpha is not None:
                warn("its alpha is not counted, by gauss or by the codecs.")
    return CodedImages(images, is_exact=not model or model.has_exact_code)


def code_image(
    name: str, pixels: Array, count_bits: Callable[[Array], Array] | None, with_map: bool
) -> CodedImage:
    """The code lengths of (H, W, bands) pixels. Without a model, also that of independent ones."""
    bits = (count_bits or image_bits.pixel_bits)(pixels)
    lengths = {
        "bits_per_pixel": float(bits.mean(dtype=float)),
        PNG: png_bits(pixels) / bits.size,
        "jpeg_xl_bits_per_pixel": jpeg_xl_bits(pixels) / bits.size,
    }
    if not count_bits:
        lengths["independent_bits_per_pixel"] = image_bits.independent_bits(pixels) / bits.size
    return CodedImage(name, lengths, small_map(bits) if with_map else None)
