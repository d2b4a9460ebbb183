"""The kernel density estimate that `coupling` is trained on: its metric and its bandwidths."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from gauss_cli.core.models.moments import class_residuals
from gauss_cli.core.numerics import Array, blocks

WHITENINGS = (0.0, 0.5, 1.0)
WIDTHS = (0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1.0, 1.4, 2.0)
QUERIES = 600
QUERY_GROUPS = 5
NEIGHBOURS = 5
# Searches go through at most this many rows, so that their time is linear in the table's.
MAX_REFERENCES = 5000
RIDGE = 1e-4


@dataclass(frozen=True)
class Kernel:
    """A Gaussian kernel of bandwidth h = `width`, on the rows u · `metric`."""

    metric: Array
    width: float


def within_covariance(residuals: Array) -> Array:
    """The within-class covariance S (d, d), from the (N, d) residuals from the class means."""
    return residuals.T @ residuals / len(residuals) + RIDGE * np.eye(residuals.shape[1])


def metric_of(covariance: Array, whitening: float) -> Array:
    """The partly whitening metric M = D⁻¹ V (Λ + 0.02)^(−α/2), scaled so that tr(MᵀSM) = d.

    D holds the sds of S, VΛVᵀ is its correlation matrix, and α is `whitening`.
    """
    sds = np.sqrt(np.diag(covariance))
    variances, axes = np.linalg.eigh(covariance / np.outer(sds, sds))
    metric = (axes * (variances + 0.02) ** (-whitening / 2)) @ axes.T / sds[:, None]
    return metric * np.sqrt(len(sds) / np.trace(metric.T @ covariance @ metric))


def choose_kernel(u: Array, labels: Array, rng: np.random.Generator) -> Kernel:
    """The α and h whose Parzen classifier has the best leave-one-out Brier score."""
    covariance = within_covariance(class_residuals(u, labels))
    chosen = rng.permutation(len(u))[:MAX_REFERENCES]
    u = u[chosen]
    labels = labels[chosen]
    residuals = class_residuals(u, labels)
    one_hot = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)
    identities = np.unique(u, axis=0, return_inverse=True)[1].ravel()
    scores = np.zeros((len(WHITENINGS), len(WIDTHS)))
    groups = np.array_split(np.arange(min(QUERIES, len(u))), min(QUERY_GROUPS, len(u)))
    for queries, (a, whitening) in product(groups, enumerate(WHITENINGS)):
        # A metric fitted to the queries too would favour full whitening on wide tables.
        others = within_covariance(np.delete(residuals, queries, axis=0))
        points = (u @ metric_of(others, whitening)).astype(np.float32)
        squares = squared_distances(points[queries], points)
        squares[identities[queries, None] == identities] = 1e30
        squares -= squares.min(axis=1, keepdims=True)
        for b, width in enumerate(WIDTHS):
            exponents = squares * np.float32(-0.5 / width**2)
            votes = np.exp(exponents.clip(-60, 0, out=exponents), out=exponents) @ one_hot
            probabilities = votes / votes.sum(axis=1, keepdims=True)
            scores[a, b] += ((probabilities - one_hot[queries]) ** 2).sum()
    # Among equal scores, the wider kernel is the safer.
    scores = scores / min(QUERIES, len(u)) - 0.002 * np.log(WIDTHS)
    a, b = divmod(int(scores.argmin()), len(WIDTHS))
    return Kernel(metric_of(covariance, WHITENINGS[a]), WIDTHS[b])


def local_scales(points: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Each row's relative bandwidth: its RMS distance to its five nearest of the same class."""
    fraction = min(MAX_REFERENCES / len(points), 1)
    points = points.astype(np.float32)
    mean_squares = np.zeros(len(points))
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        references = points[rows[: max(round(fraction * len(rows)), NEIGHBOURS + 1)]]
        count = min(NEIGHBOURS + 1, len(references))
        for block in blocks(len(rows), 2**18 // len(references)):
            squares = squared_distances(points[rows[block]], references)
            nearest = np.sort(np.partition(squares, count - 1, axis=1)[:, :count], axis=1)
            # A row among the references finds itself first.
            mean_squares[rows[block]] = nearest[:, min(1, count - 1) :].mean(axis=1)
    return np.sqrt(mean_squares / max(mean_squares.mean(), 1e-30)).clip(0.2, 3)


def squared_distances(points: Array, others: Array) -> Array:
    """‖point − other‖² for all pairs of (M, d) and (N, d) rows, of shape (M, N)."""
    squares = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", others, others)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    return squares.clip(0, np.inf, out=squares)
