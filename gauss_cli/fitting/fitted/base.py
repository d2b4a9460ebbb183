"""What every fitted model has. A front end asks it for a `verb`, and never for its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, setting, suggestion
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Density, Invertible, Map
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting.fitted.refusals import refusal
from gauss_cli.methods.registry import MODELS
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.formats.cells import loose
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.new_rows import Batch, parse_given_value
from gauss_cli.tables.schema import Schema

# Values this many times larger or smaller than in training are on another scale.
SCALE_FACTOR = 10
MIN_ROWS_FOR_SCALE = 20


@dataclass(frozen=True)
class Fitted(ABC):
    """A model, with the schema of its rows and the facts of its fit.

    Attributes:
        name: The model's name in the registry.
        model: It has those protocols of `core.models.protocols` that its `verbs` need.
        classes: The classes' names, if it has any.
        rows: How many rows it was trained on, if that is known.
        options: The settings that it was fitted with, by dotted key.
        summary: What its fit said of itself.
        held_out: Its figures on rows that it was not trained on.
        shape: The shape of a row as a patch, if that is known.
    """

    # Whether new rows may have their gaps filled in from the training rows.
    can_impute: ClassVar[bool] = False
    # Whether a fit with the held-out checks would give it p-values.
    can_be_checked: ClassVar[bool] = False

    name: str
    model: Any
    schema: Schema
    classes: list[str] = field(default_factory=list)
    rows: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
    held_out: dict[str, float] = field(default_factory=dict)
    shape: PatchShape | None = None

    def verbs(self) -> dict[str, bool]:
        """The methods that only some models of this class can serve, and whether this one can."""
        has_density = isinstance(self.model, Density)
        return {
            "transform": isinstance(self.model, Map),
            "inverse": isinstance(self.model, Invertible),
            "log_density": has_density,
            "draw": has_density,
        }

    def can(self, verb: str) -> bool:
        """Whether it has a verb."""
        return self.verbs().get(verb, False)

    def verb(self, name: str) -> Callable[..., Any]:
        """The method of this name. If it can't serve, an input error says what would."""
        if not self.can(name):
            raise refusal(self.name, name, is_reduced=bool(self.reduced_names))
        return getattr(self, name)

    def transform(self, x: Array) -> Array:
        """The Gaussianized rows of (N, d) coded ones."""
        return finite_in_blocks(self.model.forward, x)

    def inverse(self, z: Array) -> Array:
        """The coded rows of (N, d) Gaussianized ones."""
        return finite_in_blocks(self.model.inverse, z)

    def log_density(self, batch: Batch) -> Array:
        """Each row's log density in nats, (B,)."""
        return finite_in_blocks(self.model.log_density, batch.x)

    @abstractmethod
    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Made-up coded rows (count, d), and their class numbers or targets (count,).

        `given` is what `given_cells` returns.
        """

    @abstractmethod
    def warn_of_scale(self, x: Array) -> None:
        """Warn of (N, d) rows that are plainly in other units than the training rows."""

    @abstractmethod
    def training_data(self) -> str:
        """What it was fitted to, in a few words."""

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """What `describe` says of its rows, by heading."""

    @abstractmethod
    def source_tree(self) -> Tree:
        """What its file keeps in order to read new data."""

    @abstractmethod
    def kept_trees(self) -> Tree:
        """What its file keeps of how its rows scored, by the names of the groups."""

    def held_out_lines(self) -> list[str]:
        """What any held-out checks showed, in sentences."""
        return []

    def relations(self) -> list[str]:
        """The sums, trends and orders that it found among the columns, a line for each."""
        return []

    def column_table(self) -> str:
        """Its columns and their types, where they are worth listing."""
        return ""

    @property
    def reduced_names(self) -> list[str]:
        """The names of the mapped columns, if the model reduces the dimension."""
        return []

    @cached_property
    def whole(self) -> Schema:
        """The schema with any label or target as a last column."""
        return self.schema

    def section(self, name: str) -> dict[str, Any]:
        """The options under one name."""
        prefix = f"{name}."
        settings = [key for key in self.options if key.startswith(prefix)]
        return {key.removeprefix(prefix): self.options[key] for key in settings}

    @property
    def own_options(self) -> dict[str, Any]:
        """The model's own options, without their sections' names."""
        sections = MODELS[self.name].options if self.name in MODELS else ()
        return {key: value for name in sections for key, value in self.section(name).items()}

    def columns_in(self, sheet: Sheet) -> tuple[Schema, list[int]]:
        """The places of the features in a sheet and then of any answer there, with their schema."""
        features = self.schema.form.find_in(sheet)
        answer = self.schema.form.outcome_in(sheet)
        if answer is None:
            return self.schema, features
        return self.whole, [*features, answer]

    def given_cells(self, given: Iterable[tuple[str, str]]) -> dict[int, float]:
        """Pairs of a column and a typed value, as cells by their places in `whole`."""
        cells: dict[int, float] = {}
        for name, text in given:
            place = self._place(name)
            if place in cells:
                raise InputError(f"{setting('given')} names the column {name!r} twice.")
            # Any model with classes draws from one of them. To fix a feature takes more.
            if place < len(self.schema.columns):
                self.verb("fill")
            cells[place] = parse_given_value(self.whole.columns[place], text.strip())
        return cells

    def _place(self, name: str) -> int:
        names = self.whole.form.names
        if name in names:
            return names.index(name)
        alike = [j for j, known in enumerate(names) if loose(known) == loose(name)]
        if len(alike) != 1:
            raise InputError(f"the model has no column {name!r}. {suggestion(name, names)}")
        return alike[0]

    @property
    def column_names(self) -> list[str]:
        """The names of the features and of any label or target, in the training table's order."""
        return self._in_table_order(self.whole.form.names)

    @abstractmethod
    def columns_of(self, x: Array, answers: Array, as_text: bool) -> list[pa.Array]:
        """The columns of those names, from what `draw` returns."""

    def _in_table_order(self, items: list[Any]) -> list[Any]:
        return [items[j] for j in np.argsort(self.whole.form.positions, kind="stable")]
