"""What the two fitted models of a table share: classes, held-out checks, and judging new rows."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import listing, warn
from gauss_cli.core.models.protocols import Classifier, Density
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting import assessment
from gauss_cli.fitting.checks import Checks, sentences
from gauss_cli.fitting.dependence_drift import PairCounts
from gauss_cli.fitting.fitted.base import MIN_ROWS_FOR_SCALE, SCALE_FACTOR, Fitted
from gauss_cli.fitting.fitted.rejection import accepted_rows
from gauss_cli.storage.trees import Tree
from gauss_cli.tables import overview
from gauss_cli.tables.categories import Classes
from gauss_cli.tables.columns import Integer, Number
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.formats.sheet import category_name
from gauss_cli.tables.labels import typed_labels
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.schema import Schema

# No wild row may decide the scale of the output.
MAX_DEVIATION = 10

# A model that was trained without some rows, and those rows.
HeldOut = tuple[Any, EncodedRows]


@dataclass(frozen=True, kw_only=True)
class FittedToTable(Fitted):
    """Its rows are a table's.

    Attributes:
        checks: What it keeps of the rows that were held out of its training.
        class_counts: The training rows of each class, if they are known.
        pairs: How its columns depended on each other in training, if that is known.
    """

    can_impute: ClassVar[bool] = True
    can_be_checked: ClassVar[bool] = True
    # What `baseline` returns, in words.
    baseline_name: ClassVar[str]

    checks: Checks | None = None
    class_counts: list[int] = field(default_factory=list)
    pairs: PairCounts | None = None

    def verbs(self) -> dict[str, bool]:
        """The common verbs, and those that classify and that judge new rows."""
        return super().verbs() | {
            "log_posterior": bool(self.classes) and isinstance(self.model, Classifier),
            "p_values": self.checks is not None and isinstance(self.model, Density),
            "assess": True,
        }

    def log_density(self, batch: Batch) -> Array:
        """In nats, (B,). A row with an unseen category ranks no higher than such rows are rare."""
        scores = self._uncapped_log_density(batch)
        if self.checks:
            is_novel = self.schema.are_unseen(self.cells_of(batch)).any(axis=1)
            scores[is_novel] = scores[is_novel].clip(max=self.checks.ceiling_of_novel)
        return scores

    def _uncapped_log_density(self, batch: Batch) -> Array:
        """A fraction costs log(N + 1) where N training rows had whole numbers."""
        scores = super().log_density(batch)
        for column, own in zip(self.schema.columns, self.cells_of(batch).T, strict=True):
            if isinstance(column, Integer) and column.atoms is not None:
                scores[own % 1 > 0] -= np.log1p(self.schema.rows)
        return scores

    def cells_of(self, batch: Batch) -> Array:
        """A batch's (B, features) cells, as they were before any gap was filled."""
        return batch.cells_under(self.schema)[:, : len(self.schema.columns)]

    def p_values(self, log_densities: Array) -> Array:
        """The chance that a row like the training rows scores this low or lower, (N,)."""
        assert self.checks
        return self.checks.p_values(log_densities)

    def log_posterior(self, x: Array) -> Array:
        """log p(class | row) for (N, d) coded rows, calibrated if it was checked: (N, C)."""
        if self.checks and self.checks.calibration:
            return finite_in_blocks(partial(self.checks.calibration.log_posterior, self.model), x)
        return finite_in_blocks(self.model.log_posterior, x)

    def assess(self, batches: Iterable[Batch]) -> assessment.Assessment:
        """How it does on new rows, which may have the label or the target after the features."""
        # The shares of the classes can be compared only where those of training are known.
        knows_answers = self.class_counts or not self.classes
        compared = self.whole if knows_answers else self.schema
        return assessment.assess(self, batches, compared.columns, self.pairs)

    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Its `candidates`, without impossible numbers and without rare categories."""
        given = given or {}
        return accepted_rows(
            partial(self.candidates, rng=rng, given=given), count, self.schema, given
        )

    @abstractmethod
    def candidates(
        self, count: int, rng: np.random.Generator, given: dict[int, float]
    ) -> tuple[Array, Array]:
        """Rows as `draw` returns them, before any is rejected."""

    @abstractmethod
    def mapped(self, rows: EncodedRows) -> Array:
        """The Gaussianized rows of an experiment's data set, (N, d)."""

    @abstractmethod
    def baseline(self, model: Any, training: EncodedRows) -> Density:
        """The simple density that a model of these rows should beat."""

    @abstractmethod
    def with_unit_output(self, folds: list[HeldOut], share: float) -> Any:
        """Its model, scaled so that new rows come out with an sd of 1.

        The folds' models saw this `share` of its rows. Overfitting falls as 1 / N, so it needs only
        that power of their correction.
        """

    @cached_property
    def whole(self) -> Schema:
        """The schema with any label or target as a last column."""
        if self.schema.target:
            return self.schema.with_outcome(self.schema.target)
        if not self.classes:
            return self.schema
        relabel = self.section("relabel")
        answer = Classes(
            self.schema.form.label or "class",
            self.classes,
            self.class_counts or [1] * len(self.classes),
            labels=typed_labels(self.classes, self.schema.form.label_is_text),
            renamed={category_name(old): category_name(new) for old, new in relabel.items()},
        )
        return self.schema.with_outcome(answer)

    def columns_of(self, x: Array, answers: Array, as_text: bool) -> list[pa.Array]:
        """The features, and any label or target."""
        cells = np.column_stack([self.schema.decode(x), answers])[:, : len(self.whole.columns)]
        return self._in_table_order(self.whole.to_arrow(cells, as_text))

    def warn_of_scale(self, x: Array) -> None:
        """Warn of each column of numbers that lies far out, or hardly varies."""
        odd = []
        for column, cells in zip(self.schema.columns, self.schema.decode(x).T, strict=True):
            values = cells[~np.isnan(cells)]
            are_many = len(x) >= MIN_ROWS_FOR_SCALE
            if isinstance(column, Number) and len(values) and _is_odd(column, values, are_many):
                odd.append(repr(column.name))
        if odd:
            warn(f"{listing(odd)} may be on another scale than in training. Check the units.")

    def training_data(self) -> str:
        """The table's size, and its answer."""
        answer = f"in {len(self.classes)} classes" if self.classes else "without labels"
        if self.schema.target:
            answer = f"with the target {self.schema.target.name!r}"
        return f"{self.rows:,} rows of {len(self.schema.columns)} features, {answer}"

    def facts(self) -> dict[str, str]:
        """Its classes or its target."""
        if self.classes:
            return {"Classes": f"{self.whole.form.names[-1]}: {listing(self.classes, 30)}"}
        return {"Target": self.schema.target.name} if self.schema.target else {}

    def held_out_lines(self) -> list[str]:
        """Its figures beside those of simple baselines."""
        return sentences(self.name, self.held_out, self.baseline_name)

    def column_table(self) -> str:
        """A line for each column."""
        return overview.column_table(self.schema)

    def source_tree(self) -> Tree:
        """The schema says all."""
        return {}

    def kept_trees(self) -> Tree:
        """The held-out checks, and the counts of pairs."""
        kept = {"checks": self.checks, "pairs": self.pairs}
        return {name: to_tree(record) for name, record in kept.items() if record}


def _is_odd(column: Number, values: Array, are_many: bool) -> bool:
    # Of rows like the training rows, a hundredth at most lie ten sds out.
    distance = np.quantile(np.abs(values - column.median), 0.8 if are_many else 0.5)
    if distance > SCALE_FACTOR * column.sd > 0:
        return True
    low, high = np.quantile(values, [0.05, 0.95])
    return are_many and 0 < high - low < column.robust_spread / SCALE_FACTOR**2
