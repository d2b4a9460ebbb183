"""Denoising by groups of similar patches, with one Gaussian per group (Lebrun et al. 2013)."""

from itertools import product

import numpy as np

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.restoration.tiles import Canvas, Corners, lattice, patches_of

GROUP = 32
PASSES = 2
# The distance between reference patches, unless the patches are smaller.
STRIDE = 6
# A square of this many reference patches a side has one search, which goes REACH pixels past it.
SQUARE = 4
REACH = 12
# Enough bits to number the candidates of one search.
INDEX_BITS = 12
BATCH_VALUES = 400_000


def side_for(bands: int) -> int:
    """The side of the patches to compare. With more bands, smaller ones are distinctive enough."""
    return 7 if bands == 1 else 5


def refined(noisy: Array, pilot: Array, variance: float) -> Array:
    """Improve the estimate `pilot` of an (H, W, bands) float32 image, from its noisy pixels.

    Each reference patch gathers the M nearest in the pilot, with mean m and deviations G (M, D).
    Their noisy patches y become m + (y − m) Gᵀ (G Gᵀ + M σ² I)⁻¹ G, which is Wiener's filter.
    """
    side = min(side_for(noisy.shape[2]), *noisy.shape[:2])
    for round_ in range(PASSES):
        rows, columns = _groups(pilot, side, min(STRIDE, side), round_)
        canvas = Canvas(noisy.shape, side)
        for batch in blocks(len(rows), BATCH_VALUES // (GROUP * side**2 * noisy.shape[2]) + 1):
            indices = canvas.indices(rows[batch], columns[batch])
            canvas.add(indices, _filtered(noisy.take(indices), pilot.take(indices), variance))
        pilot = canvas.image()
    return pilot


def _groups(pilot: Array, side: int, stride: int, round_: int) -> Corners:
    """The corners (R, M) of the M nearest patches to each of R reference patches."""
    patches = patches_of(pilot, side)
    squares = []
    for count in patches.shape[:2]:
        references = lattice(count, stride, round_ % 2 * (stride // 2))
        squares.append([references[block] for block in blocks(len(references), SQUARE)])
    found = [_nearest(patches, rows, columns) for rows, columns in product(*squares)]
    size = min(rows.shape[1] for rows, _ in found)
    return np.vstack([r[:, :size] for r, _ in found]), np.vstack([c[:, :size] for _, c in found])


def _nearest(patches: Array, rows: Array, columns: Array) -> Corners:
    """The corners (R, M) of the nearest patches to a square of references, the nearest first."""
    top = max(rows[0] - REACH, 0)
    left = max(columns[0] - REACH, 0)
    around = patches[top : rows[-1] + REACH + 1, left : columns[-1] + REACH + 1]
    width = around.shape[1]
    candidates = around.reshape(len(around) * width, -1)
    references = ((rows - top)[:, None] * width + columns - left).ravel()
    halves = np.einsum("nd,nd->n", candidates, candidates) / 2
    distances = np.abs(halves - candidates[references] @ candidates.T + halves[references, None])
    # Positive floats sort like their bits. With each candidate's index in the lowest bits, the
    # vectorized `partition` can replace the much slower `argpartition`.
    mask = 2**INDEX_BITS - 1
    keys = distances.view(np.int32) & ~mask | np.arange(len(candidates), dtype=np.int32)
    keys[np.arange(len(references)), references] = references - 2**INDEX_BITS
    count = min(GROUP, len(candidates))
    keys.partition(count - 1, axis=1)
    down, across = np.divmod(np.sort(keys[:, :count], axis=1) & mask, width)
    return top + down, left + across


def _filtered(noisy: Array, pilot: Array, variance: float) -> Array:
    """Wiener-filter (R, M, D) groups of noisy patches, with the covariances of their pilots."""
    size = pilot.shape[1]
    means = np.full((1, size), 1 / size, np.float32) @ pilot
    pilot -= means
    gram = pilot @ pilot.mT.copy()
    diagonals = np.einsum("rmm->rm", gram)
    # The floor keeps the matrix invertible in float32 where the noise is tiny.
    diagonals += np.maximum(size * variance, 1e-4 * diagonals.max(axis=1, keepdims=True))
    basis = _inverse_factors(gram) @ pilot
    return means + (noisy - means) @ basis.mT @ basis


def _inverse_factors(matrices: Array) -> Array:
    """L⁻¹ for each of (R, M, M) positive definite matrices L Lᵀ, by a recursion on blocks.

    For many small matrices this is several times faster than `np.linalg.inv`.
    """
    if matrices.shape[1] == 1:
        return 1 / np.sqrt(matrices)
    half = matrices.shape[1] // 2
    upper = _inverse_factors(matrices[:, :half, :half])
    above = upper @ matrices[:, :half, half:]
    below = above.mT.copy()
    lower = _inverse_factors(matrices[:, half:, half:] - below @ above)
    factors = np.zeros(matrices.shape, matrices.dtype)
    factors[:, :half, :half] = upper
    factors[:, half:, :half] = -lower @ below @ upper
    factors[:, half:, half:] = lower
    return factors
