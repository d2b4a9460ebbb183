"""A fitted model of a table's rows as plain numbers: categories are indicators, and gaps filled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from gauss_cli.core.models.compose import OnColumns
from gauss_cli.core.models.protocols import Density
from gauss_cli.core.models.shrunk import fit_shrunk
from gauss_cli.core.models.standardized import HasOutputDistributions, Standardized
from gauss_cli.core.models.transform import ClassFlow, ClassMap, KeptDensity
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.fitting.fitted.table import MAX_DEVIATION, FittedToTable, HeldOut
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column, Number
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.schema import Schema

# What rounding may do to a number: these shares of its column's sd, and of its own size.
SD_TOLERANCE = 1e-3
SIZE_TOLERANCE = 1e-6
MARGINAL_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class FittedToNumericRows(FittedToTable):
    """Its model is a `ClassMap` or a `KeptDensity`, or both. Every density is a `KeptDensity`."""

    baseline_name: ClassVar[str] = "one Gaussian"

    def verbs(self) -> dict[str, bool]:
        """The first paper's models have theirs on a table too."""
        has_laws = isinstance(self.model, KeptDensity) and isinstance(
            self.model.inner, HasOutputDistributions
        )
        return super().verbs() | {"with_gaussian_output": has_laws}

    def with_gaussian_output(self) -> Self:
        """The same model, whose map goes on until every output is N(0, 1)."""
        return replace(self, model=OnColumns(self.model.columns, Standardized(self.model.inner)))

    @property
    def reduced_names(self) -> list[str]:
        """component0, component1 and so on, after a reduction."""
        if not (isinstance(self.model, ClassMap) and self.model.reduction):
            return []
        return [f"component{j}" for j in range(self.model.reduction.matrix.shape[1])]

    def _uncapped_log_density(self, batch: Batch) -> Array:
        """A category that N training rows never had costs log(N + 1) more."""
        scores = super()._uncapped_log_density(batch)
        cells = self.cells_of(batch)
        unseen = self.schema.are_unseen(cells).sum(axis=1)
        counts = (sum(c.counts) for c in self.schema.columns if isinstance(c, Category))
        scores = scores - unseen * np.log1p(max(counts, default=0))
        # A cell that coding made up is not to blame for breaking a sum.
        is_whole = ~np.isnan(cells).any(axis=1) & (unseen == 0)
        return np.where(is_whole, scores - self._cost_of_misses(batch.x), scores)

    def _cost_of_misses(self, x: Array) -> Array:
        """Σ log(1 + N m²) over the columns that miss what the others fix by m > 1 tolerances."""
        fixed = self.model.completed(x[:, self.model.columns])
        misses = np.abs(x - fixed) / _tolerances(self.schema)
        costs = np.log1p(self.schema.rows * misses.clip(max=1e100) ** 2)
        return np.where(misses > 1, costs, 0).sum(axis=1)

    def candidates(
        self, count: int, rng: np.random.Generator, given: dict[int, float]
    ) -> tuple[Array, Array]:
        """Rows on the training decimals and atoms. Only their class can be `given`."""
        if self.classes:
            label = int(given[len(self.schema.columns)]) if given else None
            x, labels = self.model.sample_labelled(count, rng, label)
        else:
            x = self.model.sample(count, rng)
            labels = np.zeros(count)
        cells = self.schema.decode(x)
        for j, column in enumerate(self.schema.columns):
            if isinstance(column, Number) and column.atoms:
                # A density blurs an atom, so each takes its own share of the model's marginal.
                levels = np.searchsorted(self._marginals[:, j], cells[:, j]) / (MARGINAL_ROWS + 1)
                cells[:, j] = column.on_atoms(cells[:, j], levels)
        x = self.schema.snapped(self.schema.encode_cells(cells))
        if self.model.completion:
            # A column that others fix follows them. If it leaves its range, `draw` tries again.
            x = self.schema.snapped(self.model.completed(x[:, self.model.columns]), clips=False)
        return x, labels

    @cached_property
    def _marginals(self) -> Array:
        """Sampled cells, with each column sorted."""
        rows = self.model.sample(MARGINAL_ROWS, np.random.default_rng(0))
        return np.sort(self.schema.decode(rows), axis=0)

    def mapped(self, rows: EncodedRows) -> Array:
        """From the rows as they are coded."""
        return in_blocks(self.model.forward, rows.x)

    def baseline(self, model: Any, training: EncodedRows) -> Density:
        """A shrunk Gaussian of the model's columns."""
        gaussian = fit_shrunk(training.x[:, model.columns], training.labels)
        return KeptDensity(model.columns, gaussian, None)

    def with_unit_output(self, folds: list[HeldOut], share: float) -> Any:
        """All columns get one factor, from the median sd around the classes' means."""
        if not isinstance(self.model, ClassFlow):
            return self.model
        squares, counts = np.zeros((2, self.schema.width))
        for model, held in folds:
            z = in_blocks(model.forward, held.x)[:, model.columns]
            deviations = (z - model.gaussians.means[held.labels]).clip(
                -MAX_DEVIATION, MAX_DEVIATION
            )
            squares[model.columns] += (deviations**2).sum(axis=0)
            counts[model.columns] += len(deviations)
        sds = np.sqrt(squares[counts > 0] / counts[counts > 0])
        # Most columns may be rare indicators, of which the held-out rows show too little.
        return self.model.scaled(max(float(np.median(sds)), 0.5) ** -share)


def _tolerances(schema: Schema) -> Array:
    """How far each of a model's columns may lie from a value that it should have, (d,)."""

    def of(column: Column) -> float:
        if isinstance(column, Category):
            return 0.5
        return SD_TOLERANCE * column.sd + SIZE_TOLERANCE * abs(column.median) or SIZE_TOLERANCE

    return np.repeat(list(map(of, schema.columns)), schema.widths)
