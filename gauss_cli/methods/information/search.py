"""The choice of a joint density: each candidate is fitted in every fold, and the likeliest wins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.histograms import hidden_in_a_pair
from gauss_cli.methods.information.joint import Joint, fit_groups, fit_halves
from gauss_cli.methods.information.views import Side, Variable, View, view_of

FOLDS = 3
DEGREES_OF_FREEDOM = (20.0, 10.0, 6.0, 4.0, 3.0, 2.0, 1.5, 1.0)
# A start has a component for each of so many groups. One column may make more, up to the memory.
MAX_GROUPS = 256
MAX_VALUES = 20_000_000
# A number is also tried as a category, if it has few values and enough rows for each.
FEW_VALUES = 16
ROWS_FOR_A_VALUE = 20
# A mixture stops growing after so many doublings in a row that gain fewer nats than this.
PATIENCE = 2
LEAST_GAIN = 0.003
# The held-out likelihood counts this much in the choice, and the training one the rest. A half
# would be unbiased; more keeps components that only fit noise from winning by chance.
HELD_OUT_WEIGHT = 0.65


@dataclass(frozen=True)
class CrossFittedMixture:
    """A mixture for each fold, fitted to the rows outside it. `folds` is (N,)."""

    view: View
    folds: Array
    joints: list[Joint]

    @property
    def components(self) -> int:
        """The most that any fold has."""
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
        """Its mean log-likelihood ratio to independent columns, which compares between views."""
        held, trained = self.held_and_trained(self.log_densities(list(Side)))
        mixed = HELD_OUT_WEIGHT * held + (1 - HELD_OUT_WEIGHT) * trained
        return float(np.mean(mixed - self.view.log_marginals()))


def candidates(
    variables: list[Variable], folds: Array, most_components: int, rng: np.random.Generator
) -> Iterator[CrossFittedMixture]:
    """All that are tried: some starts, the best of them grown, and heavier tails."""
    ranks = [variable.ranks(rng) for variable in variables]
    starts = []
    ways = _ways_to_code(variables)
    for are_codes in ways:
        view = view_of(variables, ranks, are_codes, np.inf)
        starts.append(_started(view, folds))
        groups = _groups(view)
        if groups.any():
            starts.append(_started(view, folds, groups))
    yield from starts

    plain = starts[0]
    student = _best_tails(plain, partial(view_of, variables, ranks, ways[0]))
    start = max(starts, key=attrgetter("score"))
    best = max(start.score, student.score)
    promised = plain.score + hidden_in_a_pair(plain.view.scores)
    for candidate in _grown(start, best, promised, most_components, rng):
        best = max(best, candidate.score)
        yield candidate
    if student is not plain and student.score == best:
        yield student
        yield from _grown(student, best, promised, most_components, rng)


def _ways_to_code(variables: list[Variable]) -> Array:
    """Masks of the variables that are taken for categories: those that are, and numbers too."""
    are_categories = np.array([variable.is_category for variable in variables])
    counts = np.array([variable.count for variable in variables])
    most = min(len(variables[0].levels) / ROWS_FOR_A_VALUE, MAX_GROUPS)
    have_few = counts <= min(most, FEW_VALUES)
    if counts.max() <= most:
        distinct_rows = np.unique([variable.levels for variable in variables], axis=1).shape[1]
        have_few |= distinct_rows <= most
    return np.unique([are_categories, are_categories | have_few], axis=0)


def _best_tails(gaussian: CrossFittedMixture, views: Callable[[float], View]) -> CrossFittedMixture:
    """One component, with ever heavier tails for as long as that helps."""
    best = gaussian
    for nu in DEGREES_OF_FREEDOM if len(gaussian.view.scores) > 1 else ():
        student = _started(views(nu), gaussian.folds)
        if student.score <= best.score:
            break
        best = student
    return best


def _started(view: View, folds: Array, groups: Array | None = None) -> CrossFittedMixture:
    """One component, or one for each of the (N,) rows' groups."""
    groups = np.zeros(len(folds), int) if groups is None else groups
    trains = (folds != fold for fold in range(FOLDS))
    return CrossFittedMixture(
        view, folds, [fit_groups(view.rows(own), groups[own]) for own in trains]
    )


def _grown(
    candidate: CrossFittedMixture,
    best: float,
    promised: float,
    most_components: int,
    rng: np.random.Generator,
) -> Iterator[CrossFittedMixture]:
    """Ever twice the components, while they beat the `best` score or lack the `promised` one."""
    view = candidate.view
    folds = candidate.folds
    trainings = [view.rows(folds != fold) for fold in range(FOLDS)]
    failures = 0
    while 2 * candidate.components <= most_components:
        # Each step costs more in noise, so a promise counts only while it is worth that cost.
        is_promising = promised - best > best - candidate.score + LEAST_GAIN
        if failures >= PATIENCE and not is_promising:
            return
        pairs = zip(trainings, candidate.joints, strict=True)
        larger = CrossFittedMixture(
            view, folds, [fit_halves(rows, joint, rng) for rows, joint in pairs]
        )
        if larger.components <= candidate.components:
            return
        candidate = larger
        failures = 0 if candidate.score > best + LEAST_GAIN else failures + 1
        best = max(best, candidate.score)
        yield candidate


def _groups(view: View) -> Array:
    """Rows that share their codes, (N,), in as many columns as keep the groups few."""
    columns = sorted(view.codes, key=np.max)
    if not len(view.scores):
        # Each component has its own shares of the last column anyway.
        columns.pop()
    groups = np.zeros(view.codes.shape[1], int)
    for codes in columns:
        finer = np.unique(groups * (codes.max() + 1) + codes, return_inverse=True)[1]
        most = max(MAX_GROUPS, groups.max() + 1) if groups.any() else np.inf
        if finer.max() < min(most, MAX_VALUES / (len(groups) * (len(view.scores) + 1))):
            groups = finer
    return groups
