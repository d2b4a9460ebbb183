"""A fitted model with all that it needs to meet new data. Every front end holds one."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from gauss_cli.data.columns import Category, Number
from gauss_cli.data.labels import typed_labels
from gauss_cli.data.new_rows import Batch
from gauss_cli.data.schema import Schema
from gauss_cli.errors import InputError, listing, warn
from gauss_cli.methods.registry import MODELS
from gauss_cli.models.base import Bijection, ClassDensity, Classifier, Density, Model
from gauss_cli.models.transform import ClassMap
from gauss_cli.numerics import Array, finite_in_blocks
from gauss_cli.options import Preprocessing

Ability = TypeVar("Ability")
# Values this many times larger or smaller than in training are on another scale.
SCALE_FACTOR, MIN_ROWS_FOR_SCALE = 10, 20


@dataclass(frozen=True)
class Fitted:
    """`name` is the model's in the registry.

    Attributes:
        classes: The classes' names, if it has any.
        rows: How many it was trained on, if that is known.
        options: The settings that it was fitted with, by dotted key.
        summary: What its fit said of itself.
        held_out: Its figures on rows that it was not trained on.
        typical_size: The sd of the values in its training patches, or 0 for a table.
        images: How its images were preprocessed, if that is known.
    """

    name: str
    model: Model
    schema: Schema
    classes: list[str] = field(default_factory=list)
    rows: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    converged: bool = True
    summary: dict[str, float] = field(default_factory=dict)
    held_out: dict[str, float] = field(default_factory=dict)
    typical_size: float = 0.0
    images: Preprocessing | None = None

    @property
    def labels(self) -> Array:
        """The classes in their own type, (C,)."""
        return typed_labels(self.classes, self.schema.form.label_is_text)

    @property
    def own_options(self) -> dict[str, Any]:
        """The model's own options, without their sections' names."""
        keys = (dotted.partition(".") for dotted in self.options)
        sections = MODELS[self.name].options if self.name in MODELS else ()
        return {key: self.options[f"{home}.{key}"] for home, _, key in keys if home in sections}

    @property
    def reduced_names(self) -> list[str]:
        """The names of the mapped columns, if the model reduces the dimension."""
        reduction = self.model.reduction if isinstance(self.model, ClassMap) else None
        return [f"component{j}" for j in range(reduction.matrix.shape[1])] if reduction else []

    def as_a(self, protocol: type[Ability]) -> Ability:
        """The model, if it has this protocol. The refusal names the models that do."""
        able = [name for name, spec in MODELS.items() if spec.is_invertible]
        if protocol in (Classifier, ClassDensity) and not self.classes:
            able = [name for name, spec in MODELS.items() if spec.learns_classes]
            cause = "has no classes. Fit one with a label"
        elif isinstance(self.model, protocol):
            return self.model
        elif self.reduced_names:
            cause = "reduces the dimension, so it has no inverse and no density"
        else:
            cause = "has no inverse" if protocol is Bijection else "has no density"
        raise InputError(f"{self.name}: this model {cause}. These models can: {listing(able, 30)}.")

    def log_density(self, batch: Batch) -> Array:
        """In nats, (B,). A category that N training rows never had costs log(N + 1) more."""
        counts = (sum(c.counts) for c in self.schema.columns if isinstance(c, Category))
        penalty = batch.unseen * np.log1p(max(counts, default=0))
        return finite_in_blocks(self.as_a(Density).log_density, batch.x) - penalty

    def draw(
        self, count: int, rng: np.random.Generator, label: int | None = None
    ) -> tuple[Array, Array]:
        """Made-up coded rows (count, d) and their class numbers, from all classes or from one."""
        if self.classes:
            return self.as_a(ClassDensity).sample_labelled(count, rng, label)
        return self.as_a(Density).sample(count, rng), np.zeros(count, int)

    @property
    def column_names(self) -> list[str]:
        """Those of the features and of any label, in the training table's order."""
        return self._with_label(self.schema.form.names, self.schema.form.label or "class")

    def columns_of(self, x: Array, labels: Array) -> list[Array]:
        """Those columns, from coded rows (N, d) and their labels."""
        return self._with_label(self.schema.decode(x), labels)

    def _with_label(self, features: list[Any], label: Any) -> list[Any]:
        form = self.schema.form
        position = form.width if form.label_position is None else form.label_position
        place = sum(feature < position for feature in form.positions)
        return [*features[:place], label, *features[place:]] if self.classes else features

    def check_scale(self, x: Array) -> None:
        """Warn of (N, d) rows that are plainly in other units than the training rows."""
        are_many = len(x) >= MIN_ROWS_FOR_SCALE
        if self.typical_size:
            with np.errstate(over="ignore"):
                ratio = np.sqrt(x.var(axis=1).mean()) / self.typical_size
            if ratio > SCALE_FACTOR or (ratio < 1 / SCALE_FACTOR and are_many):
                warn(
                    f"these rows vary {ratio:.2g} times as much as the training patches. They may "
                    "be on another scale: preprocess them as those were."
                )
            return
        odd = []
        for column, values in zip(self.schema.columns, self.schema.decode(x), strict=True):
            if isinstance(column, Number):
                is_far = np.median(np.abs(values - column.median)) > SCALE_FACTOR * column.sd > 0
                if is_far or (are_many and 0 < np.ptp(values) < column.sd / SCALE_FACTOR**2):
                    odd.append(repr(column.name))
        if odd:
            warn(f"{listing(odd)} may be on another scale than in training. Check the units.")
