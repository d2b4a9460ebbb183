"""The fixed stage of `causal`: linear prediction, gain control, and the network's inputs.

An innovation is a pixel's linear prediction error. Arrays are (B, D) for B patches of D values. A
pixel's bands are taken in turn, and each counts as a pixel below. The P = D − bands values after
the first pixel's are predicted.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import isqrt

import numpy as np
from scipy.linalg import solve_triangular

from gauss_cli.core.models.patch_shape import PatchShape, without_dc
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.core.numerics.layers import TYPICAL_SIZE, squash

NEIGHBOURS = 24
CLOSE_NEIGHBOURS = 12
# The next band of a pixel counts as this many pixels away.
BAND_STEP = 0.7
POOL_POWERS = (2, 4, 0)
POOL_FLOOR = 0.02
MAX_ROWS = 50_000
# Not 0: in a flat region rounding would then set the sign, and differently in the inverse.
SIGN_THRESHOLD = -1e-5


class Geometry:
    """The neighbour indices and pooling weights of a patch shape, in one floating-point type.

    Attributes:
        neighbours: (24, P), the nearest earlier pixels. Those outside the patch point at pixel 0.
        close: (12, P), the same within a pixel's own band.
        inside: (12, 1, P), 1 where a close neighbour lies in the patch.
        pools: (3, D, P), the weights of three means over the earlier pixels.
        memories: (2, P, P), the weights of the network's far and near memory.
        places: (14, 1, P), indicators of the first rows, and of the first and the last columns.
            With several bands four more follow, of the first three and the last.
    """

    def __init__(self, shape: PatchShape, dtype: np.dtype) -> None:
        _, width, bands = shape.sides
        row, column, band = np.unravel_index(np.arange(bands, shape.size), shape.sides)

        def nearest(count: int, reach: int) -> tuple[Array, Array]:
            steps = product(range(-4, 1), range(-4, 5), range(-reach, reach + 1))
            offsets = np.array([step for step in steps if step < (0, 0, 0)])
            distances = offsets**2 @ [1, 1, BAND_STEP**2]
            chosen = offsets[np.lexsort([-offsets[:, 0], distances])[:count]]
            there = chosen.T[:, :, None] + np.array([row, column, band])[:, None]
            inside = ((there >= 0) & (there < np.reshape(shape.sides, (3, 1, 1)))).all(axis=0)
            return inside * np.ravel_multi_index(tuple(there), shape.sides, "clip"), inside

        self.neighbours, _ = nearest(NEIGHBOURS, min(bands - 1, 2))
        self.close, inside = nearest(CLOSE_NEIGHBOURS, 0)
        self.inside = inside[:, None].astype(dtype)

        distances = np.hypot(row[:, None] - row, column[:, None] - column)
        distances = np.hypot(distances, BAND_STEP * (band[:, None] - band)).astype(dtype)
        np.fill_diagonal(distances, 1)

        def weights(power: float, extra: float) -> Array:
            earlier = np.triu(distances**-power, 1)
            return earlier / (earlier.sum(axis=0) + extra)

        self.pools = np.stack(
            [np.pad(weights(p, 1e-30), ((bands, 0), (0, 0))) for p in POOL_POWERS]
        )
        self.floors = (POOL_FLOOR + (np.arange(len(row)) == 0)).astype(dtype)
        self.memories = np.stack([3 * weights(0.5, 1), 3 * weights(3, 1)])
        places = [row == r for r in range(7)]
        places += [column == c for c in (0, 1, 2, 3, width - 3, width - 2, width - 1)]
        places += [band == b for b in (0, 1, 2, bands - 1) if bands > 1]
        self.places = np.array(places, dtype)[:, None]
        self.inputs = NEIGHBOURS + 2 * CLOSE_NEIGHBOURS + 5 + len(places)


_geometry = lru_cache(maxsize=4)(Geometry)


@dataclass(frozen=True)
class ContextFeatures:
    """The network's `inputs` (I, B, P) for some pixels, and their `factors` (B, P).

    A factor σ / s is a sign over the local contrast, by which a pixel's innovation is normalized.
    """

    inputs: Array
    factors: Array


@stored("CausalContext")
class Context:
    """Linear prediction of each pixel from earlier ones: e = (x / unit) · `innovation`.

    The innovations e don't depend on a patch's mean. `innovation` is (D, D) and upper triangular
    with a unit diagonal, except for its empty first `bands` columns. E = e · `gains` has about the
    same size at every pixel. Without a `patch`, patches are grey squares.
    """

    innovation: Array
    gains: Array
    unit: float
    patch: PatchShape | None = None

    @property
    def shape(self) -> PatchShape:
        """The patches' shape."""
        side = isqrt(len(self.gains))
        return self.patch or PatchShape(side, side)

    def geometry(self, dtype: np.dtype) -> Geometry:
        """The neighbour indices and pooling weights of the patch shape, in this `dtype`."""
        return _geometry(self.shape, np.dtype(dtype))

    def view(
        self, x: Array, scaled: Array, predicted: Array, pixels: slice = slice(None)
    ) -> ContextFeatures:
        """The network's inputs for the given `pixels`, computed from earlier pixels alone.

        `x` and the innovations E in `scaled` are (B, D), and `predicted` holds x − e at `pixels`.
        """
        geometry = self.geometry(x.dtype)
        neighbours = geometry.neighbours[:, pixels]
        pools = np.abs(scaled) @ geometry.pools[:, :, pixels] + geometry.floors[pixels]
        around = scaled.take(neighbours, axis=1).transpose(1, 0, 2)
        close = x.take(geometry.close[:, pixels], axis=1).transpose(1, 0, 2)
        # The sign of the left and the upper innovation makes a patch and its negative look alike.
        signs = np.where(around[0] + around[1] < SIGN_THRESHOLD, -1, 1).astype(x.dtype)
        factors = signs / pools[0]

        inputs = np.empty((geometry.inputs, *factors.shape), x.dtype)
        squashed = NEIGHBOURS + CLOSE_NEIGHBOURS
        differences = inputs[NEIGHBOURS:squashed]
        sizes = inputs[squashed:][:CLOSE_NEIGHBOURS]
        np.multiply(around, factors, out=inputs[:NEIGHBOURS])
        np.subtract(close, predicted, out=differences)
        differences *= factors / 2
        differences *= geometry.inside[:, :, pixels]
        squash(inputs[:squashed])
        np.abs(inputs[:CLOSE_NEIGHBOURS], out=sizes)
        sizes -= TYPICAL_SIZE
        logs = np.log(pools)
        rest = inputs[squashed + CLOSE_NEIGHBOURS :]
        rest[0] = logs[0] + 0.5
        rest[1:3] = 2 * (logs[1:] - logs[0])
        rest[3] = signs / 2
        rest[4] = 1
        rest[5:] = geometry.places[:, :, pixels]
        return ContextFeatures(inputs, factors)

    def view_with_targets(self, rows: Array) -> tuple[ContextFeatures, Array]:
        """The network's inputs for whole (B, D) patches, and its targets t = σ E / s, (B, P)."""
        bands = self.shape.bands
        x = from_first_pixel(rows, bands) / self.unit
        innovations = x @ self.innovation.astype(x.dtype, copy=False)
        scaled = innovations * self.gains.astype(x.dtype, copy=False)
        view = self.view(x, scaled, (x - innovations)[:, bands:])
        return view, scaled[:, bands:] * view.factors

    def log_det(self, view: ContextFeatures) -> Array:
        """log |det ∂t/∂a| for orthonormal AC coordinates a.

        It is Σ log(g / (s · unit)) + ½ bands · log(height · width).
        """
        height, width, bands = self.shape.sides
        constant = np.log(self.gains[bands:] / self.unit).sum() + bands * np.log(height * width) / 2
        return np.log(np.abs(view.factors)).sum(axis=1, dtype=float) + constant


def from_first_pixel(rows: Array, bands: int) -> Array:
    """Subtract from each band of (B, D) patches its value at the first pixel."""
    pixels = rows.reshape(len(rows), -1, bands)
    return (pixels - pixels[:, :1]).reshape(rows.shape)


def fit_context(rows: Array, shape: PatchShape) -> Context:
    """Fit the linear prediction to (N, D) patches, each normalized to a similar contrast."""
    bands = shape.bands
    rows = without_dc(thinned(rows, MAX_ROWS).astype(float), bands)
    sds = rows.std(axis=1, keepdims=True)
    normalized = rows / (sds + 0.1 * np.median(sds[sds > 0]))
    moments = 0.0
    for patches in (normalized, shape.mirrored(normalized)):
        differences = from_first_pixel(patches, bands)[:, bands:]
        moments = moments + differences.T @ differences
    factor = np.linalg.cholesky(moments)
    diagonal = np.diag(factor)
    of_differences = diagonal[:, None] * solve_triangular(factor, np.eye(len(factor)), lower=True)
    innovation = np.pad(of_differences.T, (bands, 0))
    innovation[:bands] = -innovation.reshape(-1, bands, shape.size).sum(axis=0)
    unit = float(np.abs(rows @ innovation)[:, bands:].mean())
    return Context(innovation, np.pad(np.median(diagonal) / diagonal, (bands, 0)), unit, shape)
