"""Removes white Gaussian noise from an image."""

from dataclasses import replace

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.images.outliers import extreme_outlier_pixels
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.noise import noise_sds, patches_to_measure
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.restoration.similar import refined
from gauss_cli.images.restoration.tiles import Region, process_in_tiles, some_known

# EPLL's rounds assume a noise variance of σ² / β. The rounds with similar patches follow.
BETAS = (1, 4)
REFINEMENTS = 2
# In the model's units, less noise than the first is lost in float32, and more than the second
# leaves nothing of the image.
NOISE_RANGE = (1e-4, 100)


def denoise(
    prior: Prior, pixels: Array, missing: Array, sigma: float | None, refines: bool = True
) -> tuple[Array, Array]:
    """Denoise (H, W, bands) pixels. Also returns the noise sd, overall or for each band."""
    if prior.settings.intensity == "log":
        raise InputError(
            "this model is of log intensities, in which noise that was added to the pixels is no "
            "longer additive. Fit one with `images.intensity: linear`."
        )
    missing = missing | extreme_outlier_pixels(pixels, missing, "They stay as they are.")
    prior.check_known(pixels, missing)
    shape = pixels.shape
    if shape[2] > 1 and (pixels == pixels[:, :, :1]).all(axis=2)[~missing].all():
        # Equal bands have identical noise, which a colour model would mistake for detail.
        if prior.shape.bands > 1:
            raise InputError("is grey, though saved with bands. Use a grey model.")
        pixels = pixels[:, :, :1]
    sds = noise_sds(prior, patches_to_measure(prior, pixels, missing), sigma)
    if sds.any():
        pixels = _without_noise(prior, pixels, missing, sds, refines)
    return np.broadcast_to(pixels, shape), sds


def _without_noise(prior: Prior, pixels: Array, missing: Array, sds: Array, refines: bool) -> Array:
    """Remove noise with the given sds from (H, W, bands) pixels, leaving missing ones as they are.

    The bands are scaled to equal noise. Each round takes x ← prior's estimate from
    (y + β x) / (1 + β), with the last round's β (Zoran & Weiss 2011).
    """
    known = some_known(pixels, missing)
    centre = levels.mean_and_sd(known)[0]
    relative_sds = sds / sds.max()
    # The noisiest band has the most to gain, so it keeps the contrast that the prior expects.
    unit = prior.unit(known, float(sds.max() * np.sqrt(np.mean(relative_sds**2))))
    sd = min(float(sds.max()) / unit, NOISE_RANGE[1])
    if sd < NOISE_RANGE[0]:
        return pixels
    prior = replace(prior, gains=1 / relative_sds)
    units = np.broadcast_to(unit * relative_sds, pixels.shape[2])
    whole = levels.smoothly_filled(pixels, missing)
    densities = [prior.model.under_noise(sd**2 / beta) for beta in BETAS]

    def work(region: Region) -> Array:
        noisy = blended = levels.for_the_model(whole[region], centre, units)
        for shift, (beta, density) in enumerate(zip(BETAS, densities, strict=True)):
            clean = prior.denoised(blended, density, shift % 2)
            blended = (noisy + beta * clean) / (1 + beta)
        for _ in range(REFINEMENTS if refines else 0):
            clean = refined(noisy, clean, sd**2)
        values = whole[region] + (clean - noisy).astype(float) * units
        for band, band_unit in zip(np.moveaxis(values, 2, 0), units, strict=True):
            band[:] = levels.unclipped(band, sd * band_unit, *levels.range_of(pixels))
        return np.where(
            missing[region][:, :, None], pixels[region], levels.in_type_of(pixels, values)
        )

    return process_in_tiles(work, pixels, prior.shape.height)
