"""Denoising by groups of similar patches, each with a Gaussian of its own (Lebrun et al. 2013)."""

from itertools import product

import numpy as np

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.restoration.tiles import Canvas, lattice, patches_of

GROUP = 32
STRIDE = 4
# Squares of this many reference patches a side share a search, which goes REACH pixels past them.
SQUARE = 6
REACH = 12


def side_for(bands: int) -> int:
    """The side of the patches to compare. With more bands, smaller ones are distinctive enough."""
    return 7 if bands == 1 else 5


def refined(noisy: Array, pilot: Array, variance: float) -> Array:
    """A better estimate of an (H, W, bands) image than the `pilot`, from its noisy pixels.

    Each reference patch gathers the M nearest in the pilot, with mean m and deviations G (M, D).
    Their noisy patches y become m + (y − m) Gᵀ (G Gᵀ + M σ² I)⁻¹ G, which is Wiener's filter.
    """
    side = min(side_for(noisy.shape[2]), *noisy.shape[:2])
    guesses = patches_of(pilot, side)
    given = patches_of(noisy, side)
    canvas = Canvas(noisy.shape, side)
    squares = []
    for count in guesses.shape[:2]:
        places = lattice(count, min(STRIDE, side))
        squares.append([places[block] for block in blocks(len(places), SQUARE)])
    for rows, columns in product(*squares):
        corners = _nearest(guesses, rows, columns)
        groups = guesses[corners].reshape(*corners[0].shape, -1)
        means = groups.mean(axis=1, keepdims=True)
        groups -= means
        gram = groups @ groups.mT
        group_size = groups.shape[1]
        # The floor keeps float32 from a singular matrix where the noise is tiny.
        ridge = np.maximum(group_size * variance, 1e-4 * gram.max(axis=(1, 2), keepdims=True))
        inverse = np.linalg.inv(gram + ridge * np.eye(group_size, dtype=np.float32))
        cleaned = (
            means + (given[corners].reshape(groups.shape) - means) @ groups.mT @ inverse @ groups
        )
        canvas.add(corners[0].ravel(), corners[1].ravel(), cleaned)
    return canvas.image()


def _nearest(patches: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The top left corners (R, M) of the M nearest patches to each of R reference patches."""
    top = max(rows[0] - REACH, 0)
    left = max(columns[0] - REACH, 0)
    around = patches[top : rows[-1] + REACH + 1, left : columns[-1] + REACH + 1]
    width = around.shape[1]
    candidates = around.reshape(len(around) * width, -1)
    references = ((rows - top)[:, None] * width + columns - left).ravel()
    distances = (
        np.einsum("nd,nd->n", candidates, candidates) / 2 - candidates[references] @ candidates.T
    )
    distances[np.arange(len(references)), references] = -np.inf
    count = min(GROUP, len(candidates))
    down, across = np.divmod(np.argpartition(distances, count - 1, axis=1)[:, :count], width)
    return top + down, left + across
