"""The one way to fit a model. Commands, estimators and stages all call `fit_model`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting
from gauss_cli.core.models.compose import Affine, Chain, FlowDensity, OnColumns, Reduced
from gauss_cli.core.models.moments import Moments, informative_features
from gauss_cli.core.models.patch_shape import bands_of, shape_of_rows
from gauss_cli.core.models.protocols import (
    Checkpoint,
    Density,
    LabelledRows,
    Trained,
    TypedRows,
    dc_count,
)
from gauss_cli.core.models.transform import KeptDensity, class_model, completion_of
from gauss_cli.core.models.whitening import fit_table_whitening, fit_whitening
from gauss_cli.core.numerics import Array, in_blocks, in_float32, ties
from gauss_cli.core.settings.options import flattened
from gauss_cli.fitting import validation
from gauss_cli.fitting.contrast import ByContrast
from gauss_cli.fitting.fitted import Fitted
from gauss_cli.fitting.keys import FitKeys
from gauss_cli.images.sampling import without_flat_rows
from gauss_cli.methods.bases.ica import basis_named, fit_ica, warn_without_hadamard
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.bases.patch_model import Sample, WhitenedRows
from gauss_cli.methods.registry import DEFAULT_MODEL, MODELS, PATCH_MODEL, TYPED_MODEL
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.columns import Category
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.table import Table
from gauss_cli.tables.training import CodedRows, code_table


def fit_model(
    data: Table | Array | CodedRows,
    spec: Spec,
    keys: Any,
    seed: int | np.random.Generator,
    checkpoint: Checkpoint | None = None,
    whitened: WhitenedRows | None = None,
) -> Fitted:
    """Fit a model to a table, to (N, d) numbers, or to rows that an earlier stage has coded.

    `keys` are `FitKeys` or a config. Rows that a stage has `whitened` aren't whitened again.
    """
    rows = data if isinstance(data, CodedRows) else coded(data, spec, keys)
    rows = rows.as_cells() if spec.takes is Takes.CELLS else rows
    rng, folds = np.random.default_rng(seed), list[validation.Fold]()

    def train(part: CodedRows, spare: CodedRows | None, choices: Any) -> Trained:
        # The fit to all rows has the same random stream with the checks and without.
        stream = rng if spare is None else rng.spawn(1)[0]

        def fit_to(training: TypedRows | LabelledRows | WhitenedRows) -> Trained:
            return spec.imported()(training, stream, *spec.options_in(keys))

        if spec.takes is Takes.CELLS:
            held = _typed(spare).cells if spare else None
            return fit_to(replace(_typed(part), spare=held, choices=choices))
        if spec.learns_classes:
            return _fit_classes(part, spare, choices, spec, fit_to)
        kept = np.arange(part.x.shape[1]) if part.are_patches else informative_features(part.x)
        own, converged = (whitened, True) if whitened else _whiten(part, kept, spec, keys, stream)
        warn_without_hadamard(spec.basis, len(own.basis.matrix))
        # A checkpoint is of the fit to all rows.
        saves = (spare is None and checkpoint) or Checkpoint()
        result = fit_to(replace(own, shape=part.shape, checkpoint=saves))
        result = replace(result, converged=result.converged and converged)
        if part.are_patches:
            return replace(result, typical_size=own.basis.typical_size())
        return replace(result, model=KeptDensity(kept, result.model, completion_of(part.x, kept)))

    if rows.are_patches or not keys.checks:
        result = train(rows, None, None)
    else:
        result, folds = validation.fit_by_folds(rows, train, rng.spawn(1)[0])
    options = flattened(keys.plain()) | ({"seed": seed} if isinstance(seed, int) else {})
    facts = len(rows.x), options, result.converged, result.summary
    counts = np.bincount(rows.labels).tolist() if rows.classes else []
    fitted = Fitted(
        spec.name,
        result.model,
        rows.schema,
        rows.classes,
        *facts,
        class_counts=counts,
        typical_size=result.typical_size,
        shape=rows.shape,
    )
    if rows.shape and dc_count(fitted.model):
        usual = ByContrast.fit(fitted.as_a(Density), rows.x, rows.shape.bands)
        return replace(fitted, by_contrast=usual)
    return validation.checked(fitted, rows, folds, spec.needs_checks) if folds else fitted


def default_model(data: Table | Array, keys: FitKeys) -> Spec:
    """The typed model for a table that only it takes as it is."""
    if keys.shape:
        return MODELS[PATCH_MODEL]
    is_raw = data.is_raw if isinstance(data, Table) else np.isnan(data).any()
    return MODELS[TYPED_MODEL if is_raw or keys.types or keys.target is not None else DEFAULT_MODEL]


def takes_patches(spec: Spec | None, keys: FitKeys) -> bool:
    """Whether the rows are patches. They are a table's, unless the model or the keys say so."""
    if keys.remove_dc is None:
        return bool(keys.shape) or (spec is not None and spec.takes is Takes.PATCHES)
    return keys.remove_dc


def coded(data: Table | Array, spec: Spec, keys: FitKeys) -> CodedRows:
    """The rows as the model will get them, with their schema."""
    if isinstance(data, Table) and data.labels is not None:
        _check_answer(data, spec)
    if takes_patches(spec, keys):
        if spec.learns_classes or (isinstance(data, Table) and data.form.categorical):
            raise InputError(
                f"{setting('shape' if keys.shape else 'remove_dc')} is for patches of numbers, and "
                "for the models of patches."
            )
        if (data.gaps if isinstance(data, Table) else np.isnan(data).any()) and not keys.missing:
            raise InputError("has gaps, which patches may not have. Remove or fill in such rows.")
        return code_patches(data, keys)
    table = data if isinstance(data, Table) else Table.of_array(data)
    keeps_cells = spec.takes is Takes.CELLS
    table.warn_of_gaps(are_kept=keeps_cells)
    rows = code_table(table, keys, keeps_cells=keeps_cells)[0]
    return replace(rows, shape=shape_of_rows(rows.x.shape[1:], keys.shape)) if keys.shape else rows


def _check_answer(table: Table, spec: Spec) -> None:
    if table.form.target_type is not None and spec.takes is not Takes.CELLS:
        raise InputError(
            f"{spec.name} predicts no number. Leave out {setting('target')}, or set "
            f"{setting('model', TYPED_MODEL)}."
        )
    if not spec.learns_classes:
        able = listing(name for name, other in MODELS.items() if other.learns_classes)
        raise InputError(
            f"{spec.name} learns no classes. Leave out {setting('label')}, or choose from: {able}."
        )


def _typed(rows: CodedRows) -> TypedRows:
    """The cells, and after them any label or target."""
    columns, cells = rows.schema.columns, rows.x
    if answer := rows.schema.target or (rows.classes and Category("", rows.classes, [])):
        columns, cells = [*columns, answer], np.column_stack([cells, rows.labels])
    is_category = [isinstance(column, Category) for column in columns]
    decimals = [getattr(column, "decimals", None) for column in columns]
    return TypedRows(cells, is_category, decimals, has_answer=bool(answer))


def _whiten(
    rows: CodedRows, kept: Array, spec: Spec, keys: FitKeys, rng: np.random.Generator
) -> tuple[WhitenedRows, bool]:
    """The rows with the spec's basis, and whether the search for that converged."""
    if rows.are_patches:
        x, symmetric = rows.x, fit_whitening(rows.x, bands_of(rows.shape))
    else:
        # Ties would inflate a likelihood.
        x = ties.sorted_and_spread(rows.x[:, kept], ties.tie_gaps(rows.x[:, kept]), rng)
        symmetric = fit_table_whitening(x)
    if spec.basis is Basis.SYM:
        return WhitenedRows(Sample(x), symmetric), True
    ica = fit_ica(symmetric.responses(x), keys.ica, rng)
    return WhitenedRows(Sample(x), basis_named(spec.basis, symmetric, ica.point)), ica.converged


def _fit_classes(
    rows: CodedRows,
    spare: CodedRows | None,
    choices: Any,
    spec: Spec,
    fit_to: Callable[[LabelledRows], Trained],
) -> Trained:
    """A map with Gaussian classes after it. It doesn't depend on the order of the rows."""
    order, kept = np.lexsort([*rows.x.T, rows.labels]), informative_features(rows.x)
    x, labels = rows.x[order], rows.labels[order]
    # Indicators pass through most maps, which could raise their likelihood without bound.
    passes = rows.schema.is_indicator[kept] & (spec.takes is Takes.NUMBERS)
    mapped = np.flatnonzero(~passes)
    held = spare.x[np.lexsort(spare.x.T)][:, kept[mapped]] if spare else None
    training = LabelledRows(x[:, kept[mapped]], labels, held, choices)
    result = fit_to(training) if len(mapped) else Trained(Chain(()))

    inner: Any = result.model
    gaussians = reduction = None
    if isinstance(inner, FlowDensity):
        inner, gaussians = inner.map, inner.base
    if isinstance(inner, Reduced):
        selection = np.eye(len(kept))[:, mapped]
        reduction = Affine(selection @ inner.reduction.centre, selection @ inner.reduction.matrix)
        inner = inner.map
    elif passes.any():
        inner, gaussians = OnColumns(mapped, inner), None
    if gaussians is None:
        z = in_blocks((Reduced(reduction, inner) if reduction else inner).forward, x[:, kept])
        gaussians = Moments(z, labels).shrunk_classes()
    return replace(
        result, model=class_model(kept, inner, gaussians, reduction, completion_of(rows.x, kept))
    )


def code_patches(data: Table | Array, keys: FitKeys) -> CodedRows:
    """Patches as float32 rows, without the flat ones."""
    if isinstance(data, Table):
        schema = Schema.fit(data.form, data.features, keys.missing == "impute")
        x, _ = schema.encode(data.features)
    else:
        schema, x = Schema.of_numbers(data.shape[1]), data
    limits.check_patches(*x.shape)
    shape = shape_of_rows(x.shape[1:], keys.shape)
    x = without_flat_rows(in_float32(x), bands_of(shape))
    return CodedRows(x, np.zeros(len(x), int), [], schema, are_patches=True, shape=shape)
