"""Reads pandas data frames in the same way as the commands read table files."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from gauss_cli.core.errors import InputError, about, settings_formatted_by
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.tables.filling import with_imputed_values
from gauss_cli.tables.formats.sheet import Sheet, category_name, widen_floats
from gauss_cli.tables.formats.typed import open_frame
from gauss_cli.tables.new_rows import Batch, batches_of
from gauss_cli.tables.reading import table_of, without_row_numbers
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.table import Table
from gauss_cli.tables.types import CATEGORY

NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def keyword_messages() -> AbstractContextManager[None]:
    """A context in which error messages name settings as Python keyword arguments."""
    return settings_formatted_by(lambda key, value: key if value is None else f"{key}={value!r}")


def as_pandas(X: Any) -> Any:
    """Convert another library's data frame, such as polars', through Arrow. Arrays stay arrays."""
    is_foreign = hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema")
    return pa.table(X).to_pandas() if is_foreign and not isinstance(X, pd.DataFrame) else X


def is_plain(frame: pd.DataFrame) -> bool:
    """Whether a data frame has only numeric dtypes and no missing values."""
    return all(map(pd.api.types.is_numeric_dtype, frame.dtypes)) and not frame.isna().any(axis=None)


def in_float64(x: Array) -> Array:
    """Convert floats to float64 via their shortest text, so that a float32 0.35 stays 0.35."""
    return widen_floats(pa.array(x.ravel())).to_numpy().reshape(x.shape)


def training_data(
    estimator: BaseEstimator, X: ArrayLike, settings: FitSettings, is_typed: bool
) -> Table | Array:
    """Validate an estimator's training input X, as a `Table` or a numeric array.

    A data frame becomes a table with inferred types if it has text or missing values, or if the
    model takes mixed-type columns (`is_typed`).
    """
    X = as_pandas(X)
    if settings.types or (isinstance(X, pd.DataFrame) and (is_typed or not is_plain(X))):
        with about("X"):
            return table(pd.DataFrame(X), settings)
    checks = {"ensure_min_samples": 2, "ensure_all_finite": "allow-nan" if is_typed else True}
    x = validate_data(estimator, X, dtype=[np.float64, np.float32], **checks)
    x = in_float64(x) if is_typed else x
    names = list(getattr(estimator, "feature_names_in_", ()))
    return Table.of_array(x, names) if names else x


def table(frame: pd.DataFrame, settings: FitSettings, keeps_row_numbers: bool = False) -> Table:
    """Read a data frame as a training table. A categorical dtype declares a column categorical."""
    sheet = open_frame(frame, settings.missing_marks)
    dtypes = dict(zip(sheet.names, frame.dtypes, strict=True))
    declared = {name: CATEGORY for name in dtypes if isinstance(dtypes[name], pd.CategoricalDtype)}
    settings = settings.model_copy(update={"types": declared | settings.types})
    found = table_of(sheet, settings, labelled=False, finds_types=True)
    if not keeps_row_numbers:
        found = without_row_numbers(found, sheet, settings)
    form = found.form
    has_undeclared_values = found.has_undeclared_values or bool(
        declared.keys() & set(found.form.names)
    )
    if form.label_position is not None:
        is_text = isinstance(frame.iloc[:, form.label_position].dropna().iloc[0], str)
        form = replace(form, label_is_text=is_text)
    return replace(found, form=form, has_undeclared_values=has_undeclared_values)


def new_rows(frame: pd.DataFrame, schema: Schema) -> Batch:
    """Encode all rows of a data frame for a model. Columns that the model lacks are ignored."""
    with keyword_messages(), about("X"):
        sheet = open_frame(frame, schema.form.layout.missing_marks)
        return _batch(frame, sheet, schema.form.find_in(sheet), schema)


def _batch(
    frame: pd.DataFrame,
    sheet: Sheet,
    features: list[int],
    schema: Schema,
    passes_totals: bool = False,
) -> Batch:
    # True and False count as 1 and 0 where training had numbers.
    truths = {j for j in features if pd.api.types.is_bool_dtype(frame.dtypes.iloc[j])}
    sheet.numeric.update(truths & schema.form.numeric_among(features))
    # Python has no `missing` keyword here, so missing values are imputed if the model can.
    missing = "impute" if schema.rows else None
    for batch in list(batches_of(sheet, features, schema, missing, None, passes_totals)):
        return batch
    raise InputError("has no rows.")


def with_any_outcome(frame: pd.DataFrame, fitted: Fitted) -> tuple[Batch, list[int]]:
    """Encode a frame's rows with any label or target last. Also returns the columns' positions."""
    with keyword_messages(), about("X"):
        sheet = open_frame(frame, fitted.schema.form.layout.missing_marks)
        schema, features = fitted.columns_in(sheet)
        return _batch(frame, sheet, features, schema, passes_totals=True), features


def filled(frame: pd.DataFrame, fitted: Fitted, rng: np.random.Generator | None) -> pd.DataFrame:
    """A copy of the data frame, with the missing values of the model's columns imputed."""
    imputer = require.imputer(fitted)
    frame = frame.copy()
    batch, features = with_any_outcome(frame, fitted)
    cells = imputer.fill(batch.x, rng)
    for i in np.flatnonzero(np.isnan(batch.x).any(axis=0)).tolist():
        j = features[i]
        is_missing = batch.fillable(i)
        old = frame.iloc[:, j].mask(is_missing)
        is_simple = old.dtype == object and not pd.api.types.infer_dtype(old).startswith("mixed")
        present = pa.array(old, from_pandas=True) if is_simple else batch.columns[j]
        new = with_imputed_values(present, batch.features[i], cells[:, i], is_missing).to_pandas()
        frame.isetitem(j, _like(old, new.set_axis(old.index)))
    return frame


def _like(old: pd.Series, new: pd.Series) -> pd.Series:
    """Cast a series of new values to the old series' dtype, if that can hold them."""
    if isinstance(old.dtype, pd.CategoricalDtype):
        known = {category_name(str(category)): category for category in old.cat.categories}
        new = new.astype(object).map(lambda value: known.get(category_name(str(value)), value))
        return new.astype(old.dtype if new.isin(old.cat.categories).all() else "category")
    is_alike = old.dtype.kind == new.dtype.kind or pd.api.types.is_string_dtype(old.dtype)
    return new.astype(old.dtype) if is_alike else new


def frame_of(names: list[str] | None, columns: list[pa.Array]) -> pd.DataFrame:
    """Build a data frame from Arrow columns. Only columns with nulls get nullable dtypes."""
    series = [
        column.to_pandas(
            date_as_object=False, types_mapper=NULLABLE.get if column.null_count else None
        )
        for column in columns
    ]
    return pd.concat(series, axis=1, keys=names)
