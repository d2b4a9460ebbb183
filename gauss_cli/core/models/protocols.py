"""The model contract: what a model can do, what a fit is given, and what it returns.

Rows are (N, d) arrays, and densities are natural logs in the rows' own units.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gauss_cli.core.numerics import Array


@runtime_checkable
class Map(Protocol):
    """A function of rows that treats each row alone."""

    def forward(self, x: Array, /) -> Array:
        """The mapped rows, (N, d)."""


@runtime_checkable
class Invertible(Map, Protocol):
    """A map with a way back."""

    def inverse(self, z: Array, /) -> Array:
        """The rows x with forward(x) = z."""


@runtime_checkable
class Bijection(Invertible, Protocol):
    """An invertible map that is smooth, and knows its Jacobian determinant."""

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


@runtime_checkable
class Conditional(Invertible, Density, Protocol):
    """A distribution of `TypedRows`, which gives any cell's distribution given any others."""

    def log_density(self, x: Array, widths: Array | None = None, /) -> Array:
        """log p(x), (N,). With `widths` (d,), that of the rows after uniform noise so wide."""

    def sample_given(
        self, count: int, rng: np.random.Generator, given: dict[int, float], /
    ) -> Array:
        """Rows with any answer, in which the `given` columns have these cells."""

    def fill(self, x: Array, rng: np.random.Generator | None, /) -> Array:
        """The rows with the likeliest cell in each gap, or with a drawn one."""

    def surprises(self, x: Array, /) -> tuple[Array, Array]:
        """How badly each cell fits the rest of its row, and the likeliest cell there."""

    def estimate(self, x: Array, level: float, /) -> Array:
        """A target's mean and the ends of its interval of this level, (N, 3)."""

    def order_violations(self, x: Array, /) -> Array:
        """How many of the orders that all training rows kept each row breaks, (N,)."""

    def relations(self, names: Sequence[str], /) -> list[str]:
        """A line for each sum, trend and order that it found among columns of these names."""

    def independent(self) -> Density:
        """The model in which each column has its own distribution, whatever the others are."""

    def scaled(self, gains: Array, /) -> "Conditional":
        """The same density, with the columns of its map's output multiplied by these."""


class PixelCoder(Protocol):
    """The probabilities of one image's values, each given only those before it."""

    def probabilities(self, rows: Array, places: Array, below: Array, above: Array, /) -> Array:
        """P(x − below < value < x + above | the earlier values), for some (M,) `places` in a row.

        `rows` is (N, D). The distances and the result are (N, M). No place is in the first pixel.
        """

    def learn(self) -> None:
        """Adapt to the values so far. Call it only when they all precede those still to come."""


@runtime_checkable
class PixelByPixel(Protocol):
    """A density of patches that predicts each value from those before it."""

    def coder(self) -> PixelCoder:
        """A fresh coder, which has seen nothing of any image."""


class NoisyDensity(Protocol):
    """The distribution of (N, D) patches after noise."""

    def log_density(self, y: Array, /) -> Array:
        """log p(y), of shape (N,)."""

    def posterior(self, y: Array, /) -> tuple[Array, Array]:
        """The clean patches' means, and how uncertain each value is, as a variance."""

    def completion(self, y: Array, is_known: Array, /) -> tuple[Array, Array]:
        """The clean means and variances, if the known values are exact and the rest are guesses."""


@runtime_checkable
class Restorer(Protocol):
    """A prior that can take noise off patches."""

    def under_noise(self, variance: float, /) -> NoisyDensity:
        """Its patches after white Gaussian noise of this variance."""


# What else a model can do, it shows by the protocols that it has.
Model = Map | Density


def dc_count(model: Model) -> int:
    """How many DC coefficients the model's density leaves out."""
    return len(getattr(model, "dc_spread", ()))


@dataclass(frozen=True)
class LabelledRows:
    """What a class-wise fit is given: rows (N, d) and their class numbers (N,).

    An unlabelled table is one class. The held-out checks add the rest:

    Attributes:
        spare: The rows that they hold out of this fit. It may stop or choose by them.
        choices: Those of their latest fit, which this one needn't make again.
    """

    rows: Array
    labels: Array
    validation_rows: Array | None = None
    choices: Any = None


@dataclass(frozen=True)
class TypedRows:
    """What a model of typed columns is given: `cells` (N, d), with NaN for each gap.

    A category's cell is its place among the categories. `decimals` are a number's, if it has a
    fixed count of them. If it `has_outcome`, the last column is a label or a target. Each of the
    `folds` is an (N,) mask of the rows that one part of the model may be trained on. `units` are
    the seconds in a cell, for each column of dates.
    """

    cells: Array
    is_category: list[bool]
    decimals: list[int | None]
    has_outcome: bool
    folds: list[Array] = field(default_factory=list)
    units: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Trained:
    """What a method's fit returns. `converged` is false if a cap cut it short.

    Attributes:
        summary: Facts of the fit, for reports.
        choices: Whatever it chose by its spare rows.
        parts: For each of the folds that it was given, the part of it that saw only those rows.
    """

    model: Model
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
    choices: Any = None
    parts: tuple[Model, ...] = ()
