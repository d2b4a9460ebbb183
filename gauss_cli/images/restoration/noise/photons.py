"""Photon noise, whose variance is linear in the mean: y = dark + gain · Poisson(x) + read noise."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from gauss_cli.core.numerics import Array, thinned
from gauss_cli.images.outliers import magnitude
from gauss_cli.images.restoration.noise.base import Noise
from gauss_cli.images.restoration.noise.spectra import (
    FREQUENCIES,
    LOW,
    SIDE,
    complete_blocks,
    powers,
)

HIGH = FREQUENCIES >= 7
BINS = 12
MIN_BINS = 4
MIN_BLOCKS_PER_BIN = 20
FLAT_FRACTION = 0.4
LEVEL_BLOCKS = 1000
# A bin is left out if even its flat blocks have this many times more power at low frequencies.
MAX_TEXTURE = 1.6
# White noise must miss the variances by this RMS log ratio, and by twice as much as the line does.
MIN_MISFIT = 0.12
# The smallest slope, as the relative change of the variance over the image's range.
MIN_SLOPE = 1e-3
# Images of few photons are often very smooth, so they are denoised at two coarser scales too.
COARSE_GAINS = (1 / 2, 1 / 4)


@dataclass(frozen=True)
class PhotonNoise(Noise):
    """Noise with the variance gain · (mean − offset). Both have one value for each band.

    The offset is the dark level minus the read noise's variance divided by the gain.
    """

    gains: Array = field(kw_only=True)
    offsets: Array = field(kw_only=True)

    def stabilized(self, values: Array) -> Array:
        """The generalised Anscombe transform 2 √((y − offset) / gain + ⅜), whose noise has sd 1."""
        return 2 * np.sqrt(((values - self.offsets) / self.gains + 3 / 8).clip(0))

    def restored(self, means: Array, limits: tuple[float, float]) -> Array:
        """The exact unbiased inverse, in the closed form of Mäkitalo & Foi (2011)."""
        d = means.clip(2 * np.sqrt(3 / 8))
        root = np.sqrt(1.5)
        counts = d**2 / 4 - 1 / 8 + (root / 4 + (-11 / 8 + 5 * root / 8 / d) / d) / d
        return self.offsets + self.gains * counts.clip(0)


@dataclass(frozen=True)
class _Line:
    """One band's variance as gain · (mean − offset).

    It `is_reliable` if it rests on flat blocks, and `is_evident` if it also beats white noise.
    """

    gain: float
    offset: float
    is_reliable: bool = False
    is_evident: bool = False


def photon_noise(pixels: Array, missing: Array, is_certain: bool) -> PhotonNoise | None:
    """Fit each band's variance against its mean.

    Unless the kind of noise `is_certain`, it returns None if most bands don't show photon noise.
    """
    blocks = complete_blocks(pixels, missing, SIDE)
    if len(blocks) < MIN_BINS * MIN_BLOCKS_PER_BIN:
        return None
    size = magnitude(blocks)
    lines = [_line(band / size) for band in np.moveaxis(blocks, 3, 0)]
    if not (is_certain or 2 * sum(line.is_evident for line in lines) > len(lines)):
        return None
    # A band that is too textured to measure most likely has the noise of the others.
    measured = next((line for line in lines if line.is_evident), None)
    lines = [measured if measured and not line.is_reliable else line for line in lines]
    gains, offsets = size * np.array([[line.gain, line.offset] for line in lines]).T
    return PhotonNoise(np.ones(1), COARSE_GAINS, gains=gains, offsets=offsets)


def _line(blocks: Array) -> _Line:
    """Fit the line to one band's (N, 8, 8) blocks, by least squares on the relative errors."""
    low, high = blocks.min(), blocks.max()
    is_usable = (np.ptp(blocks, axis=(1, 2)) > 0) & ((blocks == high).sum(axis=(1, 2)) <= 2)
    if is_usable.sum() < MIN_BINS * MIN_BLOCKS_PER_BIN:
        return _Line(max(high - low, 1.0) * 1e-9, low)
    means, variances, textures = _by_brightness(blocks[is_usable])
    is_flat = textures < MAX_TEXTURE
    has_enough = is_flat.sum() >= MIN_BINS
    if has_enough:
        means, variances = means[is_flat], variances[is_flat]
    # Pure counts need no range of brightness: their variance is their mean times one count's value.
    count = np.diff(np.unique(thinned(blocks, LEVEL_BLOCKS))).min(initial=high - low)
    if has_enough and low >= 0 and _misfit(count * means, variances) < MIN_MISFIT:
        return _Line(count, 0.0, is_reliable=True, is_evident=True)
    design = np.column_stack([means - low, np.ones(len(means))]) / variances[:, None]
    gain, at_low = np.linalg.lstsq(design, np.ones(len(means)))[0]
    if gain < (min_gain := MIN_SLOPE * variances.mean() / (high - low)):
        return _Line(min_gain, low - variances.mean() / min_gain, has_enough)
    offset = min(low - at_low / gain, means.min() - variances.min() / gain / 2)
    misfit = _misfit(gain * (means - offset), variances)
    white_misfit = _misfit_of_clipped_noise(means, variances, low, high)
    beats_white = white_misfit > max(MIN_MISFIT, 2 * misfit)
    return _Line(gain, offset, has_enough, has_enough and beats_white)


def _by_brightness(blocks: Array) -> Array:
    """For bins of brightness, the flat blocks' mean, variance and texture, as (3, bins).

    Texture is the power at low frequencies over that at high ones, which gives the variance.
    """
    power = powers(blocks)
    figures = [blocks.mean(axis=(1, 2)), power[:, HIGH].mean(axis=1), power[:, LOW].mean(axis=1)]
    by_mean = np.column_stack(figures)[np.argsort(figures[0], kind="stable")]
    rows = []
    for part in np.array_split(by_mean, min(BINS, len(blocks) // MIN_BLOCKS_PER_BIN)):
        flat = part[np.argsort(part[:, 2])[: round(FLAT_FRACTION * len(part))]]
        mean, variance, low_power = flat.mean(axis=0) + np.array([0, 1e-30, 0])
        rows.append([mean, variance, low_power / variance])
    return np.transpose(rows)


def _misfit(expected: Array, variances: Array) -> float:
    return float(np.sqrt(np.mean(np.log(expected / variances) ** 2)))


def _misfit_of_clipped_noise(means: Array, variances: Array, low: float, high: float) -> float:
    """How well white noise explains the variances, if it is clipped to the image's range."""
    t = np.linspace(-4, 6, 100)
    density = np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)
    # The mean and the variance of max(t + ε, 0), for standard normal ε.
    clipped_means = t * ndtr(t) + density
    clipped_variances = (t**2 + 1) * ndtr(t) + t * density - clipped_means**2
    distances = np.minimum(means - low, high - means)
    sds = np.sqrt(np.geomspace(variances.min(), 1.5 * variances.max(), 50))
    curves = (sd**2 * np.interp(distances / sd, clipped_means, clipped_variances) for sd in sds)
    return min(_misfit(curve, variances) for curve in curves)
