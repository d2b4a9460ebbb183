"""Estimates the level of white Gaussian noise in an image."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import median_abs_deviation

from gauss_cli.core.errors import setting, warn
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.images.outliers import magnitude
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.restoration.tiles import lattice, patches_of

# A given sd that is this many times off the image's finest detail is likely in other units.
ODD_FACTOR = 5
LOOKED_AT_PATCHES = 10_000
SCORED_PATCHES = 1500
# Bands share an sd if theirs differ by less than the first factor. The second is the most.
UNEQUAL = 1.3
MOST_UNEQUAL = 30


def noise_sds(prior: Prior, patches: Array, given: float | None) -> Array:
    """The noise sd: as `given`, or estimated for all bands, or for each if they differ.

    It warns if the finest detail of the (N, side, side, bands) patches contradicts that sd.
    """
    size = magnitude(patches)
    rough = size * rough_noise_sd(patches / size)
    if given is not None:
        if not rough / ODD_FACTOR < given < rough * ODD_FACTOR:
            warn(
                f"its noise seems to have an sd near {rough:.2g}. {setting('sigma')} is in the "
                "image's own units."
            )
        return np.array([given])
    by_band = size * _sds_of_bands(patches / size)
    if by_band.max() > UNEQUAL * by_band.min():
        return by_band.clip(by_band.max() / MOST_UNEQUAL)
    sd = likeliest_noise_sd(prior, patches, rough)
    if sd < rough / 2:
        warn(
            f"its finest detail has an sd of {rough:.2g}. If that is noise, it isn't white, as "
            f"after JPEG compression. Then give {setting('sigma')}, and try larger values."
        )
    return np.array([sd])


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
    holes = patches_of(missing[:, :, None], side)
    stride = max(int(np.sqrt(missing.size / LOOKED_AT_PATCHES)), 1)
    grid = np.ix_(*(lattice(count, stride) for count in holes.shape[:2]))
    patches = patches_of(pixels, side)[grid][~holes[grid].any(axis=(2, 3, 4))].astype(float)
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
    return float(median_abs_deviation(details, axis=None, scale="normal") or details.std())


def likeliest_noise_sd(prior: Prior, patches: Array, rough: float) -> float:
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
