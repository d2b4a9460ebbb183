"""The fixed stage of `causal`: each pixel's linear innovation, its gain control and its inputs.

Arrays are (B, D) for B patches of D pixels. The P = D − 1 pixels after the first are predicted.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import isqrt

import numpy as np
from scipy.linalg import solve_triangular

from gauss_cli.models.records import stored
from gauss_cli.numerics import Array, thinned

NEIGHBOURS, CLOSE_NEIGHBOURS, PLACES = 24, 12, 14
INPUTS = NEIGHBOURS + 2 * CLOSE_NEIGHBOURS + 5 + PLACES
POOL_POWERS, POOL_FLOOR = (2, 4, 0), 0.02
# The mean of |squashed(a)|, roughly. Subtracting it centres an input.
TYPICAL_SIZE = 0.8
MAX_ROWS = 50_000
# Not 0: in a flat region rounding would then set the sign, and differently on the way back.
SIGN_THRESHOLD = -1e-5


def squash(values: Array) -> Array:
    """φ(a) = a / √(1 + 0.2 a²), in place."""
    root = np.square(values)
    root *= 0.2
    root += 1
    values /= np.sqrt(root, out=root)
    return values


class Geometry:
    """What follows from a patch's side alone, in one precision.

    Attributes:
        neighbours: (24, P), the nearest earlier pixels. Those outside the patch point at pixel 0.
        inside: (12, 1, P), 1 where a close neighbour lies in the patch.
        pools: (3, D, P), the weights of three means over the earlier pixels.
        memories: (2, P, P), the weights of the network's far and near memory.
        places: (14, 1, P), indicators of the first rows, and of the first and the last columns.
    """

    def __init__(self, side: int, dtype: np.dtype) -> None:
        row, column = np.divmod(np.arange(1, side**2), side)
        offsets = [(up, right) for up in range(5) for right in range(-4, 5) if up or right < 0]
        offsets.sort(key=lambda offset: offset[0] ** 2 + offset[1] ** 2)
        up, right = np.array(offsets[:NEIGHBOURS]).T[:, :, None]
        inside = (row >= up) & (column + right >= 0) & (column + right < side)
        self.neighbours = np.where(inside, (row - up) * side + column + right, 0)
        self.inside = inside[:CLOSE_NEIGHBOURS, None].astype(dtype)

        distances = np.hypot(row[:, None] - row, column[:, None] - column).astype(dtype)
        np.fill_diagonal(distances, 1)

        def weights(power: float, extra: float) -> Array:
            earlier = np.triu(distances**-power, 1)
            return earlier / (earlier.sum(axis=0) + extra)

        self.pools = np.stack([np.pad(weights(p, 1e-30), ((1, 0), (0, 0))) for p in POOL_POWERS])
        self.floors = (POOL_FLOOR + (np.arange(len(row)) == 0)).astype(dtype)
        self.memories = np.stack([3 * weights(0.5, 1), 3 * weights(3, 1)])
        places = [row == r for r in range(7)]
        places += [column == c for c in (0, 1, 2, 3, side - 3, side - 2, side - 1)]
        self.places = np.array(places, dtype)[:, None]


_geometry = lru_cache(maxsize=4)(Geometry)


@dataclass(frozen=True)
class View:
    """What the network sees of some pixels: `inputs` (67, B, P), and σ / s as `factors` (B, P)."""

    inputs: Array
    factors: Array


@stored("CausalContext")
class Context:
    """Innovations e = (x / unit) · `innovation`, which are blind to a patch's mean.

    `innovation` is (D, D) and upper triangular with a unit diagonal, but for its empty first
    column. E = e · `gains` has about the same size at every pixel.
    """

    innovation: Array
    gains: Array
    unit: float

    @property
    def side(self) -> int:
        """The patch's side in pixels."""
        return isqrt(len(self.gains))

    def geometry(self, dtype: np.dtype) -> Geometry:
        """The patch's geometry in this precision."""
        return _geometry(self.side, np.dtype(dtype))

    def view(self, x: Array, scaled: Array, predicted: Array, pixels: slice = slice(None)) -> View:
        """The inputs of the predicted `pixels`, from earlier pixels alone.

        `x` and the innovations E in `scaled` are (B, D), and `predicted` holds x − e at `pixels`.
        """
        geometry = self.geometry(x.dtype)
        neighbours = geometry.neighbours[:, pixels]
        pools = np.abs(scaled) @ geometry.pools[:, :, pixels] + geometry.floors[pixels]
        around = scaled.take(neighbours, axis=1).transpose(1, 0, 2)
        close = x.take(neighbours[:CLOSE_NEIGHBOURS], axis=1).transpose(1, 0, 2)
        # The sign of the left and the upper innovation makes a patch and its negative look alike.
        signs = np.where(around[0] + around[1] < SIGN_THRESHOLD, -1, 1).astype(x.dtype)
        factors = signs / pools[0]

        inputs = np.empty((INPUTS, *factors.shape), x.dtype)
        squashed = NEIGHBOURS + CLOSE_NEIGHBOURS
        differences, sizes = inputs[NEIGHBOURS:squashed], inputs[squashed:][:CLOSE_NEIGHBOURS]
        np.multiply(around, factors, out=inputs[:NEIGHBOURS])
        np.subtract(close, predicted, out=differences)
        differences *= factors / 2
        differences *= geometry.inside[:, :, pixels]
        squash(inputs[:squashed])
        np.abs(inputs[:CLOSE_NEIGHBOURS], out=sizes)
        sizes -= TYPICAL_SIZE
        logs, rest = np.log(pools), inputs[squashed + CLOSE_NEIGHBOURS :]
        rest[0], rest[1:3], rest[3], rest[4] = logs[0] + 0.5, 2 * (logs[1:] - logs[0]), signs / 2, 1
        rest[5:] = geometry.places[:, :, pixels]
        return View(inputs, factors)

    def view_with_targets(self, rows: Array) -> tuple[View, Array]:
        """The view of whole (B, D) patches, and the targets t = σ E / s, of shape (B, P)."""
        x = (rows - rows[:, :1]) / self.unit
        innovations = x @ self.innovation.astype(x.dtype, copy=False)
        scaled = innovations * self.gains.astype(x.dtype, copy=False)
        view = self.view(x, scaled, (x - innovations)[:, 1:])
        return view, scaled[:, 1:] * view.factors

    def log_det(self, view: View) -> Array:
        """log |det ∂t/∂a| for orthonormal AC coordinates a: Σ log(g / (s · unit)) + ½ log D."""
        constant = np.log(self.gains[1:] / self.unit).sum() + np.log(self.side)
        return np.log(np.abs(view.factors)).sum(axis=1, dtype=float) + constant


def mirrored(rows: Array) -> Array:
    """(B, D) patches flipped from left to right."""
    side = isqrt(rows.shape[1])
    return rows.reshape(-1, side, side)[:, :, ::-1].reshape(rows.shape)


def fit_context(rows: Array) -> Context:
    """The linear prediction of (N, D) patches, each weighted as if it had the same contrast."""
    rows = thinned(rows, MAX_ROWS).astype(float)
    rows -= rows.mean(axis=1, keepdims=True)
    sds = rows.std(axis=1, keepdims=True)
    levelled = rows / (sds + 0.1 * np.median(sds[sds > 0]))
    moments = 0.0
    for patches in (levelled, mirrored(levelled)):
        differences = patches[:, 1:] - patches[:, :1]
        moments = moments + differences.T @ differences
    factor = np.linalg.cholesky(moments)
    diagonal = np.diag(factor)
    of_differences = diagonal[:, None] * solve_triangular(factor, np.eye(len(factor)), lower=True)
    innovation = np.pad(of_differences.T, ((1, 0), (1, 0)))
    innovation[0] = -innovation.sum(axis=0)
    unit = float(np.abs(rows @ innovation)[:, 1:].mean())
    return Context(innovation, np.r_[0, np.median(diagonal) / diagonal], unit)
