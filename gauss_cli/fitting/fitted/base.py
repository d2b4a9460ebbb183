"""The base class of fitted models. See `require` for the jobs that only some of them can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, setting, suggestion
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Conditional, Density, Invertible, Map, Model
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting.fitted.refusals import unsupported
from gauss_cli.methods.registry import MODELS
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.formats.cells import loose
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.new_rows import Batch, parse_given_value
from gauss_cli.tables.schema import Schema

# Values this many times larger or smaller than in training are on another scale.
SCALE_FACTOR = 10
MIN_ROWS_FOR_SCALE = 20
Ability = TypeVar("Ability")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Fitted(ABC):
    """A fitted model, with the schema of its input and the facts of its fit.

    Attributes:
        name: The model's name in the registry.
        model: The model itself. It implements some of the protocols in `core.models.protocols`.
        classes: The class names, if it was fitted with labels.
        rows: The number of training rows, if that is known.
        options: The settings that it was fitted with, by dotted key.
        summary: The statistics that its fit returned.
        held_out: Its metrics on rows that it was not trained on.
        shape: The shape of a row as a patch, if that is known.
    """

    # Whether missing values in new rows can be imputed from the training rows.
    can_impute: ClassVar[bool] = False

    name: str
    model: Model
    schema: Schema
    classes: list[str] = field(default_factory=list)
    rows: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
    held_out: dict[str, float] = field(default_factory=dict)
    shape: PatchShape | None = None

    def model_as(self, protocol: type[Ability]) -> Ability:
        """The model as an instance of a protocol, or an `InputError` that names others that are."""
        if not isinstance(self.model, protocol):
            raise unsupported(self.name, protocol, is_reduced=bool(self.reduced_names))
        return self.model

    @property
    def takes_images(self) -> bool:
        """Whether the model can preprocess a whole image into patches."""
        return False

    def with_gaussian_output(self) -> "Fitted":
        """This model with a last step that maps each output to N(0, 1), for `apply --gaussian`."""
        if model := self._standardized_model():
            return replace(self, model=model)
        raise InputError(
            f"{setting('gaussian')} is for the models of patches. The output of {self.name} is "
            "already as Gaussian as it can make it."
        )

    def _standardized_model(self) -> Model | None:
        return None

    def transform(self, x: Array) -> Array:
        """Gaussianize (N, d) encoded rows."""
        return finite_in_blocks(self.model_as(Map).forward, x)

    def transform_in_blocks(self) -> Callable[[Array], Array]:
        """A `transform` for consecutive blocks of one table."""
        return self.transform

    def inverse(self, z: Array) -> Array:
        """Transform (N, d) Gaussianized rows back to encoded rows."""
        return finite_in_blocks(self.model_as(Invertible).inverse, z)

    def log_density(self, batch: Batch) -> Array:
        """The log density of each row of a batch, in nats, (B,)."""
        return finite_in_blocks(self.model_as(Density).log_density, batch.x)

    @abstractmethod
    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Sample (count, d) encoded rows, with their class indices or targets (count,).

        `given` holds the values to condition on, as `given_cells` returns them.
        """

    @abstractmethod
    def warn_of_scale(self, x: Array) -> None:
        """Warn if (N, d) new rows are clearly in other units than the training rows."""

    @abstractmethod
    def source_tree(self) -> Tree:
        """What a saved model needs, besides its schema, in order to read new data."""

    @abstractmethod
    def kept_trees(self) -> Tree:
        """The reference statistics for judging new rows, by their group names in the file."""

    @property
    def reduced_names(self) -> list[str]:
        """The names of the output columns if the model reduces the dimension, else empty."""
        return []

    @cached_property
    def full_schema(self) -> Schema:
        """The schema with any label or target as a last column."""
        return self.schema

    def section(self, name: str) -> dict[str, Any]:
        """The settings of the fit under one section name, without that prefix."""
        prefix = f"{name}."
        keys = [key for key in self.options if key.startswith(prefix)]
        return {key.removeprefix(prefix): self.options[key] for key in keys}

    @property
    def model_options(self) -> dict[str, Any]:
        """The model's hyperparameters, without their section names."""
        sections = MODELS[self.name].options if self.name in MODELS else ()
        return {key: value for name in sections for key, value in self.section(name).items()}

    def columns_in(self, sheet: Sheet) -> tuple[Schema, list[int]]:
        """The schema and the positions of a sheet's features, and of any label or target."""
        features = self.schema.form.find_in(sheet)
        outcome = self.schema.form.outcome_in(sheet)
        if outcome is None:
            return self.schema, features
        return self.full_schema, [*features, outcome]

    def given_cells(self, given: Iterable[tuple[str, str]]) -> dict[int, float]:
        """Parse (column name, text) pairs to cell values, by their index in `full_schema`."""
        cells: dict[int, float] = {}
        for name, text in given:
            place = self._place(name)
            if place in cells:
                raise InputError(f"{setting('given')} names the column {name!r} twice.")
            # Any model with classes can sample one class, but fixing a feature needs more.
            if place < len(self.schema.columns):
                self.model_as(Conditional)
            column = self.full_schema.columns[place]
            is_later = self._has_later_time({place: column.parse(text.strip())})
            cells[place] = parse_given_value(column, text.strip(), in_range=not is_later)
        return cells

    def are_later(self, cells: Array) -> Array:
        """Which of (N, d) cells are times after the training period, as new rows' should be."""
        return np.zeros(cells.shape, bool)

    def _has_later_time(self, given: dict[int, float]) -> bool:
        return bool(self.are_later(self._row_of(given)).any())

    def _row_of(self, given: dict[int, float]) -> Array:
        """One row (1, d) with the given cells, in which all others are missing."""
        row = np.full((1, len(self.full_schema.columns)), np.nan)
        row[0, list(given)] = list(given.values())
        return row

    def _place(self, name: str) -> int:
        names = self.full_schema.form.names
        if name in names:
            return names.index(name)
        alike = [j for j, known in enumerate(names) if loose(known) == loose(name)]
        if len(alike) != 1:
            raise InputError(f"the model has no column {name!r}. {suggestion(name, names)}")
        return alike[0]

    @property
    def column_names(self) -> list[str]:
        """The names of the features and of any label or target, in the training table's order."""
        return self._in_table_order(self.full_schema.form.names)

    @abstractmethod
    def columns_of(self, x: Array, outcomes: Array, as_text: bool) -> list[pa.Array]:
        """Convert sampled rows and outcomes to Arrow columns, in the order of `column_names`."""

    def _in_table_order(self, items: list[Item]) -> list[Item]:
        return [items[j] for j in np.argsort(self.full_schema.form.positions, kind="stable")]
