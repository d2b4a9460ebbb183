"""The probability of a level if pixels were independent, from the histogram of earlier ones."""

import numpy as np

from gauss_cli.core.numerics import Array

# Each bin of the histogram is split into this many finer ones, down to single levels.
BRANCHES = 16
# A split is shrunk toward an even one by these numbers of pseudocounts in each branch. The first
# suits levels that are few and far apart, and the others smooth distributions.
PSEUDOCOUNTS = np.array([[0.05], [2.0], [100.0]])


class Histogram:
    """Counts of the levels from `lowest` to `highest`, at several resolutions."""

    def __init__(self, lowest: int, highest: int) -> None:
        self.lowest = lowest
        self.span = highest - lowest + 1
        self.widths = [1]
        while self.widths[-1] < self.span:
            self.widths.append(self.widths[-1] * BRANCHES)
        self.counts = [np.zeros((self.span - 1) // width + 1) for width in self.widths]

    def probabilities(self, levels: Array) -> Array:
        """The probabilities (3, N) of (N,) levels, for each of the PSEUDOCOUNTS a.

        Each is a product over the resolutions, of (n + 16 a f) / (n_parent + 16 a). A bin has the
        count n, and the fraction f of its parent's levels.
        """
        result = np.ones((len(PSEUDOCOUNTS), len(levels)))
        counts, sizes = self._bins(levels, 0)
        for resolution in range(1, len(self.widths)):
            parent_counts, parent_sizes = self._bins(levels, resolution)
            prior = BRANCHES * PSEUDOCOUNTS
            result *= (counts + prior * sizes / parent_sizes) / (parent_counts + prior)
            counts, sizes = parent_counts, parent_sizes
        return result

    def add(self, levels: Array) -> None:
        """Count (N,) levels."""
        for width, counts in zip(self.widths, self.counts, strict=True):
            np.add.at(counts, (levels - self.lowest) // width, 1.0)

    def _bins(self, levels: Array, resolution: int) -> tuple[Array, Array]:
        """The count and the number of levels (N,) in each level's bin."""
        width = self.widths[resolution]
        bins = (levels - self.lowest) // width
        return self.counts[resolution][bins], np.minimum(self.span - bins * width, width)
