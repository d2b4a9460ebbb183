"""From a table or an array to the rows that a model is fitted to, and which model that is."""

from dataclasses import dataclass, replace

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting
from gauss_cli.core.models.patch_shape import PatchShape, bands_of, shape_of_rows
from gauss_cli.core.numerics import Array, in_float32, thinned
from gauss_cli.core.numerics.summary import atoms_of
from gauss_cli.fitting.keys import FitKeys
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.sampling import without_flat_rows
from gauss_cli.methods.registry import DEFAULT_MODEL, MODELS, PATCH_MODEL, TYPED_MODEL
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.schema import CodedSchema, Schema
from gauss_cli.tables.table import Table
from gauss_cli.tables.training import CodedRows, code_table

SURVEYED_ROWS = 20_000


@dataclass(frozen=True)
class PatchRows:
    """Patches as (N, D) float32 rows, with the preprocessing of any `images` that they are from."""

    x: Array
    schema: Schema
    shape: PatchShape | None
    images: Preprocessing | None = None


def default_model(data: Table | Array, keys: FitKeys) -> Spec:
    """The model that is fitted where none is named."""
    if keys.shape:
        return MODELS[PATCH_MODEL]
    is_raw = data.is_raw if isinstance(data, Table) else np.isnan(data).any()
    if is_raw or keys.types or keys.target is not None:
        return MODELS[TYPED_MODEL]
    columns = data.features if isinstance(data, Table) else data.T
    if keys.label is not None or keys.remove_dc or len(columns) > limits.TYPED_COLUMNS:
        return MODELS[DEFAULT_MODEL]
    return MODELS[TYPED_MODEL if any(map(_is_discrete, columns)) else DEFAULT_MODEL]


def _is_discrete(column: Array) -> bool:
    """Whether it holds numbers that vary, and has a value with a probability of its own."""
    if column.dtype == object:
        return False
    values = thinned(column[~np.isnan(column)], SURVEYED_ROWS)
    return bool(atoms_of(values)) and np.ptp(values) > 0


def takes_patches(spec: Spec | None, keys: FitKeys) -> bool:
    """Whether the rows are patches. They are a table's, unless the model or the keys say so."""
    if keys.remove_dc is None:
        return bool(keys.shape) or (spec is not None and spec.takes is Takes.PATCHES)
    return keys.remove_dc


def coded(data: Table | Array, spec: Spec, keys: FitKeys) -> CodedRows | PatchRows:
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
        return _code_patches(data, keys)
    table = data if isinstance(data, Table) else Table.of_array(data)
    kind = Schema if spec.takes is Takes.CELLS else CodedSchema
    table.warn_of_gaps(are_kept=kind.keeps_gaps)
    rows = code_table(table, keys, kind=kind)[0]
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


def _code_patches(data: Table | Array, keys: FitKeys) -> PatchRows:
    """Patches as float32 rows, without the flat ones."""
    if isinstance(data, Table):
        schema = CodedSchema.fit(data.form, data.features, keys.missing == "impute")
        x, _ = schema.encode(data.features)
    else:
        schema = Schema.of_numbers(data.shape[1])
        x = data
    limits.check_patches(*x.shape)
    shape = shape_of_rows(x.shape[1:], keys.shape)
    x = without_flat_rows(in_float32(x), bands_of(shape))
    return PatchRows(x, schema, shape)
