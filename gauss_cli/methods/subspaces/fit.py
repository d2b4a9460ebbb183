"""Fits `ISA` and `nested`, alternating between the groups' densities and the filters."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import squareform
from scipy.special import digamma

from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.models.whitening import BLOCK
from gauss_cli.core.numerics import Array, blocks, softmax_and_logsumexp, thinned
from gauss_cli.core.numerics.descent import Objective
from gauss_cli.core.progress import metered
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.bases.options import P_RANGE
from gauss_cli.methods.bases.patch_model import PatchModel, WhitenedRows
from gauss_cli.methods.bases.rotation import descend, order_by_contrast
from gauss_cli.methods.lp.distributions import LpSpherical, log_surface
from gauss_cli.methods.lp.mixture import fit_mixture
from gauss_cli.methods.lp.radial import RadialMap
from gauss_cli.methods.subspaces.densities import Nested, Subspaces, log_root_surface
from gauss_cli.methods.subspaces.spec import SubspaceOptions

Density = Subspaces | Nested
# From the groups' sizes and exponents (K,), their log norms (N, K), and a mixture's components.
Joiner = Callable[[Array, Array, Array, int], Density]
Groups = tuple[tuple[int, ...], ...]

GROUP_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
DEFAULT_GROUPS = 4
# Groups are compared on some of the rows, by the Bayesian information criterion.
SEARCH_ROWS = 8000
SEARCH_COMPONENTS = 3
GROUP_PARAMETERS = 10
COMPONENTS = 5
ROUND_ITERATIONS = 20
SMOOTHING = 0.003


def fit_isa(training: WhitenedRows, rng: np.random.Generator, options: SubspaceOptions) -> Trained:
    """Fit `ISA`, with two groups at least, since one would be the first paper's model."""
    return _fit(training, _independent, options, min_groups=2)


def fit_nested(
    training: WhitenedRows, rng: np.random.Generator, options: SubspaceOptions
) -> Trained:
    """Fit `nested`, whose density depends on a norm of the groups' norms."""
    return _fit(training, _nested, options, min_groups=1)


def _fit(
    training: WhitenedRows, join: Joiner, options: SubspaceOptions, min_groups: int
) -> Trained:
    whitened = training.sample.responses(training.basis)
    whitened = whitened[order_by_contrast(whitened)]
    rotation = np.eye(whitened.shape[1])
    groups = list[Groups]()
    for number in metered(range(options.rounds + 1), "Fitting the subspaces", options.rounds + 1):
        y = whitened @ rotation.T.astype(np.float32)
        # Rotating the filters sharpens the groups, so they are searched for once more afterwards.
        if number < 2:
            found = _best_groups(thinned(y, SEARCH_ROWS), groups, join, options.groups, min_groups)
            order = np.concatenate(found)
            sizes = list(map(len, found))
            rotation = rotation[order]
            y = y[:, order]
            groups = [tuple(map(tuple, np.split(np.arange(len(order)), np.cumsum(sizes)[:-1])))]
        density = _density(groups[0], partial(_spherical, y), join, COMPONENTS)[0]
        if number < options.rounds:
            rotation = descend(objective(whitened, density), rotation, 0.0, ROUND_ITERATIONS).point
    exponents = density.exponents
    summary = {"groups": len(exponents), "least_p": exponents.min(), "greatest_p": exponents.max()}
    summary |= {"p": density.p} if isinstance(density, Nested) else {}
    return Trained(PatchModel(training.basis.rotated(rotation), density), summary=summary)


def _best_groups(
    y: Array, known: list[Groups], join: Joiner, count: int | None, least: int
) -> Groups:
    spherical = cache(partial(_spherical, y))

    def criterion(groups: Groups) -> float:
        density, t = _density(groups, spherical, join, SEARCH_COMPONENTS)
        return density.cost(t)[0].sum() + len(groups) * GROUP_PARAMETERS * np.log(len(y)) / 2

    def best_of(counts: tuple[int, ...]) -> Groups:
        return min(dict.fromkeys([*known, *_clusterings(y, counts)]), key=criterion)

    best = best_of((count,) if count else GROUP_COUNTS)
    if count is None and len(best) < least:
        return known[0] if known else best_of((DEFAULT_GROUPS,))
    return best


def _clusterings(y: Array, counts: tuple[int, ...]) -> Iterator[Groups]:
    """Candidate groupings by Ward's clustering of the correlations of log |y|, with either sign."""
    n = y.shape[1]
    if n == 1:
        yield ((0,),)
        return
    correlations = np.corrcoef(np.log(np.abs(y) + 0.1).T)
    if n > 8:
        # Some responses correlate more with all others, which says nothing of groups.
        means = (correlations.sum(axis=0) - 1) / (n - 1)
        correlations -= means + means[:, None]
    for sign in (1, -1):
        likeness = sign * squareform(correlations, checks=False)
        tree = linkage(np.sqrt(likeness.max() - likeness), "ward")
        for count in np.unique(np.minimum(counts, n)):
            labels = cut_tree(tree, count)[:, 0]
            yield tuple(tuple(np.flatnonzero(labels == k).tolist()) for k in np.unique(labels))


def _density(
    groups: Groups,
    spherical: Callable[[tuple[int, ...]], tuple[float, Array]],
    join: Joiner,
    components: int,
) -> tuple[Density, Array]:
    exponents, t = map(np.array, zip(*map(spherical, groups), strict=True))
    return join(np.array(list(map(len, groups))), exponents, t.T, components), t.T


def _spherical(y: Array, group: tuple[int, ...]) -> tuple[float, Array]:
    """The maximum-likelihood p of a group's n responses, and their log norms under it.

    That p minimises n · mean log ‖y‖_p + log S, whatever the distribution of the radius is.
    """
    norms = Norms(y.take(group, axis=1))
    n = len(group)
    p = 2.0
    if n > 1:
        search = {"bounds": np.log(P_RANGE), "options": {"xatol": 5e-3}}
        found = minimize_scalar(
            lambda u: n * norms(np.exp(u)).mean() + log_surface(n, np.exp(u)), **search
        )
        p = float(np.exp(found.x))
    return p, norms(p)


def _independent(sizes: Array, exponents: Array, t: Array, components: int) -> Subspaces:
    triples = zip(t.T, sizes.tolist(), exponents.tolist(), strict=True)
    return Subspaces(tuple(RadialMap(LpSpherical.fit(*each, components)) for each in triples))


def _nested(sizes: Array, exponents: Array, t: Array, components: int) -> Nested:
    """Fit the nested density: the root's p, the groups' offsets, and the radial mixture."""
    p = exponents[0]
    offsets = np.zeros(1)
    if len(sizes) > 1:
        centres = t.mean(axis=0) - np.log(sizes)
        bounds = [np.log(P_RANGE), *[(None, None)] * len(sizes)]
        start = np.zeros(len(sizes) + 1)
        given = (sizes, (t - centres).T.copy())
        point = minimize(root_loss, start, given, jac=True, method="L-BFGS-B", bounds=bounds).x
        p = np.exp(point[0])
        offsets = point[1:] - centres
    f = softmax_and_logsumexp(p * (t + offsets).T)[1] / p
    return Nested(sizes, exponents, offsets, float(p), fit_mixture(f, components))


def root_loss(point: Array, sizes: Array, t: Array) -> tuple[float, Array]:
    """n · mean f − Σ n_g b_g + log S_root and its gradient in (log p, b), for (K, N) t."""
    p = np.exp(point[0])
    shifted = t + point[1:, None]
    n = sizes.sum()
    weights, total = softmax_and_logsumexp(p * shifted)
    value = n * total.mean() / p - sizes @ point[1:] + log_root_surface(sizes, p)
    grad_surface = (n * digamma(n / p) - sizes @ digamma(sizes / p)) / p - (len(sizes) - 1)
    grad_p = n * np.mean((weights * shifted).sum(axis=0) - total / p) + grad_surface
    return value, np.r_[grad_p, n * weights.mean(axis=1) - sizes]


def objective(rows: Array, density: Density) -> Objective:
    """The loss of a rotation V: the mean −log density of V x, smoothed at 0, and its gradient."""
    n = rows.shape[1]
    sizes = density.sizes
    exponents = density.exponents
    indicators = np.repeat(np.eye(len(sizes), dtype=rows.dtype), sizes, axis=0)
    powers = np.repeat(exponents / 2 - 1, sizes).astype(rows.dtype)
    epsilon = SMOOTHING * (np.mean(rows**2, axis=1, keepdims=True) + SMOOTHING)

    def at(rotation: Array) -> tuple[float, Array]:
        total = 0.0
        gradient = np.zeros((n, n))
        for block in blocks(len(rows), 4 * BLOCK):
            y = rows[block] @ rotation.T.astype(rows.dtype)
            squares = y * y + epsilon[block]
            slopes = np.exp(powers * np.log(squares))
            sums = (squares * slopes) @ indicators
            costs, grad_t = density.cost(np.log(sums, dtype=float) / exponents)
            total += costs.sum()
            gradient += (slopes * y * ((grad_t / sums).astype(rows.dtype) @ indicators.T)).T @ y
        return total / len(rows), (gradient - gradient.T) / (2 * len(rows))

    return at
