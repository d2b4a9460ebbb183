"""`gauss check` on images: the bits per pixel that a model needs for each, beside PNG's."""

from pathlib import Path

import numpy as np

from gauss_cli.core import progress
from gauss_cli.core.errors import about, warn
from gauss_cli.core.models.protocols import PixelByPixel
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.images.coding.length import png_bits
from gauss_cli.images.scenes import distinct_names
from gauss_cli.report.check_images import MAX_MAPS, CodedImage, CodedImages, small_map


def code_images(fitted: Fitted, paths: list[Path], key: str | None) -> CodedImages:
    """The code length of each image under the model and as PNG, one image in memory at a time."""
    model = require.image_model(fitted)
    scanner = model.scanner()
    images: list[CodedImage] = []
    pairs = zip(paths, distinct_names(paths), strict=True)
    for path, name in progress.metered(pairs, "Checking images", len(paths)):
        with about(path), progress.within(name):
            picture = scanner.read(path, key)
            pixels = np.asarray(picture.pixels)
            bits = model.pixel_bits(pixels)
            if picture.alpha is not None:
                warn("its alpha is not counted, by the model or by PNG.")
            if pixels.shape[2] > scanner.shape.bands:
                warn(
                    "the model is grey, so it codes one band after another. A model that is "
                    "fitted with `--set images.bands=keep` can learn what they share."
                )
        preview = small_map(bits) if len(images) < MAX_MAPS else None
        mean = float(bits.mean(dtype=float))
        images.append(CodedImage(name, mean, png_bits(pixels) / bits.size, preview))
    return CodedImages(images, is_exact=isinstance(fitted.model, PixelByPixel))
