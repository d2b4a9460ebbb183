"""The ICA and Hadamard rotations of symmetrically whitened rows."""

from dataclasses import replace
from math import isqrt

import numpy as np
from scipy.fft import dct

from gauss_cli.core.errors import warn
from gauss_cli.core.models.whitening import BLOCK, Whitening
from gauss_cli.core.numerics import Array, blocks, thinned
from gauss_cli.core.numerics.descent import Descent
from gauss_cli.methods.bases.options import Basis, IcaOptions
from gauss_cli.methods.bases.rotation import (
    descend,
    order_by_contrast,
    rotation_objective,
    sum_of_powers,
)

ROUGH_ITERATIONS = 30
ROUGH_ROWS_PER_DIMENSION = 50
ROUGH_SMOOTHING = 0.5
FINE_SMOOTHING = 0.1
KURTOSIS_ROWS = 20_000


def basis_named(name: Basis, symmetric: Whitening, ica_rotation: Array) -> Whitening:
    """The SYM, ICA or HAD basis, from the symmetric whitening and ICA's (n, n) rotation."""
    if name == Basis.SYM:
        return symmetric
    ica = symmetric.rotated(ica_rotation)
    return ica if name == Basis.ICA else ica.rotated(even_mixing(len(ica_rotation)))


def fit_ica(rows: Array, options: IcaOptions, rng: np.random.Generator) -> Descent:
    """The rotation V (n, n) that minimises Σ |V x|^p over whitened (N, n) rows.

    A rough pass, on a strongly smoothed cost and a third of the rows, gets close to the optimum
    first.
    """
    count, n = rows.shape
    if options.start == "fastica":
        start = _fastica(rows, rng)
    else:
        stride = np.clip(count // (ROUGH_ROWS_PER_DIMENSION * n), 1, 3)
        subset = rows[order_by_contrast(rows)[::stride]]
        rough = rotation_objective(subset, options.p, ROUGH_SMOOTHING, sum_of_powers)
        start = descend(rough, np.eye(n), options.tolerance / 100, ROUGH_ITERATIONS).point
    fine = rotation_objective(rows, options.p, FINE_SMOOTHING, sum_of_powers)
    descent = descend(fine, start, options.tolerance, options.max_iterations)
    descent.warn_if_not_converged(Basis.ICA, options.tolerance, "ica.max_iterations")
    return replace(descent, point=_unmix_light_tails(rows, descent.point, options))


def _unmix_light_tails(rows: Array, rotation: Array, options: IcaOptions) -> Array:
    """Separate any sub-Gaussian sources under p = 4, since a p below 2 mixes them.

    Natural images have no such response.
    """
    sample = rows[thinned(order_by_contrast(rows), KURTOSIS_ROWS)]
    fourth_powers = 0.0
    for block in blocks(len(sample), BLOCK):
        squares = np.square(sample[block] @ rotation.T.astype(np.float32))
        fourth_powers = fourth_powers + np.square(squares).sum(axis=0, dtype=float)
    light = np.flatnonzero(fourth_powers < 3 * len(sample))
    if len(light) < 2 or options.p >= 2:
        return rotation
    responses = rows @ rotation[light].T.astype(np.float32)
    objective = rotation_objective(responses, 4.0, FINE_SMOOTHING, sum_of_powers)
    descent = descend(
        objective, np.eye(len(light)), options.tolerance / 1000, options.max_iterations
    )
    rotation = rotation.copy()
    rotation[light] = descent.point @ rotation[light]
    return rotation


def _fastica(rows: Array, rng: np.random.Generator) -> Array:
    from sklearn.decomposition import FastICA  # Slow to import, and seldom needed.

    unmixing = FastICA(whiten=False, random_state=rng.integers(2**31)).fit(rows).components_
    left, _, right = np.linalg.svd(unmixing.astype(float))
    return left @ right


def hadamard(n: int) -> Array | None:
    """An (n, n) matrix of ±1 with H Hᵀ = n I, by Paley's first construction and doubling."""
    if n == 1:
        return np.ones((1, 1))
    prime = n - 1
    if n % 4 == 0 and all(prime % factor for factor in range(2, isqrt(prime) + 1)):
        character = np.full(prime, -1.0)
        character[np.arange(prime) ** 2 % prime] = 1
        matrix = np.ones((n, n))
        matrix[1:, 0] = -1
        matrix[1:, 1:] = character[np.subtract.outer(range(prime), range(prime)) % prime]
        return matrix
    half = hadamard(n // 2) if n % 2 == 0 else None
    return None if half is None else np.block([[half, half], [half, -half]])


def even_mixing(n: int) -> Array:
    """An orthogonal matrix that mixes evenly: Hadamard's if possible, else the DCT-II."""
    matrix = hadamard(n)
    if matrix is not None:
        return matrix / np.sqrt(n)

    return dct(np.eye(n), norm="ortho", axis=0)


def warn_without_hadamard(basis: str, n: int) -> None:
    """Warn if the HAD basis has to use the DCT-II, for lack of a Hadamard matrix of size n."""
    if basis == Basis.HAD and hadamard(n) is None:
        warn(f"No Hadamard matrix is built for {n} dimensions, so HAD mixes with the DCT-II.")
