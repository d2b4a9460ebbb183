"""A mixture model of numeric and categorical columns with exact marginals, and its fit by EM."""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array, softmax_and_logsumexp
from gauss_cli.methods.information.variables import Side
from gauss_cli.methods.information.views import View, log_student
from gauss_cli.methods.mixture.density import MIN_LOG_RESPONSIBILITY

# A component in d dimensions needs this many times d + 1 rows.
ROWS_PER_DIMENSION = 3
# A component's category probabilities are shrunk toward the overall ones, by this many rows.
PRIOR_ROWS = 0.5
POOLED_PRIOR_ROWS = 0.05
# Keeps a covariance positive where one column is a copy of another.
RIDGE = 1e-6
MAX_ITERATIONS = 40
# EM stops when an iteration gains fewer nats per row than this.
TOLERANCE = 4e-4
MIN_ITERATIONS = 4


@dataclass(frozen=True)
class Joint:
    """p(s, c) = Σₖ πₖ t_ν(s; μₖ, Σₖ) Πⱼ θₖⱼ(cⱼ), for numeric scores s and category indices c.

    `weights` is (K,), `means` (K, d) and `scatters` (K, d, d). `log_ratios` has a (K, categories)
    table for each categorical column: log θₖⱼ minus the log of the category's overall frequency.
    """

    weights: Array
    means: Array
    scatters: Array
    log_ratios: list[Array]

    def log_density(self, view: View, sides: list[Side]) -> Array:
        """The marginal log density (N,) of the columns that belong to these sides."""
        numbers, categories = np.split(np.isin(view.sides, sides), [len(view.scores)])
        log_ratios = [
            table for table, is_kept in zip(self.log_ratios, categories, strict=True) if is_kept
        ]
        scatters = self.scatters[:, numbers][:, :, numbers]
        marginal = Joint(self.weights, self.means[:, numbers], scatters, log_ratios)
        step = _EStep(marginal, view.scores[numbers], view.codes[categories], view.nu)
        return step.log_densities.astype(float)


class _EStep:
    """The E step: a mixture's responsibilities for some rows, and the whitened rows."""

    def __init__(self, joint: Joint, scores: Array, codes: Array, nu: float) -> None:
        self.joint = joint
        self.factors = np.linalg.cholesky(joint.scatters)
        count, dimensions = joint.means.shape
        unmixing = np.linalg.inv(self.factors)
        affine = np.concatenate([unmixing, -unmixing @ joint.means[:, :, None]], axis=2)
        affine = affine.reshape(count * dimensions, dimensions + 1).astype(np.float32)
        with_ones = np.vstack([scores, np.ones((1, scores.shape[1]), np.float32)])
        # Each component's whitened rows, (K, d, N).
        self.white = (affine @ with_ones).reshape(count, dimensions, scores.shape[1])
        self.squares = np.einsum("kdn,kdn->kn", self.white, self.white)
        log_dets = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        logs = log_student(self.squares, dimensions, nu)
        logs += (np.log(joint.weights) - log_dets).astype(np.float32)[:, None]
        for table, column in zip(joint.log_ratios, codes, strict=True):
            logs += table.take(column, axis=1)
        self.resp, self.log_densities = softmax_and_logsumexp(logs, MIN_LOG_RESPONSIBILITY)


def min_rows(dimensions: int) -> int:
    """The fewest rows that can support a component of this dimension."""
    return ROWS_PER_DIMENSION * (dimensions + 1)


def fit_groups(view: View, groups: Array) -> Joint:
    """Run EM, starting with one component for each value of the (N,) `groups`."""
    dimensions = len(view.scores)
    count = groups.max() + 1
    log_ratios = [np.zeros((1, len(column)), np.float32) for column in view.frequencies]
    standard = Joint(np.ones(1), np.zeros((1, dimensions)), np.eye(dimensions)[None], log_ratios)
    resp = (groups == np.arange(count)[:, None]).astype(np.float32)
    step = _EStep(standard, view.scores, view.codes, view.nu)
    return _converged(view, _maximised(view, step, np.zeros(count, int), resp))


def fit_pooled(view: View, groups: Array) -> Joint:
    """Fit one Gaussian to each of the (N,) `groups`, with a pooled covariance as in LDA.

    Unlike separate covariances, this needs only a few rows in each group.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    resp = (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)
    counts = resp.sum(axis=1, dtype=float)
    means = resp @ view.scores.T / counts[:, None]
    residuals = view.scores.T - means[groups]
    pooled = residuals.T @ residuals / max(len(groups) - len(counts), 1)
    scatters = np.tile(pooled + RIDGE * np.eye(len(pooled)), (len(counts), 1, 1))
    log_ratios = [
        _log_ratios(resp, counts, codes, overall, POOLED_PRIOR_ROWS)
        for codes, overall in zip(view.codes, view.frequencies, strict=True)
    ]
    return Joint(counts / counts.sum(), means, scatters, log_ratios)


def fit_halves(view: View, joint: Joint, rng: np.random.Generator) -> Joint:
    """Split each component that has enough rows in two, and run EM.

    A split follows the component's longest axis. It also depends on the distance from the centre
    and on random subsets of the categories, so that EM can find such structure too.
    """
    step = _EStep(joint, view.scores, view.codes, view.nu)
    count, dimensions = joint.means.shape
    offsets = np.zeros(step.resp.shape)
    if dimensions:
        longest = np.linalg.svd(step.factors).Vh[:, :1]
        distances = (step.squares - dimensions) / np.sqrt(2 * dimensions)
        offsets += (longest @ step.white)[:, 0] + 0.5 * distances
    for frequencies, codes in zip(view.frequencies, view.codes, strict=True):
        offsets += 0.5 * rng.normal(size=(count, len(frequencies))).take(codes, axis=1)
    outer = np.where(offsets > 0, step.resp, 0)
    inner = step.resp - outer
    stays_whole = np.minimum(outer.sum(axis=1), inner.sum(axis=1)) < 2 * min_rows(dimensions)
    inner[stays_whole] = step.resp[stays_whole]
    outer[stays_whole] = 0
    parents = np.tile(np.arange(count), 2)
    return _converged(view, _maximised(view, step, parents, np.vstack([inner, outer])))


def _converged(view: View, joint: Joint) -> Joint:
    last = -np.inf
    for iteration in range(MAX_ITERATIONS):
        step = _EStep(joint, view.scores, view.codes, view.nu)
        mean = step.log_densities.mean(dtype=float)
        is_due = iteration >= MIN_ITERATIONS or len(joint.weights) == 1
        if is_due and abs(mean - last) < TOLERANCE:
            break
        last = mean
        joint = _maximised(view, step, np.arange(len(joint.weights)), step.resp)
    return joint


def _maximised(view: View, step: _EStep, parents: Array, resp: Array) -> Joint:
    """The M step for (K, N) responsibilities. Components with too few rows are dropped.

    Moments are computed in the whitened coordinates of each component's parent, where float32 is
    accurate enough.
    """
    dimensions = len(view.scores)
    counts = resp.sum(axis=1, dtype=float)
    is_alive = counts >= min(min_rows(dimensions), counts.max())
    white = step.white
    squares = step.squares
    if not is_alive.all() or len(parents) != len(white):
        parents, resp, counts = (a[is_alive] for a in (parents, resp, counts))
        white = white[parents]
        squares = squares[parents]
    # A t gives far rows less weight. Dividing by the weights' own sum converges faster.
    weights = resp if view.nu == np.inf else resp / (view.nu + squares)
    totals = weights.sum(axis=1, dtype=float)[:, None, None]
    means = white @ weights[:, :, None] / totals
    scatters = (white * weights[:, None]) @ white.mT / totals - means @ means.mT
    factors = step.factors[parents]
    means = step.joint.means[parents] + (factors @ means)[:, :, 0]
    ridge = RIDGE * np.eye(dimensions)
    scatters = factors @ (scatters + ridge) @ factors.mT + ridge
    log_ratios = [
        _log_ratios(resp, counts, codes, overall, PRIOR_ROWS)
        for codes, overall in zip(view.codes, view.frequencies, strict=True)
    ]
    return Joint(counts / counts.sum(), means, scatters, log_ratios)


def _log_ratios(
    resp: Array, counts: Array, codes: Array, overall: Array, prior_rows: float
) -> Array:
    tallies = np.array([np.bincount(codes, weights, len(overall)) for weights in resp])
    ratios = (tallies / overall + prior_rows) / (counts[:, None] + prior_rows)
    return np.log(ratios).astype(np.float32)
