"""The nearest-neighbour estimator of Kraskov, Stögbauer & Grassberger (2004), for two columns.

It resolves thin structure, such as a ring, with fewer rows than a mixture needs. With a
categorical column it is the estimator of Ross (2014).
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.blocks import Blocks
from gauss_cli.methods.information.result import Estimate
from gauss_cli.methods.information.variables import Variable

# The first number of neighbours gives the estimate. The second shows how fast it falls with k.
NEIGHBOURS = (2, 6)
FOLDS = 10
MAX_ROWS = 5000


def applies_to(variables: list[Variable]) -> bool:
    """Whether there are two columns, at least one continuous, and no rare category."""
    rows = len(variables[0].levels)
    is_discrete = [variable.is_unordered for variable in variables]
    has_rare = any(v.is_unordered and v.counts.min() < 2 * max(NEIGHBOURS) for v in variables)
    return len(variables) == 2 and rows <= MAX_ROWS and not all(is_discrete) and not has_rare


def from_neighbours(
    variables: list[Variable], blocks: Blocks, rng: np.random.Generator
) -> Estimate:
    """The mean of ψ(k) + ψ(M + 1) − ψ(nₓ + 1) − ψ(nᵧ + 1) over the rows.

    A row's k-th neighbour is sought among the M rows of the other folds, in the maximum norm of the
    ranks. nₓ and nᵧ count the rows that are closer than that neighbour in one column.
    """
    rows = len(blocks.labels)
    # Categories lie further apart than any two ranks.
    points = np.column_stack(
        [
            2.0 * rows * v.levels if v.is_unordered else v.ranks(rng) + rng.random(rows)
            for v in variables
        ]
    )
    folds = blocks.folds(FOLDS)
    terms = np.empty((rows, len(NEIGHBOURS)))
    for fold in range(folds.max() + 1):
        terms[folds == fold] = _terms(points[folds == fold], points[folds != fold])
    fine, coarse = terms.T
    nats = float(fine.mean())
    margin = blocks.margin(fine)
    unresolved = max(nats - float(coarse.mean()), 0)
    high = nats + margin + unresolved
    return Estimate(nats, nats - margin, high, nats, blocks.p_value(fine), "nearest neighbours")


def _terms(queries: Array, others: Array) -> Array:
    """The estimator's term for each of (Q, 2) queries and each number of neighbours."""
    radii = KDTree(others).query(queries, NEIGHBOURS, p=np.inf)[0] - 1e-7
    terms = digamma(NEIGHBOURS) + digamma(len(others) + 1)
    for centres, column in zip(queries.T[:, :, None], np.sort(others, axis=0).T, strict=True):
        closer = column.searchsorted(centres + radii) - column.searchsorted(centres - radii)
        terms = terms - digamma(closer + 1)
    return terms
