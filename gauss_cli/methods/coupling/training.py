"""Training the coupling layers on rows that are jittered afresh for each batch."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from gauss_cli.core.models.compose import Affine, Chain, FlowDensity, GaussianClasses
from gauss_cli.core.models.moments import class_means, class_residuals
from gauss_cli.core.numerics import Array, inverse_square_root
from gauss_cli.core.numerics.adam import Adam
from gauss_cli.core.numerics.sgd import Each, Trainer, clip_norm, warm_up
from gauss_cli.methods.coupling.kernel import Kernel, local_scales, within_covariance
from gauss_cli.methods.coupling.network import Network
from gauss_cli.methods.coupling.teacher import MAX_ROWS, fit_teacher

BATCH = 128
RATE = 0.06
WARM_UP_STEPS = 10
MAX_NORM = 1.0
DROPPED_LOGIT = 30.0
WEIGHT_DECAY = 0.02
ALIGNING_BATCHES = 4
MAX_MOVED = 12
# The weight of the teacher's soft label in a jittered row's target.
TEACHER_WEIGHT = 0.2


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of one training.

    Attributes:
        weight: The weight of the likelihood in the loss. The cross-entropy has weight 1.
        moved_fraction: The fraction of the directions that a layer changes, given the others.
        min_sharpness: The gates' initial sharpness is at least this times √d.
        dropout: The fraction of the gates that each batch drops.
    """

    layers: int
    centres: int
    steps: int
    jitter: float
    weight: float
    moved_fraction: float = 0.35
    min_sharpness: float = 1.2
    dropout: float = 0.0

    def shortened(self, fraction: float) -> "Schedule":
        """The schedule for a `fraction` of the rows, with the same number of epochs."""
        return replace(self, steps=max(round(fraction * self.steps), 1))


class CouplingTrainer(Trainer):
    """Trains the layers to map class c of the (N, d) warped rows u to N(μ_c, I).

    A batch holds ũ = u + jitter · h · r · exp(0.3 η) · ε M⁻¹, with standard normal η and ε, each
    row's relative bandwidth r, and the kernel's bandwidth h and metric M.
    """

    def __init__(
        self, u: Array, labels: Array, kernel: Kernel, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        count, d = u.shape
        self.labels = labels
        self.schedule = schedule
        self.rng = rng
        noise_shape = schedule.jitter * kernel.width * np.linalg.inv(kernel.metric)
        covariance = within_covariance(class_residuals(u, labels)) + noise_shape.T @ noise_shape
        self.whitening = whitening = Affine(u.mean(axis=0), inverse_square_root(covariance))
        z = whitening.forward(u)
        metric = np.linalg.solve(whitening.matrix, kernel.metric)
        self.network = _start(z, labels, metric, schedule, rng)
        # Distances vary less in more dimensions. Without the floor, all gates would open alike.
        sharpness = max(kernel.width**-1.5, schedule.min_sharpness * np.sqrt(d))
        self.network.parameters.log_sharpness[...] = np.log(sharpness)

        centred = u - whitening.centre
        self.local_scales = local_scales(centred @ kernel.metric, labels, rng).astype(np.float32)
        self.z = z.astype(np.float32)
        self.noise_shape = (noise_shape @ whitening.matrix).T.astype(np.float32)
        self.teacher = fit_teacher(centred, labels) if labels.any() and count <= MAX_ROWS else None
        self.unwhitening = np.linalg.inv(whitening.matrix).astype(np.float32)
        self.one_hot = np.eye(labels.max() + 1, dtype=np.float32)
        self.batches = _batches(count, schedule.steps, rng)
        self.network.align_axes(map(self._jittered, _batches(count, ALIGNING_BATCHES, rng)))
        flat = self.network.parameters.flat
        super().__init__([flat], [Adam(flat)], decay=0)

    def gradients(self, each: Each) -> list[Array]:
        """The gradient on one jittered minibatch, with some gates dropped."""
        parameters = self.network.parameters
        gradient = self.network.gradient
        rows = self.batches[self.steps]
        batch = self._jittered(rows)
        targets = self.one_hot[:, self.labels[rows]]
        if self.teacher:
            targets += TEACHER_WEIGHT * (
                self.teacher.predict_proba(batch.T @ self.unwhitening).T - targets
            )
        is_dropped = self.rng.random(parameters.log_sharpness.shape) < self.schedule.dropout
        self.network.differentiate(batch, targets, self.schedule.weight, DROPPED_LOGIT * is_dropped)
        clip_norm(gradient.flat, MAX_NORM)
        gradient.outputs[...] += parameters.outputs * (WEIGHT_DECAY / len(self.z))
        return [gradient.flat]

    def rates(self) -> list[float]:
        """The learning rate: a warm-up, a plateau, and a linear decay to 0 over the second half."""
        remaining = 1 - self.steps / self.schedule.steps
        return [RATE * warm_up(self.steps, WARM_UP_STEPS) * min(2 * remaining, 1)]

    def _jittered(self, rows: Array) -> Array:
        normal = self.rng.standard_normal((self.z.shape[1] + 1, BATCH), np.float32)
        sizes = self.local_scales[rows] * np.exp(0.3 * normal[-1])
        return self.z[rows].T + self.noise_shape.dot(normal[:-1]) * sizes


def train(
    u: Array, labels: Array, kernel: Kernel, schedule: Schedule, rng: np.random.Generator
) -> FlowDensity:
    """Train a flow that maps class c of the (N, d) warped rows to N(μ_c, I)."""
    trainer = CouplingTrainer(u, labels, kernel, schedule, rng)
    trainer.run(schedule.steps)
    means = trainer.network.parameters.means.astype(float)
    gaussians = GaussianClasses(np.bincount(labels) / len(u), means, np.eye(u.shape[1])[None])
    return FlowDensity(Chain((trainer.whitening, *trainer.network.steps())), gaussians)


def _batches(count: int, steps: int, rng: np.random.Generator) -> Array:
    """The row indices (steps, BATCH) of all minibatches, in shuffled epochs."""
    passes = [rng.permutation(count) for _ in range(ceil(steps * BATCH / count))]
    return np.concatenate(passes)[: steps * BATCH].reshape(steps, BATCH)


def _start(
    z: Array, labels: Array, metric: Array, schedule: Schedule, rng: np.random.Generator
) -> Network:
    """Initialize the network as the identity, with random directions and centres on data rows."""
    count, d = z.shape
    seen = d - int(np.clip(round(schedule.moved_fraction * d), 1, MAX_MOVED))
    covariance = z.T @ z / count
    bases = []
    for _ in range(schedule.layers if seen else 0):
        directions = metric @ np.linalg.qr(rng.normal(size=(d, seen))).Q
        directions *= np.sqrt(seen / np.trace(directions.T @ covariance @ directions))
        others = np.linalg.qr(directions, "complete").Q[:, seen:]
        bases.append(np.hstack([directions, others]).T)
    ends = np.array([np.eye(d), *bases, np.eye(d)])
    basis_changes = ends[1:] @ np.linalg.inv(ends[:-1])
    log_priors = np.log(np.bincount(labels) / count)
    network = Network(basis_changes, schedule.centres, seen, log_priors, BATCH, np.float32)
    for centres, basis in zip(network.parameters.centres, bases, strict=True):
        rows = rng.choice(count, schedule.centres, replace=count < schedule.centres)
        centres[...] = basis[:seen] @ z[rows].T
    network.parameters.means[...] = class_means(z, labels)
    return network
