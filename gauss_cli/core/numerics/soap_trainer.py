"""The training schedule that the networks of pixels share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.adam import RotatedAdam
from gauss_cli.core.numerics.sgd import Each, Trainer, warm_up

WARM_UP_STEPS = 50
WEIGHT_DECAY = 0.02


class SoapTrainer(Trainer):
    """Trains matrices by SOAP, with clipped gradients, a warm-up and a linear decay of the rate."""

    def __init__(self, layers: Sequence[Array], rate: float, total: int, batch_pixels: int) -> None:
        super().__init__(layers, list(map(RotatedAdam, layers)), WEIGHT_DECAY)
        self.rate = rate
        self.total = total
        self.batch_pixels = batch_pixels
        self.usual_norm = 0.0

    @abstractmethod
    def draw_shards(self) -> list[Array]:
        """The next minibatch, in parts that threads can work on side by side."""

    @abstractmethod
    def shard_gradients(self, shard: Array) -> list[Array]:
        """The gradient of a shard's summed loss, in each layer."""

    def gradients(self, each: Each) -> list[Array]:
        """The mean gradient per pixel of one minibatch, summed over its shards and clipped."""
        shards = list(each(self.shard_gradients, self.draw_shards()))
        gradients = [np.add.reduce(parts) for parts in zip(*shards, strict=True)]
        norm = float(np.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients)))
        # Rare pixels give huge gradients, so the norm is clipped at twice its running mean.
        clipped = min(norm, 2 * self.usual_norm) if self.steps else norm
        self.usual_norm += (clipped - self.usual_norm) * (0.05 if self.steps else 1)
        scale = clipped / max(norm, 1e-30) / self.batch_pixels
        return [scale * gradient for gradient in gradients]

    def rates(self) -> list[float]:
        """The learning rates: a warm-up, and then a linear decay to 0."""
        remaining = 1 - self.steps / self.total
        return [self.rate * warm_up(self.steps, WARM_UP_STEPS) * remaining] * len(self.weights)

    def state(self) -> dict[str, Any]:
        """The training state, including the running mean of the gradient norm."""
        return super().state() | {"usual_norm": self.usual_norm}

    def restore(self, state: dict[str, Any]) -> None:
        """Restore the training state, including the running mean of the gradient norm."""
        super().restore(state)
        self.usual_norm = state["usual_norm"]
