"""I(X; Y | Z), the mean of log p(x, y, z) + log p(z) − log p(x, z) − log p(y, z).

All four terms come from one mixture, so their errors largely cancel. A fit's mean on its training
rows is too high by as much as its mean on held-out rows is too low, to first order in parameters ÷
rows. So the estimate lies halfway between the two, and the interval covers both.
"""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.splits import assign_folds
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.core.progress import metered
from gauss_cli.methods.information.joint import PRIOR_ROWS, Joint, min_rows
from gauss_cli.methods.information.search import FOLDS, CrossFittedMixture, candidates
from gauss_cli.methods.information.views import Side, Variable

MIN_ROWS = 30
ROWS_FOR_A_CATEGORY = 4
MAX_COMPONENTS = 64
Z_95 = 1.96
# The nats that float32 can give to columns which the model takes for independent.
ROUNDING = 1e-5
# Ranks are about 1/√N sds from their true scores, which hides any noise below this variance ÷ N.
RANK_NOISE = 10
MANY_COMPONENTS = 16


@dataclass(frozen=True)
class Information:
    """Mutual information in `bits`, with a 95% interval from `low` to `high`.

    Where `high` is infinite, the rows can't tell one side from a function of the other. Then `bits`
    is only a lower bound.

    Attributes:
        rows: How many rows it rests on.
        model: The joint density that was chosen, in words.
    """

    bits: float
    low: float
    high: float
    rows: int
    model: str


def rows_needed(numbers: int, categories: int) -> int:
    """The fewest rows for so many columns of numbers, and so many categories in one column."""
    return max(MIN_ROWS, 2 * min_rows(numbers), ROWS_FOR_A_CATEGORY * categories)


def estimate(
    variables: list[Variable], seed: int, max_components: int = MAX_COMPONENTS
) -> Information:
    """From columns of the same N rows, in any order."""
    rows = len(variables[0].levels)
    variables = _informative(variables)
    if not {Side.X, Side.Y} <= {variable.side for variable in variables}:
        is_given = any(variable.side is Side.Z for variable in variables)
        reason = "constant, or a copy of what is given" if is_given else "constant"
        return Information(0.0, 0.0, 0.0, rows, f"none, since one side is {reason}")

    rng = stream(seed, "information")
    folds = assign_folds(rng.permutation(rows), FOLDS)
    with one_blas_thread():
        tried = list(metered(candidates(variables, folds, max_components, rng), "Mixtures tried"))
        best = max(tried, key=attrgetter("score"))
        found = _of_candidate(best)
        if _is_past_resolution(best, found, variables):
            return replace(found, high=np.inf)
        # What another size of mixture would change is a measure of what this one may miss.
        missed = abs(_of_candidate(_neighbour(best, tried)).bits - found.bits)
        return replace(found, high=found.high + missed)


def _neighbour(best: CrossFittedMixture, tried: list[CrossFittedMixture]) -> CrossFittedMixture:
    """The likeliest larger candidate, or else the one that the best has grown from."""
    larger = [other for other in tried if other.components > best.components]
    halves = [other for other in tried if best.components / 2 <= other.components < best.components]
    return max(larger or halves or [best], key=attrgetter("score"))


def _informative(variables: list[Variable]) -> list[Variable]:
    """Without constants, and without copies of a column that is given or on the same side.

    They are sorted by their content, so that neither their order nor that of the sides matters.
    """
    kept = {(other.levels.tobytes(), other.is_category, other.side): other for other in variables}
    return [
        other
        for (content, is_category, side), other in sorted(kept.items())
        if other.count > 1 and (side is Side.Z or (content, is_category, Side.Z) not in kept)
    ]


def _of_candidate(candidate: CrossFittedMixture) -> Information:
    logs = candidate.log_densities
    ratios = logs(list(Side)) + logs([Side.Z]) - (logs([Side.X, Side.Z]) + logs([Side.Y, Side.Z]))
    held, trained = candidate.held_and_trained(ratios)
    rows = len(held)
    margin = Z_95 * held.std() / np.sqrt(rows) + ROUNDING
    # Near 0 the sd grows as the root of the information, which moves the upper end up by this.
    skew = Z_95**2 / (2 * rows)
    # Shrinking the codes' shares hides this much of a rule without exceptions.
    training_rows = rows * (FOLDS - 1) / FOLDS
    hidden = PRIOR_ROWS * candidate.components * len(candidate.view.codes) / training_rows
    low, high = sorted([held.mean(), trained.mean()])
    nats = np.array([(low + high) / 2, low - margin, max(high, 0) + margin + skew + hidden])
    bits, low, high = (nats.clip(0) / np.log(2)).tolist()
    return Information(bits, low, high, rows, _in_words(candidate))


def _is_past_resolution(
    best: CrossFittedMixture, found: Information, variables: list[Variable]
) -> bool:
    """Whether the sides share as much as the model can show.

    Ranks show ½ log₂(N / 10) bits in one direction, and K components log₂ K bits about categories.
    """
    sides = best.view.sides[: len(best.view.scores)]
    if Side.X in sides and Side.Y in sides:
        strongest = found.bits - _in_weaker_directions(best.joints[0], sides)
        return strongest >= np.log2(found.rows / RANK_NOISE) / 2
    values = min(
        max(other.count for other in variables if other.side is s) for s in (Side.X, Side.Y)
    )
    lacks_components = MANY_COMPONENTS <= best.components < values / 2
    return lacks_components and found.bits > np.log2(best.components) - 1


def _in_weaker_directions(joint: Joint, sides: Array) -> float:
    """The components' mean of −½ Σ log₂(1 − ρ²), over all canonical correlations but the first."""
    precisions = np.linalg.inv(joint.scatters)
    x = sides == Side.X
    y = sides == Side.Y
    left, right = (np.linalg.inv(np.linalg.cholesky(precisions[:, s][:, :, s])) for s in (x, y))
    correlations = np.linalg.svdvals(left @ precisions[:, x][:, :, y] @ right.mT)
    return -joint.weights @ np.log2(1 - correlations[:, 1:] ** 2).sum(axis=1) / 2


def _in_words(candidate: CrossFittedMixture) -> str:
    view = candidate.view
    count = candidate.components
    if not len(view.scores):
        return "independent categories" if count == 1 else f"counts, in {count} classes"
    if view.nu == np.inf:
        return "a Gaussian copula" if count == 1 else f"a mixture of {count} Gaussians"
    kind = "a Student copula" if count == 1 else f"a mixture of {count} Student's t"
    return f"{kind}, with ν = {view.nu:g}"
