"""The adaptive grid (accG): hierarchical hat functions on a tree, and its quadrature."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import prod

import numpy as np
import scipy
from scipy import sparse
from scipy.linalg.lapack import dpotrs

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.grids.grid import Boxes, Grid
from gauss_cli.methods.grids.hats import Level, hat_matrix
from gauss_cli.methods.grids.tree import BoxTree, DensityFunction, support_cells

POINTS_PER_LEAF = 4
# On a small tree more points cost next to nothing, and keep the field from fitting their noise.
MIN_POINTS = 2000
# The preconditioner is exact on this many of the coarsest hats, and diagonal on the rest.
FACTORED_HATS = 1500
BLOCK_PAIRS = 2**19


class AdaptiveStiffness:
    """The elastic stiffness matrix A of the static grid, restricted to the adaptive hat functions.

    `_products[j, k]` holds Σ_nodes ∂_j hat_a · ∂_k hat_b, which is symmetric in j, k and in a, b.
    So only its lower triangle is kept, with half its diagonal, beside a transposed view of that.
    """

    def __init__(self, levels: tuple[Level, ...], mu: float, lam: float) -> None:
        self._mu = mu
        self._lam = lam
        # A large matrix is bound by memory, and float32 is far finer than the solver's tolerance.
        is_large = sum(len(level.keys) for level in levels) > FACTORED_HATS
        self._dtype = np.dtype(np.float32 if is_large else float)
        triangles = _assemble(levels, self._dtype)
        self._products = {axes: (triangle, triangle.T) for axes, triangle in triangles.items()}
        d = len(levels[0].knots)
        triangle = sum((triangles[j, j] for j in range(1, d)), triangles[0, 0])
        self._laplacian = (triangle + triangle.T).tocsr()
        self._diagonal = self._laplacian.diagonal()[:, None]
        coarsest = self._laplacian[:FACTORED_HATS, :FACTORED_HATS]
        self._factor = np.asfortranarray(np.linalg.cholesky(coarsest.toarray().astype(float)).T)

    def __call__(self, u: Array) -> Array:
        # scipy multiplies by one contiguous vector several times faster than by a few columns.
        components = np.ascontiguousarray(u.T, self._dtype)
        result = np.stack([self._mu * (self._laplacian @ component) for component in components])
        for (j, k), (lower, upper) in self._products.items():
            for into, of in {(j, k), (k, j)}:
                product = lower @ components[of] + upper @ components[of]
                result[into] += (self._lam + self._mu) * product
        return np.ascontiguousarray(result.T, float)

    def diagonal(self) -> Array:
        """The Laplacian's diagonal, (K, 1)."""
        return self._diagonal

    def solve_roughly(self, force: Array) -> Array:
        """A preconditioner: the exact Laplacian on the coarsest hats, its diagonal elsewhere."""
        u = force / self.diagonal()
        u[:FACTORED_HATS] = dpotrs(self._factor, force[:FACTORED_HATS])[0]
        return u / (self._mu + (self._lam + self._mu) / u.shape[1])


def _axis_factors(fine: Array, coarse: Array) -> Array:
    """The 1-D inner products between each fine hat function and the three nearest coarse ones.

    Returns (4, len(fine), 3): the coarse knot's number, then the sums of a·b, of the forward
    differences' products, and of a times b's central difference. Nothing here grows with the
    number of nodes, since a coarse hat is a sum of fine ones and those sums have closed forms.
    """
    widths = np.diff(fine).astype(float)
    same_hat = (2 * widths**2 + 1) / (6 * widths)
    across = (widths**2 - 1) / (6 * widths)
    nearest = np.searchsorted(coarse, fine, "right")[:, None] + np.arange(-2, 1)
    inner = np.arange(1, len(fine) - 1)
    # The coarse hats' values at each inner fine knot's left neighbour, itself and its right one.
    place = np.interp(fine, coarse, np.arange(len(coarse)))
    left, middle, right = (
        np.maximum(1 - np.abs(place[inner + shift, None] - nearest[inner]), 0)
        for shift in (-1, 0, 1)
    )
    before = (inner - 1)[:, None]
    after = inner[:, None]
    factors = np.zeros((4, len(fine), 3))
    factors[0] = nearest
    factors[1, inner] = (
        across[before] * left
        + (same_hat[before] + same_hat[after]) * middle
        + across[after] * right
    )
    factors[2, inner] = (middle - left) / widths[before] + (middle - right) / widths[after]
    factors[3, inner] = (right - left) / 2
    return factors


def _overlaps(fine: Level, coarse: Level) -> Iterator[tuple[Array, Array, Array]]:
    """Yield blocks of overlapping fine and coarse hat functions, with (3, d, pairs) factors."""
    d = len(fine.knots)
    tables = [_axis_factors(*pair) for pair in zip(fine.knots, coarse.knots, strict=True)]
    choices = np.indices((3,) * d).reshape(d, -1)
    indices = fine.indices()
    for block in blocks(len(indices), BLOCK_PAIRS // 3**d):
        near = [table[:, i] for table, i in zip(tables, indices[block].T, strict=True)]
        # Knot −1 is clipped to the ghost, which has no hat.
        knots = [axis[0][:, c].astype(np.int64) for axis, c in zip(near, choices, strict=True)]
        hats = coarse.find(np.ravel_multi_index(knots, coarse.shape, mode="clip"))
        touches = [
            np.take(axis[1:].any(axis=0), c, 1) for axis, c in zip(near, choices, strict=True)
        ]
        rows, which = np.nonzero((hats >= 0) & np.all(touches, axis=0))
        factors = [axis[1:, rows, c[which]] for axis, c in zip(near, choices, strict=True)]
        yield rows + block.start, hats[rows, which], np.stack(factors, axis=1)


def _assemble(
    levels: tuple[Level, ...], dtype: np.dtype
) -> dict[tuple[int, int], sparse.csr_array]:
    d = len(levels[0].knots)
    firsts = np.cumsum([0, *(len(level.keys) for level in levels)])
    entries = defaultdict(list)
    for a, b in combinations_with_replacement(range(len(levels)), 2):
        for fine, coarse, factors in _overlaps(levels[b], levels[a]):
            pairs = np.array([fine + firsts[b], coarse + firsts[a]], np.int32)
            lower = pairs[1] <= pairs[0]
            pairs = pairs[:, lower]
            (mass, stiffness, difference) = factors[:, :, lower]
            half_on_diagonal = np.where(pairs[0] == pairs[1], 0.5, 1.0)
            for j, k in combinations_with_replacement(range(d), 2):
                values = stiffness[j] if j == k else -difference[j] * difference[k]
                others = (mass[axis] for axis in range(d) if axis not in (j, k))
                values = prod(others, start=values * half_on_diagonal)
                kept = np.flatnonzero(values)
                entries[j, k].append((values[kept].astype(dtype), pairs.take(kept, axis=1)))

    products = {}
    for axes in list(entries):
        values, pairs = (
            np.concatenate(part, axis=-1) for part in zip(*entries.pop(axes), strict=True)
        )
        products[axes] = sparse.csr_array((values, tuple(pairs)), (firsts[-1], firsts[-1]))
    return products


def leaf_quadrature(leaves: Boxes, target: DensityFunction) -> tuple[Array, Array]:
    """Sobol points (Q, d), allocated to the leaves by volume · √T, and their quadrature weights."""
    volumes = leaves.volumes
    masses = volumes * np.sqrt(target(leaves.centres)) + 1e-300
    total = max(POINTS_PER_LEAF * len(masses), MIN_POINTS)
    counts = np.maximum(np.rint(total * masses / masses.sum()), 1)
    leaf = np.repeat(np.arange(len(counts)), counts.astype(int))
    sequence = scipy.stats.qmc.Sobol(leaves.lower.shape[1], rng=0)
    sobol = sequence.random_base2(len(leaf).bit_length())
    return leaves.lower[leaf] + sobol[: len(leaf)] * leaves.widths[leaf], (volumes / counts)[leaf]


def adaptive_grid(
    tree: BoxTree, shape: Array, target: DensityFunction, mu: float, lam: float
) -> Grid:
    """Build the adaptive grid of a tree. Its quadrature points follow the density `target`."""
    # Hats reach past their own leaves. At any point the field is multilinear in the finest of these
    # cells around it, since finer hats vanish there.
    cells = Boxes.joined([support_cells(level) for level in tree.levels])
    cell_corners = cells.corner_keys(shape)
    keys = np.unique(cell_corners)
    rows = np.searchsorted(keys, cell_corners)
    corners = np.stack(np.unravel_index(keys, tuple(shape + 2)), axis=1)
    points, weights = leaf_quadrature(tree.leaves, target)
    return Grid(
        levels=tree.levels,
        stiffness=AdaptiveStiffness(tree.levels, mu, lam),
        points=points,
        weights=weights,
        at_points=hat_matrix(tree.levels, points),
        cells=cells,
        corners=rows.__getitem__,
        at_corners=hat_matrix(tree.levels, corners.astype(float)),
    )
