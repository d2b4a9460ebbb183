"""`gauss denoise`, and `gauss fill` on an image."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import InputError, about, say, warn
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import require
from gauss_cli.images import writing
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.outliers import non_finite
from gauss_cli.images.reading import read_mask
from gauss_cli.images.restoration import denoise as denoising
from gauss_cli.images.restoration import fill as filling
from gauss_cli.images.restoration.noise.choice import Kind
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.restoration.rounding import in_output_type
from gauss_cli.report import noise
from gauss_cli.storage import atomic, sources


def denoise(request: Request, kind: Kind, sigma: float | None, prior_only: bool) -> str:
    """Denoise the input image and write it. Returns a description of the output."""
    with _opened(request, (*writing.EXACT_SUFFIXES, *writing.LOSSY_SUFFIXES)) as (prior, picture):
        writing.check_fits(request.target, picture)
        noisy = np.asarray(picture.pixels)
        denoised = denoising.denoise(prior, noisy, _unknown(picture), kind, sigma, not prior_only)
    if sigma is None:
        say(noise.description(denoised.noise))
    allows_floats = (
        request.target.suffix.lower() in writing.FLOAT_SUFFIXES and picture.alpha is None
    )
    pixels = in_output_type(denoised, noisy.dtype, allows_floats)
    if pixels.dtype != noisy.dtype:
        say("The result is written as floats, because integers are too coarse for it.")
        picture = picture.stored(white=None)
    del denoised  # Its floats may take several times the memory of the result.
    writing.write_picture(request.target, picture.restored(pixels))
    return f"{pixels.shape[0]}×{pixels.shape[1]} pixels"


def fill(request: Request, mask: Path | None) -> str:
    """Inpaint the pixels under `mask` or, without one, those that the file marks as missing."""
    if mask:
        mask = sources.existing_file(str(mask))
        # The mask is an input too, which the output may not replace.
        atomic.named_output(request.target, [mask])
        with about(mask):
            wanted = read_mask(mask)
            if not wanted.any():
                warn("is zero everywhere, apart from any alpha, so it marks no pixel.")
    with _opened(request, writing.EXACT_SUFFIXES) as (prior, picture):
        pixels = np.asarray(picture.pixels)
        missing = _unknown(picture)
        if mask is None:
            wanted = missing
            if not wanted.any():
                raise InputError("give --mask, an image that is non-zero where pixels are missing.")
        elif wanted.shape != missing.shape:
            raise InputError(f"has the shape {missing.shape}, but its mask has {wanted.shape}.")
        writing.check_fits(request.target, picture.restored(pixels, wanted))
        inpainted = filling.fill(prior, pixels, wanted, missing)
    writing.write_picture(request.target, picture.restored(inpainted, wanted))
    return f"an image with {np.count_nonzero(wanted):,} pixels filled"


@contextmanager
def _opened(request: Request, suffixes: tuple[str, ...]) -> Iterator[tuple[Prior, Raster]]:
    fitted = require.image_restorer(request.fitted)
    with request.checked(suffixes):
        scanner = fitted.scanner()
        picture = scanner.read(request.source, request.settings.key)
        scanner.check_size(picture.pixels)
        if picture.pixels.dtype == bool or picture.storage.is_one_bit:
            raise InputError("has only black and white, and so no levels to restore.")
        yield fitted.prior(), picture


def _unknown(picture: Raster) -> Array:
    return picture.missing | non_finite(np.asarray(picture.pixels))
