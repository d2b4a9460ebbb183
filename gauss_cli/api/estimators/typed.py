"""The estimator methods of a model of mixed-type columns."""

from typing import Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, validate_data

from gauss_cli.api.estimators import frames
from gauss_cli.api.estimators.labelled import OptionalClasses
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.typed import EXPLANATION
from gauss_cli.fitting.measures import LEVEL
from gauss_cli.tables.categories import Category
from gauss_cli.tables.times import Duration


class TypedGaussianizer(OptionalClasses):
    """A transformer of mixed-type columns with missing values. It can also regress."""

    def inverse_transform(self, X: ArrayLike, gaussian: bool = False) -> Array | pd.DataFrame:
        """Map Gaussianized rows back to the data's space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The output of `transform`.
        gaussian : bool, default=False
            The value that `transform` was given.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_features)
            A data frame if any column holds categories or times.
        """
        cells = super().inverse_transform(X, gaussian)
        schema = self._fitted.schema
        if not any(isinstance(column, Category | Duration) for column in schema.columns):
            return cells
        names = schema.form.names if schema.form.named else None
        return frames.frame_of(names, schema.to_arrow(cells, as_text=False))

    def predict(self, X: ArrayLike) -> Array:
        """Predict each row's most probable class, or the conditional mean of its target.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if self._fitted.schema.target:
            return require.regressor(self._fitted).predict_target(self._batch(X).x)[:, 0]
        return super().predict(X)

    def predict_interval(self, X: ArrayLike, level: float = LEVEL) -> Array:
        """Compute prediction intervals for the target.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        level : float, default=0.9
            The fraction of targets that the intervals should cover.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and upper bounds.
        """
        with frames.keyword_messages():
            return require.regressor(self._fitted).predict_target(self._batch(X).x, level)[:, 1:]

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """Find the least expected cell of each row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        DataFrame
            The cell's column (`odd_column`), a description of the values `expected` there, and
            the cell's `surprise`.
        """
        frame = pd.DataFrame(frames.as_pandas(X))
        batch, _ = frames.with_any_outcome(frame, self._fitted)
        columns = require.imputer(self._fitted).explain(batch.x)
        return frames.frame_of(EXPLANATION, columns).set_axis(frame.index)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_with_continuous_y(self, X: ArrayLike, y: ArrayLike) -> Self:
        values = validate_data(self, y=y)
        check_consistent_length(X, values)
        name = str(getattr(y, "name", None) or "target")
        return self._fit(X, lambda table: table.with_target(values, name))
