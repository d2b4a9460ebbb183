"""Training `causal` by maximum likelihood, on several cores and from checkpoints."""

from math import ceil

import numpy as np

from gauss_cli.core.errors import UnsuitableError, setting
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.mixture_head import MAX_OUTPUT_GRADIENT, loss_gradient
from gauss_cli.core.numerics.soap_trainer import SoapTrainer
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.methods.bases.patch_model import WhitenedRows
from gauss_cli.methods.causal.context import Context, fit_context, from_first_pixel
from gauss_cli.methods.causal.model import Causal
from gauss_cli.methods.causal.network import Network
from gauss_cli.methods.causal.spec import CausalOptions

# A batch is cut into an even number of shards of at most this many pixels, one for each thread.
SHARD_PIXELS = 2**11


def loss_gradients(context: Context, network: Network, rows: Array) -> list[Array]:
    """The gradient of −Σ log density over (B, D) patches, in each of the network's layers."""
    view, targets = context.view_with_targets(rows)
    output, trace = network.run(view.inputs, targets, context.geometry(rows.dtype).memories)
    grad_output = loss_gradient(output, targets.ravel())
    return network.gradients(trace, grad_output.clip(-MAX_OUTPUT_GRADIENT, MAX_OUTPUT_GRADIENT))


class CausalTrainer(SoapTrainer):
    """Trains `causal`. Each minibatch depends only on the seed and the step's number."""

    def __init__(
        self, rows: Array, shape: PatchShape, options: CausalOptions, rng: np.random.Generator
    ) -> None:
        self.rows = rows
        self.context = fit_context(rows, shape)
        inputs = self.context.geometry(np.dtype("f4")).inputs
        self.network = Network.start(inputs, options.width, options.depth, rng)
        self.seed = int(rng.integers(2**63))
        super().__init__(self.network.layers, options.rate, options.steps, options.batch_pixels)

    def draw_shards(self) -> list[Array]:
        """Draw random patches, mirror half of them, and split them into (B, D) shards."""
        rng = np.random.default_rng([self.seed, self.steps])
        count = max(round(self.batch_pixels / self.rows.shape[1]), 2)
        batch = self.rows[rng.integers(len(self.rows), size=count)]
        # Remove the offset first, since float32 would lose a faint patch on a large one.
        batch = from_first_pixel(batch, self.context.shape.bands).astype(np.float32)
        batch[::2] = self.context.shape.mirrored(batch[::2])
        pairs = ceil(self.batch_pixels / (2 * SHARD_PIXELS))
        return np.array_split(batch, min(2 * pairs, count))

    def shard_gradients(self, shard: Array) -> list[Array]:
        """The gradient of −Σ log density over (B, D) patches, in each layer."""
        return loss_gradients(self.context, self.network, shard)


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
