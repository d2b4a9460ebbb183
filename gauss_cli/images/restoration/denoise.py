"""Taking white Gaussian noise off an image, and finding how much of it there is."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import median_abs_deviation

from gauss_cli.core.errors import InputError, setting, warn
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.restoration.similar import refined
from gauss_cli.images.restoration.tiles import Region, by_tiles, lattice, patches_of, some_known

# EPLL's rounds take the noise for σ² / β. After them come those with similar patches.
BETAS = (1, 4)
REFINEMENTS = 2
# A given sd that is this many times off the image's finest detail is likely in other units.
ODD_FACTOR = 5
LOOKED_AT_PATCHES = 10_000
SCORED_PATCHES = 1500


def denoise(
    prior: Prior, pixels: Array, missing: Array, sigma: float | None, refines: bool = True
) -> tuple[Array, float]:
    """The (H, W, bands) pixels without their noise, and its sd: `sigma`, or else an estimate."""
    if prior.settings.intensity == "log":
        raise InputError(
            "this model is of log intensities, in which noise that was added to the pixels is no "
            "longer additive. Fit one with `images.intensity: linear`."
        )
    prior.check_known(pixels, missing)
    shape = pixels.shape
    if shape[2] > 1 and (pixels == pixels[:, :, :1]).all(axis=2)[~missing].all():
        # Its bands share their noise, which would pass for detail.
        if prior.shape.bands > 1:
            raise InputError("is grey, though saved with bands. Use a grey model.")
        pixels = pixels[:, :, :1]
    sd = _noise_sd(prior, patches_to_measure(prior, pixels, missing), sigma)
    if sd:
        pixels = _without_noise(prior, pixels, missing, sd, refines)
    return np.broadcast_to(pixels, shape), sd


def _noise_sd(prior: Prior, patches: Array, given: float | None) -> float:
    """The given sd or else an estimate, with a warning if the finest detail speaks against it."""
    rough = rough_noise_sd(patches)
    if given is not None:
        if not rough / ODD_FACTOR < given < rough * ODD_FACTOR:
            warn(
                f"its noise seems to have an sd near {rough:.2g}. {setting('sigma')} is in the "
                "image's own units."
            )
        return given
    sd = likeliest_noise_sd(prior, patches)
    if sd < rough / 2:
        warn(
            f"its finest detail has an sd of {rough:.2g}. If that is noise, it isn't white, as "
            f"after JPEG compression. Then give {setting('sigma')}, and try larger values."
        )
    return sd


def _without_noise(prior: Prior, pixels: Array, missing: Array, sd: float, refines: bool) -> Array:
    """The (H, W, bands) pixels without noise of this sd. The (H, W) missing ones stay.

    Each round takes x ← prior's estimate from (y + β x) / (1 + β), with the last round's β
    (Zoran & Weiss 2011).
    """
    known = some_known(pixels, missing)
    unit = prior.unit(known, sd)
    centre = known.mean(dtype=float)
    variance = (sd / unit) ** 2
    whole = levels.smoothly_filled(pixels, missing)
    densities = [prior.model.under_noise(variance / beta) for beta in BETAS]

    def work(region: Region) -> Array:
        noisy = pulled = ((whole[region] - centre) / unit).astype(np.float32)
        for shift, (beta, density) in enumerate(zip(BETAS, densities, strict=True)):
            clean = prior.denoised(pulled, density, shift % 2)
            pulled = (noisy + beta * clean) / (1 + beta)
        for _ in range(REFINEMENTS if refines else 0):
            clean = refined(noisy, clean, variance)
        values = levels.unclipped(clean.astype(float) * unit + centre, sd, *levels.range_of(pixels))
        return np.where(
            missing[region][:, :, None], pixels[region], levels.in_type_of(pixels, values)
        )

    return by_tiles(work, pixels, prior.shape.height)


def patches_to_measure(prior: Prior, pixels: Array, missing: Array) -> Array:
    """Whole patches (N, side, side, bands) that vary, and lie far from where noise is clipped."""
    side = prior.shape.height
    holes = patches_of(missing[:, :, None], side)
    stride = max(int(np.sqrt(missing.size / LOOKED_AT_PATCHES)), 1)
    grid = np.ix_(*(lattice(count, stride) for count in holes.shape[:2]))
    patches = patches_of(pixels, side)[grid][~holes[grid].any(axis=(2, 3, 4))].astype(float)
    patches = patches[np.ptp(patches, axis=(1, 2)).all(axis=1)]
    (low, high) = levels.range_of(pixels)
    means = patches.mean(axis=(1, 2))
    room = np.minimum(means - low, high - means).min(axis=1)
    return patches[room >= np.sort(room)[len(room) // 2]] if len(room) else patches


def rough_noise_sd(patches: Array) -> float:
    """From their finest diagonal detail (Donoho & Johnstone 1994). Texture raises it."""
    if not len(patches):
        return 0.0
    details = np.diff(np.diff(patches, axis=1), axis=2) / 2
    return float(median_abs_deviation(details, axis=None, scale="normal") or details.std())


def likeliest_noise_sd(prior: Prior, patches: Array) -> float:
    """The sd at which the prior, with that noise, gives the patches their highest likelihood."""
    rough = rough_noise_sd(patches)
    if not rough:
        return 0.0
    unit = prior.unit(patches, rough)
    planes = prior.planes(patches.reshape(len(patches), -1, patches.shape[3]) / unit)
    rows = thinned(np.vstack(planes).reshape(-1, prior.shape.size), SCORED_PATCHES)

    def loss(log_sd: float) -> float:
        return -prior.model.under_noise(np.exp(2 * log_sd)).log_density(rows).mean()

    bounds = np.log(rough / unit * np.array([0.25, 1.4]))
    found = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 0.02})
    return float(unit * np.exp(found.x))
