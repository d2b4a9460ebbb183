"""Inpainting: fills in an image's unknown pixels."""

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.images.outliers import extreme_outlier_pixels
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.restoration.tiles import Region, process_in_tiles, some_known

# The assumed error of the previous round's guesses in each round, in sds of the image.
GUESS_SDS = (0.1, 0.05)


def fill(prior: Prior, pixels: Array, wanted: Array, missing: Array) -> Array:
    """Inpaint the (H, W) `wanted` pixels of an (H, W, bands) image from those around them.

    Other `missing` pixels are not used as evidence, and stay as they are.
    """
    unknown = wanted | missing
    settings = prior.settings
    unknown |= extreme_outlier_pixels(pixels, unknown, "They stay as they are, and are not used.")
    prior.check_known(pixels, unknown)
    is_log = settings.intensity == "log"
    if is_log and (pixels[~unknown] + float(settings.offset) <= 0).any():
        raise InputError("has pixels that are zero or negative, but the model is of their logs.")

    def intensities(values: Array) -> Array:
        return np.log(values.astype(float) + settings.offset) if is_log else values

    known = intensities(some_known(pixels, unknown))
    guesses = levels.smoothly_filled(pixels, unknown)
    unit = prior.unit(known)
    centre, sd = levels.mean_and_sd(known)
    spread = np.clip(sd / unit or 1, 1 / levels.REACH**0.5, levels.REACH**0.5)
    densities = [prior.model.under_noise((guess_sd * spread) ** 2) for guess_sd in GUESS_SDS]

    def work(region: Region) -> Array:
        if not wanted[region].any():
            return pixels[region]
        image = levels.for_the_model(intensities(guesses[region]), centre, unit)
        for round_, density in enumerate(densities):
            image = prior.completed(image, unknown[region], density, round_)
        values = image.astype(float) * unit + centre
        values = np.exp(values) - settings.offset if is_log else values
        return np.where(
            wanted[region][:, :, None], levels.in_type(pixels.dtype, values), pixels[region]
        )

    return process_in_tiles(work, pixels.shape, pixels.dtype, prior.shape.height)
