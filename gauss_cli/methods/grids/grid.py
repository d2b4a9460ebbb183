"""What the elastic solver needs of a grid, static or adaptive."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.grids.hats import Level, corner_keys


@stored("Boxes")
class Boxes:
    """Boxes in cell units: integer lower corners and widths, both (B, d)."""

    lower: Array
    widths: Array

    @property
    def centres(self) -> Array:
        """The midpoints, (B, d)."""
        return self.lower + self.widths / 2

    @property
    def volumes(self) -> Array:
        """The products of the sides, (B,)."""
        return self.widths.prod(axis=1, dtype=float)

    @classmethod
    def joined(cls, parts: list["Boxes"]) -> "Boxes":
        """Concatenate several sets of boxes into one."""
        return cls(np.vstack([p.lower for p in parts]), np.vstack([p.widths for p in parts]))

    def corner_keys(self, shape: Array, which: slice | Array = slice(None)) -> Array:
        """Flat indices (B, 2^d) of the corners, on a lattice of `shape` with its ghost nodes."""
        return corner_keys(self.lower[which], self.widths[which], tuple(shape + 2))


class Stiffness(Protocol):
    """The elastic operator A = −μΔ − (λ + μ)∇div, on coefficients of shape (K, d)."""

    def __call__(self, u: Array) -> Array: ...

    def diagonal(self) -> Array:
        """The Laplacian's diagonal, (K, 1)."""

    def solve_roughly(self, force: Array) -> Array:
        """A cheap approximation of A⁻¹ force, for use as a preconditioner."""


@dataclass(frozen=True)
class Grid:
    """A basis, a quadrature for the data term, and the cells that the fold check covers.

    `at_points` (Q, K) and `at_corners` (V, K) take coefficients to the field at the quadrature
    `points` and at the cells' corners. `corners(which)` gives the (B, 2^d) rows in `at_corners`.
    """

    levels: tuple[Level, ...]
    stiffness: Stiffness
    points: Array
    weights: Array
    at_points: sparse.csr_array
    cells: Boxes
    corners: Callable[[slice | Array], Array]
    at_corners: sparse.csr_array

    def hat_levels(self) -> Array:
        """The refinement level of each of the K hat functions."""
        return np.repeat(np.arange(len(self.levels)), [len(level.keys) for level in self.levels])
