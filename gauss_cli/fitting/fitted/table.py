"""The base class of fitted table models: classes, held-out checks, and scoring of new rows."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import listing, warn
from gauss_cli.core.models.protocols import Classifier, Density, Model
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting import assessment
from gauss_cli.fitting.checks import Checks
from gauss_cli.fitting.dependence_drift import PairCounts
from gauss_cli.fitting.fitted.anomaly_score import anomaly_scores
from gauss_cli.fitting.fitted.base import MIN_ROWS_FOR_SCALE, SCALE_FACTOR, Fitted
from gauss_cli.fitting.fitted.rejection import accepted_rows
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.categories import Classes
from gauss_cli.tables.columns import Number
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.formats.sheet import category_name
from gauss_cli.tables.labels import typed_labels
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.schema import Schema

# Outputs are clipped at this many sds, so that no outlier decides their scale.
MAX_DEVIATION = 10

# A fold's model, and the rows that were held out of its training.
HeldOut = tuple[Model, EncodedRows]


@dataclass(frozen=True, kw_only=True)
class FittedToTable(Fitted):
    """A model that was fitted to a table.

    Attributes:
        checks: The held-out scores and the calibration, if the fit was validated.
        class_counts: The number of training rows in each class, if that is known.
        pairs: The training rows' co-occurrence counts, for testing for changed dependence.
    """

    can_impute: ClassVar[bool] = True

    checks: Checks | None = None
    class_counts: list[int] = field(default_factory=list)
    pairs: PairCounts | None = None

    @property
    def has_p_values(self) -> bool:
        """Whether the model has a density, and held-out scores to compare new rows with."""
        return self.checks is not None and isinstance(self.model, Density)

    def log_density(self, batch: Batch) -> Array:
        """Each row's log density in nats, (B,), with the adjustments of `anomaly_scores`."""
        cells = batch.cells_under(self.schema)[:, : len(self.schema.columns)]
        return anomaly_scores(self.model_as(Density), self.schema, self.checks, batch.x, cells)

    def p_values(self, log_densities: Array) -> Array:
        """The probability (N,) that a row like the training rows scores this low or lower."""
        assert self.checks
        return self.checks.p_values(log_densities)

    def log_posterior(self, x: Array) -> Array:
        """log p(class | row), (N, C), for encoded rows. It is calibrated if the fit was checked."""
        model = self.model_as(Classifier)
        if self.checks and self.checks.calibration:
            return finite_in_blocks(partial(self.checks.calibration.log_posterior, model), x)
        return finite_in_blocks(model.log_posterior, x)

    def assess(self, batches: Iterable[Batch]) -> assessment.Assessment:
        """Evaluate the model on new rows, which may have the label or target as a last column."""
        # Class frequencies can be tested for drift only if those of training are known.
        knows_outcomes = self.class_counts or not self.classes
        compared = self.full_schema if knows_outcomes else self.schema
        return assessment.assess(self, batches, compared.columns, self.pairs)

    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Sample rows and outcomes, rejecting impossible numbers and rare categories."""
        given = given or {}
        draw = partial(self.candidates, rng=rng, given=given)
        return accepted_rows(draw, count, self.schema, given, not self._has_later_time(given))

    @abstractmethod
    def candidates(
        self, count: int, rng: np.random.Generator, given: dict[int, float]
    ) -> tuple[Array, Array]:
        """Sample rows and outcomes from the model, before any rejection."""

    @abstractmethod
    def mapped(self, rows: EncodedRows) -> Array:
        """The Gaussianized rows of an experiment's data set, (N, d)."""

    @abstractmethod
    def baseline(self, model: Model, training: EncodedRows) -> Density:
        """A simple density of a fold's training rows, which the fold's `model` should beat."""

    @abstractmethod
    def with_unit_output(self, folds: list[HeldOut], training_fraction: float) -> Model:
        """The model, rescaled so that its output has an sd of 1 on new rows.

        The folds' models were trained on `training_fraction` of the rows. Overfitting falls as
        1 / N, so the final model needs only that power of their correction.
        """

    @cached_property
    def full_schema(self) -> Schema:
        """The schema with any label or target as a last column."""
        if self.schema.target:
            return self.schema.with_outcome(self.schema.target)
        if not self.classes:
            return self.schema
        relabel = self.section("relabel")
        outcome = Classes(
            self.schema.form.label or "class",
            self.classes,
            self.class_counts or [1] * len(self.classes),
            labels=typed_labels(self.classes, self.schema.form.label_is_text),
            renamed={category_name(old): category_name(new) for old, new in relabel.items()},
        )
        return self.schema.with_outcome(outcome)

    def columns_of(self, x: Array, outcomes: Array, as_text: bool) -> list[pa.Array]:
        """Convert sampled rows, with any label or target, to Arrow columns in table order."""
        cells = np.column_stack([self.schema.decode(x), outcomes])[
            :, : len(self.full_schema.columns)
        ]
        return self._in_table_order(self.full_schema.to_arrow(cells, as_text))

    def warn_of_scale(self, x: Array) -> None:
        """Warn of numeric columns that are far from their training values, or hardly vary."""
        suspicious = []
        rows = self.schema.decode(x)
        rows = np.where(self.are_later(rows), np.nan, rows)
        for column, cells in zip(self.schema.columns, rows.T, strict=True):
            values = cells[~np.isnan(cells)]
            are_many = len(x) >= MIN_ROWS_FOR_SCALE
            if (
                isinstance(column, Number)
                and len(values)
                and _is_on_another_scale(column, values, are_many)
            ):
                suspicious.append(repr(column.name))
        if suspicious:
            warn(
                f"{listing(suspicious)} may be on another scale than in training. Check the units."
            )

    def source_tree(self) -> Tree:
        """Nothing, since the schema is all that a table model needs to read new data."""
        return {}

    def kept_trees(self) -> Tree:
        """The held-out checks and the co-occurrence counts, by their group names in the file."""
        kept = {"checks": self.checks, "pairs": self.pairs}
        return {name: to_tree(record) for name, record in kept.items() if record}


def _is_on_another_scale(column: Number, values: Array, are_many: bool) -> bool:
    # By Chebyshev's inequality, at most 1% of rows like the training rows lie ten sds out.
    distance = np.quantile(np.abs(values - column.median), 0.8 if are_many else 0.5)
    if distance > SCALE_FACTOR * column.sd > 0:
        return True
    low, high = np.quantile(values, [0.05, 0.95])
    return are_many and 0 < high - low < column.robust_spread / SCALE_FACTOR**2
