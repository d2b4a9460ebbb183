"""Calls a method's fit function with the input that it takes, and wraps the model it returns."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from gauss_cli.core.models.compose import Affine, Chain, FlowDensity, OnColumns, Reduced
from gauss_cli.core.models.moments import Moments, informative_features
from gauss_cli.core.models.patch_shape import PatchShape, bands_of
from gauss_cli.core.models.protocols import LabelledRows, Map, Trained, TypedRows
from gauss_cli.core.models.transform import KeptDensity, class_model, completion_of
from gauss_cli.core.models.whitening import Whitening, fit_table_whitening, fit_whitening
from gauss_cli.core.numerics import Array, in_blocks, ties
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.fitting.preparation import PatchRows
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.methods.bases.filters import built_in_basis
from gauss_cli.methods.bases.ica import basis_named, fit_ica, warn_without_hadamard
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.bases.patch_model import Sample, WhitenedRows
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.categories import Category
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.times import Date


@dataclass(frozen=True)
class MethodRunner:
    """Runs one method's fit function, with its settings and its random stream.

    Attributes:
        whitened: The rows with their whitening basis, if an earlier stage has fitted it.
    """

    spec: Spec
    settings: FitSettings
    rng: np.random.Generator
    checkpoint: Checkpoint
    whitened: WhitenedRows | None

    def on_patches(self, rows: PatchRows) -> tuple[Trained, float]:
        """Fit to patches. Returns the result, and the typical sd of the values within a patch."""
        if self.whitened:
            whitened = self.whitened
            symmetric = whitened.basis
            converged = True
        else:
            symmetric = fit_whitening(rows.x, bands_of(rows.shape))
            whitened, converged = self._with_basis(rows.x, symmetric, rows.shape)
        trained = self._on_whitened(replace(whitened, shape=rows.shape), converged)
        return trained, symmetric.typical_size()

    def on_table(
        self,
        rows: EncodedRows,
        validation_rows: EncodedRows | None = None,
        hyperparameters: object = None,
    ) -> Trained:
        """Fit to a table.

        Cross-validation passes its held-out rows and its latest choices.
        """
        if self.spec.takes is Takes.CELLS:
            return self.on_cells(rows, [])
        # A fold gets its own random stream, so the final fit is the same with or without checks.
        runner = self
        if validation_rows is not None:
            runner = replace(self, rng=self.rng.spawn(1)[0], checkpoint=Checkpoint())
        if self.spec.learns_classes:
            return runner._on_classes(rows, validation_rows, hyperparameters)
        return runner._on_numbers(rows)

    def on_cells(self, rows: EncodedRows, folds: list[Array]) -> Trained:
        """Fit a model of mixed-type columns, with one ensemble member per (N,) training mask."""
        return self._run(replace(_typed(rows), folds=folds))

    def _run(self, rows: TypedRows | LabelledRows | WhitenedRows) -> Trained:
        fit = self.spec.load_function()
        return fit(rows, self.rng, *self.spec.options_in(self.settings))

    def _with_basis(
        self, x: Array, symmetric: Whitening, shape: PatchShape | None
    ) -> tuple[WhitenedRows, bool]:
        """The rows with the spec's whitening basis, and whether the search for it converged."""
        if self.spec.basis is Basis.SYM:
            return WhitenedRows(Sample(x), symmetric), True
        if self.spec.basis not in list(Basis):
            return WhitenedRows(Sample(x), built_in_basis(self.spec.basis, symmetric, shape)), True
        ica = fit_ica(symmetric.responses(x), self.settings.ica, self.rng)
        basis = basis_named(Basis(self.spec.basis), symmetric, ica.point)
        return WhitenedRows(Sample(x), basis), ica.converged

    def _on_whitened(self, rows: WhitenedRows, basis_converged: bool) -> Trained:
        warn_without_hadamard(self.spec.basis, len(rows.basis.matrix))
        trained = self._run(replace(rows, checkpoint=self.checkpoint))
        return replace(trained, converged=trained.converged and basis_converged)

    def _on_numbers(self, rows: EncodedRows) -> Trained:
        """Fit a density to the informative columns. The others are computed from those."""
        kept = informative_features(rows.x)
        if self.whitened:
            whitened = self.whitened
            converged = True
        else:
            # Ties would inflate a likelihood.
            x = ties.sorted_and_dequantized(
                rows.x[:, kept], ties.tie_spacings(rows.x[:, kept]), self.rng
            )
            whitened, converged = self._with_basis(x, fit_table_whitening(x), rows.shape)
        trained = self._on_whitened(replace(whitened, shape=rows.shape), converged)
        return replace(trained, model=KeptDensity(kept, trained.model, completion_of(rows.x, kept)))

    def _on_classes(
        self, rows: EncodedRows, validation_rows: EncodedRows | None, hyperparameters: object
    ) -> Trained:
        """Fit a class-wise transform with Gaussian classes. The order of the rows has no effect."""
        order = np.lexsort([*rows.x.T, rows.labels])
        x = rows.x[order]
        labels = rows.labels[order]
        kept = informative_features(rows.x)
        # Indicator columns bypass most transforms, which could raise their likelihood without
        # bound.
        bypasses = rows.schema.is_indicator[kept] & (self.spec.takes is Takes.NUMBERS)
        mapped = np.flatnonzero(~bypasses)
        held = (
            validation_rows.x[np.lexsort(validation_rows.x.T)][:, kept[mapped]]
            if validation_rows
            else None
        )
        training = LabelledRows(x[:, kept[mapped]], labels, held, hyperparameters)
        trained = self._run(training) if len(mapped) else Trained(Chain(()))

        gaussians = reduction = None
        if isinstance(trained.model, FlowDensity):
            gaussians = trained.model.base
            inner: Map = trained.model.map
        else:
            inner = cast(Map, trained.model)
        if isinstance(inner, Reduced):
            selection = np.eye(len(kept))[:, mapped]
            reduction = Affine(
                selection @ inner.reduction.centre, selection @ inner.reduction.matrix
            )
            inner = inner.map
        elif bypasses.any():
            inner = OnColumns(mapped, inner)
            gaussians = None
        if gaussians is None:
            z = in_blocks((Reduced(reduction, inner) if reduction else inner).forward, x[:, kept])
            gaussians = Moments(z, labels).shrunk_classes()
        return replace(
            trained,
            model=class_model(kept, inner, gaussians, reduction, completion_of(rows.x, kept)),
        )


def _typed(rows: EncodedRows) -> TypedRows:
    """Convert a table's rows to `TypedRows`, with any label or target as the last column."""
    columns = rows.schema.columns
    cells = rows.x
    outcome = Category("", rows.classes, []) if rows.classes else rows.schema.target
    if outcome:
        columns = [*columns, outcome]
        cells = np.column_stack([cells, rows.labels])
    is_category = [isinstance(column, Category) for column in columns]
    decimals = [getattr(column, "decimals", None) for column in columns]
    units = {j: column.unit for j, column in enumerate(columns) if isinstance(column, Date)}
    return TypedRows(cells, is_category, decimals, has_outcome=bool(outcome), units=units)
