"""A camera's noise, which demosaicing and compression have correlated between pixels and bands.

It has almost no power at the finest scale. White noise at the height of its spectrum's peak is a
good stand-in for it. The hard part is to distinguish it from fine texture.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from gauss_cli.core.numerics import Array
from gauss_cli.images.outliers import magnitude
from gauss_cli.images.restoration.noise.base import Noise
from gauss_cli.images.restoration.noise.spectra import (
    FREQUENCIES,
    SIDE,
    complete_blocks,
    flat_level,
    powers,
)

MIDDLE = (FREQUENCIES >= 2) & (FREQUENCIES <= 4)
FINEST = FREQUENCIES >= 10
MIN_BLOCKS = 200
# The spectrum's peak is taken to be at most this many times its level at the middle frequencies.
MAX_PEAK = 1.5
# Noise with at least this much of its middle level at the finest scale is white.
WHITE_FLATNESS = 0.75
MIN_BAND_CORRELATION = 0.5
# Between these values, unevenness and the excess of the coarse level go from noise to texture.
UNEVENNESS = (2.0, 2.4)
EXCESS_RISE = (1.0, 1.12)
# Above these fractions of white, noise is so rare that it needs more evidence. In a colour image it
# must be colourful, which fine texture seldom is. In a grey image it must be very even.
STRONG = (0.058, 0.07)
COLOURFULNESS = (0.18, 0.22)
UNEVENNESS_IF_STRONG = (1.2, 1.3)
# Removing noise with an sd of this fraction of white changes any texture very little.
HARMLESS = 0.02
# At half the resolution, the noise is a little weaker than its white stand-in would be.
COARSE_GAIN = 0.45


@dataclass(frozen=True)
class CameraNoise(Noise):
    """Correlated noise. `sds` has the sd of the white noise that stands in for it."""


@dataclass(frozen=True)
class Spectrum:
    """The levels, as sds, of the brightness in an image's flattest blocks.

    Attributes:
        flattest: The middle frequencies' level in the flattest 2% of the blocks.
        flat: The same in the flattest 10%.
        usual: The same in the flattest 30%.
        finest: The highest frequencies' level in the flattest 10%.
        coarse: `flat` at half the resolution, on a scale on which white noise keeps its level.
        band_correlation: The correlation between the bands' finest details.
        colour: `usual` for the differences between the bands, or None for a grey image.
        white: The value of white: 255 for bytes, and otherwise the range, without any offset.
    """

    flattest: float
    flat: float
    usual: float
    finest: float
    coarse: float
    band_correlation: float
    colour: float | None
    white: float

    @classmethod
    def of(cls, pixels: Array, missing: Array) -> "Spectrum | None":
        """Measure an (H, W, bands) image. Returns None if it has too few unclipped blocks."""
        blocks = complete_blocks(pixels, missing, 2 * SIDE)
        if len(blocks) < MIN_BLOCKS:
            return None
        size = magnitude(blocks)
        scaled = np.divide(blocks, size, dtype=np.result_type(blocks, np.float32))
        brightness = scaled @ np.full(blocks.shape[3], blocks.shape[3] ** -0.5, np.float32)
        is_clipped = (brightness == brightness.min()) | (brightness == brightness.max())
        is_usable = np.count_nonzero(is_clipped, axis=(1, 2)) < SIDE**2
        if is_usable.sum() < MIN_BLOCKS:
            return None
        brightness = brightness[is_usable]
        middle = slice(SIDE // 2, SIDE // 2 + SIDE)
        fine = powers(brightness[:, middle, middle])
        halved = np.sum([brightness[:, i::2, j::2] for i in (0, 1) for j in (0, 1)], axis=0) / 2
        levels = [flat_level(fine, MIDDLE, fraction) for fraction in (0.02, 0.1, 0.3)]
        levels += [flat_level(fine, FINEST, 0.1), flat_level(powers(halved), MIDDLE, 0.1)]
        flattest, flat, usual, finest, coarse = (size * level for level in levels)
        is_flat = fine[:, MIDDLE].sum(axis=1) <= np.quantile(fine[:, MIDDLE].sum(axis=1), 0.3)
        correlation = _band_correlation(scaled[np.flatnonzero(is_usable)[is_flat], :4, :4])
        colour = None
        if blocks.shape[3] > 1:
            colour = size * _colour_level(scaled[:, middle, middle][is_usable])
        white = 255 if blocks.dtype == np.uint8 else size * float(np.ptp(scaled))
        return cls(flattest, flat, usual, finest, coarse, correlation, colour, white)

    @property
    def is_white(self) -> bool:
        """Whether the noise is uncorrelated between pixels, and between bands."""
        is_flat = self.finest >= WHITE_FLATNESS * self.flat
        return not self.flat or (is_flat and self.band_correlation < MIN_BAND_CORRELATION)

    @property
    def peak(self) -> float:
        """The height of the spectrum's peak, if the flat blocks hold only noise."""
        return self.usual * float(np.clip(self.coarse / self.flat, 1, MAX_PEAK)) if self.flat else 0

    @property
    def cautious_peak(self) -> float:
        """The peak, lowered to a harmless level as far as the flat blocks look like texture.

        Noise is equally strong all over an image, while texture is uneven. And the spectrum of
        noise levels off at low frequencies, while that of texture keeps rising.
        """
        harmless = min(self.peak, MAX_PEAK * self.flattest, HARMLESS * self.white)
        if not (self.flattest and self.finest):
            return harmless
        # The more a blur of the noise lowers the finest level, the higher the coarse level lies.
        expected_rise = np.clip((self.flat / self.finest) ** 0.42, 1.15, 2)
        confidence = np.interp(self.coarse / self.flat / expected_rise, EXCESS_RISE, (1, 0))
        confidence *= np.interp(self.usual / self.flattest, UNEVENNESS, (1, 0))
        confidence *= max(np.interp(self.peak / self.white, STRONG, (1, 0)), self._strong_evidence)
        return float(harmless + confidence * (self.peak - harmless))

    @property
    def _strong_evidence(self) -> float:
        """From 0 to 1, how far a level that is unusually high for noise can be believed."""
        if self.finest >= WHITE_FLATNESS * self.flat:
            return 1.0
        if self.colour is None:
            return float(np.interp(self.usual / self.flattest, UNEVENNESS_IF_STRONG, (1, 0)))
        return float(np.interp(self.colour / self.usual, COLOURFULNESS, (0, 1)))


def camera_noise(sd: float) -> CameraNoise:
    """Camera noise with this spectral peak. Its blotches are removed at a coarser scale."""
    return CameraNoise(np.array([sd]), (COARSE_GAIN,))


def _colour_level(blocks: Array) -> float:
    """The middle frequencies' level in the differences between (N, 8, 8, bands) blocks' bands."""
    differences = blocks @ dct(np.eye(blocks.shape[3], dtype=np.float32), norm="ortho")[:, 1:3]
    power = np.mean([powers(plane) for plane in np.moveaxis(differences, 3, 0)], axis=0)
    return flat_level(power, MIDDLE, 0.3)


def _band_correlation(blocks: Array) -> float:
    """The mean correlation between the bands of (N, side, side, bands) blocks' finest details."""
    bands = blocks.shape[3]
    details = np.diff(np.diff(blocks, axis=1), axis=2).reshape(-1, bands).astype(float)
    total = details.var(axis=0).sum()
    return (details.sum(axis=1).var() / total - 1) / (bands - 1) if bands > 1 and total else 0.0
