"""Estimates the level of white Gaussian noise in an image."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from gauss_cli.core.errors import setting, warn
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.images.outliers import magnitude
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.noise.base import Noise
from gauss_cli.images.restoration.noise.spectra import complete_blocks
from gauss_cli.images.restoration.prior import Prior

# A given sd that is this many times off the image's finest detail is likely in other units.
IMPLAUSIBLE_FACTOR = 5
LOOKED_AT_PATCHES = 10_000
SCORED_PATCHES = 1500
# The median absolute value of a standard normal variable.
NORMAL_MAD = 0.6745
# Bands get one sd if theirs differ by less than the first factor. The second is the largest ratio.
UNEQUAL = 1.3
MOST_UNEQUAL = 30


@dataclass(frozen=True)
class WhiteNoise(Noise):
    """White Gaussian noise."""

    def restored(self, means: Array, limits: tuple[float, float]) -> Array:
        """Undo the bias that clipping the noise to the `limits` causes."""
        pairs = zip(
            np.moveaxis(means, -1, 0), np.broadcast_to(self.sds, means.shape[-1]), strict=True
        )
        return np.stack([levels.unclipped(band, sd, *limits) for band, sd in pairs], axis=-1)


def white_noise(prior: Prior, pixels: Array, missing: Array, given: float | None) -> WhiteNoise:
    """White noise with the `given` sd, or one estimated for all bands, or for each if they differ.

    It warns if the finest detail of the (H, W, bands) pixels contradicts a given sd.
    """
    patches = patches_to_measure(prior, pixels, missing)
    size = magnitude(patches)
    rough = size * rough_noise_sd(patches / size)
    if given is not None:
        if not rough / IMPLAUSIBLE_FACTOR < given < rough * IMPLAUSIBLE_FACTOR:
            warn(
                f"its noise seems to have an sd near {rough:.2g}. {setting('sigma')} is in the "
                "image's own units."
            )
        return WhiteNoise(np.array([given]))
    by_band = size * _sds_of_bands(patches / size)
    if by_band.max() > UNEQUAL * by_band.min():
        return WhiteNoise(by_band.clip(by_band.max() / MOST_UNEQUAL))
    return WhiteNoise(np.array([most_likely_sd(prior, patches, rough)]))


def _sds_of_bands(patches: Array) -> Array:
    """Each band's noise sd, from its weaker principal components, which hold little signal.

    For N patches of D values of white noise, that half has about 1 − 0.85 √(D / N) of its variance
    (Marchenko & Pastur 1967). Too few patches give 0.
    """
    count, height, width, bands = patches.shape
    size = height * width
    if count < 2 * size:
        return np.zeros(bands)
    by_band = patches.reshape(count, size, bands).T
    variances = np.array([np.linalg.eigvalsh(np.cov(band))[: size // 2].mean() for band in by_band])
    return np.sqrt(variances.clip(0) / (1 - 0.85 * np.sqrt(size / count)))


def patches_to_measure(prior: Prior, pixels: Array, missing: Array) -> Array:
    """Patches (N, side, side, bands) for estimating noise: complete, not flat, not clipped."""
    side = prior.shape.height
    patches = complete_blocks(pixels, missing, side, LOOKED_AT_PATCHES).astype(float)
    patches = patches[(patches != patches[:, :1, :1]).any(axis=(1, 2)).all(axis=1)]
    (low, high) = levels.range_of(pixels)
    means = (patches / side**2).sum(axis=(1, 2))
    headroom = np.minimum(means - low, high - means).min(axis=1)
    return patches[headroom >= np.sort(headroom)[len(headroom) // 2]] if len(headroom) else patches


def rough_noise_sd(patches: Array) -> float:
    """A rough noise sd from the finest diagonal details (Donoho & Johnstone 1994).

    Texture raises it.
    """
    if not len(patches):
        return 0.0
    details = np.diff(np.diff(patches, axis=1), axis=2) / 2
    return float(np.median(np.abs(details)) / NORMAL_MAD or details.std())


def most_likely_sd(prior: Prior, patches: Array, rough: float) -> float:
    """The noise sd that maximises the patches' likelihood under the prior plus white noise."""
    if not rough:
        return 0.0
    unit = prior.unit(patches, rough)
    if not 1 / levels.REACH < rough / unit < levels.REACH**0.5:
        return rough
    planes = prior.planes(patches.reshape(len(patches), -1, patches.shape[3]) / unit)
    rows = thinned(np.vstack(planes).reshape(-1, prior.shape.size), SCORED_PATCHES)

    def loss(log_sd: float) -> float:
        return -prior.model.under_noise(np.exp(2 * log_sd)).log_density(rows).mean()

    bounds = np.log(rough / unit * np.array([0.25, 1.4]))
    found = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 0.02})
    return float(unit * np.exp(found.x))
