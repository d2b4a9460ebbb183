"""Rotations of whitened rows that minimise a function of their smoothed p-th powers."""

from collections.abc import Callable

import numpy as np

from gauss_cli.core.models.whitening import BLOCK
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.core.numerics.descent import Descent, Objective, minimize

# Maps each row's Σ_i |y_i|^p to its cost and to that cost's derivative.
RowCost = Callable[[Array], tuple[Array, Array]]

MAX_ANGLE = 0.3
MIN_SMOOTHING = 1e-3


def sum_of_powers(sums: Array) -> tuple[Array, Array]:
    """The row cost of a model with independent responses, Σ_i |y_i|^p, and its derivative."""
    return sums, np.ones_like(sums)


def rotation_objective(rows: Array, p: float, smoothing: float, cost: RowCost) -> Objective:
    """V ↦ the mean of cost(Σ_i (y_i² + ε)^(p/2)) with y = V x, and its skew-symmetric gradient.

    `rows` is (N, n) float32. A row's ε is `smoothing` times its mean square, which no rotation
    changes. That rounds the cusp alike in faint and in strong patches, and saves iterations.
    """
    count, n = rows.shape
    ones = np.ones(n, np.float32)
    mean_squares = np.einsum("ij,ij->i", rows, rows)[:, None] / n
    epsilon = np.float32(smoothing) * (mean_squares + np.float32(MIN_SMOOTHING))

    def objective(rotation: Array) -> tuple[float, Array]:
        transposed = rotation.T.astype(np.float32)
        total = 0.0
        gradient = np.zeros((n, n))
        for block in blocks(count, BLOCK):
            y = rows[block] @ transposed
            squares = np.square(y)
            squares += epsilon[block]
            slopes = np.log(squares)
            slopes *= np.float32(p / 2 - 1)
            np.exp(slopes, out=slopes)
            squares *= slopes
            costs, weights = cost(squares @ ones)
            total += costs.sum(dtype=float)
            slopes *= y
            if cost is not sum_of_powers:
                slopes *= weights[:, None].astype(np.float32)
            gradient += slopes.T @ y
        return total / count, p / (2 * count) * (gradient - gradient.T)

    return objective


def cayley(rotation: Array, step: Array) -> Array:
    """The Cayley retraction (I − S/2)⁻¹ (I + S/2) V, orthogonal for a skew-symmetric step S."""
    return 2 * np.linalg.solve(np.eye(len(step)) - step / 2, rotation) - rotation


def descend(objective: Objective, start: Array, tolerance: float, max_iterations: int) -> Descent:
    """Minimise an objective over rotations, by L-BFGS with a Cayley retraction."""
    return minimize(objective, start, tolerance, max_iterations, MAX_ANGLE, retract=cayley)


def order_by_contrast(rows: Array) -> Array:
    """The indices that sort rows by their norm, which makes a fit independent of their order."""
    return np.argsort(np.einsum("ij,ij->i", rows, rows), kind="stable")
