"""The interfaces of models: what a model can do, what a fit receives, and what it returns.

Rows are (N, d) arrays, and densities are natural logs in the rows' own units.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from gauss_cli.core.models.relations import LearnedRelation
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.sgd import Checkpoint


@runtime_checkable
class Map(Protocol):
    """A transform that is applied to each row independently."""

    def forward(self, x: Array, /) -> Array:
        """Transform (N, d) rows."""


@runtime_checkable
class Invertible(Map, Protocol):
    """A transform that has an inverse."""

    def inverse(self, z: Array, /) -> Array:
        """The rows x with forward(x) = z."""


@runtime_checkable
class Bijection(Invertible, Protocol):
    """A smooth invertible transform whose Jacobian determinant is known."""

    def forward_with_log_det(self, x: Array, /) -> tuple[Array, Array]:
        """The transformed rows z (N, d), and log |det ∂z/∂x| (N,)."""


@runtime_checkable
class Density(Protocol):
    """A normalized probability distribution over rows."""

    def log_density(self, x: Array, /) -> Array:
        """The log density log p(x) of (N, d) rows, of shape (N,)."""

    def sample(self, count: int, rng: np.random.Generator, /) -> Array:
        """Draw `count` rows from the distribution."""


@runtime_checkable
class Classifier(Protocol):
    """A probabilistic classifier of rows."""

    def log_posterior(self, x: Array, /) -> Array:
        """The log posterior probability log p(c | x) of each class, of shape (N, C)."""


@runtime_checkable
class ClassDensity(Density, Protocol):
    """A joint distribution of rows and their class labels."""

    def sample_labelled(
        self, count: int, rng: np.random.Generator, label: int | None, /
    ) -> tuple[Array, Array]:
        """Draw `count` rows and their labels: from all classes, or only from class `label`."""


@runtime_checkable
class Conditional(Invertible, Density, Protocol):
    """A model of a mixed-type table that gives any column's distribution given any others."""

    def log_density(self, x: Array, widths: Array | None = None, /) -> Array:
        """The log density (N,). With `widths` (d,), after uniform noise of those widths."""

    def forward_in_blocks(self) -> Callable[[Array], Array]:
        """A `forward` for consecutive blocks of one table, which gives the whole table's result."""

    def sample_given(
        self, count: int, rng: np.random.Generator, given: dict[int, float], /
    ) -> Array:
        """Draw rows, with any label or target, conditional on the `given` values by column."""

    def fill(self, x: Array, rng: np.random.Generator | None, /) -> Array:
        """Impute each missing value with its most likely value, or a draw if `rng` is given."""

    def surprises(self, x: Array, /) -> tuple[Array, Array]:
        """Each cell's anomaly score given the rest of its row, and its most likely value."""

    def predict_target(self, x: Array, level: float, /) -> Array:
        """The target's conditional mean and its prediction interval at `level`, (N, 3)."""

    def order_violations(self, x: Array, /) -> Array:
        """How many learned order constraints, such as low ≤ high, each row violates, (N,)."""

    @property
    def time_column(self) -> int | None:
        """The index of the column in which time runs forward, if there is one."""

    def are_later(self, x: Array, /) -> Array:
        """Which of (N, d) cells are plausible times after the training period."""

    def relations(self) -> list[LearnedRelation]:
        """The sums, trends and order constraints that the model found among its columns."""

    def independent(self) -> Density:
        """The baseline model with the same marginal distributions and independent columns."""

    def scaled(self, gains: Array, /) -> "Conditional":
        """The same density, with each output column of the transform multiplied by its gain."""


class PixelCoder(Protocol):
    """Predicts the pixel values of one image, each given only the earlier ones."""

    def probabilities(self, rows: Array, places: Array, below: Array, above: Array, /) -> Array:
        """P(x − below < value < x + above | the earlier values), at (M,) `places` in a patch.

        `rows` is (N, D). The distances and the result are (N, M). No place is in the first pixel.
        """

    def learn(self) -> None:
        """Adapt to the values seen so far. They must all precede the values still to come."""


@runtime_checkable
class PixelByPixel(Protocol):
    """An autoregressive density of patches, which predicts each value from the earlier ones."""

    def coder(self) -> PixelCoder:
        """A new coder that has not adapted to any image."""


class NoisyDensity(Protocol):
    """The distribution of (N, D) patches after noise has been added."""

    def log_density(self, y: Array, /) -> Array:
        """The log density log p(y) of noisy patches, of shape (N,)."""

    def posterior(self, y: Array, /) -> tuple[Array, Array]:
        """The posterior mean of each clean patch, and the posterior variance of each value."""

    def completion(self, y: Array, is_known: Array, /) -> tuple[Array, Array]:
        """The posterior means and variances, taking the `is_known` values as noise-free."""


@runtime_checkable
class Restorer(Protocol):
    """A prior over patches that can be used for denoising."""

    def under_noise(self, variance: float, /) -> NoisyDensity:
        """The distribution of patches after white Gaussian noise of this variance is added."""


@runtime_checkable
class ImageModel(Protocol):
    """A model of whole images, whose (H, W, bands) levels are integers from 0."""

    def pixel_bits(self, levels: Array, /) -> Array:
        """The bits (H, W) of each pixel in a lossless code."""

    def transform(self, levels: Array, rng: np.random.Generator, /) -> Array:
        """Gaussianize an image to white noise of the same shape."""

    def inverse_transform(self, z: Array, /) -> Array:
        """The levels that `transform` may map to z."""

    def sample_image(self, shape: tuple[int, int, int], rng: np.random.Generator, /) -> Array:
        """Draw an image's levels."""


# A model declares its other abilities by implementing the protocols above.
Model = Map | Density | ImageModel


def dc_count(model: Model) -> int:
    """The number of DC (patch mean) coefficients that the model's density excludes."""
    return len(getattr(model, "dc_spread", ()))


@dataclass(frozen=True)
class LabelledRows:
    """The input of a class-wise fit: rows (N, d) and their class indices (N,).

    An unlabelled table is one class. Cross-validation sets the other attributes.

    Attributes:
        validation_rows: Rows held out of this fit, for early stopping or model selection.
        hyperparameters: Those that the latest fold chose, which this fit may reuse.
    """

    rows: Array
    labels: Array
    validation_rows: Array | None = None
    hyperparameters: object = None


@dataclass(frozen=True)
class TypedRows:
    """The input of a model of mixed-type columns: `cells` (N, d), with NaN for missing values.

    Attributes:
        is_category: Whether each column is categorical. Its cells are then category indices.
        decimals: The number of decimals of each numeric column, if that is fixed.
        has_outcome: Whether the last column is a label or a regression target.
        folds: An (N,) mask of the training rows for each cross-validation fold.
        units: For each date column, the number of seconds that a difference of 1 stands for.
    """

    cells: Array
    is_category: list[bool]
    decimals: list[int | None]
    has_outcome: bool
    folds: list[Array] = field(default_factory=list)
    units: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingImages:
    """The input of a model of whole images.

    Attributes:
        levels: Each image's (H, W, bands) integers, from 0 to `level_count` − 1.
        masks: For each image, the (H, W) mask of the pixels not to train on.
    """

    levels: list[Array]
    masks: list[Array]
    level_count: int
    checkpoint: Checkpoint = field(default_factory=Checkpoint)


@dataclass(frozen=True)
class Trained:
    """The result of a method's fit.

    Attributes:
        converged: False if the fit stopped at an iteration or size limit.
        summary: Statistics of the fit, for reports.
        hyperparameters: Those that were chosen on the validation rows.
        fold_models: For an ensemble, the member that was trained on each fold alone.
    """

    model: Model
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
    hyperparameters: object = None
    fold_models: tuple[Model, ...] = ()
