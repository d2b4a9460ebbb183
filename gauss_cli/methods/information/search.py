"""Model selection for the mixture: each candidate is fitted in every fold, and scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.histograms import nonlinear_information
from gauss_cli.methods.information.joint import Joint, fit_groups, fit_halves, fit_pooled
from gauss_cli.methods.information.variables import FEW_VALUES, Side, Variable
from gauss_cli.methods.information.views import View, view_of

FOLDS = 3
DEGREES_OF_FREEDOM = (20.0, 10.0, 6.0, 4.0, 3.0, 2.0, 1.5, 1.0)
# The most combinations of categories that get a component each. A single column may have more
# categories, as long as the responsibilities have at most MAX_VALUES entries.
MAX_GROUPS = 256
MAX_VALUES = 20_000_000
# A number is also tried as a category, if it has few values and enough rows for each.
ROWS_FOR_A_VALUE = 20
# A mixture stops growing after this many successive doublings that gain fewer nats than this.
PATIENCE = 2
MIN_GAIN = 0.003
# The held-out likelihood counts this much in the choice, and the training one the rest. A half
# would be unbiased; more keeps components that only fit noise from winning by chance.
HELD_OUT_WEIGHT = 0.65


@dataclass(frozen=True)
class CrossFittedMixture:
    """A mixture for each fold, fitted to the rows outside it. `folds` is (N,)."""

    view: View
    folds: Array
    joints: list[Joint]
    is_pooled: bool = False

    @property
    def components(self) -> int:
        """The largest number of components in any fold."""
        return max(len(joint.weights) for joint in self.joints)

    def log_densities(self, sides: list[Side]) -> Array:
        """Every row's log density on these sides, under every fold's mixture: (folds, N)."""
        return np.array([joint.log_density(self.view, sides) for joint in self.joints])

    def held_and_trained(self, values: Array) -> tuple[Array, Array]:
        """Each row's value (N,) in the fold that held it out, and its mean over the others."""
        held = values[self.folds, np.arange(len(self.folds))]
        return held, (values.sum(axis=0) - held) / (len(values) - 1)

    @cached_property
    def score(self) -> float:
        """The mean log density of the copula of p(x, y | z), which no column's encoding changes."""
        logs = self.log_densities(list(Side))
        if Side.Z in self.view.sides:
            logs = logs - self.log_densities([Side.Z])
        held, trained = self.held_and_trained(logs)
        mixed = HELD_OUT_WEIGHT * held + (1 - HELD_OUT_WEIGHT) * trained
        return float(np.mean(mixed - self.view.log_marginals([Side.X, Side.Y])))


def candidates(
    variables: list[Variable], folds: Array, max_components: int, rng: np.random.Generator
) -> Iterator[CrossFittedMixture]:
    """Yield the candidates: initial mixtures, larger ones grown from the best, and t mixtures."""
    ranks = [variable.ranks(rng) for variable in variables]
    starts = []
    pooled = []
    ways = _ways_to_code(variables)
    for are_codes in ways:
        view = view_of(variables, ranks, are_codes, np.inf)
        starts.append(_started(view, folds))
        groups = _groups(view)
        if groups.any():
            starts.append(_started(view, folds, groups))
        if groups.any() and len(view.scores):
            joints = [fit_pooled(view.rows(folds != k), groups[folds != k]) for k in range(FOLDS)]
            pooled.append(CrossFittedMixture(view, folds, joints, is_pooled=True))
    yield from starts + pooled

    gaussian = starts[0]
    student = _best_tails(gaussian, partial(view_of, variables, ranks, ways[0]))
    start = max(starts, key=attrgetter("score"))
    best = max(start.score, student.score)
    expected = gaussian.score + nonlinear_information(gaussian.view.scores_on([Side.X, Side.Y]))
    for candidate in _grown(start, best, expected, max_components, rng):
        best = max(best, candidate.score)
        yield candidate
    if student is not gaussian and student.score == best:
        yield student
        yield from _grown(student, best, expected, max_components, rng)


def _ways_to_code(variables: list[Variable]) -> Array:
    """Masks of the columns to treat as categories: with and without the few-valued numbers."""
    are_categories = np.array([variable.is_category for variable in variables])
    counts = np.array([variable.count for variable in variables])
    limit = min(len(variables[0].levels) / ROWS_FOR_A_VALUE, MAX_GROUPS)
    have_few = counts <= min(limit, FEW_VALUES)
    if counts.max() <= limit:
        distinct_rows = np.unique([variable.levels for variable in variables], axis=1).shape[1]
        have_few |= distinct_rows <= limit
    return np.unique([are_categories, are_categories | have_few], axis=0)


def _best_tails(gaussian: CrossFittedMixture, views: Callable[[float], View]) -> CrossFittedMixture:
    """The best single Student's t, found by lowering ν for as long as the score rises."""
    best = gaussian
    for nu in DEGREES_OF_FREEDOM if len(gaussian.view.scores) > 1 else ():
        student = _started(views(nu), gaussian.folds)
        if student.score <= best.score:
            break
        best = student
    return best


def _started(view: View, folds: Array, groups: Array | None = None) -> CrossFittedMixture:
    """Fit one component, or one for each value of the (N,) `groups`."""
    groups = np.zeros(len(folds), int) if groups is None else groups
    trains = (folds != fold for fold in range(FOLDS))
    return CrossFittedMixture(
        view, folds, [fit_groups(view.rows(rows), groups[rows]) for rows in trains]
    )


def _grown(
    candidate: CrossFittedMixture,
    best: float,
    expected: float,
    max_components: int,
    rng: np.random.Generator,
) -> Iterator[CrossFittedMixture]:
    """Double the components while that beats the `best` score, or might reach `expected`."""
    view = candidate.view
    folds = candidate.folds
    trainings = [view.rows(folds != fold) for fold in range(FOLDS)]
    failures = 0
    while 2 * candidate.components <= max_components:
        # Larger mixtures overfit more, so go on only if the possible gain exceeds the loss so far.
        is_promising = expected - best > best - candidate.score + MIN_GAIN
        if failures >= PATIENCE and not is_promising:
            return
        pairs = zip(trainings, candidate.joints, strict=True)
        larger = CrossFittedMixture(
            view, folds, [fit_halves(rows, joint, rng) for rows, joint in pairs]
        )
        if larger.components <= candidate.components:
            return
        candidate = larger
        failures = 0 if candidate.score > best + MIN_GAIN else failures + 1
        best = max(best, candidate.score)
        yield candidate


def _groups(view: View) -> Array:
    """Number the combinations of categories (N,), using as many columns as the limits allow."""
    columns = sorted(view.codes, key=np.max)
    if not len(view.scores):
        # The components' category probabilities already model the last column exactly.
        columns.pop()
    groups = np.zeros(view.codes.shape[1], int)
    for codes in columns:
        finer = np.unique(groups * (codes.max() + 1) + codes, return_inverse=True)[1]
        limit = max(MAX_GROUPS, groups.max() + 1) if groups.any() else np.inf
        if finer.max() < min(limit, MAX_VALUES / (len(groups) * (len(view.scores) + 1))):
            groups = finer
    return groups
