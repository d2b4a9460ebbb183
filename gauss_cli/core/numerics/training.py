"""The one loop of stochastic gradient descent. A method's trainer says only what differs."""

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
    """Where a long training keeps its state. This one keeps nothing; `storage` has a file."""

    def load(self) -> dict[str, Any] | None:
        """The state that was last saved, if any."""
        return None

    def is_due(self) -> bool:
        """Whether it is time to save again."""
        return False

    def save(self, state: dict[str, Any]) -> None:
        """Keep a tree of arrays and numbers."""


class Trainer(ABC):
    """A training under way. It changes its `weights` in place, each array by its own optimiser.

    A step takes w ← (1 − rate · `decay`) · w − the optimiser's move.
    """

    def __init__(self, weights: Sequence[Array], optimisers: Sequence[Adam], decay: float) -> None:
        self.weights = weights
        self.optimisers = optimisers
        self.decay = decay
        self.steps = 0

    @abstractmethod
    def gradients(self, each: Each) -> Sequence[Array]:
        """Draw the next batch, and return the loss's gradient in each array of weights."""

    @abstractmethod
    def rates(self) -> Sequence[float]:
        """Each array's learning rate, for the step that follows `steps` finished ones."""

    def after_step(self) -> None:  # noqa: B027
        """Whatever else a method does with its new weights."""

    def step(self, each: Each = map) -> None:
        """One update."""
        gradients = self.gradients(each)
        list(each(self._update, self.weights, self.optimisers, gradients, self.rates()))
        self.steps += 1
        self.after_step()

    def run(self, total: int, each: Each = map, checkpoint: Checkpoint | None = None) -> None:
        """Train up to `total` steps. With a checkpoint, it goes on from any saved state."""
        checkpoint = checkpoint or Checkpoint()
        if state := checkpoint.load():
            self.restore(state)
        remaining = range(self.steps, total)
        for _ in metered(remaining, "steps", len(remaining)):
            self.step(each)
            if checkpoint.is_due():
                checkpoint.save(self.state())

    def state(self) -> dict[str, Any]:
        """All that `restore` needs, as a tree for the store."""
        pairs = enumerate(zip(self.weights, self.optimisers, strict=True))
        layers = {str(i): {"weights": weights, "adam": vars(adam)} for i, (weights, adam) in pairs}
        return {"steps": self.steps, "layers": layers}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a saved state, as if the training had never stopped."""
        self.steps = state["steps"]
        for i, (weights, adam) in enumerate(zip(self.weights, self.optimisers, strict=True)):
            weights[...] = state["layers"][str(i)]["weights"]
            adam.restore(state["layers"][str(i)]["adam"])

    def _update(self, weights: Array, optimiser: Adam, gradient: Array, rate: float) -> None:
        if self.decay:
            weights *= 1 - rate * self.decay
        weights -= optimiser.move(gradient, rate)


def warm_up(finished_steps: int, length: int) -> float:
    """The share of the learning rate for the next step. It rises to 1 over `length` steps."""
    return min((finished_steps + 1) / length, 1)


def clip_norm(gradient: Array, max_norm: float) -> None:
    """Scale a gradient down in place, so that its norm is at most this."""
    gradient *= max_norm / max(float(np.linalg.norm(gradient)), max_norm)
