"""Fitting `coupling`: its sizes, and what differs with and without labels."""

from dataclasses import replace

import numpy as np

from gauss_cli.methods.coupling.kernel import Kernel, choose_kernel, metric_of, within_covariance
from gauss_cli.methods.coupling.marginals import fit_marginals
from gauss_cli.methods.coupling.spec import CouplingOptions
from gauss_cli.methods.coupling.training import Schedule, train
from gauss_cli.models.base import Fit, LabelledRows
from gauss_cli.models.compose import Affine, Chain, FlowDensity, GaussianClasses
from gauss_cli.numerics import Array, in_blocks, ties
from gauss_cli.numerics.threads import one_blas_thread

# With labels, the jitter goes from the first value to the second between these numbers of rows.
LABELLED_JITTERS, JITTER_ROWS = (0.45, 0.35), (400, 1500)
# Without labels, the jitter falls through these while the held-out likelihood rises.
JITTERS = (0.56, 0.28, 0.14, 0.07, 0.035)
# A density needs finer detail than a boundary between classes does.
DENSITY_MOVED_SHARE, DENSITY_SHARPNESS, DENSITY_MIN_STEPS = 0.45, 2.0, 1200
VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.2, 5000


def fit(training: LabelledRows, rng: np.random.Generator, options: CouplingOptions) -> Fit:
    """A flow of (N, d) rows after which the classes are Gaussians with one covariance."""
    x, labels = training.rows, training.labels
    standardize = Affine(x.mean(axis=0), np.diag(1 / x.std(axis=0)))
    x = standardize.forward(x)
    with one_blas_thread():
        warps = fit_marginals(x, labels, rng)
        schedule = _schedule(len(x), x.shape[1], options)
        if labels.any():
            u = warps.forward(x)
            flow = train(u, labels, choose_kernel(u, labels, rng), schedule, rng)
        else:
            u = warps.forward(ties.spread(x, ties.tie_gaps(x), rng))
            flow, schedule = _fit_unlabelled(u, schedule, options, rng)
            flow = _standardized_on(warps.forward(x), flow)
    summary = {"layers": schedule.layers, "jitter": schedule.jitter}
    return Fit(FlowDensity(Chain((standardize, warps, flow.map)), flow.base), summary=summary)


def _schedule(count: int, d: int, options: CouplingOptions) -> Schedule:
    layers = int(np.clip(round(np.sqrt(count) / 3), 12, 16))
    jitter = float(np.interp(np.log(count), np.log(JITTER_ROWS), LABELLED_JITTERS))
    return Schedule(
        layers=layers if options.layers is None else options.layers,
        centres=options.centres or int(np.clip(count // 4, 8, 64)),
        steps=options.steps or int(np.clip(count // 2, 400, 2500)),
        jitter=options.jitter or jitter,
        weight=options.likelihood_weight / d,
    )


def _fit_unlabelled(
    u: Array, schedule: Schedule, options: CouplingOptions, rng: np.random.Generator
) -> tuple[FlowDensity, Schedule]:
    """Choose the jitter, and whether to have layers at all, on held-out rows; then fit to all."""
    count, d = u.shape
    one_class = np.zeros(count, int)
    kernel = Kernel(metric_of(within_covariance(u - u.mean(axis=0)), 0.5), width=1.0)
    schedule = replace(
        schedule,
        steps=options.steps or max(schedule.steps, min(3 * count, DENSITY_MIN_STEPS)),
        weight=d**-0.5,
        moved_share=DENSITY_MOVED_SHARE,
        least_sharpness=DENSITY_SHARPNESS,
    )
    held_count = int(np.clip(VALIDATION_SHARE * count, 1, MAX_VALIDATION_ROWS))
    held, rest = np.split(rng.permutation(u), [held_count])
    seed = rng.integers(2**63)

    def validate(candidate: Schedule) -> tuple[float, float]:
        """The held-out likelihood at the best variance of z, which jitter leaves below 1."""
        # One seed for all candidates lets them differ by their schedules alone.
        flow = train(rest, one_class[held_count:], kernel, candidate, np.random.default_rng(seed))
        z, log_det = flow.map.forward_with_log_det(held)
        variance = (((z - flow.base.means) ** 2).sum() + d) / (z.size + d)
        return log_det.mean() - d / 2 * np.log(variance), variance

    jitters = [options.jitter] if options.jitter else JITTERS
    scores: dict[Schedule, tuple[float, float]] = {}
    for jitter in jitters:
        candidate = replace(schedule, jitter=jitter)
        scores[candidate] = validate(candidate)
        if scores[candidate] < max(scores.values()):
            break
    if options.layers is None:
        plain = replace(schedule, layers=0, steps=300, jitter=options.jitter or JITTERS[2])
        scores[plain] = validate(plain)
    best = max(scores, key=scores.__getitem__)
    flow = train(u, one_class, kernel, best, rng)
    base = flow.base
    narrowed = GaussianClasses(base.priors, base.means, scores[best][1] * base.covariances)
    return FlowDensity(flow.map, narrowed), best


def _standardized_on(u: Array, flow: FlowDensity) -> FlowDensity:
    """The same density, with a last affine map that gives these rows mean 0 and covariance I."""
    z = in_blocks(flow.map.forward, u)
    centred = z - z.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(z))
    # With more columns than rows, the directions in which no row varies keep their scale.
    variances = np.where(variances > 1e-8, variances, 1)
    last = Affine(z.mean(axis=0), (axes / np.sqrt(variances)) @ axes.T)
    return FlowDensity(Chain((flow.map, last)), flow.base.mapped(last))
