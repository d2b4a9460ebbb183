"""What an estimator gains from a model of typed cells."""

from typing import Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, validate_data

from gauss_cli.api.estimators import frames
from gauss_cli.api.estimators.base import OptionalClasses
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.typed import EXPLANATION
from gauss_cli.fitting.measures import LEVEL
from gauss_cli.tables.categories import Category
from gauss_cli.tables.times import Duration


class TypedGaussianizer(OptionalClasses):
    """A transformer of typed columns with gaps. A y of quantities is its target."""

    def inverse_transform(self, X: ArrayLike) -> Array | pd.DataFrame:
        """The rows that `transform` maps to X: a data frame, if they have categories or times."""
        cells = super().inverse_transform(X)
        schema = self._fitted.schema
        if not any(isinstance(column, Category | Duration) for column in schema.columns):
            return cells
        names = schema.form.names if schema.form.named else None
        return frames.frame_of(names, schema.to_arrow(cells, as_text=False))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each row, or its target's mean: (N,)."""
        if self._fitted.schema.target:
            return require.regressor(self._fitted).predict_target(self._batch(X).x)[:, 0]
        return super().predict(X)

    def predict_interval(self, X: ArrayLike, level: float = LEVEL) -> Array:
        """The lower and upper ends (N, 2) of intervals that hold this share of the targets."""
        with frames.keyword_messages():
            return require.regressor(self._fitted).predict_target(self._batch(X).x, level)[:, 1:]

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """For each row the `odd_column`, the text `expected` there, and that cell's `surprise`."""
        frame = pd.DataFrame(X)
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
