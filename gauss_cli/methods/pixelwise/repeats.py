"""Predicts exact repeats, as in text: the level that last followed the same context."""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.pixelwise.bands import Band

# A context is a pixel's nearest neighbours, with the same pixel in the reference bands.
CONTEXT_SIZES = (2, 4, 10, 24)
TABLE_BITS = 18
# An odd number with well-mixed bits, for multiplicative hashing.
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
NO_MATCH = -1
# For each context size: no match, a match, or a match after one that was right. Then, for each
# pair of successive sizes, whether they agree, and whether the largest repeats the left pixel.
STATES = 3 ** len(CONTEXT_SIZES) * 2 ** len(CONTEXT_SIZES)


@dataclass(frozen=True)
class Guesses:
    """For N pixels, each context size's guess of the level (4, N), and a state (N,) to trust by."""

    levels: Array
    states: Array


class Repeats:
    """Hash tables of the level that last followed each context, for each context size."""

    def __init__(self) -> None:
        self.hashes = np.zeros((len(CONTEXT_SIZES), 2**TABLE_BITS), np.uint32)
        self.levels = np.full(self.hashes.shape, NO_MATCH, np.int32)

    def guess(self, band: Band, places: Array) -> Guesses:
        """Guess the levels at (N,) places in reading order, each from earlier pixels alone."""
        # As bits, NaN is a number like any other.
        words = band.levels.view(np.uint32)
        hashes = np.full(len(places), len(band.references), np.uint64)
        for reference in band.references:
            hashes = _mixed(hashes, reference.levels.view(np.uint32).take(places))
        levels = band.levels.take(places).astype(np.int32)
        found: list[Array] = []
        for size, offset in enumerate(band.offsets[: CONTEXT_SIZES[-1]], 1):
            hashes = _mixed(hashes, words.take(places + offset))
            if size in CONTEXT_SIZES:
                found.append(self._look_up_and_store(len(found), hashes, levels))
        guesses = np.array(found)

        was_right = np.pad(guesses == levels, [(0, 0), (1, 0)])[:, :-1]
        confidence = (guesses != NO_MATCH) * (1 + was_right)
        agreement = guesses == np.vstack([guesses[1:], band.levels.take(places - 1)])
        sizes = (3,) * len(guesses) + (2,) * len(guesses)
        return Guesses(guesses, np.ravel_multi_index((*confidence, *agreement), sizes))

    def _look_up_and_store(self, table: int, hashes: Array, levels: Array) -> Array:
        """Read and then write each pixel's slot, with the same result as a loop over the pixels."""
        slots = (hashes >> np.uint64(64 - TABLE_BITS)).astype(np.intp)
        checks = hashes.astype(np.uint32)
        # Sorted by slot and then by time, a pixel comes right after the last to write its slot.
        order = np.argsort(slots * len(slots) + np.arange(len(slots)))
        slots, checks, levels = slots[order], checks[order], levels[order]
        is_first = np.diff(slots, prepend=-1) != 0
        stored_checks = np.where(is_first, self.hashes[table, slots], np.roll(checks, 1))
        stored_levels = np.where(is_first, self.levels[table, slots], np.roll(levels, 1))
        is_last = np.roll(is_first, -1)
        self.hashes[table, slots[is_last]] = checks[is_last]
        self.levels[table, slots[is_last]] = levels[is_last]
        guesses = np.empty_like(levels)
        guesses[order] = np.where(stored_checks == checks, stored_levels, NO_MATCH)
        return guesses


def _mixed(hashes: Array, words: Array) -> Array:
    product = (hashes + words + np.uint64(1)) * MULTIPLIER
    return product ^ (product >> np.uint64(29))
