"""The network's inputs for a pixel: its earlier neighbours, after gain control.

The network predicts the target t = (level − centre) / scale. The centre is the linear prediction,
and the scale is a pool of the neighbours' absolute residuals.
"""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.layers import TYPICAL_SIZE, squash
from gauss_cli.methods.pixelwise.bands import NEIGHBOURS, REFERENCES, Band

DIFFERENCES = 24
RESIDUALS = 12
REFERENCE_NEIGHBOURS = 2
# The pools weight a neighbour by these powers of its distance. The first pool is the scale.
POOLS = np.hypot(*NEIGHBOURS.T) ** np.array([[-2], [-5], [0]])
# The smallest scale, in levels.
MIN_SCALE = 0.15
# Where a pixel has no neighbour, its pools are half of white. This is that guess's weight.
GUESS_WEIGHT = 1e-5
# A reference band gives its neighbours' residuals, the pixel's own, that one's size, its contrast,
# and a 1 that says that it exists.
INPUTS_PER_REFERENCE = REFERENCE_NEIGHBOURS + 4
# The linear prediction, three of contrast, the distance from a whole level, two of brightness,
# the sign, and a bias.
SINGLE_INPUTS = 9
INPUTS = DIFFERENCES + 2 * RESIDUALS + REFERENCES * INPUTS_PER_REFERENCE + SINGLE_INPUTS


@dataclass(frozen=True)
class Context:
    """The `inputs` (I, N) of N pixels, and the `centres` and `scales` (N,) of their targets.

    A scale may be negative. The inputs of an image and of its negative then mostly agree, so the
    network needs to learn only one of them.
    """

    inputs: Array
    centres: Array
    scales: Array

    def __getitem__(self, part: slice) -> "Context":
        return Context(self.inputs[:, part], self.centres[part], self.scales[part])

    def intervals(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Convert (N,) intervals of levels to intervals of targets."""
        below = (lower - self.centres) / self.scales
        above = (upper - self.centres) / self.scales
        return np.minimum(below, above), np.maximum(below, above)


def context_of(band: Band, places: Array, predictions: Array) -> Context:
    """The context of the pixels at (N,) places, whose values have these linear predictions.

    It reads this band only at earlier pixels.
    """
    means, differences = band.differences(places, DIFFERENCES)
    residuals, pools = _residuals_and_pools(band, places)
    # The sign comes from whole numbers, so that rounding can't change it in the inverse.
    signs = np.where(differences[0] + differences[1] < -0.01, -1, 1).astype(means.dtype)
    scales = signs * pools[0]
    centres = predictions + band.previous_levels(places)
    brightness = (2 * centres / band.white - 1).clip(-2, 2)

    squashed = squash(residuals[:RESIDUALS] / scales)
    parts = [
        squash(np.vstack([differences, predictions - means]) / (2 * scales)),
        squashed,
        np.abs(squashed) - TYPICAL_SIZE,
        *(_of_reference(reference, places, scales) for reference in band.references),
        np.zeros(((REFERENCES - len(band.references)) * INPUTS_PER_REFERENCE, len(places))),
        np.log(pools[1:] / pools[0]),
        np.log(pools[:1] / 3) / 2,
        # In a flat region, it matters how far the prediction is from a whole level.
        [np.sin(2 * np.pi * centres) * signs / (1 + pools[0] ** 2), brightness],
        [signs * brightness, signs, np.ones_like(signs)],
    ]
    return Context(np.concatenate(parts, dtype=means.dtype), centres, scales)


def _residuals_and_pools(band: Band, places: Array) -> tuple[Array, Array]:
    """The neighbours' residuals (40, N), and three weighted means (3, N) of their sizes."""
    residuals = band.residuals.take(places + band.offsets)
    is_outside = np.isnan(residuals)
    residuals[is_outside] = 0
    weights = POOLS.astype(residuals.dtype)
    totals = weights @ np.abs(residuals) + GUESS_WEIGHT * band.white / 2
    return residuals, totals / (weights @ ~is_outside + GUESS_WEIGHT) + MIN_SCALE


def _of_reference(reference: Band, places: Array, scales: Array) -> Array:
    """A reference band's residuals at and near the pixels, and their sizes, (6, N)."""
    neighbours, pools = _residuals_and_pools(reference, places)
    residuals = np.vstack([reference.residuals.take(places), neighbours[:REFERENCE_NEIGHBOURS]])
    squashed = squash(residuals * (np.sign(scales) / pools[0]))
    contrast = np.log(pools[0] / np.abs(scales))
    return np.vstack([squashed, np.abs(squashed[0]), contrast / 2, np.ones_like(contrast)])
