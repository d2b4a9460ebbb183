"""`gauss denoise`, and `gauss fill` on an image."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import InputError, about, say, warn
from gauss_cli.core.numerics import Array
from gauss_cli.images import writing
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.reading import read_mask
from gauss_cli.images.restoration import denoise as denoising
from gauss_cli.images.restoration import fill as filling
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.storage import atomic, sources


def denoise(request: Request, sigma: float | None, prior_only: bool) -> str:
    """Write the image without its noise, and say what was written."""
    with _opened(request, (*writing.EXACT_SUFFIXES, *writing.LOSSY_SUFFIXES)) as opened:
        prior, (pixels, alpha), missing = opened
        pixels, sd = denoising.denoise(prior, pixels, missing, sigma, refines=not prior_only)
    if sigma is None:
        say(f"The noise has an sd of about {sd:.3g}.")
    writing.write_picture(request.target, Raster(pixels, alpha))
    return f"{pixels.shape[0]}×{pixels.shape[1]} pixels"


def fill(request: Request, mask: Path | None) -> str:
    """Write the image with its masked pixels made up. Without a mask, those that the file lacks."""
    if mask:
        mask = sources.existing_file(str(mask))
        # The mask is an input too, which the output may not replace.
        atomic.named_output(request.target, [mask])
        with about(mask):
            wanted = read_mask(mask)
            if not wanted.any():
                warn("is zero everywhere, apart from any alpha, so it marks no pixel.")
    with _opened(request, writing.EXACT_SUFFIXES) as (prior, (pixels, alpha), missing):
        if mask is None:
            wanted = missing
            if alpha is not None or not wanted.any():
                raise InputError("give --mask, an image that is non-zero where pixels are missing.")
        elif wanted.shape != missing.shape:
            raise InputError(f"has the shape {missing.shape}, but its mask has {wanted.shape}.")
        mended = filling.fill(prior, pixels, wanted, missing)
    writing.write_picture(request.target, Raster(mended, alpha))
    return f"an image with {np.count_nonzero(wanted):,} pixels filled"


@contextmanager
def _opened(request: Request, suffixes: tuple[str, ...]) -> Iterator[tuple[Prior, Raster, Array]]:
    """The prior, the picture and its missing pixels, once the output is known to suit them."""
    prior = request.fitted.verb("prior")()
    with request.checked(suffixes):
        scanner = request.fitted.verb("scanner")()
        picture = scanner.read(request.source, request.key)
        pixels = np.asarray(picture.pixels)
        scanner.check_size(pixels)
        if pixels.dtype == bool:
            raise InputError("has only black and white, and so no levels to restore.")
        writing.check_fits(request.target, picture)
        missing = picture.missing | ~np.isfinite(pixels).all(axis=2)
        yield prior, Raster(pixels, picture.alpha), missing
