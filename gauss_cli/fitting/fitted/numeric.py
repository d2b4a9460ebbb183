"""A fitted table model that takes numbers: categories are dummy-encoded, missing values imputed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from gauss_cli.core.models.compose import OnColumns
from gauss_cli.core.models.protocols import Density, Model
from gauss_cli.core.models.shrunk import fit_shrunk
from gauss_cli.core.models.standardized import HasOutputDistributions, Standardized
from gauss_cli.core.models.transform import ClassFlow, ClassMap, KeptDensity
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.fitting.fitted.table import MAX_DEVIATION, FittedToTable, HeldOut
from gauss_cli.tables.columns import Number
from gauss_cli.tables.encoding import EncodedRows

MARGINAL_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class FittedToNumericRows(FittedToTable):
    """A table model of encoded rows: a `ClassMap`, a `KeptDensity`, or both."""

    model: ClassMap | OnColumns = field(kw_only=False)

    def _standardized_model(self) -> Model | None:
        if not isinstance(self.model.inner, HasOutputDistributions):
            return None
        return OnColumns(self.model.columns, Standardized(self.model.inner))

    @property
    def reduced_names(self) -> list[str]:
        """The output names component0, component1 and so on, if the dimension is reduced."""
        if not (isinstance(self.model, ClassMap) and self.model.reduction):
            return []
        return [f"component{j}" for j in range(self.model.reduction.matrix.shape[1])]

    def candidates(
        self, count: int, rng: np.random.Generator, given: dict[int, float]
    ) -> tuple[Array, Array]:
        """Sample rows, rounded like the training values. Only their class can be `given`."""
        density = cast(KeptDensity, self.model_as(Density))
        if self.classes:
            label = int(given[len(self.schema.columns)]) if given else None
            x, labels = cast(ClassFlow, density).sample_labelled(count, rng, label)
        else:
            x = density.sample(count, rng)
            labels = np.zeros(count)

        cells = self.schema.decode(x)
        for j, column in enumerate(self.schema.columns):
            if isinstance(column, Number) and column.atoms:
                # A density blurs point masses, so they are restored by matching quantiles.
                levels = np.searchsorted(self._marginals[:, j], cells[:, j]) / (MARGINAL_ROWS + 1)
                cells[:, j] = column.on_atoms(cells[:, j], levels)
        x = self.schema.snapped(self.schema.encode_cells(cells))
        if density.completion:
            # Recompute the redundant columns. If one leaves its range, `draw` rejects the row.
            x = self.schema.snapped(density.completed(x[:, density.columns]), clips=False)
        return x, labels

    @cached_property
    def _marginals(self) -> Array:
        """The model's empirical marginal distributions: a sample with each column sorted."""
        rows = self.model_as(Density).sample(MARGINAL_ROWS, np.random.default_rng(0))
        return np.sort(self.schema.decode(rows), axis=0)

    def mapped(self, rows: EncodedRows) -> Array:
        """Gaussianize the encoded rows of an experiment's data set, (N, d)."""
        return in_blocks(self.model.forward, rows.x)

    def baseline(self, model: Model, training: EncodedRows) -> Density:
        """One Gaussian with a shrunk covariance, of the same columns as the model."""
        columns = cast(KeptDensity, model).columns
        return KeptDensity(columns, fit_shrunk(training.x[:, columns], training.labels), None)

    def with_unit_output(self, folds: list[HeldOut], training_fraction: float) -> Model:
        """The model with all outputs scaled by one factor, the median within-class sd."""
        if not isinstance(self.model, ClassFlow):
            return self.model
        squares, counts = np.zeros((2, self.schema.width))
        for fold_model, held in folds:
            model = cast(ClassFlow, fold_model)
            z = in_blocks(model.forward, held.x)[:, model.columns]
            deviations = (z - model.gaussians.means[held.labels]).clip(
                -MAX_DEVIATION, MAX_DEVIATION
            )
            squares[model.columns] += (deviations**2).sum(axis=0)
            counts[model.columns] += len(deviations)
        sds = np.sqrt(squares[counts > 0] / counts[counts > 0])
        # Most columns may be rare indicators, of which the held-out rows show too little.
        return self.model.scaled(max(float(np.median(sds)), 0.5) ** -training_fraction)
