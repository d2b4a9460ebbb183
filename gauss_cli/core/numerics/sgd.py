"""The training loop of stochastic gradient descent, which all neural methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.adam import Adam
from gauss_cli.core.progress import metered

# A `map`, which may use threads.
Each = Callable[..., Any]


class Checkpoint:
    """The interface for saving a training's state. This base class saves nothing."""

    def load(self) -> dict[str, Any] | None:
        """The state that was last saved, if any."""
        return None

    def is_due(self) -> bool:
        """Whether it is time to save the state again."""
        return False

    def save(self, state: dict[str, Any]) -> None:
        """Save the state, a nested dict of arrays and numbers."""


class Trainer(ABC):
    """The base class of gradient training. It updates each array of `weights` in place.

    A step is w ← (1 − rate · `decay`) · w − update, where each array's optimiser gives the update.
    """

    def __init__(self, weights: Sequence[Array], optimisers: Sequence[Adam], decay: float) -> None:
        self.weights = weights
        self.optimisers = optimisers
        self.decay = decay
        self.steps = 0

    @abstractmethod
    def gradients(self, each: Each) -> Sequence[Array]:
        """Draw the next minibatch, and return the loss's gradient for each array of weights."""

    @abstractmethod
    def rates(self) -> Sequence[float]:
        """The learning rate of each array of weights for the next step."""

    def after_step(self) -> None:  # noqa: B027
        """A hook that runs after each update of the weights."""

    def step(self, each: Each = map) -> None:
        """Update the weights once, on one minibatch."""
        gradients = self.gradients(each)
        list(each(self._update, self.weights, self.optimisers, gradients, self.rates()))
        self.steps += 1
        self.after_step()

    def run(self, total: int, each: Each = map, checkpoint: Checkpoint | None = None) -> None:
        """Train until `total` steps are done, resuming from the checkpoint if it has a state."""
        checkpoint = checkpoint or Checkpoint()
        if state := checkpoint.load():
            self.restore(state)
        remaining = range(self.steps, total)
        for _ in metered(remaining, "Training", len(remaining)):
            self.step(each)
            if checkpoint.is_due():
                checkpoint.save(self.state())

    def state(self) -> dict[str, Any]:
        """The weights, the optimisers' states and the step count, as a nested dict."""
        pairs = enumerate(zip(self.weights, self.optimisers, strict=True))
        layers = {str(i): {"weights": weights, "adam": vars(adam)} for i, (weights, adam) in pairs}
        return {"steps": self.steps, "layers": layers}

    def restore(self, state: dict[str, Any]) -> None:
        """Restore a saved state, so that training continues as if it had never stopped."""
        self.steps = state["steps"]
        for i, (weights, adam) in enumerate(zip(self.weights, self.optimisers, strict=True)):
            weights[...] = state["layers"][str(i)]["weights"]
            adam.restore(state["layers"][str(i)]["adam"])

    def _update(self, weights: Array, optimiser: Adam, gradient: Array, rate: float) -> None:
        if self.decay:
            weights *= 1 - rate * self.decay
        weights -= optimiser.move(gradient, rate)


def warm_up(finished_steps: int, length: int) -> float:
    """The learning-rate factor of a linear warm-up, which reaches 1 after `length` steps."""
    return min((finished_steps + 1) / length, 1)


def clip_norm(gradient: Array, max_norm: float) -> None:
    """Rescale a gradient in place, so that its norm is at most `max_norm`."""
    gradient *= max_norm / max(float(np.linalg.norm(gradient)), max_norm)
