"""Images from Python: counting their bits, inpainting them, and fitting models to them."""

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from gauss_cli.api.commands.check_images import code_image
from gauss_cli.api.estimators.frames import keyword_messages
from gauss_cli.core.errors import InputError, about
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.fitting import image_bits
from gauss_cli.fitting.fit_images import check_settings, image_training
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.settings import ImageFitSettings, fit_settings
from gauss_cli.images.outliers import non_finite
from gauss_cli.images.restoration import fill as filling
from gauss_cli.images.scenes import Scene, find_scenes
from gauss_cli.methods.spec import Spec
from gauss_cli.report.check_images import CodedImages


def bits_per_pixel(image: ArrayLike) -> float:
    """Count the bits per pixel of a lossless code for an image. It needs no fitted model.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, bands)
        Integers of 8 or 16 bits.

    Returns
    -------
    float
        The code's length divided by the number of pixels. A pixel's bits include all its bands.

    Examples
    --------
    >>> import numpy as np
    >>> import gauss_cli
    >>> noise = np.random.default_rng(0).integers(16, size=(128, 128), dtype=np.uint8)
    >>> round(gauss_cli.bits_per_pixel(noise))
    4
    """
    with about("image"):
        return float(image_bits.pixel_bits(as_pixels(image)).mean(dtype=float))


def as_pixels(image: ArrayLike) -> Array:
    """An image as an (H, W, bands) array."""
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "iuf" or not pixels.size:
        raise InputError("must be numbers of the shape (height, width), with any bands last.")
    return np.atleast_3d(pixels)


def fit_to_images(images: Any, spec: Spec, seed: int, options: Mapping[str, Any]) -> Fitted:
    """Fit a model to a path or a glob, to a list of those, or to a sequence of arrays."""
    items: list[Any] = [images] if isinstance(images, str | PathLike) else list(images)
    are_files = all(isinstance(item, str | PathLike) for item in items)
    names = [fspath(item) if are_files else f"image {i}" for i, item in enumerate(items)]
    values = {**options, "images": {**options.get("images", {}), "paths": names}}
    with keyword_messages():
        settings = cast(ImageFitSettings, fit_settings(spec, values, base=ImageFitSettings))
        check_settings(spec, settings)
        if are_files:
            scenes = find_scenes(settings.images)
        else:
            scenes = []
            for name, item in zip(names, items, strict=True):
                with about(name):
                    scenes.append(Scene(Path(name), settings.images, pixels=as_pixels(item)))
        return image_training(scenes, spec, settings, seed)(Checkpoint())


def check_image(fitted: Fitted, image: ArrayLike) -> dict[str, Any]:
    """What `gauss check --json` prints for one image."""
    model = require.image_coder(fitted)
    with about("image"):
        coded = code_image("image", as_pixels(image), model.pixel_bits, with_map=False)
    return CodedImages([coded], model.has_exact_code).plain()


def fill_image(fitted: Fitted, image: ArrayLike, mask: ArrayLike | None) -> Array:
    """Inpaint the pixels under a mask or, without one, the NaN pixels."""
    restorer = require.image_restorer(fitted)
    with keyword_messages(), about("image"):
        pixels = as_pixels(image)
        restorer.scanner().check_size(pixels)
        missing = non_finite(pixels)
        wanted = missing if mask is None else np.asarray(mask, bool)
        if wanted.shape != missing.shape:
            raise InputError(f"has the shape {missing.shape}, but its mask has {wanted.shape}.")
        if mask is None and not missing.any():
            raise InputError("give a mask that is true where pixels are missing.")
        return filling.fill(restorer.prior(), pixels, wanted, missing).reshape(np.shape(image))
