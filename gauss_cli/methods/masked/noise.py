"""Uniform noise that is a hash of a row's values, and so doesn't depend on the row order."""

import numpy as np

from gauss_cli.core.numerics import Array


class Repeats:
    """Counts how often each row's key has occurred before, over any number of blocks of rows."""

    def __init__(self) -> None:
        # Sorted arrays of falling lengths, so that each key is merged O(log N) times.
        self._runs: list[Array] = []

    def count(self, keys: Array) -> Array:
        """The number (N,) of earlier occurrences of each key. These keys then count as seen."""
        order = np.argsort(keys, kind="stable")
        run = keys[order]
        earlier = np.arange(len(run)) - run.searchsorted(run)
        for older in self._runs:
            earlier += older.searchsorted(run, "right") - older.searchsorted(run)
        while self._runs and len(self._runs[-1]) <= len(run):
            run = np.sort(np.r_[self._runs.pop(), run], kind="stable")
        self._runs.append(run)
        return earlier[np.argsort(order)]


def keyed_noise(x: Array, seed: int, repeats: Repeats) -> Array:
    """U[0, 1) noise for each of (N, d) cells. Each repeat of a row gets different noise."""
    # Every NaN gets the same bits, and so does every zero.
    bits = np.where(np.isnan(x), np.nan, x + 0.0).astype(np.float64).view(np.uint64)
    keys = np.full(len(x), seed, np.uint64)
    for column in bits.T:
        keys = _mixed(keys ^ column)
    keys += repeats.count(keys).astype(np.uint64)
    by_cell = _mixed(_mixed(keys)[:, None] + np.arange(x.shape[1], dtype=np.uint64))
    return (by_cell >> 11) / 2**53


def _mixed(keys: Array) -> Array:
    """One step of SplitMix64 (Steele, Lea & Flood 2014)."""
    keys = keys + 0x9E3779B97F4A7C15
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    return keys ^ (keys >> 31)
