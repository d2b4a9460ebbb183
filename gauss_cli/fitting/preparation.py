"""Chooses the default model, and prepares a table or an array as that model's training rows."""

from dataclasses import dataclass, replace

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting
from gauss_cli.core.models.patch_shape import PatchShape, bands_of, shape_of_rows
from gauss_cli.core.numerics import Array, in_float32, thinned
from gauss_cli.core.numerics.summary import atoms_of
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.sampling import without_flat_rows
from gauss_cli.methods.registry import DEFAULT_MODEL, MODELS, PATCH_MODEL, TYPED_MODEL
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.encoding import EncodedRows, encode_table
from gauss_cli.tables.schema import EncodedSchema, Schema
from gauss_cli.tables.table import Table

SURVEYED_ROWS = 20_000


@dataclass(frozen=True)
class PatchRows:
    """Training patches as (N, D) float32 rows, with the preprocessing of their `images`, if any."""

    x: Array
    schema: Schema
    shape: PatchShape | None
    images: Preprocessing | None = None


def default_model(data: Table | Array, settings: FitSettings) -> Spec:
    """The model to fit if the user names none, from the kind of data and the settings."""
    if settings.shape:
        return MODELS[PATCH_MODEL]
    has_undeclared_values = (
        data.has_undeclared_values if isinstance(data, Table) else np.isnan(data).any()
    )
    if has_undeclared_values or settings.types or settings.target is not None:
        return MODELS[TYPED_MODEL]
    columns = data.features if isinstance(data, Table) else data.T
    if settings.label is not None or settings.remove_dc or len(columns) > limits.TYPED_COLUMNS:
        return MODELS[DEFAULT_MODEL]
    return MODELS[TYPED_MODEL if any(map(_is_discrete, columns)) else DEFAULT_MODEL]


def _is_discrete(column: Array) -> bool:
    """Whether a column is numeric, is not constant, and has at least one point mass."""
    if column.dtype == object:
        return False
    values = thinned(column[~np.isnan(column)], SURVEYED_ROWS)
    return bool(atoms_of(values)) and np.ptp(values) > 0


def takes_patches(spec: Spec | None, settings: FitSettings) -> bool:
    """Whether the rows are image patches rather than a table, by the model and the settings."""
    if settings.remove_dc is None:
        return bool(settings.shape) or (spec is not None and spec.takes is Takes.PATCHES)
    return settings.remove_dc


def prepare_rows(data: Table | Array, spec: Spec, settings: FitSettings) -> EncodedRows | PatchRows:
    """Convert the data to the training rows that the model takes, with their schema."""
    if spec.takes is Takes.IMAGES:
        raise InputError(f"{spec.name} is a model of whole images, and can't be fitted to rows.")
    if isinstance(data, Table) and data.labels is not None:
        _check_outcome(data, spec)
    if takes_patches(spec, settings):
        if spec.learns_classes or (isinstance(data, Table) and data.form.categorical):
            raise InputError(
                f"{setting('shape' if settings.shape else 'remove_dc')} is for patches of "
                "numbers, and for the models of patches."
            )
        if (
            data.missing_counts if isinstance(data, Table) else np.isnan(data).any()
        ) and not settings.missing:
            raise InputError(
                "has missing values, which patches may not have. Remove or fill in such rows."
            )
        return _prepare_patches(data, settings)
    table = data if isinstance(data, Table) else Table.of_array(data)
    kind = Schema if spec.takes is Takes.CELLS else EncodedSchema
    table.warn_of_missing_values(are_kept=kind.keeps_missing)
    rows = encode_table(table, settings, kind=kind)[0]
    return (
        replace(rows, shape=shape_of_rows(rows.x.shape[1:], settings.shape))
        if settings.shape
        else rows
    )


def _check_outcome(table: Table, spec: Spec) -> None:
    if table.form.target_type is not None and spec.takes is not Takes.CELLS:
        raise InputError(
            f"{spec.name} can't predict a numeric target. Leave out {setting('target')}, or set "
            f"{setting('model', TYPED_MODEL)}."
        )
    if not spec.learns_classes:
        able = listing(name for name, other in MODELS.items() if other.learns_classes)
        raise InputError(
            f"{spec.name} can't be fitted with labels. Leave out {setting('label')}, or choose "
            f"from: {able}."
        )


def _prepare_patches(data: Table | Array, settings: FitSettings) -> PatchRows:
    """Convert the data to float32 patch rows, without the constant patches."""
    if isinstance(data, Table):
        schema = EncodedSchema.fit(data.form, data.features, settings.missing == "impute")
        x, _ = schema.encode(data.features)
    else:
        schema = Schema.of_numbers(data.shape[1])
        x = data
    limits.check_patches(*x.shape)
    shape = shape_of_rows(x.shape[1:], settings.shape)
    x = without_flat_rows(in_float32(x), bands_of(shape))
    return PatchRows(x, schema, shape)
