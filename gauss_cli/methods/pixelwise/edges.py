"""Learns how wide each level is.

A tone curve that was applied to whole numbers leaves some levels several times as frequent as
their neighbours. Such a level stands for a wider interval of intensity.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gauss_cli.core.numerics import Array

# The histogram is assumed to be smooth over this many levels, apart from their widths.
SMOOTHING = 1.2
PSEUDOCOUNT = 10.0
# In flatter regions, a level is frequent because the region has it, whatever its width.
MIN_COUNTED_SCALE = 1.0


class LevelEdges:
    """The edges between the levels from `lowest` to `highest`. At first they are at v ± ½."""

    def __init__(self, lowest: int, highest: int) -> None:
        self.lowest = lowest
        self.counts = np.full(highest - lowest + 1, PSEUDOCOUNT)

    def around(self, levels: Array) -> tuple[Array, Array]:
        """The lower and the upper edges (N,) of some levels. The outermost are infinite.

        An edge is S⁻¹(C(v)), for the cumulative histogram C and its smoothed version S.
        """
        smooth = np.r_[0, gaussian_filter1d(self.counts, SMOOTHING).cumsum()]
        inner = np.interp(self.counts.cumsum()[:-1], smooth, np.arange(len(smooth)))
        edges = np.r_[-np.inf, inner + self.lowest - 0.5, np.inf]
        return edges[levels - self.lowest], edges[levels - self.lowest + 1]

    def add(self, levels: Array, scales: Array) -> None:
        """Count (N,) levels, whose predictions had these scales."""
        np.add.at(self.counts, levels[np.abs(scales) > MIN_COUNTED_SCALE] - self.lowest, 1.0)
