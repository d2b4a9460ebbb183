"""The model contract: what a model can do, what a fit is given, and what it returns.

Rows are (N, d) arrays, and densities are natural logs in the rows' own units.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from gauss_cli.numerics import Array


class Map(Protocol):
    """A function of rows that treats each row alone."""

    def forward(self, x: Array, /) -> Array:
        """The mapped rows, (N, d)."""


class Bijection(Map, Protocol):
    """A map with a way back."""

    def inverse(self, z: Array, /) -> Array:
        """The rows x with forward(x) = z."""

    def forward_with_log_det(self, x: Array, /) -> tuple[Array, Array]:
        """z (N, d), and log |det ∂z/∂x| (N,)."""


class Density(Protocol):
    """A normalized distribution of rows."""

    def log_density(self, x: Array, /) -> Array:
        """log p(x), of shape (N,)."""

    def sample(self, count: int, rng: np.random.Generator, /) -> Array:
        """`count` rows drawn from p."""


class ClassDensity(Density, Protocol):
    """A distribution of rows and their classes."""

    def log_joint(self, x: Array, /) -> Array:
        """log p(x, c), of shape (N, C)."""


def can(model: object, method: str) -> bool:
    """Whether a model has this method. A composed model lists in `lacks` what its parts lack."""
    return hasattr(model, method) and method not in getattr(model, "lacks", ())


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

    An unlabelled table is one class. `is_indicator` (d,) marks the 0/1 columns of categories.
    """

    rows: Array
    labels: Array
    is_indicator: Array


@dataclass(frozen=True)
class Fit:
    """A fitted model. It has not `converged` if a cap cut it short. `summary` goes to reports."""

    model: Any
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
