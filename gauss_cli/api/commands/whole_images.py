"""`apply`, `score` and `sample` under a model of whole images."""

from pathlib import Path

import numpy as np

from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.images import drawing, writing
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.mosaic import GREY_OR_RGB
from gauss_cli.images.reading import read_picture
from gauss_cli.storage import sources, writers
from gauss_cli.storage.arrays import open_rows

DEFAULT_SIZE = (256, 256)
ARRAYS_AND_PICTURES = (*writers.ARRAY_WRITERS, drawing.PICTURE)


def apply(fitted: FittedToImages, request: Request) -> str:
    """Write an image as white Gaussian noise: as an array of its shape, or as a picture."""
    with request.checked(ARRAYS_AND_PICTURES):
        pixels = _pixels(fitted, request)
        if not writers.takes_array(request.target) and pixels.shape[2] not in GREY_OR_RGB:
            raise InputError("only a grey or RGB image makes a picture. Write an array.")
        z = fitted.transform_image(pixels)
    return _write_values(request.target, z[:, :, 0] if z.shape[2] == 1 else z)


def invert(fitted: FittedToImages, request: Request) -> str:
    """Write the image that an array of `apply` stands for."""
    with request.checked(writing.EXACT_SUFFIXES):
        if request.source.suffix.lower() not in sources.ARRAY_SUFFIXES:
            raise InputError("is not an array of `apply`. A picture of one can't be inverted.")
        z = np.atleast_3d(open_rows(request.source, request.settings.key, "--key").read())
        _check_fits(fitted, request.target, z.shape[2])
        pixels = fitted.inverse_image(z)
    return _write_pixels(request.target, pixels)


def score(fitted: FittedToImages, request: Request) -> str:
    """Write the bits that each pixel costs, as an array or as a picture."""
    with request.checked(ARRAYS_AND_PICTURES):
        bits = fitted.pixel_bits(_pixels(fitted, request))
    return _write_values(request.target, bits, "bits")


def sample(fitted: FittedToImages, target: Path, size: tuple[int, int] | None, seed: int) -> str:
    """Write one synthetic image of the size (height, width)."""
    writers.check_suffix(target, writing.EXACT_SUFFIXES)
    _check_fits(fitted, target, fitted.bands)
    pixels = fitted.sample_image(*(size or DEFAULT_SIZE), np.random.default_rng(seed))
    return _write_pixels(target, pixels)


def _pixels(fitted: FittedToImages, request: Request) -> Array:
    picture = read_picture(request.source, fitted.images.with_key(request.settings.key))
    if picture.alpha is not None:
        warn("its alpha is left out.")
    return np.asarray(picture.pixels)


def _check_fits(fitted: FittedToImages, target: Path, bands: int) -> None:
    """Refuse a format that can't hold the result, before it is computed."""
    writing.check_fits(target, Raster(np.zeros((1, 1, bands), fitted.dtype)))


def _write_values(target: Path, values: Array, unit: str = "") -> str:
    if not writers.takes_array(target):
        return drawing.write_map(target, values, unit)
    writers.write_array(target, [values])
    return f"an array of {'×'.join(map(str, values.shape))} {unit or 'values'}"


def _write_pixels(target: Path, pixels: Array) -> str:
    writing.write_picture(target, Raster(pixels))
    return f"{pixels.shape[0]}×{pixels.shape[1]} pixels"
