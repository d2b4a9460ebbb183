"""Data frames, read as the commands read a table."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from gauss_cli.data.new_rows import Batch, batches_of
from gauss_cli.data.schema import Schema
from gauss_cli.errors import InputError, about, settings_worded_by
from gauss_cli.io.tables.reading import Table, table_of
from gauss_cli.io.tables.typed import open_frame
from gauss_cli.numerics import Array
from gauss_cli.options import FitKeys

# A frame says what is text and what is a gap, so neither needs a setting.
READING = {"categorical": "auto", "missing": "impute"}


def speaking_of_keywords() -> AbstractContextManager[None]:
    """Messages inside name a setting as a keyword argument."""
    return settings_worded_by(lambda key, value: key if value is None else f"{key}={value!r}")


def is_plain(frame: pd.DataFrame) -> bool:
    """Whether scikit-learn would take it for numbers without gaps."""
    try:
        return not np.isnan(frame.to_numpy(float)).any()
    except (TypeError, ValueError):
        return False


def training_data(estimator: Any, X: Any, keys: FitKeys) -> Table | Array:
    """A frame with text or gaps is a raw table. All else is numbers, which may have names."""
    if isinstance(X, pd.DataFrame) and not is_plain(X):
        with about("X"):
            return table_of(open_frame(X), keys, labelled=False)
    x = validate_data(estimator, X, dtype=[np.float64, np.float32], ensure_min_samples=2)
    names = list(getattr(estimator, "feature_names_in_", ()))
    return Table.of_array(x, names) if names else x


def new_rows(frame: pd.DataFrame, schema: Schema) -> Batch:
    """All of a frame's rows. Its other columns are passed over."""
    with speaking_of_keywords(), about("X"):
        sheet = open_frame(frame, schema.form.layout.missing_marks)
        features = schema.form.find_in(sheet)
        # True and False count as 1 and 0 where training had numbers.
        truths = {j for j in features if pd.api.types.is_bool_dtype(frame.dtypes.iloc[j])}
        sheet.numeric.update(truths & schema.form.numeric_among(features))
        for batch in list(batches_of(sheet, features, schema)):
            return batch
        raise InputError("has no rows.")
