"""Training `GMM`: EM on minibatches, which grows the mixture by splitting its components."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from gauss_cli.core import limits
from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.core.progress import metered
from gauss_cli.methods.bases.patch_model import WhitenedRows
from gauss_cli.methods.mixture.density import Mixture
from gauss_cli.methods.mixture.model import MixtureModel
from gauss_cli.methods.mixture.spec import MixtureOptions

# By default there are no more components than this, nor more values in their covariances.
MAX_COMPONENTS = 200
MAX_VALUES = 1_500_000
GROWTH = 1.5
# The number of rows per component and dimension: for the default K, and in a minibatch.
ROWS_FOR_DEFAULT = 20
ROWS_IN_BATCH = 10
MIN_BATCH = 10_000
SHARD_ROWS = 4096
# A covariance is shrunk toward a sphere as if by this many rows.
PRIOR_ROWS = 3
MIN_RESPONSIBILITY = 0.01


def fit(training: WhitenedRows, rng: np.random.Generator, options: MixtureOptions) -> Trained:
    """Fit a Gaussian mixture to the whitened rows."""
    y = training.sample.responses(training.basis)
    count, n = y.shape
    wanted = options.components or _default_size(count, n)
    limits.check(wanted * n**2, limits.MIXTURE_VALUES, "covariances", "Use fewer components.")
    mixture = Mixture(np.ones(1), np.zeros((1, n)), np.eye(n)[None])
    plan = _plan(wanted, y.shape, options.steps)
    order = rng.permutation(count)
    used = 0
    with parallel_map() as each:
        for size, rows in metered(plan, "Fitting the mixture", sum(map(_work, plan)), _work):
            batch = y if rows == count else y[order.take(np.arange(used, used + rows), mode="wrap")]
            used += rows
            mixture = em_step(_split(mixture, size, rng), batch, options.ridge, each)
    summary = {"components": float(len(mixture.weights))}
    return Trained(MixtureModel(training.basis, mixture), summary=summary)


def _default_size(count: int, n: int) -> int:
    most = min(MAX_COMPONENTS, MAX_VALUES // n**2)
    return max(min(count // (ROWS_FOR_DEFAULT * n), most), 1)


def _plan(wanted: int, shape: tuple[int, ...], steps: int) -> list[tuple[int, int]]:
    """The component count and batch size of each EM step. The last batches grow to all rows."""
    (count, n) = shape
    sizes = [wanted]
    while sizes[0] > 2:
        sizes.insert(0, int(sizes[0] / GROWTH))
    batches = [min(max(ROWS_IN_BATCH * size * n, MIN_BATCH), count) for size in sizes]
    plan = [step for step in zip(sizes, batches, strict=True) for _ in range(steps)]
    last_batches = np.geomspace(batches[-1], count, 2 * steps)
    return plan + [(wanted, round(rows)) for rows in last_batches]


def _work(step: tuple[int, int]) -> int:
    return step[0] * step[1]


def _split(mixture: Mixture, size: int, rng: np.random.Generator) -> Mixture:
    """Grow the mixture to `size`, by splitting its heaviest components into perturbed pairs."""
    if len(mixture.weights) == size:
        return mixture
    weights, means, covariances = map(list, (mixture.weights, mixture.means, mixture.covariances))
    while len(weights) < size:
        k = int(np.argmax(weights))
        shift = 0.3 * np.linalg.cholesky(covariances[k]) @ rng.standard_normal(len(means[k]))
        stretch = 1 + len(shift) ** -0.5
        weights[k : k + 1] = weights[k] / 2, weights[k] / 2
        means[k : k + 1] = means[k] + shift, means[k] - shift
        covariances[k : k + 1] = covariances[k] * stretch, covariances[k] / stretch
    return Mixture(np.array(weights), np.array(means), np.array(covariances))


def em_step(mixture: Mixture, y: Array, ridge: float, each: Callable[..., Any] = map) -> Mixture:
    """One EM step on (N, n) rows. A component with less than one row's weight is dropped.

    `each` is a `map`, which may use threads.
    """

    def responsibilities_of(block: slice) -> sparse.csr_array:
        responsibilities = mixture.responsibilities(y[block])
        return sparse.csr_array(
            responsibilities
            * (responsibilities >= min(MIN_RESPONSIBILITY, 0.5 / len(responsibilities)))
        )

    responsibilities = sparse.hstack(
        list(each(responsibilities_of, blocks(len(y), SHARD_ROWS))), format="csr"
    )
    counts = responsibilities.sum(axis=1, dtype=float)
    alive = np.flatnonzero(counts >= min(1, counts.max()))
    parts = [slice(*responsibilities.indptr[k : k + 2]) for k in alive]
    arguments = (
        (responsibilities.indices[part] for part in parts),
        (responsibilities.data[part] for part in parts),
    )
    means, covariances = zip(*each(partial(_moments, y, ridge), *arguments), strict=True)
    return Mixture(counts[alive] / counts[alive].sum(), np.array(means), np.array(covariances))


def _moments(
    y: Array, ridge: float, indices: Array, responsibilities: Array
) -> tuple[Array, Array]:
    """One component's mean and shrunk covariance."""
    rows = y[indices]
    count = responsibilities.sum(dtype=float)
    mean = responsibilities @ rows / np.float32(count)
    rows -= mean
    rows *= np.sqrt(responsibilities)[:, None]
    scatter = (rows.T @ rows).astype(float)
    sphere = np.trace(scatter) / count / len(mean)
    identity = np.eye(len(mean))
    shrunk = (scatter + PRIOR_ROWS * sphere * identity) / (count + PRIOR_ROWS)
    return mean.astype(float), shrunk + ridge * identity
