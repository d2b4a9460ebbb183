"""The static grid (G): a hat function at every node, and finite differences."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.fft import dstn

from gauss_cli.core.numerics import Array
from gauss_cli.methods.grids.grid import Boxes, Grid
from gauss_cli.methods.grids.hats import Level


class StaticStiffness:
    """A = −μΔ − (λ + μ)∇div by central differences, with u = 0 on the ghost nodes."""

    def __init__(self, shape: Array, mu: float, lam: float) -> None:
        self._shape = tuple(shape)
        self._mu = mu
        self._lam = lam
        # The sine transform diagonalises each second difference, with these eigenvalues.
        waves = [2 - 2 * np.cos(np.pi * np.arange(1, n + 1) / (n + 1)) for n in shape]
        along = np.stack(np.meshgrid(*waves, indexing="ij"))
        self._eigenvalues = mu * along.sum(axis=0) + (lam + mu) * along

    def __call__(self, u: Array) -> Array:
        components = self._as_images(u)
        slopes = [_central(component, k) for k, component in enumerate(components)]
        divergence = sum(slopes)
        result = np.empty_like(components)
        for k, component in enumerate(components):
            bends = [_negative_second(component, j) for j in range(len(components))]
            mixed = _central(divergence - slopes[k], k)
            result[k] = self._mu * sum(bends) + (self._lam + self._mu) * (bends[k] - mixed)
        return self._as_rows(result)

    def diagonal(self) -> Array:
        """The Laplacian's diagonal, (K, 1)."""
        return np.full((np.prod(self._shape), 1), 2.0 * len(self._shape))

    def solve_roughly(self, force: Array) -> Array:
        """Precondition: invert A without its mixed derivatives, by sine transforms."""
        transform = partial(dstn, type=1, norm="ortho", axes=range(1, len(self._shape) + 1))
        return self._as_rows(transform(transform(self._as_images(force)) / self._eigenvalues))

    def _as_images(self, u: Array) -> Array:
        return np.ascontiguousarray(u.T).reshape(-1, *self._shape)

    def _as_rows(self, images: Array) -> Array:
        return np.ascontiguousarray(images.reshape(len(images), -1).T)


def _add_neighbours(result: Array, image: Array, axis: int, before: float, after: float) -> Array:
    target = np.moveaxis(result, axis, 0)
    source = np.moveaxis(image, axis, 0)
    target[1:] += before * source[:-1]
    target[:-1] += after * source[1:]
    return result


def _central(image: Array, axis: int) -> Array:
    return _add_neighbours(np.zeros_like(image), image, axis, -0.5, 0.5)


def _negative_second(image: Array, axis: int) -> Array:
    return _add_neighbours(2 * image, image, axis, -1, -1)


def static_grid(shape: Array, mu: float, lam: float) -> Grid:
    """The full grid with shape_j nodes per axis. Its quadrature is the sum over its nodes."""
    d = len(shape)
    nodes = np.indices(tuple(shape)).reshape(d, -1).T + 1
    keys = np.asarray(np.ravel_multi_index(tuple(nodes.T), tuple(shape + 2)))
    lower = np.indices(tuple(shape + 1), np.int32).reshape(d, -1).T
    cells = Boxes(lower, np.broadcast_to(1, lower.shape))
    ones = np.ones(len(keys))
    return Grid(
        levels=(Level(tuple(np.arange(n + 2) for n in shape), keys),),
        stiffness=StaticStiffness(shape, mu, lam),
        points=nodes.astype(float),
        weights=ones,
        at_points=sparse.eye_array(len(keys), format="csr"),
        cells=cells,
        corners=partial(cells.corner_keys, shape),
        at_corners=sparse.csr_array(
            (ones, (keys, np.arange(len(keys)))), (np.prod(shape + 2), len(keys))
        ),
    )
