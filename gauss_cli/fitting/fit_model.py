"""The one way to fit a model. Commands, estimators and stages all call `fit_model`."""

from dataclasses import replace
from typing import Any

import numpy as np

from gauss_cli.core.models.protocols import Trained, dc_count
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.core.settings.options import flattened
from gauss_cli.fitting import validation
from gauss_cli.fitting.contrast import ByContrast
from gauss_cli.fitting.dependence_drift import count_pairs
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.numeric import FittedToNumericRows
from gauss_cli.fitting.fitted.patches import FittedToPatches
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.fitting.fitted.typed import FittedToTypedRows
from gauss_cli.fitting.method_runner import MethodRunner
from gauss_cli.fitting.preparation import PatchRows, prepare_rows
from gauss_cli.methods.bases.patch_model import WhitenedRows
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.table import Table


def fit_model(
    data: Table | Array | EncodedRows | PatchRows,
    spec: Spec,
    settings: Any,
    seed: int | np.random.Generator,
    checkpoint: Checkpoint | None = None,
    whitened: WhitenedRows | None = None,
) -> Fitted:
    """Fit a model to a table, to (N, d) numbers, or to rows that have been prepared.

    Rows that a stage has `whitened` aren't whitened again.
    """
    rows = data if isinstance(data, EncodedRows | PatchRows) else prepare_rows(data, spec, settings)
    rng = np.random.default_rng(seed)
    training = MethodRunner(spec, settings, rng, checkpoint or Checkpoint(), whitened)
    options = flattened(settings.plain())
    if isinstance(seed, int):
        options["seed"] = seed
    if isinstance(rows, PatchRows):
        return _fit_patches(rows, training, options)
    return _fit_table(rows, training, options)


def _fit_patches(
    rows: PatchRows, training: MethodRunner, options: dict[str, Any]
) -> FittedToPatches:
    trained, typical_size = training.on_patches(rows)
    model: Any = trained.model
    by_contrast = None
    if rows.shape and dc_count(model):
        by_contrast = ByContrast.fit(model, rows.x, rows.shape.bands)
    return FittedToPatches(
        training.spec.name,
        **_facts(rows, trained, options),
        typical_size=typical_size,
        images=rows.images,
        by_contrast=by_contrast,
    )


def _fit_table(rows: EncodedRows, training: MethodRunner, options: dict[str, Any]) -> FittedToTable:
    spec = training.spec
    kind: type[FittedToTable] = FittedToNumericRows
    if spec.takes is Takes.CELLS:
        kind = FittedToTypedRows
        rows = rows.as_cells()

    folds: list[validation.ValidationFold] = []
    if training.settings.checks:
        trained, folds = validation.fit_with_folds(rows, training)
    else:
        trained = training.on_table(rows)
    fitted = kind(
        spec.name,
        **_facts(rows, trained, options),
        classes=rows.classes,
        class_counts=np.bincount(rows.labels).tolist() if rows.classes else [],
    )
    cells = np.column_stack([rows.as_cells().x, rows.labels])
    fitted = replace(fitted, pairs=count_pairs(fitted.whole.columns, cells))
    return validation.checked(fitted, rows, folds, spec.needs_checks) if folds else fitted


def _facts(
    rows: EncodedRows | PatchRows, trained: Trained, options: dict[str, Any]
) -> dict[str, Any]:
    """The fields that every fitted model has."""
    return {
        "model": trained.model,
        "schema": rows.schema,
        "rows": len(rows.x),
        "options": options,
        "converged": trained.converged,
        "summary": trained.summary,
        "shape": rows.shape,
    }
