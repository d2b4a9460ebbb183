"""Training `causal` by maximum likelihood, on several cores and from checkpoints."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gauss_cli.core.errors import UnsuitableError, setting
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.adam import TwiceRotatedAdam
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.core.progress import metered
from gauss_cli.methods.bases.patch_model import WhitenedRows
from gauss_cli.methods.causal.context import Context, fit_context, from_first_pixel
from gauss_cli.methods.causal.mixtures import loss_gradient
from gauss_cli.methods.causal.model import Causal
from gauss_cli.methods.causal.network import Network
from gauss_cli.methods.causal.spec import CausalOptions

WARM_UP_STEPS, WEIGHT_DECAY, MAX_OUTPUT_GRADIENT = 50, 0.02, 30.0
# A batch is cut into an even number of shards of at most this many pixels, one for each thread.
SHARD_PIXELS = 2**11


def loss_gradients(context: Context, network: Network, rows: Array) -> list[Array]:
    """The gradient of −Σ log density over (B, D) patches, in each of the network's layers."""
    view, targets = context.view_with_targets(rows)
    output, trace = network.run(view.inputs, targets, context.geometry(rows.dtype).memories)
    by_output = loss_gradient(output, targets.ravel())
    return network.gradients(trace, by_output.clip(-MAX_OUTPUT_GRADIENT, MAX_OUTPUT_GRADIENT))


class Trainer:
    """A training under way. A step's batch depends on the seed and the step's number alone."""

    def __init__(
        self, rows: Array, shape: PatchShape, options: CausalOptions, rng: np.random.Generator
    ) -> None:
        self.rows, self.options = rows, options
        self.context = fit_context(rows, shape)
        inputs = self.context.geometry(np.dtype("f4")).inputs
        self.network = Network.start(inputs, options.width, options.depth, rng)
        self.optimisers = [TwiceRotatedAdam(layer) for layer in self.network.layers]
        self.seed, self.steps, self.usual_norm = int(rng.integers(2**63)), 0, 0.0

    def step(self, each: Callable[..., Any] = map) -> None:
        """One update. `each` is a `map`, which may use threads."""
        shards = list(each(self._gradients, self._draw_shards()))
        gradients = [np.add.reduce(parts) for parts in zip(*shards, strict=True)]
        norm = float(np.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients)))
        # Rare patches give huge gradients, so the norm is clipped at twice its running mean.
        clipped = min(norm, 2 * self.usual_norm) if self.steps else norm
        self.usual_norm += (clipped - self.usual_norm) * (0.05 if self.steps else 1)
        scale = clipped / max(norm, 1e-30) / self.options.batch_pixels
        left = 1 - self.steps / self.options.steps
        self.steps += 1
        rate = self.options.rate * min(self.steps / WARM_UP_STEPS, 1) * left

        def update(layer: Array, optimiser: TwiceRotatedAdam, gradient: Array) -> None:
            layer *= 1 - rate * WEIGHT_DECAY
            layer -= optimiser.move(scale * gradient, rate)

        list(each(update, self.network.layers, self.optimisers, gradients))

    def state(self) -> dict[str, Any]:
        """All that `restore` needs, as a tree for the store."""
        pairs = enumerate(zip(self.network.layers, self.optimisers, strict=True))
        layers = {str(i): {"weights": layer, "adam": vars(adam)} for i, (layer, adam) in pairs}
        return {"steps": self.steps, "usual_norm": self.usual_norm, "layers": layers}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a saved state, as if the training had never stopped."""
        self.steps, self.usual_norm = state["steps"], state["usual_norm"]
        for i, (layer, adam) in enumerate(zip(self.network.layers, self.optimisers, strict=True)):
            layer[...] = state["layers"][str(i)]["weights"]
            adam.restore(state["layers"][str(i)]["adam"])

    def _draw_shards(self) -> list[Array]:
        rng = np.random.default_rng([self.seed, self.steps])
        count = max(round(self.options.batch_pixels / self.rows.shape[1]), 2)
        batch = self.rows[rng.integers(len(self.rows), size=count)]
        # The mean goes first, since float32 would lose a faint patch on a large offset.
        batch = from_first_pixel(batch, self.context.shape.bands).astype(np.float32)
        batch[::2] = self.context.shape.mirrored(batch[::2])
        pairs = -(-self.options.batch_pixels // (2 * SHARD_PIXELS))
        return np.array_split(batch, min(2 * pairs, count))

    def _gradients(self, rows: Array) -> list[Array]:
        return loss_gradients(self.context, self.network, rows)


def fit(training: WhitenedRows, rng: np.random.Generator, options: CausalOptions) -> Trained:
    """Train on (N, D) patches."""
    rows, shape, checkpoint = training.rows, training.shape, training.checkpoint
    if shape is None or not training.basis.dc_count:
        raise UnsuitableError(
            f"causal takes patches with DC removed, not rows of {rows.shape[1]} feature(s). "
            f"Patches that aren't grey squares need {setting('shape')}."
        )
    with parallel_map() as each:
        trainer = Trainer(rows, shape, options, rng)
        if state := checkpoint.load():
            trainer.restore(state)
        for _ in metered(left := range(trainer.steps, options.steps), "steps", len(left)):
            trainer.step(each)
            if checkpoint.is_due():
                checkpoint.save(trainer.state())
    mean_pixel = training.basis.mean.reshape(-1, shape.bands).mean(axis=0)
    return Trained(Causal(trainer.context, trainer.network, mean_pixel, training.basis.dc_sd))
