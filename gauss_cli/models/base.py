"""The model contract: what a model can do, what a fit is given, and what it returns.

Rows are (N, d) arrays, and densities are natural logs in the rows' own units.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gauss_cli.numerics import Array


@runtime_checkable
class Map(Protocol):
    """A function of rows that treats each row alone."""

    def forward(self, x: Array, /) -> Array:
        """The mapped rows, (N, d)."""


@runtime_checkable
class Bijection(Map, Protocol):
    """A map with a way back."""

    def inverse(self, z: Array, /) -> Array:
        """The rows x with forward(x) = z."""

    def forward_with_log_det(self, x: Array, /) -> tuple[Array, Array]:
        """z (N, d), and log |det ∂z/∂x| (N,)."""


@runtime_checkable
class Density(Protocol):
    """A normalized distribution of rows."""

    def log_density(self, x: Array, /) -> Array:
        """log p(x), of shape (N,)."""

    def sample(self, count: int, rng: np.random.Generator, /) -> Array:
        """`count` rows drawn from p."""


@runtime_checkable
class Classifier(Protocol):
    """A rule for the classes of rows."""

    def log_posterior(self, x: Array, /) -> Array:
        """log p(c | x), of shape (N, C)."""


@runtime_checkable
class ClassDensity(Density, Protocol):
    """A distribution of rows and their classes."""

    def sample_labelled(
        self, count: int, rng: np.random.Generator, label: int | None, /
    ) -> tuple[Array, Array]:
        """`count` rows and their classes, from all classes or from the one named."""


# What else a model can do, it shows by the protocols that it has.
Model = Map | Density


class Checkpoint:
    """Where a long training keeps its state. This one keeps nothing; `io.checkpoint` has a file."""

    def load(self) -> dict[str, Any] | None:
        """The state that was last saved, if any."""
        return None

    def is_due(self) -> bool:
        """Whether it is time to save again."""
        return False

    def save(self, state: dict[str, Any]) -> None:
        """Keep a tree of arrays and numbers."""


@dataclass(frozen=True)
class LabelledRows:
    """What a class-wise fit is given: rows (N, d) and their class numbers (N,).

    An unlabelled table is one class.
    """

    rows: Array
    labels: Array


@dataclass(frozen=True)
class Fit:
    """A fitted model. It has not `converged` if a cap cut it short. `summary` goes to reports."""

    model: Model
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
