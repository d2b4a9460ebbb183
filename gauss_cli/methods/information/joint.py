"""The joint density of a view's columns, whose marginals are exact, and its fit by EM."""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array, softmax_and_logsumexp
from gauss_cli.methods.information.views import Side, View, log_student
from gauss_cli.methods.mixture.density import MIN_LOG_RESPONSIBILITY

# A component needs this many rows for each score, and for one more.
ROWS_FOR_A_SCORE = 3
# A component's shares of the codes are shrunk toward those of all rows, as if by so many rows.
PRIOR_ROWS = 0.5
# Keeps a covariance positive where one column is a copy of another.
RIDGE = 1e-6
MAX_ITERATIONS = 40
# EM stops when an iteration gains fewer nats than this on a row.
TOLERANCE = 4e-4
MIN_ITERATIONS = 4


@dataclass(frozen=True)
class Joint:
    """p(s, c) = Σₖ πₖ t_ν(s; μₖ, Σₖ) Πⱼ θₖⱼ(cⱼ), for scores s and codes c.

    `weights` is (K,), `means` (K, d) and `scatters` (K, d, d). `lifts` has a (K, codes) table for
    each column of codes: log θₖⱼ less the log of the code's share among all rows.
    """

    weights: Array
    means: Array
    scatters: Array
    lifts: list[Array]

    def log_density(self, view: View, sides: list[Side]) -> Array:
        """The log density (N,) of the columns on some sides, with the others integrated out."""
        numbers, categories = np.split(np.isin(view.sides, sides), [len(view.scores)])
        lifts = [own for own, is_kept in zip(self.lifts, categories, strict=True) if is_kept]
        scatters = self.scatters[:, numbers][:, :, numbers]
        marginal = Joint(self.weights, self.means[:, numbers], scatters, lifts)
        fit = _Fit(marginal, view.scores[numbers], view.codes[categories], view.nu)
        return fit.log_densities.astype(float)


class _Fit:
    """How a mixture meets some rows: the E step, with what the M step and a split need of it."""

    def __init__(self, joint: Joint, scores: Array, codes: Array, nu: float) -> None:
        self.joint = joint
        self.factors = np.linalg.cholesky(joint.scatters)
        count, size = joint.means.shape
        unmixing = np.linalg.inv(self.factors)
        affine = np.concatenate([unmixing, -unmixing @ joint.means[:, :, None]], axis=2)
        affine = affine.reshape(count * size, size + 1).astype(np.float32)
        with_ones = np.vstack([scores, np.ones((1, scores.shape[1]), np.float32)])
        # Each component's whitened rows, (K, d, N).
        self.white = (affine @ with_ones).reshape(count, size, scores.shape[1])
        self.squares = np.einsum("kdn,kdn->kn", self.white, self.white)
        log_dets = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        logs = log_student(self.squares, size, nu)
        logs += (np.log(joint.weights) - log_dets).astype(np.float32)[:, None]
        for lifts, own in zip(joint.lifts, codes, strict=True):
            logs += lifts.take(own, axis=1)
        self.shares, self.log_densities = softmax_and_logsumexp(logs, MIN_LOG_RESPONSIBILITY)


def least_rows(size: int) -> int:
    """The rows that a component needs, with so many scores."""
    return ROWS_FOR_A_SCORE * (size + 1)


def fit_groups(view: View, groups: Array) -> Joint:
    """EM, from a component for each of the (N,) rows' groups."""
    size = len(view.scores)
    count = groups.max() + 1
    lifts = [np.zeros((1, len(shares)), np.float32) for shares in view.shares]
    standard = Joint(np.ones(1), np.zeros((1, size)), np.eye(size)[None], lifts)
    shares = (groups == np.arange(count)[:, None]).astype(np.float32)
    fit = _Fit(standard, view.scores, view.codes, view.nu)
    return _converged(view, _maximised(view, fit, np.zeros(count, int), shares))


def fit_halves(view: View, joint: Joint, rng: np.random.Generator) -> Joint:
    """EM, after each component that has the rows for it is cut in two.

    A cut runs across the longest axis, and leans toward a sphere and toward random sets of codes.
    """
    fit = _Fit(joint, view.scores, view.codes, view.nu)
    count, size = joint.means.shape
    places = np.zeros(fit.shares.shape)
    if size:
        longest = np.linalg.svd(fit.factors).Vh[:, :1]
        places += (longest @ fit.white)[:, 0] + 0.5 * (fit.squares - size) / np.sqrt(2 * size)
    for shares, codes in zip(view.shares, view.codes, strict=True):
        places += 0.5 * rng.normal(size=(count, len(shares))).take(codes, axis=1)
    outer = np.where(places > 0, fit.shares, 0)
    inner = fit.shares - outer
    stays_whole = np.minimum(outer.sum(axis=1), inner.sum(axis=1)) < 2 * least_rows(size)
    inner[stays_whole] = fit.shares[stays_whole]
    outer[stays_whole] = 0
    parents = np.tile(np.arange(count), 2)
    return _converged(view, _maximised(view, fit, parents, np.vstack([inner, outer])))


def _converged(view: View, joint: Joint) -> Joint:
    last = -np.inf
    for iteration in range(MAX_ITERATIONS):
        fit = _Fit(joint, view.scores, view.codes, view.nu)
        mean = fit.log_densities.mean(dtype=float)
        is_due = iteration >= MIN_ITERATIONS or len(joint.weights) == 1
        if is_due and abs(mean - last) < TOLERANCE:
            break
        last = mean
        joint = _maximised(view, fit, np.arange(len(joint.weights)), fit.shares)
    return joint


def _maximised(view: View, fit: _Fit, parents: Array, shares: Array) -> Joint:
    """The M step for (K, N) shares. Components with too few rows are dropped.

    Moments are taken in the whitened rows of each one's parent, where float32 loses nothing.
    """
    size = len(view.scores)
    counts = shares.sum(axis=1, dtype=float)
    is_alive = counts >= min(least_rows(size), counts.max())
    white = fit.white
    squares = fit.squares
    if not is_alive.all() or len(parents) != len(white):
        parents, shares, counts = (own[is_alive] for own in (parents, shares, counts))
        white = white[parents]
        squares = squares[parents]
    # A t gives far rows less weight. Dividing by the weights' own sum converges faster.
    weights = shares if view.nu == np.inf else shares / (view.nu + squares)
    totals = weights.sum(axis=1, dtype=float)[:, None, None]
    means = white @ weights[:, :, None] / totals
    scatters = (white * weights[:, None]) @ white.mT / totals - means @ means.mT
    factors = fit.factors[parents]
    means = fit.joint.means[parents] + (factors @ means)[:, :, 0]
    scatters = factors @ (scatters + RIDGE * np.eye(size)) @ factors.mT + RIDGE * np.eye(size)
    lifts = [
        _lifts(shares, counts, codes, overall)
        for codes, overall in zip(view.codes, view.shares, strict=True)
    ]
    return Joint(counts / counts.sum(), means, scatters, lifts)


def _lifts(shares: Array, counts: Array, codes: Array, overall: Array) -> Array:
    tallies = np.array([np.bincount(codes, own, len(overall)) for own in shares])
    ratios = (tallies / overall + PRIOR_ROWS) / (counts[:, None] + PRIOR_ROWS)
    return np.log(ratios).astype(np.float32)
