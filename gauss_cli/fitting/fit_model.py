"""The single entry point for fitting. Commands, estimators and stages all call `fit_model`."""

from dataclasses import replace
from typing import TypedDict, cast

import numpy as np

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Conditional, Density, Trained, dc_count
from gauss_cli.core.models.transform import ClassMap, KeptDensity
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
from gauss_cli.fitting.latest_rows import forecast_metrics
from gauss_cli.fitting.method_runner import MethodRunner
from gauss_cli.fitting.preparation import PatchRows, prepare_rows
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.methods.bases.patch_model import WhitenedRows
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.table import Table


def fit_model(
    data: Table | Array | EncodedRows | PatchRows,
    spec: Spec,
    settings: FitSettings,
    seed: int | np.random.Generator,
    checkpoint: Checkpoint | None = None,
    whitened: WhitenedRows | None = None,
) -> Fitted:
    """Fit a model to a table, to (N, d) numbers, or to rows that are already prepared.

    Rows that an earlier stage has `whitened` aren't whitened again.
    """
    rows = data if isinstance(data, EncodedRows | PatchRows) else prepare_rows(data, spec, settings)
    rng = np.random.default_rng(seed)
    runner = MethodRunner(spec, settings, rng, checkpoint or Checkpoint(), whitened)
    fitted = _fit_patches(rows, runner) if isinstance(rows, PatchRows) else _fit_table(rows, runner)

    options = flattened(settings.plain())
    if isinstance(seed, int):
        options["seed"] = seed
    return replace(fitted, options=options)


def _fit_patches(rows: PatchRows, runner: MethodRunner) -> FittedToPatches:
    trained, typical_size = runner.on_patches(rows)
    by_contrast = None
    if rows.shape and dc_count(trained.model):
        by_contrast = ByContrast.fit(cast(Density, trained.model), rows.x, rows.shape.bands)
    return FittedToPatches(
        runner.spec.name,
        trained.model,
        **_common_fields(rows, trained),
        typical_size=typical_size,
        images=rows.images,
        by_contrast=by_contrast,
    )


def _fit_table(rows: EncodedRows, runner: MethodRunner) -> FittedToTable:
    spec = runner.spec
    if spec.takes is Takes.CELLS:
        rows = rows.as_cells()
    folds: list[validation.ValidationFold] = []
    if runner.settings.checks:
        trained, folds = validation.fit_with_folds(rows, runner)
    else:
        trained = runner.on_table(rows)

    fitted: FittedToTable
    if isinstance(trained.model, Conditional):
        fitted = FittedToTypedRows(spec.name, trained.model, **_common_fields(rows, trained))
    else:
        model = cast(ClassMap | KeptDensity, trained.model)
        fitted = FittedToNumericRows(spec.name, model, **_common_fields(rows, trained))
    if rows.classes:
        class_counts = np.bincount(rows.labels).tolist()
        fitted = replace(fitted, classes=rows.classes, class_counts=class_counts)

    cells = np.column_stack([rows.as_cells().x, rows.labels])
    fitted = replace(fitted, pairs=count_pairs(fitted.full_schema.columns, cells))
    if not folds:
        return fitted
    fitted = validation.checked(fitted, rows, folds, spec.needs_checks)
    if rows.schema.target and isinstance(fitted.model, Conditional):
        latest = forecast_metrics(fitted.model, rows, runner)
        fitted = replace(fitted, held_out=fitted.held_out | latest)
    return fitted


class _CommonFields(TypedDict):
    schema: Schema
    rows: int
    converged: bool
    summary: dict[str, float]
    shape: PatchShape | None


def _common_fields(rows: EncodedRows | PatchRows, trained: Trained) -> _CommonFields:
    return {
        "schema": rows.schema,
        "rows": len(rows.x),
        "converged": trained.converged,
        "summary": trained.summary,
        "shape": rows.shape,
    }
