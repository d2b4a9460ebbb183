"""Estimates I(X; Y | Z) as the mean of log p(x, y, z) + log p(z) − log p(x, z) − log p(y, z).

All four terms are marginals of one mixture, so their errors largely cancel. To first order, the
mean on the training rows is too high by as much as the mean on held-out rows is too low. So the
estimate lies halfway between the two, and the interval covers both.
"""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.progress import metered
from gauss_cli.methods.information.blocks import Blocks
from gauss_cli.methods.information.joint import PRIOR_ROWS, Joint, min_rows
from gauss_cli.methods.information.result import Estimate
from gauss_cli.methods.information.search import FOLDS, CrossFittedMixture, candidates
from gauss_cli.methods.information.variables import Side, Variable, on_side

MAX_COMPONENTS = 64
Z_95 = 1.96
# The nats that float32 rounding can give to columns that the model treats as independent.
ROUNDING = 1e-5
# Normal scores are about 1/√N from the true ones. That hides noise of variance RANK_NOISE / N.
RANK_NOISE = 10
MANY_COMPONENTS = 16


@dataclass(frozen=True)
class FittedMixture:
    """The best mixture's `estimate`, and its `score` as a model of p(x, y | z)."""

    estimate: Estimate
    score: float


@dataclass(frozen=True)
class Mixtures:
    """Fits mixtures to different sets of variables on the same rows."""

    blocks: Blocks
    max_components: int
    rng: np.random.Generator

    def fit(self, variables: list[Variable]) -> FittedMixture | None:
        """Select a mixture, and estimate the information. Returns None if the rows are too few."""
        numbers = sum(not variable.is_category for variable in variables)
        if len(self.blocks.labels) < 2 * min_rows(numbers):
            return None
        search = candidates(variables, self.blocks.folds(FOLDS), self.max_components, self.rng)
        tried = list(metered(search, "Mixtures tried"))
        best = max(tried, key=attrgetter("score"))
        found = _estimate(best, self.blocks)
        if _is_past_resolution(best, found, variables) or _has_unseen_cells(found, variables):
            return FittedMixture(replace(found, high=np.inf), best.score)
        # The change with the mixture's size measures how much this size may miss.
        missed = abs(_estimate(_next_size(best, tried), self.blocks).nats - found.nats)
        return FittedMixture(replace(found, high=found.high + missed), best.score)


def _next_size(best: CrossFittedMixture, tried: list[CrossFittedMixture]) -> CrossFittedMixture:
    """The mixture to compare with the best: the best larger one, or else the next smaller."""
    larger = [other for other in tried if other.components > best.components]
    halves = [other for other in tried if best.components / 2 <= other.components < best.components]
    return max(larger or halves or [best], key=attrgetter("score"))


def _estimate(candidate: CrossFittedMixture, blocks: Blocks) -> Estimate:
    logs = candidate.log_densities
    ratios = logs(list(Side)) + logs([Side.Z]) - (logs([Side.X, Side.Z]) + logs([Side.Y, Side.Z]))
    held, trained = candidate.held_and_trained(ratios)
    margin = blocks.margin(held) + ROUNDING
    # Near 0, the sd grows with the root of the information, which raises the upper end.
    skew = Z_95**2 / (2 * blocks.independent_rows)
    # Shrinking the category probabilities hides this much of a deterministic relation.
    training_rows = len(held) * (FOLDS - 1) / FOLDS
    hidden = PRIOR_ROWS * candidate.components * len(candidate.view.codes) / training_rows
    low, high = sorted([float(held.mean()), float(trained.mean())])
    return Estimate(
        nats=max((low + high) / 2, 0),
        low=low - margin,
        high=max(high, 0) + margin + skew + hidden,
        held_out=float(held.mean()),
        p_value=blocks.p_value(held - ROUNDING),
        model=_description(candidate),
    )


def _has_unseen_cells(found: Estimate, variables: list[Variable]) -> bool:
    """Whether nothing was found in a contingency table that has more cells than rows."""
    cells = np.prod([float(v.count) for v in variables if v.is_category and v.side is not Side.Z])
    has_both = all(any(v.is_category for v in on_side(variables, s)) for s in (Side.X, Side.Y))
    return has_both and bool(cells > len(variables[0].levels)) and found.low <= 0


def _is_past_resolution(
    best: CrossFittedMixture, found: Estimate, variables: list[Variable]
) -> bool:
    """Whether the estimate has reached the most that the model can represent.

    N ranks can show ½ log(N / 10) nats in one direction, and K components log K about categories.
    """
    sides = best.view.sides[: len(best.view.scores)]
    if Side.X in sides and Side.Y in sides:
        strongest = found.nats - _in_weaker_directions(best.joints[0], sides)
        return strongest >= np.log(len(best.folds) / RANK_NOISE) / 2
    values = min(
        max(other.count for other in variables if other.side is s) for s in (Side.X, Side.Y)
    )
    lacks_components = MANY_COMPONENTS <= best.components < values / 2
    return lacks_components and found.nats > np.log(best.components / 2)


def _in_weaker_directions(joint: Joint, sides: Array) -> float:
    """The components' mean of −½ Σ log(1 − ρ²), over all canonical correlations but the first."""
    precisions = np.linalg.inv(joint.scatters)
    x = sides == Side.X
    y = sides == Side.Y
    left, right = (np.linalg.inv(np.linalg.cholesky(precisions[:, s][:, :, s])) for s in (x, y))
    correlations = np.linalg.svdvals(left @ precisions[:, x][:, :, y] @ right.mT)
    return -joint.weights @ np.log(1 - correlations[:, 1:] ** 2).sum(axis=1) / 2


def _description(candidate: CrossFittedMixture) -> str:
    view = candidate.view
    count = candidate.components
    if not len(view.scores):
        return "independent categories" if count == 1 else f"counts, in {count} classes"
    if candidate.is_pooled:
        return f"{count} Gaussians with a pooled covariance"
    if view.nu == np.inf:
        return "a Gaussian copula" if count == 1 else f"a mixture of {count} Gaussians"
    kind = "a Student copula" if count == 1 else f"a mixture of {count} Student's t"
    return f"{kind}, with ν = {view.nu:g}"
