"""A fitted model with all that it needs to meet new data. Every front end holds one."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.models.compose import OnColumns
from gauss_cli.core.models.patch_shape import PatchShape, bands_of, without_dc
from gauss_cli.core.models.protocols import (
    ClassDensity,
    Classifier,
    Conditional,
    Density,
    Invertible,
    Map,
    Model,
    Restorer,
)
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.standardized import Standardized, WithLaws
from gauss_cli.core.models.transform import ClassMap, KeptDensity
from gauss_cli.core.numerics import Array, finite_in_blocks, refuse_overflow
from gauss_cli.fitting.checks import Checks
from gauss_cli.fitting.contrast import ByContrast
from gauss_cli.images.options import Preprocessing
from gauss_cli.methods.registry import MODELS
from gauss_cli.methods.spec import Takes
from gauss_cli.tables.columns import Category, Classes, Number
from gauss_cli.tables.formats.sheet import Sheet, category_name
from gauss_cli.tables.labels import typed_labels
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.schema import Schema

Ability = TypeVar("Ability")
KEPT = ("checks", "by_contrast")
# The share of targets that an interval covers by default.
LEVEL = 0.9
# Values this many times larger or smaller than in training are on another scale.
SCALE_FACTOR, MIN_ROWS_FOR_SCALE = 10, 20
NO_P_VALUES = "this model was not checked on held-out rows of a table, so it gives no p-values."


@dataclass(frozen=True)
class Fitted:
    """`name` is the model's in the registry.

    Attributes:
        classes: The classes' names, if it has any.
        rows: How many it was trained on, if that is known.
        options: The settings that it was fitted with, by dotted key.
        summary: What its fit said of itself.
        held_out: Its figures on rows that it was not trained on.
        checks: What it keeps of those rows.
        class_counts: The training rows of each class, if they are known.
        typical_size: The sd of the values in its training patches, or 0 for a table.
        shape: That of its patches, if it is known.
        images: How its images were preprocessed, if that is known.
        by_contrast: How its training patches scored.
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
    checks: Checks | None = None
    class_counts: list[int] = field(default_factory=list)
    typical_size: float = 0.0
    shape: PatchShape | None = None
    images: Preprocessing | None = None
    by_contrast: ByContrast | None = None

    def kept_trees(self) -> dict[str, Any]:
        """The stored forms of what it keeps of its rows, by the names in KEPT."""
        return {name: to_tree(getattr(self, name)) for name in KEPT if getattr(self, name)}

    @property
    def labels(self) -> Array:
        """The classes in their own type, (C,)."""
        return typed_labels(self.classes, self.schema.form.label_is_text)

    @cached_property
    def whole(self) -> Schema:
        """The schema with any label or target as a last column."""
        if self.classes:
            name = self.schema.form.label or "class"
            counts = self.class_counts or [1] * len(self.classes)
            pairs = self.section("relabel").items()
            renamed = {category_name(old): category_name(new) for old, new in pairs}
            return self.schema.with_answer(
                Classes(name, self.classes, counts, labels=self.labels, renamed=renamed)
            )
        return self.schema.with_answer(self.schema.target) if self.schema.target else self.schema

    def columns_in(self, sheet: Sheet) -> tuple[Schema, list[int]]:
        """The places of the features in a sheet and then of any answer there, with their schema."""
        features, answer = self.schema.form.find_in(sheet), self.schema.form.answer_in(sheet)
        return (self.schema, features) if answer is None else (self.whole, [*features, answer])

    def section(self, name: str) -> dict[str, Any]:
        """The options under one name."""
        pairs = ((dotted.partition("."), value) for dotted, value in self.options.items())
        return {key: value for (home, _, key), value in pairs if home == name and key}

    @property
    def own_options(self) -> dict[str, Any]:
        """The model's own options, without their sections' names."""
        sections = MODELS[self.name].options if self.name in MODELS else ()
        return {key: value for name in sections for key, value in self.section(name).items()}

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
        elif protocol is Conditional:
            able = [name for name, spec in MODELS.items() if spec.takes is Takes.CELLS]
            cause = "can't tell a cell from the rest of its row"
        elif protocol is Restorer:
            able = [name for name, spec in MODELS.items() if spec.restores]
            cause = "can't denoise or fill an image"
        elif self.reduced_names:
            cause = "reduces the dimension, so it has no inverse and no density"
        else:
            cause = "has no inverse" if protocol is Invertible else "has no density"
        raise InputError(f"{self.name}: this model {cause}. These models can: {listing(able, 30)}.")

    def with_gaussian_output(self) -> "Fitted":
        """The same, but its map goes on until every output is N(0, 1)."""
        if isinstance(self.model, KeptDensity) and isinstance(self.model.inner, WithLaws):
            return replace(
                self, model=OnColumns(self.model.columns, Standardized(self.model.inner))
            )
        if not isinstance(self.model, WithLaws):
            raise InputError(
                f"{setting('gaussian')} is for the models of patches. The output of {self.name} "
                "is as Gaussian as it can make it."
            )
        return replace(self, model=Standardized(self.model))

    def transform(self, x: Array, first_row: int = 0) -> Array:
        """The Gaussianized rows of (N, d) coded ones, the first of which has this number."""
        if not isinstance(self.model, Conditional):
            return finite_in_blocks(self.as_a(Map).forward, x)
        is_lost = (self.schema.snapped(x, clips=False) != x) & ~np.isnan(x)
        is_lost |= self.schema.are_unseen(x)
        if names := [repr(self.schema.form.names[j]) for j in np.flatnonzero(is_lost.any(axis=0))]:
            warn(
                f"{listing(names)}: the inverse won't restore a category that training never saw, "
                "or more decimals than it had."
            )
        return self.model.forward(x, first_row)

    def inverse(self, z: Array) -> Array:
        """The coded rows of (N, d) Gaussianized ones."""
        if not isinstance(self.model, Conditional):
            return finite_in_blocks(self.as_a(Invertible).inverse, z)
        with np.errstate(over="ignore", invalid="ignore"):
            x = self.model.inverse(z)
        refuse_overflow(np.isinf(x))
        return x

    def log_density(self, batch: Batch) -> Array:
        """In nats, (B,). A category that N training rows never had costs log(N + 1) more."""
        scores = finite_in_blocks(self.as_a(Density).log_density, batch.x)
        if self.schema.keeps_cells:
            return scores
        cells = self.schema.decode(batch.x) if batch.cells is None else batch.cells
        unseen = self.schema.are_unseen(cells).sum(axis=1)
        counts = (sum(c.counts) for c in self.schema.columns if isinstance(c, Category))
        is_whole = ~np.isnan(cells).any(axis=1) & (unseen == 0)
        return scores - unseen * np.log1p(max(counts, default=0)) - is_whole * self._misses(batch.x)

    def p_values(self, log_densities: Array) -> Array:
        """The chance that a row like the training rows scores this low or lower, (N,)."""
        self.as_a(Density)
        if self.checks is None:
            raise InputError(NO_P_VALUES)
        return self.checks.p_values(log_densities)

    def log_posterior(self, x: Array) -> Array:
        """log p(class | row) for (N, d) coded rows, calibrated if it was checked: (N, C)."""
        rule = self.as_a(Classifier)
        if self.checks and self.checks.calibration:
            return finite_in_blocks(partial(self.checks.calibration.log_posterior, rule), x)
        return finite_in_blocks(rule.log_posterior, x)

    def _misses(self, x: Array) -> Array:
        """Σ log(1 + N m²) over the columns that miss what the others fix by m > 1 tolerances."""
        if not isinstance(self.model, KeptDensity):
            return np.zeros(len(x))
        misses = np.abs(x - self.model.completed(x[:, self.model.columns])) / self.schema.tolerances
        return (np.log1p(self.schema.rows * misses.clip(max=1e100) ** 2) * (misses > 1)).sum(axis=1)

    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Made-up coded rows (count, d), and their class numbers or targets (count,).

        `given` holds cells by their columns' places in `whole`. Any model takes a class there.
        """
        given, features = given or {}, len(self.schema.columns)
        if isinstance(self.model, Conditional) or given.keys() - {features}:
            cells = self.as_a(Conditional).sample_given(count, rng, given)
            return cells[:, :features], cells[:, -1]
        if self.classes:
            label = int(given[features]) if given else None
            x, labels = self.as_a(ClassDensity).sample_labelled(count, rng, label)
        else:
            x, labels = self.as_a(Density).sample(count, rng), np.zeros(count)
        return (x if self.typical_size else self._snapped(x)), labels

    def _snapped(self, x: Array) -> Array:
        x = self.schema.snapped(x)
        if isinstance(self.model, KeptDensity) and self.model.completion:
            # A column that others fix must follow them, even out of its range.
            return self.schema.snapped(self.model.completed(x[:, self.model.columns]), clips=False)
        return x

    @property
    def column_names(self) -> list[str]:
        """Those of the features and of any label or target, in the training table's order."""
        return self._in_table_order(self.whole.form.names)

    def columns_of(self, x: Array, answers: Array, as_text: bool) -> list[pa.Array]:
        """Those columns, from what `draw` returns."""
        cells = np.column_stack([self.schema.decode(x), answers])[:, : len(self.whole.columns)]
        whole = self.whole.unrounded() if self.typical_size else self.whole
        return self._in_table_order(whole.shown(cells, as_text))

    def _in_table_order(self, items: list[Any]) -> list[Any]:
        return [items[j] for j in np.argsort(self.whole.form.positions, kind="stable")]

    def check_scale(self, x: Array) -> None:
        """Warn of (N, d) rows that are plainly in other units than the training rows."""
        are_many = len(x) >= MIN_ROWS_FOR_SCALE
        if self.typical_size:
            with np.errstate(over="ignore"):
                ratio = without_dc(x, bands_of(self.shape)).std() / self.typical_size
            if ratio > SCALE_FACTOR or (ratio < 1 / SCALE_FACTOR and are_many):
                warn(
                    f"these rows vary {ratio:.2g} times as much as the training patches. They may "
                    "be on another scale: preprocess them as those were."
                )
            return
        odd = []
        for column, cells in zip(self.schema.columns, self.schema.decode(x).T, strict=True):
            if isinstance(column, Number) and len(values := cells[~np.isnan(cells)]):
                low, high = np.quantile(values, [0.05, 0.95])
                # Of rows like the training rows, a hundredth at most lie ten sds out.
                share = 0.8 if are_many else 0.5
                is_far = (
                    np.quantile(np.abs(values - column.median), share)
                    > SCALE_FACTOR * column.sd
                    > 0
                )
                if is_far or (are_many and 0 < high - low < column.usual_spread / SCALE_FACTOR**2):
                    odd.append(repr(column.name))
        if odd:
            warn(f"{listing(odd)} may be on another scale than in training. Check the units.")
