"""The grey levels that an integer image may hold, each as an interval in a model's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.sampling import is_lattice

# This fraction of the probability is uniform over the levels, so that no pixel costs much more than
# its bit depth, however wrong the model is.
ESCAPE = 1e-4
COUNTED_VALUES = 2**18
# Under the log, an interval that reaches 0 starts here instead.
MIN_INTENSITY = 1e-3


@dataclass(frozen=True)
class Levels:
    """Lookup tables with an entry for each integer of the image's type, starting from `least`.

    Attributes:
        centres: Where each level lies in the model's units.
        below: How far its interval reaches down from there, and `above` how far up.
        outer: The places of the lowest and the highest level that may occur.
        count: How many levels may occur.
        header_bits: The cost of what a decoder must be told before the pixels.
    """

    least: int
    centres: Array
    below: Array
    above: Array
    outer: tuple[int, int]
    count: int
    header_bits: float

    def places(self, pixels: Array) -> Array:
        """Each pixel's index into the lookup tables."""
        return pixels.astype(np.intp) - self.least

    def reaches_with_tails(self, places: Array) -> tuple[Array, Array]:
        """The interval half widths at the given indices.

        The outermost levels extend to infinity.
        """
        below = np.where(places == self.outer[0], np.inf, self.below[places])
        return below, np.where(places == self.outer[1], np.inf, self.above[places])

    def bits(self, log_probabilities: Array, values: int = 1) -> Array:
        """The code length −log₂ ((1 − ε) P + ε / count^values) of a group of `values` pixels."""
        escape = np.log(ESCAPE) - values * np.log(self.count)
        return -np.logaddexp(np.log1p(-ESCAPE) + log_probabilities, escape) / np.log(2)


def unsigned(pixels: Array) -> Array:
    """A copy of 8-bit or 16-bit integers as levels from 0, so that signed ones are shifted up."""
    if pixels.dtype.kind not in "iu" or pixels.dtype.itemsize > 2:
        raise InputError(
            f"holds {pixels.dtype} values. A code length is a probability of whole numbers, so it "
            "needs an image of 8 or 16 bits. For the density of this one, use `gauss score` with "
            "a model of patches."
        )
    levels = pixels.astype(f"u{pixels.dtype.itemsize}", order="C")
    levels += levels.dtype.type(-np.iinfo(pixels.dtype).min)
    return levels


def signed(levels: Array, dtype: np.dtype) -> Array:
    """The inverse of `unsigned`, for pixels of this type."""
    return (levels.astype(np.int32) + np.iinfo(dtype).min).astype(dtype)


def level_counts(pixels: Array) -> Array:
    """How often each integer of their type occurs in (H, W, bands) pixels, from the least up."""
    parts = blocks(len(pixels), COUNTED_VALUES // pixels[0].size)
    size = 256**pixels.dtype.itemsize
    counts = (np.bincount(unsigned(pixels[rows]).ravel(), minlength=size) for rows in parts)
    return np.asarray(sum(counts))


def compact_levels(pixels: Array) -> tuple[Array, float]:
    """An image's levels from 0, and the bits of a header that restores its integers.

    Levels that lie several counts apart are replaced by their ranks, and the header lists them.
    """
    counts = level_counts(pixels)
    possible, header_bits = _possible_levels(counts)
    levels = unsigned(pixels)
    if len(possible) < len(counts):
        levels = (np.cumsum(counts > 0) - 1).astype(levels.dtype)[levels]
    return levels, header_bits


def bits_with_header(bits_of_levels: Callable[[Array], Array], pixels: Array) -> Array:
    """The bits (H, W) that a coder needs for the `compact_levels`, with their header spread out."""
    levels, header_bits = compact_levels(pixels)
    bits = bits_of_levels(levels)
    bits += header_bits / bits.size
    return bits


def _possible_levels(counts: Array) -> tuple[Array, float]:
    """The levels that a decoder must reckon with, and the bits of telling it so."""
    # One bit says whether a list of the levels follows.
    used = np.flatnonzero(counts)
    if is_lattice(used, counts[used]):
        return used, 1 + _bits_of_a_subset(len(used), len(counts))
    return np.arange(len(counts)), 1.0


def levels_of(pixels: Array, settings: Preprocessing) -> Levels:
    """The grey levels of (H, W, bands) pixels, preprocessed as a model's training images were."""
    counts = level_counts(pixels)
    least = int(np.iinfo(pixels.dtype).min)
    possible, header_bits = _possible_levels(counts)
    shift = settings.offset + (0.5 if settings.dither else 0.0)
    values = possible + least + shift
    halves = np.pad(np.diff(values) / 2, 1, mode="edge")
    edges = np.r_[values - halves[:-1], values[-1] + halves[-1]]

    if settings.intensity == "log":
        if counts[possible][values <= 0].any():
            raise InputError(
                "has pixels that are zero or negative, but the model is of their logs."
            )
        values, edges = (np.log(intensities.clip(MIN_INTENSITY)) for intensities in (values, edges))
        mean = np.log(settings.scale)
        sd = 1.0
    else:
        mean = 0.0
        sd = settings.scale
    if settings.standardize:
        # The mean and the sd go first, as two float32.
        mean = float(np.float32(np.average(values, weights=counts[possible])))
        sd = float(np.float32(np.average((values - mean) ** 2, weights=counts[possible]) ** 0.5))
        sd = sd or 1.0
        header_bits += 64

    centres, below, above = np.zeros((3, len(counts)))
    centres[possible] = (values - mean) / sd
    below[possible] = (values - edges[:-1]) / sd
    above[possible] = (edges[1:] - values) / sd
    outer = (int(possible[0]), int(possible[-1]))
    return Levels(least, centres, below, above, outer, len(possible), header_bits)


def _bits_of_a_subset(size: int, of: int) -> float:
    """The bits to encode a subset of k out of n levels: log₂ n + log₂ C(n, k)."""
    ways = gammaln(of + 1) - gammaln(size + 1) - gammaln(of - size + 1)
    return float(np.log2(of) + ways / np.log(2))


@dataclass(frozen=True)
class Plane:
    """The (H, W, bands) pixels that a model codes together.

    A grey model codes one band at a time, as its difference from the previous band, the
    `reference`.
    """

    levels: Levels
    pixels: Array
    reference: Array | None = None

    def rows(self, rows: slice) -> tuple[Array, Array]:
        """The level index and the value in model units of each pixel in a slice of rows."""
        places = self.levels.places(self.pixels[rows])
        values = self.levels.centres[places]
        if self.reference is not None:
            values -= self.levels.centres[self.levels.places(self.reference[rows])]
        return places, values
