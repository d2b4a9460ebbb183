"""Fits `coupling`, with or without labels, and chooses its default hyperparameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from gauss_cli.core.models.compose import Affine, Chain, FlowDensity, Scaling
from gauss_cli.core.models.protocols import LabelledRows, Trained
from gauss_cli.core.models.shrunk import fit_shrunk
from gauss_cli.core.numerics import Array, in_blocks, ties
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.methods.coupling.kernel import Kernel, choose_kernel, metric_of, within_covariance
from gauss_cli.methods.coupling.marginals import fit_marginals
from gauss_cli.methods.coupling.spec import CouplingOptions
from gauss_cli.methods.coupling.training import Schedule, train

# The training steps at these row counts. A small table gets few, as it also trains each fold.
STEP_ROWS = (600, 2700, 5000, 7000)
STEPS = (120, 600, 1500, 2500)
# Each class adds boundaries to learn, so there are at least this many steps for each.
STEPS_PER_CLASS = 30
# With labels, the jitter goes from the first value to the second between these numbers of rows.
LABELLED_JITTERS = (0.45, 0.3)
JITTER_ROWS = (400, 1500)
# Without labels, these jitters are tried in turn while the held-out likelihood rises, at first with
# a fraction of the steps.
JITTERS = (0.56, 0.28, 0.14, 0.07, 0.035)
SEARCH_FRACTION = 0.25
# A density needs finer detail than a boundary between classes does.
DENSITY_MOVED_FRACTION = 0.45
DENSITY_SHARPNESS = 2.0
DENSITY_LAYERS = 16
DENSITY_DROPOUT = 0.04
# A density gets at least a step for every two rows, up to this many.
DENSITY_STEPS = 600
VALIDATION_FRACTION = 0.2
MAX_VALIDATION_ROWS = 5000


@dataclass(frozen=True)
class Choices:
    """The hyperparameters of a density, as chosen on held-out rows.

    Training with jitter leaves the `variance` of the output z below 1.
    """

    schedule: Schedule
    variance: float


@dataclass(frozen=True)
class SearchResult:
    """One training in the search. Its `score` is the held-out log likelihood, up to a constant."""

    score: float
    flow: FlowDensity
    choices: Choices


def fit(training: LabelledRows, rng: np.random.Generator, options: CouplingOptions) -> Trained:
    """Fit a flow to (N, d) rows, after which the classes are Gaussians with one covariance."""
    labels = training.labels
    (count, d) = training.rows.shape
    standardize = Scaling(training.rows.mean(axis=0), 1 / training.rows.std(axis=0))
    x = standardize.forward(training.rows)
    choices = cast(Choices | None, training.hyperparameters)
    validation_rows = (
        x[:0] if training.validation_rows is None else standardize.forward(training.validation_rows)
    )
    table_rows = count + len(validation_rows)
    schedule = _schedule(table_rows, d, int(labels.max()) + 1, options)
    with one_blas_thread():
        warps = fit_marginals(x, labels, rng)
        if d > table_rows and not options.layers:
            # So few rows can't support a coupling layer, and each would hold a (d, d) matrix.
            flow = fit_shrunk(warps.forward(x), labels)
            schedule = replace(schedule, layers=0, jitter=0)
        elif labels.any():
            u = warps.forward(x)
            schedule = schedule.shortened(count / table_rows)
            flow = train(u, labels, choose_kernel(u, labels, rng), schedule, rng)
        else:
            both = np.vstack([x, validation_rows])
            u = warps.forward(ties.spread(both, ties.tie_spacings(both), rng))
            flow, choices = _fit_unlabelled(u[:count], u[count:], choices, schedule, options, rng)
            # With held-out checks, the output should be white for new rows, not training rows.
            floor = d / count if len(validation_rows) or training.hyperparameters else 0
            flow = _standardized_on(warps.forward(x), flow, floor)
            schedule = choices.schedule
    model = FlowDensity(Chain((standardize, warps, flow.map)), flow.base)
    return Trained(
        model,
        summary={"layers": schedule.layers, "jitter": schedule.jitter},
        hyperparameters=choices,
    )


def _schedule(count: int, d: int, classes: int, options: CouplingOptions) -> Schedule:
    layers = int(np.clip(round(np.sqrt(count) / 3), 12, 16))
    jitter = float(np.interp(np.log(count), np.log(JITTER_ROWS), LABELLED_JITTERS))
    steps_by_rows = round(np.interp(count, STEP_ROWS, STEPS))
    steps_by_classes = min(STEPS_PER_CLASS * classes, STEPS[-1])
    return Schedule(
        layers=layers if options.layers is None else options.layers,
        centres=options.centres or int(np.clip(count // 4, 8, 64)),
        steps=options.steps or max(steps_by_rows, steps_by_classes),
        jitter=options.jitter or jitter,
        weight=options.likelihood_weight / d,
    )


def _fit_unlabelled(
    u: Array,
    validation_rows: Array,
    choices: Choices | None,
    schedule: Schedule,
    options: CouplingOptions,
    rng: np.random.Generator,
) -> tuple[FlowDensity, Choices]:
    """Train a density of (N, d) rows. Unless `choices` are given, they are searched for.

    The search uses the validation rows or, without any, a fifth of the training rows.
    """
    count, d = u.shape
    table_rows = count + len(validation_rows)
    kernel = Kernel(metric_of(within_covariance(u - u.mean(axis=0)), 0.5), width=1.0)
    schedule = replace(
        schedule,
        layers=DENSITY_LAYERS if options.layers is None else options.layers,
        dropout=DENSITY_DROPOUT,
        steps=options.steps or max(schedule.steps, min(table_rows // 2, DENSITY_STEPS)),
        weight=d**-0.5,
        moved_fraction=DENSITY_MOVED_FRACTION,
        min_sharpness=DENSITY_SHARPNESS,
    )
    if choices is None and len(validation_rows):
        flow, choices = _search(u, validation_rows, kernel, schedule, options, rng)
    else:
        if choices is None:
            held_count = int(np.clip(VALIDATION_FRACTION * count, 1, MAX_VALIDATION_ROWS))
            held, rest = np.split(rng.permutation(u), [held_count])
            _, choices = _search(rest, held, kernel, schedule, options, rng)
        flow = train(
            u, np.zeros(count, int), kernel, choices.schedule.shortened(count / table_rows), rng
        )
    narrowed = replace(flow.base, covariances=choices.variance * flow.base.covariances)
    return FlowDensity(flow.map, narrowed), choices


def _search(
    u: Array,
    held: Array,
    kernel: Kernel,
    schedule: Schedule,
    options: CouplingOptions,
    rng: np.random.Generator,
) -> tuple[FlowDensity, Choices]:
    """Choose the jitter, and whether to use layers, by the held-out likelihood."""
    d = u.shape[1]
    seed = rng.integers(2**63)

    def tried(candidate: Schedule) -> SearchResult:
        # One seed for all candidates lets them differ by their schedules alone.
        flow = train(u, np.zeros(len(u), int), kernel, candidate, np.random.default_rng(seed))
        z, log_det = flow.map.forward_with_log_det(held)
        variance = (((z - flow.base.means) ** 2).sum() + d) / (z.size + d)
        score = log_det.mean() - d / 2 * np.log(variance)
        return SearchResult(score, flow, Choices(candidate, variance))

    def last_to_improve(base: Schedule, jitters: Sequence[float]) -> SearchResult:
        best = tried(replace(base, jitter=jitters[0]))
        for jitter in jitters[1:]:
            result = tried(replace(base, jitter=jitter))
            if result.score < best.score:
                break
            best = result
        return best

    if options.jitter:
        results = [tried(schedule)]
    else:
        # A short training can't use fine detail, so its best jitter is only an upper bound.
        short = last_to_improve(schedule.shortened(SEARCH_FRACTION), JITTERS)
        jitters = [jitter for jitter in JITTERS if jitter <= short.choices.schedule.jitter]
        results = [last_to_improve(schedule, jitters)]
    if options.layers is None:
        plain = replace(schedule, layers=0, steps=300, jitter=options.jitter or JITTERS[2])
        results.append(tried(plain))
    best = max(results, key=lambda result: result.score)
    return best.flow, best.choices


def _standardized_on(u: Array, flow: FlowDensity, floor: float) -> FlowDensity:
    """The same density, with a last affine map that gives these rows mean 0 and covariance I.

    A small sample underestimates the variance in some directions, so `floor` times the mean
    variance is added to each.
    """
    z = in_blocks(flow.map.forward, u)
    centred = z - z.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(z))
    # With more columns than rows, the directions in which no row varies keep their scale.
    variances = np.where(variances > 1e-8, variances + floor * variances.mean(), 1)
    last = Affine(z.mean(axis=0), (axes / np.sqrt(variances)) @ axes.T)
    return FlowDensity(Chain((flow.map, last)), flow.base.mapped(last))
