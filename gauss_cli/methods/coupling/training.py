"""Training the coupling layers on rows that are jittered afresh for each batch."""

from dataclasses import dataclass, replace

import numpy as np

from gauss_cli.core.models.compose import Affine, Chain, FlowDensity, GaussianClasses
from gauss_cli.core.models.moments import class_means, class_residuals
from gauss_cli.core.numerics import Array, inverse_square_root
from gauss_cli.core.numerics.adam import Adam
from gauss_cli.core.progress import metered
from gauss_cli.methods.coupling.kernel import Kernel, reaches, within_covariance
from gauss_cli.methods.coupling.network import Network
from gauss_cli.methods.coupling.teacher import MAX_ROWS, fit_teacher

BATCH, RATE, WARM_UP_STEPS, MAX_NORM = 128, 0.02, 20, 5.0
DROPOUT, DROPPED_LOGIT, WEIGHT_DECAY = 0.04, 30.0, 0.5
MAX_MOVED = 12
# The teacher's share in a jittered row's label.
TEACHER_SHARE = 0.2


@dataclass(frozen=True)
class Schedule:
    """The sizes of one training.

    `weight` is the likelihood's, beside the cross-entropy's 1. A layer moves `moved_share` of the
    directions, and sees the others. Gates start no less sharp than `least_sharpness` · √d.
    """

    layers: int
    centres: int
    steps: int
    jitter: float
    weight: float
    moved_share: float = 0.25
    least_sharpness: float = 0.8

    def shortened(self, share: float) -> "Schedule":
        """That for a share of the rows, which passes through them as often."""
        return replace(self, steps=max(round(share * self.steps), 1))


def train(
    u: Array, labels: Array, kernel: Kernel, schedule: Schedule, rng: np.random.Generator
) -> FlowDensity:
    """A flow of (N, d) warped rows, with class c at N(μ_c, I).

    It is fitted to ũ = u + jitter · h · r · exp(0.3 η) · ε M⁻¹, with standard normal η and ε, each
    row's reach r, and the kernel's width h and metric M.
    """
    count, d = u.shape
    noise_shape = schedule.jitter * kernel.width * np.linalg.inv(kernel.metric)
    covariance = within_covariance(class_residuals(u, labels)) + noise_shape.T @ noise_shape
    whitening = Affine(u.mean(axis=0), inverse_square_root(covariance))
    z, priors = whitening.forward(u), np.bincount(labels) / count
    network = _start(z, labels, np.linalg.solve(whitening.matrix, kernel.metric), schedule, rng)
    # Distances vary less in more dimensions. Without the floor, all gates would open alike.
    sharpness = max(kernel.width**-1.5, schedule.least_sharpness * np.sqrt(d))
    network.parameters.log_sharpness[...] = np.log(sharpness)

    sizes = reaches((u - whitening.centre) @ kernel.metric, labels, rng).astype(np.float32)
    z, noise_shape = z.astype(np.float32), (noise_shape @ whitening.matrix).T.astype(np.float32)
    teacher = None
    if labels.any() and count <= MAX_ROWS:
        teacher = fit_teacher(u - whitening.centre, labels)
    unwhitening = np.linalg.inv(whitening.matrix).astype(np.float32)
    one_hot = np.eye(len(priors), dtype=np.float32)
    parameters, gradient = network.parameters, network.gradient
    adam, batches = Adam(parameters.flat), _batches(count, schedule.steps, rng)
    for step, rows in enumerate(metered(batches, "steps", schedule.steps)):
        normal = rng.standard_normal((d + 1, BATCH), np.float32)
        batch = z[rows].T + noise_shape.dot(normal[:d]) * (sizes[rows] * np.exp(0.3 * normal[d]))
        dropped = DROPPED_LOGIT * (rng.random(parameters.log_sharpness.shape) < DROPOUT)
        targets = one_hot[:, labels[rows]]
        if teacher:
            targets += TEACHER_SHARE * (teacher.shares(batch.T @ unwhitening).T - targets)
        network.differentiate(batch, targets, schedule.weight, dropped)
        gradient.flat[...] *= MAX_NORM / max(float(np.linalg.norm(gradient.flat)), MAX_NORM)
        gradient.outputs[...] += parameters.outputs * (WEIGHT_DECAY / count)
        pace = min((step + 1) / WARM_UP_STEPS, 1) * (1 + np.cos(np.pi * step / schedule.steps)) / 2
        parameters.flat[...] -= adam.move(gradient.flat, RATE * float(pace))
    gaussians = GaussianClasses(priors, parameters.means.astype(float), np.eye(d)[None])
    return FlowDensity(Chain((whitening, *network.steps())), gaussians)


def _batches(count: int, steps: int, rng: np.random.Generator) -> Array:
    """Row numbers (steps, BATCH), which pass through all rows before any comes again."""
    passes = [rng.permutation(count) for _ in range(-(-steps * BATCH // count))]
    return np.concatenate(passes)[: steps * BATCH].reshape(steps, BATCH)


def _start(
    z: Array, labels: Array, metric: Array, schedule: Schedule, rng: np.random.Generator
) -> Network:
    """The identity map, with each layer's centres on rows, seen along random directions."""
    count, d = z.shape
    seen = d - int(np.clip(round(schedule.moved_share * d), 1, MAX_MOVED))
    covariance, bases = z.T @ z / count, []
    for _ in range(schedule.layers if seen else 0):
        directions = metric @ np.linalg.qr(rng.normal(size=(d, seen))).Q
        directions *= np.sqrt(seen / np.trace(directions.T @ covariance @ directions))
        others = np.linalg.qr(directions, "complete").Q[:, seen:]
        bases.append(np.hstack([directions, others]).T)
    ends = np.array([np.eye(d), *bases, np.eye(d)])
    turns = ends[1:] @ np.linalg.inv(ends[:-1])
    log_priors = np.log(np.bincount(labels) / count)
    network = Network(turns, schedule.centres, seen, log_priors, BATCH, np.float32)
    for centres, basis in zip(network.parameters.centres, bases, strict=True):
        rows = rng.choice(count, schedule.centres, replace=count < schedule.centres)
        centres[...] = basis[:seen] @ z[rows].T
    network.parameters.means[...] = class_means(z, labels)
    return network
