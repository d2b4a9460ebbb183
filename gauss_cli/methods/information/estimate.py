"""I(X; Y | Z), the mean of log p(x, y, z) + log p(z) − log p(x, z) − log p(y, z).

All four terms come from one mixture, so their errors largely cancel. A fit's mean on its training
rows is too high by as much as its mean on held-out rows is too low, to first order in parameters ÷
rows. So the estimate lies halfway between the two, and the interval covers both.
"""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from scipy.linalg import orth

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.splits import folds_of
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.core.progress import metered
from gauss_cli.methods.information.joint import least_rows
from gauss_cli.methods.information.search import FOLDS, Candidate, candidates
from gauss_cli.methods.information.views import Side, Variable

MIN_ROWS = 30
MAX_COMPONENTS = 64
Z_95 = 1.96
# Ranks are about 1/√N sds from their true scores, which hides any noise below this variance ÷ N.
RANK_NOISE = 10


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


def rows_needed(numbers: int) -> int:
    """The fewest rows for an estimate with so many columns of numbers."""
    return max(MIN_ROWS, 2 * least_rows(numbers))


def estimate(
    variables: list[Variable], seed: int, most_components: int = MAX_COMPONENTS
) -> Information:
    """From columns of the same N rows, in any order."""
    rows = len(variables[0].levels)
    variables = _informative(variables)
    if not {Side.X, Side.Y} <= {variable.side for variable in variables}:
        is_given = any(variable.side is Side.Z for variable in variables)
        reason = "constant, or a copy of what is given" if is_given else "constant"
        return Information(0.0, 0.0, 0.0, rows, f"none, since one side is {reason}")

    rng = stream(seed, "information")
    folds = folds_of(rng.permutation(rows), FOLDS)
    with one_blas_thread():
        tried = list(metered(candidates(variables, folds, most_components, rng), "mixtures"))
        best = max(tried, key=attrgetter("score"))
        found = _of_candidate(best)
        if _is_past_resolution(best, found):
            return replace(found, high=np.inf)
        # What another size of mixture would change is a measure of what this one may miss.
        missed = abs(_of_candidate(_neighbour(best, tried)).bits - found.bits)
        return replace(found, high=found.high + missed)


def _neighbour(best: Candidate, tried: list[Candidate]) -> Candidate:
    """The likeliest larger candidate, or else the one that the best has grown from."""
    larger = [own for own in tried if own.components > best.components]
    halves = [own for own in tried if best.components / 2 <= own.components < best.components]
    return max(larger or halves or [best], key=attrgetter("score"))


def _informative(variables: list[Variable]) -> list[Variable]:
    """Without constants, and without copies of a column that is given or on the same side.

    They are sorted by their content, so that neither their order nor that of the sides matters.
    """
    kept = {(own.levels.tobytes(), own.is_category, own.side): own for own in variables}
    return [
        own
        for (content, is_category, side), own in sorted(kept.items())
        if own.count > 1 and (side is Side.Z or (content, is_category, Side.Z) not in kept)
    ]


def _of_candidate(candidate: Candidate) -> Information:
    logs = candidate.log_densities
    ratios = logs(list(Side)) + logs([Side.Z]) - (logs([Side.X, Side.Z]) + logs([Side.Y, Side.Z]))
    held, trained = candidate.held_and_trained(ratios)
    rows = len(held)
    margin = Z_95 * held.std() / np.sqrt(rows)
    # Near 0 the sd grows as the root of the information, which moves the upper end up by this.
    skew = Z_95**2 / (2 * rows)
    low, high = sorted([held.mean(), trained.mean()])
    nats = np.array([(low + high) / 2, low - margin, max(high, 0) + margin + skew])
    bits, low, high = (nats.clip(0) / np.log(2)).tolist()
    return Information(bits, low, high, rows, _in_words(candidate))


def _is_past_resolution(candidate: Candidate, found: Information) -> bool:
    """Whether the numbers share as much as their ranks can show: ½ log₂(N / 10) in a direction."""
    view = candidate.view
    sides = view.sides[: len(view.scores)]
    directions = min((sides == Side.X).sum(), (sides == Side.Y).sum())
    if not directions:
        return False
    most = np.log2(found.rows / RANK_NOISE) / 2
    return found.bits >= directions * most or _strongest_link(view.scores, sides) >= most


def _strongest_link(scores: Array, sides: Array) -> float:
    """−½ log₂(1 − ρ²) for the largest canonical correlation ρ of X and Y, given Z."""
    given = orth(scores[sides == Side.Z].T.astype(float))
    x, y = (scores[sides == side].T.astype(float) for side in (Side.X, Side.Y))
    x, y = (orth(own - given @ (given.T @ own)) for own in (x, y))
    return -np.log2(max(1 - np.linalg.norm(x.T @ y, 2) ** 2, 1e-12)) / 2


def _in_words(candidate: Candidate) -> str:
    view = candidate.view
    count = candidate.components
    if not len(view.scores):
        return "independent categories" if count == 1 else f"counts, in {count} classes"
    tails = "Gaussian" if view.nu == np.inf else f"Student (ν = {view.nu:g})"
    return f"a {tails} copula" if count == 1 else f"a mixture of {count} {tails} components"
