"""Finding the cell corners where z ↦ z − u(z) nearly folds, and a barrier that opens them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.grids.grid import Grid
from gauss_cli.methods.grids.hats import unit_corners

# A field passes when det(I − ∇u) is at least MIN_DETERMINANT at every corner of every cell.
# The barrier acts below BARRIER_BELOW, on the corners that have been seen below WATCH_BELOW.
MIN_DETERMINANT = 0.1
BARRIER_BELOW = 0.2
WATCH_BELOW = 0.5
BLOCK_CORNERS = 2**17


def tight_corners(grid: Grid, u: Array) -> tuple[Array, Array]:
    """The corners, numbered cell · 2^d + corner, with det(I − ∇u) < WATCH_BELOW, and their dets."""
    d = u.shape[1]
    nodal = grid.at_corners @ u
    sizes = np.linalg.norm(nodal, axis=1)
    # ‖∇u‖_F ≤ g bounds the determinant from below by (1 − g/√d)^d, which clears most cells.
    safe_norm = min(np.sqrt(d) * (1 - WATCH_BELOW ** (1 / d)), 1 - WATCH_BELOW)
    found = [np.empty(0, int)]
    determinants = [np.empty(0)]
    for block in blocks(len(grid.cells.lower), BLOCK_CORNERS >> d):
        rows = grid.corners(block)
        widths = grid.cells.widths[block]
        steepest = 2 * sizes[rows].max(axis=1) * np.linalg.norm(1 / widths, axis=1)
        cells = np.flatnonzero(steepest > safe_norm)
        values = nodal[rows[cells]].reshape(-1, *(2,) * d, d)
        # Along each axis the field is linear, so two corners share each slope.
        slopes = [np.diff(values, axis=j + 1) for j in range(d)]
        squares = np.zeros(values.shape[:-1])
        for j, slope in enumerate(slopes):
            scale = widths[cells, j].reshape(-1, *(1,) * d).astype(float) ** -2
            squares += np.einsum("...k,...k->...", slope, slope) * scale
        cell, corner = np.nonzero(squares.reshape(len(cells), 2**d) > safe_norm**2)
        upper, lower = (
            np.take_along_axis(rows[cells[cell]], end[corner], 1) for end in _edge_ends(d)
        )
        gradients = (nodal[upper] - nodal[lower]) / widths[cells[cell], :, None]
        dets = np.linalg.det(np.eye(d) - gradients)
        tight = dets < WATCH_BELOW
        found.append((((block.start + cells[cell]) << d) + corner)[tight])
        determinants.append(dets[tight])
    return np.concatenate(found), np.concatenate(determinants)


def _edge_ends(d: int) -> tuple[Array, Array]:
    """For each corner and axis, the corners at the two ends of that edge: (2^d, d) each."""
    bits = 1 << np.arange(d)[::-1]
    corner = (unit_corners(d) @ bits)[:, None]
    return corner | bits, corner & ~bits


@dataclass(frozen=True)
class Barrier:
    """½ Σ_corners weight · max(0, BARRIER_BELOW − det(I − ∇u))², over the watched corners."""

    differences: sparse.csr_array
    at_corners: sparse.csr_array
    weights: Array

    @classmethod
    def on(cls, grid: Grid, watched: Array, strength: float) -> "Barrier":
        """The barrier on the `watched` corners, each weighted by `strength` · cell volume / 2^d."""
        d = grid.points.shape[1]
        cell = watched >> d
        corner = watched % 2**d
        rows = grid.corners(cell)
        widths = grid.cells.widths[cell]
        ends = [np.take_along_axis(rows, end[corner], axis=1).ravel() for end in _edge_ends(d)]
        edges = np.arange(widths.size)
        inverse_widths = 1 / widths.ravel()
        differences = sparse.csr_array(
            (np.r_[inverse_widths, -inverse_widths], (np.r_[edges, edges], np.concatenate(ends))),
            (widths.size, grid.at_corners.shape[0]),
        )
        return cls(differences, grid.at_corners, strength * widths.prod(axis=1) / 2**d)

    def __call__(self, u: Array) -> tuple[float, Array]:
        """The barrier and its gradient, from ∂ det J / ∂J = det J · J⁻ᵀ."""
        d = u.shape[1]
        jacobians = np.eye(d) - (self.differences @ (self.at_corners @ u)).reshape(-1, d, d)
        determinants = np.linalg.det(jacobians)
        shortfall = np.maximum(BARRIER_BELOW - determinants, 0)
        acting = (shortfall > 0) & (determinants != 0)
        grad_jacobians = np.zeros_like(jacobians)
        scale = (self.weights * shortfall * determinants)[acting, None, None]
        grad_jacobians[acting] = scale * np.linalg.inv(jacobians[acting]).mT
        gradient = self.at_corners.T @ (self.differences.T @ grad_jacobians.reshape(-1, d))
        return 0.5 * float(self.weights @ shortfall**2), gradient
