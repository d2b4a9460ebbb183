"""From an image's pixels to the values of its patches, in training and afterwards alike."""

from dataclasses import dataclass

import numpy as np

from gauss_cli.data import sampling
from gauss_cli.errors import InputError, warn
from gauss_cli.numerics import Array
from gauss_cli.options import Preprocessing

# Grey levels further apart than this leave holes that U[0, 1) noise doesn't fill.
LATTICE_GAP = 2


@dataclass(frozen=True)
class PreparedImage:
    """An (H, W) image before any noise, and after all that is done to it as a whole.

    With `dither: patches` the noise, and all that follows it, waits for `finish`.
    """

    grey: Array
    values: Array
    settings: Preprocessing
    noise_is_due: bool
    mean: float
    sd: float

    def finish(self, patches: Array, rng: np.random.Generator) -> Array:
        """Patches that were cut from `values`, as float32 rows for a model."""
        if not self.noise_is_due:
            return patches
        noisy = _intensities(patches + rng.random(patches.shape), self.settings)
        return ((noisy - self.mean) / self.sd).astype(np.float32)


def prepare(
    pixels: Array, masked: Array, settings: Preprocessing, rng: np.random.Generator
) -> PreparedImage:
    """Make (H, W, bands) pixels grey, then dither, scale, log and standardize them."""
    if settings.grey == "luma":
        pixels = sampling.luma(pixels)
    grey = pixels.mean(axis=2, dtype=float)
    if count := np.count_nonzero(~np.isfinite(grey) & ~masked):
        raise InputError(
            f"{count:,} pixels are NaN or infinite. Cover them with images.masks or images.exclude."
        )
    noise: Array | float = 0.0
    is_whole = sampling.is_whole(pixels)
    if settings.dither == "gaps":
        noise = sampling.gap_dither(pixels, masked, rng)
    elif settings.dither and is_whole:
        noise = sampling.unit_dither(pixels, rng)
        if pixels.shape[2] == 1 and sampling.usual_gap(pixels) >= LATTICE_GAP:
            warn(
                "the grey levels lie several counts apart, so U[0, 1) noise leaves a lattice that "
                "a strong model can learn. Set `images.dither: gaps`."
            )
    values = _intensities(np.where(masked, 1.0, grey + (settings.offset + noise)), settings)
    mean, sd = 0.0, 1.0
    if settings.standardize and not masked.all():
        mean, sd = values.mean(where=~masked), values.std(where=~masked) or 1.0
    if settings.dither == "patches" and is_whole:
        return PreparedImage(grey, grey + settings.offset, settings, True, mean, sd)
    return PreparedImage(grey, ((values - mean) / sd).astype(np.float32), settings, False, mean, sd)


def _intensities(values: Array, settings: Preprocessing) -> Array:
    if settings.intensity == "linear":
        return values / settings.scale
    if count := np.count_nonzero(values <= 0):
        raise InputError(
            f"{count:,} pixels are zero or negative, and have no log. Raise images.offset by "
            f"more than {abs(values.min()):.6g}, or cover them with images.masks."
        )
    return np.log(values / settings.scale)
