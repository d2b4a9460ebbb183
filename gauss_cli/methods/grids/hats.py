"""Bases of multilinear hat functions, in which both grids write their displacement field."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import sparse

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, blocks

BLOCK_CORNERS = 2**18


def unit_corners(d: int) -> Array:
    """The (2^d, d) corners of the unit cube. The last axis varies fastest."""
    return np.array(list(product((0, 1), repeat=d)))


def corner_keys(lower: Array, widths: Array, shape: tuple[int, ...]) -> Array:
    """Flat indices (B, 2^d), in an array of `shape`, of the corners of (B, d) boxes."""
    strides = np.cumprod([1, *shape[:0:-1]])[::-1]
    return (lower @ strides)[:, None] + (widths * strides) @ unit_corners(len(shape)).T


def tensor_product(factors: Array) -> Array:
    """Multiply (M, d, 2) weights of each axis's two ends into (M, 2^d) weights of the corners."""
    weights = factors[:, 0]
    for axis in range(1, factors.shape[1]):
        weights = (weights[:, :, None] * factors[:, axis, None, :]).reshape(len(factors), -1)
    return weights


@stored("Level")
class Level:
    """One level of hat functions, on a tensor grid whose knots include the boundary nodes.

    `keys` are the sorted flat indices, in that grid, of the knots that carry a hat function.
    """

    knots: tuple[Array, ...]
    keys: Array

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of knots on each axis."""
        return tuple(len(knots) for knots in self.knots)

    def indices(self) -> Array:
        """Each hat function's knot index on each axis, (K, d)."""
        return np.stack(np.unravel_index(self.keys, self.shape), axis=1)

    def find(self, keys: Array) -> Array:
        """The index of the hat function with each flat key, or −1 if there is none."""
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)

    def locate(self, points: Array) -> tuple[Array, Array, Array]:
        """The hat functions (M, 2^d) at the corners of each point's cell, and their 1-D factors.

        Those are the values and the slopes (M, d, 2) of the cell's two ends; zero off the grid.
        """
        cell = np.empty(points.shape, np.int64)
        fraction = np.empty(points.shape)
        width = np.empty(points.shape)
        for axis, knots in enumerate(self.knots):
            below = np.searchsorted(knots[1:-1], points[:, axis], side="right")
            cell[:, axis] = below
            width[:, axis] = np.diff(knots)[below]
            fraction[:, axis] = (points[:, axis] - knots[below]) / width[:, axis]
        inside = ((fraction >= 0) & (fraction <= 1))[:, :, None]
        values = np.stack([1 - fraction, fraction], axis=2) * inside
        slopes = np.stack([-1 / width, 1 / width], axis=2) * inside
        return self.find(corner_keys(cell, np.ones_like(cell), self.shape)), values, slopes


def _located(levels: tuple[Level, ...], points: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield `Level.locate` for each level, with the hat functions numbered through all levels."""
    first = 0
    for level in levels:
        hats, values, slopes = level.locate(points)
        yield np.where(hats >= 0, hats + first, -1), values, slopes
        first += len(level.keys)


def hat_matrix(levels: tuple[Level, ...], points: Array) -> sparse.csr_array:
    """The sparse (M, K) matrix of all hat functions' values at (M, d) points."""
    count = sum(len(level.keys) for level in levels)
    parts = []
    for block in blocks(len(points), BLOCK_CORNERS >> points.shape[1]):
        located = list(_located(levels, points[block]))
        hats = np.hstack([hats for hats, _, _ in located])
        weights = np.hstack([tensor_product(values) for _, values, _ in located])
        used = (hats >= 0) & (weights != 0)
        starts = np.concatenate([[0], used.sum(axis=1).cumsum()])
        entries = weights[used], hats[used].astype(np.int32), starts.astype(np.int32)
        parts.append(sparse.csr_array(entries, (len(hats), count)))
    return sparse.vstack(parts, format="csr")


@stored("Field")
class Field:
    """A displacement field u(z) = Σ_k coefficients_k · hat_k(z), in units of grid cells."""

    levels: tuple[Level, ...]
    coefficients: Array

    def __call__(self, points: Array) -> Array:
        return hat_matrix(self.levels, points) @ self.coefficients

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        """The displacement u (M, d) at points, and ∇u (M, d, d) with ∂u_k/∂z_j at [:, k, j]."""
        count, d = points.shape
        displacement = np.zeros((count, d))
        gradient = np.zeros((count, d, d))
        for hats, values, slopes in _located(self.levels, points):
            corners = self.coefficients[hats] * (hats >= 0)[:, :, None]
            displacement += np.einsum("mc,mck->mk", tensor_product(values), corners)
            for axis in range(d):
                factors = values.copy()
                factors[:, axis] = slopes[:, axis]
                gradient[:, :, axis] += np.einsum("mc,mck->mk", tensor_product(factors), corners)
        return displacement, gradient
