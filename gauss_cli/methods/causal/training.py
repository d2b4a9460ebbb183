"""Training `causal` by maximum likelihood, on several cores and from checkpoints."""

from math import ceil
from typing import Any

import numpy as np

from gauss_cli.core.errors import UnsuitableError, setting
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.adam import RotatedAdam
from gauss_cli.core.numerics.sgd import Each, Trainer, warm_up
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.methods.bases.patch_model import WhitenedRows
from gauss_cli.methods.causal.context import Context, fit_context, from_first_pixel
from gauss_cli.methods.causal.mixtures import MAX_OUTPUT_GRADIENT, loss_gradient
from gauss_cli.methods.causal.model import Causal
from gauss_cli.methods.causal.network import Network
from gauss_cli.methods.causal.spec import CausalOptions

WARM_UP_STEPS = 50
WEIGHT_DECAY = 0.02
# A batch is cut into an even number of shards of at most this many pixels, one for each thread.
SHARD_PIXELS = 2**11


def loss_gradients(context: Context, network: Network, rows: Array) -> list[Array]:
    """The gradient of −Σ log density over (B, D) patches, in each of the network's layers."""
    view, targets = context.view_with_targets(rows)
    output, trace = network.run(view.inputs, targets, context.geometry(rows.dtype).memories)
    grad_output = loss_gradient(output, targets.ravel())
    return network.gradients(trace, grad_output.clip(-MAX_OUTPUT_GRADIENT, MAX_OUTPUT_GRADIENT))


class CausalTrainer(Trainer):
    """Trains `causal`. Each minibatch depends only on the seed and the step's number."""

    def __init__(
        self, rows: Array, shape: PatchShape, options: CausalOptions, rng: np.random.Generator
    ) -> None:
        self.rows = rows
        self.options = options
        self.context = fit_context(rows, shape)
        inputs = self.context.geometry(np.dtype("f4")).inputs
        self.network = Network.start(inputs, options.width, options.depth, rng)
        self.seed = int(rng.integers(2**63))
        self.usual_norm = 0.0
        layers = self.network.layers
        super().__init__(layers, list(map(RotatedAdam, layers)), WEIGHT_DECAY)

    def gradients(self, each: Each) -> list[Array]:
        """The mean gradient per pixel of one minibatch, summed over its shards and clipped."""
        shards = list(each(self._gradients, self._draw_shards()))
        gradients = [np.add.reduce(parts) for parts in zip(*shards, strict=True)]
        norm = float(np.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients)))
        # Rare patches give huge gradients, so the norm is clipped at twice its running mean.
        clipped = min(norm, 2 * self.usual_norm) if self.steps else norm
        self.usual_norm += (clipped - self.usual_norm) * (0.05 if self.steps else 1)
        scale = clipped / max(norm, 1e-30) / self.options.batch_pixels
        return [scale * gradient for gradient in gradients]

    def rates(self) -> list[float]:
        """The learning rates: a warm-up, and then a linear decay to 0."""
        remaining = 1 - self.steps / self.options.steps
        return [self.options.rate * warm_up(self.steps, WARM_UP_STEPS) * remaining] * len(
            self.weights
        )

    def state(self) -> dict[str, Any]:
        """The training state, including the running mean of the gradient norm."""
        return super().state() | {"usual_norm": self.usual_norm}

    def restore(self, state: dict[str, Any]) -> None:
        """Restore the training state, including the running mean of the gradient norm."""
        super().restore(state)
        self.usual_norm = state["usual_norm"]

    def _draw_shards(self) -> list[Array]:
        rng = np.random.default_rng([self.seed, self.steps])
        count = max(round(self.options.batch_pixels / self.rows.shape[1]), 2)
        batch = self.rows[rng.integers(len(self.rows), size=count)]
        # Remove the offset first, since float32 would lose a faint patch on a large one.
        batch = from_first_pixel(batch, self.context.shape.bands).astype(np.float32)
        batch[::2] = self.context.shape.mirrored(batch[::2])
        pairs = ceil(self.options.batch_pixels / (2 * SHARD_PIXELS))
        return np.array_split(batch, min(2 * pairs, count))

    def _gradients(self, rows: Array) -> list[Array]:
        return loss_gradients(self.context, self.network, rows)


def fit(training: WhitenedRows, rng: np.random.Generator, options: CausalOptions) -> Trained:
    """Train `causal` on (N, D) patches."""
    rows = training.rows
    shape = training.shape
    if shape is None or not training.basis.dc_count:
        raise UnsuitableError(
            f"causal takes patches with DC removed, not rows of {rows.shape[1]} feature(s). "
            f"Patches that aren't grey squares need {setting('shape')}."
        )
    with parallel_map() as each:
        trainer = CausalTrainer(rows, shape, options, rng)
        trainer.run(options.steps, each, training.checkpoint)
    mean_pixel = training.basis.mean.reshape(-1, shape.bands).mean(axis=0)
    return Trained(Causal(trainer.context, trainer.network, mean_pixel, training.basis.dc_sd))
