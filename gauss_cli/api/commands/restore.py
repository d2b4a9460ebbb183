"""`gauss denoise`, and `gauss fill` on an image."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gauss_cli.api.commands import pictures
from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import InputError, about, say, warn
from gauss_cli.core.models.protocols import Restorer
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import SCALE_FACTOR
from gauss_cli.images import writing
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.reading import read_mask
from gauss_cli.images.restoration import denoise as denoising
from gauss_cli.images.restoration import fill as filling
from gauss_cli.images.restoration.levels import some_known
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.storage import atomic, sources

# A given sd that is this many times off the image's finest detail is likely in other units.
ODD_FACTOR = 5


def denoise(request: Request, sigma: float | None, prior_only: bool) -> str:
    """Write the image without its noise, and say what was written."""
    request.fitted.as_a(Restorer)
    if request.fitted.images and request.fitted.images.intensity == "log":
        raise InputError(
            "this model is of log intensities, in which noise that was added to the pixels is no "
            "longer additive. Fit one with `images.intensity: linear`."
        )
    with _opened(request, (*writing.EXACT_SUFFIXES, *writing.LOSSY_SUFFIXES)) as opened:
        prior, (pixels, alpha), missing = opened
        _check_known(request, prior, pixels, missing)
        bands = pixels.shape[2]
        if bands > 1 and (pixels == pixels[:, :, :1]).all(axis=2)[~missing].all():
            # Its bands share their noise, which would pass for detail.
            if prior.shape.bands > 1:
                raise InputError("is grey, though saved with bands. Use a grey model.")
            pixels = pixels[:, :, :1]
        patches = denoising.patches_to_measure(prior, pixels, missing)
        rough = denoising.rough_noise_sd(patches)
        if sigma is None:
            sigma = denoising.likeliest_noise_sd(prior, patches)
            say(f"The noise has an sd of about {sigma:.3g}.")
            if sigma < rough / 2:
                warn(
                    f"its finest detail has an sd of {rough:.2g}. If that is noise, it isn't "
                    "white, as after JPEG compression. Then give --sigma, and try larger values."
                )
        elif not rough / ODD_FACTOR < sigma < rough * ODD_FACTOR:
            warn(f"its noise seems to have an sd near {rough:.2g}. --sigma is in the file's units.")
        if sigma:
            pixels = denoising.denoise(prior, pixels, missing, sigma, refines=not prior_only)
    pixels = np.broadcast_to(pixels, (*missing.shape, bands))
    writing.write_picture(request.target, Raster(pixels, alpha))
    return f"{pixels.shape[0]}×{pixels.shape[1]} pixels"


def fill(request: Request, mask: Path | None) -> str:
    """Write the image with its masked pixels made up. Without a mask, those that the file lacks."""
    if mask:
        mask = sources.existing_file(str(mask))
        # The mask is an input too, which the output may not replace.
        atomic.named_output(request.target, [mask])
        with about(mask):
            if not (wanted := read_mask(mask)).any():
                warn("is zero everywhere, apart from any alpha, so it marks no pixel.")
    with _opened(request, writing.EXACT_SUFFIXES) as (prior, (pixels, alpha), missing):
        if mask is None:
            wanted = missing
            if alpha is not None or not wanted.any():
                raise InputError("give --mask, an image that is non-zero where pixels are missing.")
        elif wanted.shape != missing.shape:
            raise InputError(f"has the shape {missing.shape}, but its mask has {wanted.shape}.")
        _check_known(request, prior, pixels, wanted | missing)
        mended = filling.fill(prior, pixels, wanted, missing)
    writing.write_picture(request.target, Raster(mended, alpha))
    return f"an image with {np.count_nonzero(wanted):,} pixels filled"


@contextmanager
def _opened(request: Request, suffixes: tuple[str, ...]) -> Iterator[tuple[Prior, Raster, Array]]:
    """The prior, the picture and its missing pixels, once the output is known to suit them."""
    model = request.fitted.as_a(Restorer)
    with request.checked(suffixes):
        picture, settings, shape = pictures.read(request)
        pixels = np.asarray(picture.pixels)
        if pixels.dtype == bool:
            raise InputError("has only black and white, and so no levels to restore.")
        writing.check_fits(request.target, picture)
        missing = picture.missing | ~np.isfinite(pixels).all(axis=2)
        yield Prior(model, shape, settings), Raster(pixels, picture.alpha), missing


def _check_known(request: Request, prior: Prior, pixels: Array, unknown: Array) -> None:
    if unknown.all():
        raise InputError("has no known pixel. A mask is non-zero only where pixels are missing.")
    if prior.settings.standardize or prior.settings.intensity == "log":
        return
    ratio = some_known(pixels, unknown).std() / prior.settings.scale / request.fitted.typical_size
    if not 1 / SCALE_FACTOR < ratio < 3 * SCALE_FACTOR:
        warn(
            f"it varies {ratio:.2g} times as much as the training patches, and may have another "
            "depth. A model with `images.standardize` suits any."
        )
