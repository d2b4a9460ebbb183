"""Removes the noise from an image: Gaussianizes it, and applies a prior at one or more scales."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.protocols import NoisyDensity
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.outliers import extreme_outlier_pixels
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.noise.base import Noise
from gauss_cli.images.restoration.noise.choice import Kind, find_noise
from gauss_cli.images.restoration.noise.photons import PhotonNoise
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.restoration.similar import refined
from gauss_cli.images.restoration.tiles import Region, process_in_tiles, some_known

# Each of EPLL's rounds assumes a noise variance of σ² / β.
BETAS = (1, 4)
# In the model's units, less noise than the first is lost in float32, and more than the second
# leaves nothing of the image.
NOISE_RANGE = (1e-4, 100)
# A coarser scale contributes only what survives a Gaussian blur of this sd, in finer pixels.
BLEND_SD = 1.2
MIN_COARSE_SIDE = 16
STRIP_ROWS = 256


@dataclass(frozen=True)
class Denoised:
    """An image without its noise, and the `noise` that was found.

    The (H, W, bands) `pixels` have the input's dtype. Under photon noise they are floats.
    """

    pixels: Array
    noise: Noise


def denoise(
    prior: Prior,
    pixels: Array,
    missing: Array,
    kind: Kind = "auto",
    sigma: float | None = None,
    refines: bool = True,
) -> Denoised:
    """Denoise (H, W, bands) pixels. Those in the (H, W) mask `missing` stay as they are."""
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
    noise = find_noise(prior, pixels, missing, kind, sigma)
    if noise.sds.any():
        pixels = _without_noise(prior, pixels, missing, noise, refines)
    return Denoised(np.broadcast_to(pixels, shape), noise)


def _without_noise(
    prior: Prior, pixels: Array, missing: Array, noise: Noise, refines: bool
) -> Array:
    """Scale the bands to equal white noise in the model's units, remove it, and scale back."""
    known = noise.stabilized(some_known(pixels, missing))
    centre = levels.mean_and_sd(known)[0]
    relative_sds = noise.sds / noise.sds.max()
    # The noisiest band has the most to gain, so it keeps the contrast that the prior expects.
    unit = prior.unit(known, float(noise.sds.max() * np.sqrt(np.mean(relative_sds**2))))
    sd = min(float(noise.sds.max()) / unit, NOISE_RANGE[1])
    if sd < NOISE_RANGE[0]:
        return pixels
    units = unit * relative_sds
    whole = levels.smoothly_filled(pixels, missing)
    is_counts = isinstance(noise, PhotonNoise)
    dtype = np.result_type(pixels, np.float32) if is_counts else pixels.dtype

    def noisy(region: Region) -> Array:
        return levels.for_the_model(noise.stabilized(whole[region]), centre, units)

    sds = [sd * gain for gain in (1, *noise.coarse_gains)]
    scale = _Scale.of(replace(prior, gains=1 / relative_sds), noisy, pixels.shape, sds, refines)

    def work(region: Region) -> Array:
        means = noise.stabilized(whole[region]) - scale.noise_in(region).astype(float) * units
        clean = levels.in_type(dtype, noise.restored(means, levels.range_of(pixels)))
        return np.where(missing[region][:, :, None], pixels[region], clean)

    result = process_in_tiles(work, pixels.shape, dtype, prior.shape.height)
    if isinstance(noise, PhotonNoise):
        _keep_the_light(result, pixels, missing, noise.offsets)
    return result


@dataclass(frozen=True)
class _Scale:
    """Estimates the white noise in regions of an image at one resolution.

    Attributes:
        noisy: Reads a region of the image, in the model's units.
        densities: The distribution of noisy patches in each of EPLL's rounds.
        coarse_noise: The noise that was found at half the resolution, if any.
    """

    prior: Prior
    noisy: Callable[[Region], Array]
    sd: float
    densities: list[NoisyDensity]
    refines: bool
    coarse_noise: Array | None

    @classmethod
    def of(
        cls,
        prior: Prior,
        noisy: Callable[[Region], Array],
        shape: tuple[int, ...],
        sds: list[float],
        refines: bool,
    ) -> "_Scale":
        """The finest of the scales with these noise `sds`. The coarser ones are denoised now."""
        coarse_noise = None
        side = prior.shape.height
        if len(sds) > 1 and min(shape[:2]) >= 2 * max(MIN_COARSE_SIDE, side):
            strips = blocks(shape[0], STRIP_ROWS)
            halved = np.vstack([_halved(noisy((rows, slice(0, shape[1])))) for rows in strips])
            coarse = cls.of(prior, halved.__getitem__, halved.shape, sds[1:], refines)
            coarse_noise = process_in_tiles(coarse.noise_in, halved.shape, halved.dtype, side)
        densities = [prior.model.under_noise(sds[0] ** 2 / beta) for beta in BETAS]
        return cls(prior, noisy, sds[0], densities, refines, coarse_noise)

    def noise_in(self, region: Region) -> Array:
        """The noisy region minus its estimate.

        Each round takes x ← the prior's estimate from (y + β x) / (1 + β), with the previous
        round's β (Zoran & Weiss 2011). Groups of similar patches then refine x.
        """
        noisy = blended = self.noisy(region)
        for round_, (beta, density) in enumerate(zip(BETAS, self.densities, strict=True)):
            clean = self.prior.denoised(blended, density, round_)
            blended = (noisy + beta * clean) / (1 + beta)
        if self.refines:
            clean = refined(np.ascontiguousarray(noisy), clean, self.sd**2)
        noise = noisy - clean
        if self.coarse_noise is None:
            return noise
        halved = _halved(noise)
        top, left = (span.start // 2 for span in region)
        coarse = self.coarse_noise[top : top + len(halved), left : left + halved.shape[1]]
        correction = (coarse - halved).repeat(2, axis=0).repeat(2, axis=1)
        blurred = gaussian_filter(correction, (BLEND_SD, BLEND_SD, 0))
        return noise + blurred[: len(noise), : noise.shape[1]]


def _halved(image: Array) -> Array:
    """The means of 2×2 pixels. An odd last row or column is repeated."""
    even = np.pad(image, [(0, len(image) % 2), (0, image.shape[1] % 2), (0, 0)], mode="edge")
    return (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4


def _keep_the_light(result: Array, pixels: Array, missing: Array, offsets: Array) -> None:
    """Scale each band above its offset to the input's mean, which is an unbiased estimate."""
    is_known = ~missing
    for band, offset in enumerate(offsets):
        before, after = (
            image[:, :, band].mean(where=is_known, dtype=float) for image in (pixels, result)
        )
        if min(before, after) > offset:
            plane = result[:, :, band]
            plane[is_known] += (plane[is_known] - offset) * ((before - after) / (after - offset))
