"""Preprocesses an image's pixels into patch values, in the same way for training and later use."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat

from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.numerics import Array
from gauss_cli.images import sampling
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.outliers import extreme_outlier_pixels, magnitude, non_finite


@dataclass(frozen=True)
class PreparedImage:
    """A preprocessed (H, W, bands) image: its `levels` before dither, and its `values` for a model.

    With `dither: patches`, the noise and all later steps are applied by `finish`.
    """

    levels: Array
    values: Array
    settings: Preprocessing
    noise_is_due: bool
    mean: float
    sd: float

    def finish(self, patches: Array, rng: np.random.Generator) -> Array:
        """Complete the preprocessing of patches cut from `values`, as float32 rows for a model."""
        if not self.noise_is_due:
            return patches
        noisy = _intensities(patches + rng.random(patches.shape), self.settings)
        return ((noisy - self.mean) / self.sd).astype(np.float32)


class Brightness(BaseModel, frozen=True):
    """What it takes to turn an image's preprocessed values back into its 8-bit or 16-bit pixels."""

    mean: FiniteFloat
    sd: FiniteFloat
    dtype: Literal["uint8", "uint16"]

    def pixels(self, values: Array, settings: Preprocessing) -> Array:
        """Undo `prepare`. A missing value becomes 0."""
        intensities = values * self.sd + self.mean
        if settings.intensity == "log":
            intensities = np.exp(intensities.clip(max=100))
        levels = intensities * settings.scale - settings.offset - (0.5 if settings.dither else 0)
        return np.nan_to_num(levels).round().clip(0, np.iinfo(self.dtype).max).astype(self.dtype)


def prepare(
    pixels: Array, masked: Array, settings: Preprocessing, rng: np.random.Generator
) -> PreparedImage:
    """Make (H, W, bands) pixels grey or keep their bands; dither, scale, log and standardize."""
    if settings.grey == "luma":
        pixels = sampling.luma(pixels)
    is_kept = settings.bands == "keep"
    # The bands of a group are averaged.
    groups = np.dsplit(pixels, pixels.shape[2] if is_kept else 1)
    levels = pixels if is_kept else pixels.mean(axis=2, dtype=float, keepdims=True)
    if count := np.count_nonzero(non_finite(levels) & ~masked):
        raise InputError(
            f"{count:,} pixels are NaN or infinite. Cover them with images.masks or images.exclude."
        )
    is_outlier = extreme_outlier_pixels(
        levels, masked, "The model sees the nearest other value instead."
    )
    if is_outlier.any():
        inliers = levels[~(masked | is_outlier)]
        levels = np.where(is_outlier[:, :, None], levels.clip(inliers.min(), inliers.max()), levels)
    is_whole = sampling.is_whole(pixels)
    values = np.empty(levels.shape)
    for band, group in enumerate(groups):
        noise = _dither(group, masked, is_whole, settings, rng)
        shifted = levels[:, :, band].astype(float) + (settings.offset + noise)
        values[:, :, band] = _intensities(np.where(masked, 1.0, shifted), settings)
    mean = 0.0
    sd = 1.0
    usable = ~masked[:, :, None]
    if settings.standardize and usable.any():
        size = magnitude(values)
        mean = size * (values / size).mean(where=usable)
        sd = size * (values / size).std(where=usable) or 1.0
    if settings.dither == "patches" and is_whole:
        return PreparedImage(
            levels, levels.astype(float) + settings.offset, settings, True, mean, sd
        )
    values -= mean
    values /= sd
    return PreparedImage(levels, values.astype(np.float32), settings, False, mean, sd)


def _dither(
    pixels: Array, masked: Array, is_whole: bool, settings: Preprocessing, rng: np.random.Generator
) -> Array | float:
    if settings.dither == "gaps":
        return sampling.spacing_dither(pixels, masked, rng)
    if not (settings.dither and is_whole):
        return 0.0
    if sampling.has_spaced_levels(pixels):
        if settings.dither is True:
            return sampling.spacing_dither(pixels, masked, rng)
        warn(
            "the grey levels are several counts apart, so `dither: patches` leaves a lattice "
            "that a strong model can learn. The default dither fills it."
        )
    return sampling.unit_dither(pixels, rng)


def _intensities(values: Array, settings: Preprocessing) -> Array:
    if settings.intensity == "linear":
        return values / settings.scale
    if count := np.count_nonzero(values <= 0):
        raise InputError(
            f"{count:,} pixels are zero or negative, and have no log. Raise images.offset by "
            f"more than {abs(values.min()):.6g}, or cover them with images.masks."
        )
    return np.log(values / settings.scale)
