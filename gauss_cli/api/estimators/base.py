"""The base class of the estimators: scikit-learn's interface around a `Fitted` model."""

from collections.abc import Callable, Mapping
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from gauss_cli.api.estimators import frames
from gauss_cli.api.estimators.patches import OnPatches
from gauss_cli.core.errors import InputError
from gauss_cli.core.models.patch_shape import shape_of_rows
from gauss_cli.core.models.protocols import Invertible, Model
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import saved
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.settings import fit_settings
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.table import Table

Seed = int | np.random.RandomState | None


def seed_of(state: Seed) -> int:
    """Convert any of scikit-learn's kinds of `random_state` to an integer seed."""
    is_number = isinstance(state, int | np.integer)
    return int(state if is_number else check_random_state(state).randint(2**31))  # type: ignore[arg-type]


class Gaussianizer(OnPatches, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The base class of the transformers. X is a numeric array or any data frame."""

    # The models that this estimator can fit.
    specs: ClassVar[list[Spec]] = []

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        return self._fit(X)

    def transform(self, X: ArrayLike, gaussian: bool = False) -> Array:
        """Gaussianize rows.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Patches may also have the shape (n_samples, height, width), with any bands last.
        gaussian : bool, default=False
            For a model of patches, make every output N(0, 1), as `gauss apply --gaussian` does.

        Returns
        -------
        Z : ndarray of shape (n_samples, n_features)
        """
        return self._mapping(gaussian).transform(self._batch(X).x)

    def inverse_transform(self, X: ArrayLike, gaussian: bool = False) -> Array:
        """Map Gaussianized rows back to the data's space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The output of `transform`. Column names are optional.
        gaussian : bool, default=False
            The value that `transform` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        self._fitted.model_as(Invertible)
        is_named = hasattr(X, "columns") and self._fitted.schema.form.named
        z = self._validated(X if is_named else check_array(X), expects_names=False, dtype=float)
        return self._mapping(gaussian).inverse(z)

    def score_samples(self, X: ArrayLike) -> Array:
        """Compute the log density of each row, in nats and in the units of X.

        If each row's mean was removed (`remove_dc`), the density does not include that mean.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._fitted.log_density(self._batch(X))

    def p_values(self, X: ArrayLike) -> Array:
        """Compute each row's p-value as an anomaly.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            The probability that a row from the training distribution scores this low or lower.
        """
        scores = self.score_samples(X)
        return require.anomaly_detector(self._fitted).p_values(scores)

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """Compute the mean log density. This is not an accuracy, even for a model with classes.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        float
        """
        return float(self.score_samples(X).mean())

    def sample(
        self,
        n_samples: int = 1,
        random_state: Seed = None,
        *,
        given: Mapping[Any, Any] | None = None,
        as_frame: bool = False,
    ) -> Array | pd.DataFrame:
        """Draw synthetic rows from the model.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, RandomState or None, default=None
        given : dict, default=None
            Values to condition on, by column name. None stands for a missing value.
        as_frame : bool, default=False
            Return a data frame with the original column types, and with any label or target.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_features)
        """
        fitted = self._fitted
        rng = np.random.default_rng(seed_of(random_state))
        texts = [(str(k), "" if pd.isna(v) else str(v)) for k, v in (given or {}).items()]
        with frames.keyword_messages():
            x, outcomes = fitted.draw(n_samples, rng, fitted.given_cells(texts))
        if not as_frame:
            return x
        names = fitted.column_names if fitted.schema.form.named else None
        return frames.frame_of(names, fitted.columns_of(x, outcomes, as_text=False))

    def fill(
        self,
        X: ArrayLike,
        mask: ArrayLike | None = None,
        *,
        draw: bool = False,
        random_state: Seed = None,
    ) -> pd.DataFrame | Array:
        """Impute missing values with `masked`, or inpaint an image with a `GMM` of images.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows, or an image of shape (height, width) with any bands last.
        mask : array-like of shape (height, width), default=None
            True where an image's pixels are missing. By default its NaN pixels are filled.
        draw : bool, default=False
            Sample each value from its conditional distribution, in place of the best prediction.
        random_state : int, RandomState or None, default=None

        Returns
        -------
        DataFrame or ndarray
            A copy of X, without missing values in the modelled columns. An image stays an array.
        """
        if self._fitted.takes_images or mask is not None:
            from gauss_cli.api.estimators.images import fill_image  # Slow to import.

            if draw:
                raise InputError("draw is for tables. An image's pixels get their posterior means.")
            return fill_image(self._fitted, X, mask)
        rng = np.random.default_rng(seed_of(random_state)) if draw else None
        return frames.filled(pd.DataFrame(frames.as_pandas(X)), self._fitted, rng)

    def check(self, X: ArrayLike) -> dict[str, Any]:
        """Test whether new rows have drifted from the training rows, or count an image's bits.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            A data frame may also hold the label or target. A model of images takes one image.

        Returns
        -------
        dict
            The same result as `gauss check --json`.
        """
        if self._fitted.takes_images:
            from gauss_cli.api.estimators.images import check_image  # Slow to import.

            return check_image(self._fitted, X)
        X = frames.as_pandas(X)
        is_frame = isinstance(X, pd.DataFrame) and list(X) != self._fitted.schema.encoded_names
        batch = frames.with_any_outcome(X, self._fitted)[0] if is_frame else self._batch(X)
        return require.table_model(self._fitted).assess([batch]).plain()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file, which `load` and the commands can read.

        Parameters
        ----------
        path : str or path-like
            A file name that ends in .h5.
        """
        saved.write_named(Path(path), self._fitted)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Get the names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None

        Returns
        -------
        ndarray of str
        """
        schema = self._fitted.schema
        form = schema.form
        are_the_inputs = (
            not form.categorical
            and not form.ids
            and len(form.names) + bool(form.label) == form.width
        )
        names = self._fitted.reduced_names or ([] if are_the_inputs else schema.encoded_names)
        return np.array(names or super().get_feature_names_out(input_features), dtype=object)

    @property
    def model_(self) -> Model:
        """The underlying fitted model. Its interface is private and may change."""
        return self._fitted.model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    @property
    def _fitted(self) -> Fitted:
        check_is_fitted(self)
        return self.fitted_

    def _mapping(self, gaussian: bool) -> Fitted:
        with frames.keyword_messages():
            return self._fitted.with_gaussian_output() if gaussian else self._fitted

    def _spec(self) -> Spec:
        return self.specs[0]

    def _settings(self, spec: Spec) -> dict[str, Any]:
        """Convert the estimator's parameters to the settings of a fit."""
        given = self.get_params(deep=False)
        options = [key for group in spec.options.values() for key in group.model_fields]
        values = {
            key: given[key] for key in [*options, "remove_dc", "shape", "checks"] if key in given
        }
        values["types"] = {str(name): kind for name, kind in (given.get("types") or {}).items()}
        ica = {key.removeprefix("ica_"): given[key] for key in given if key.startswith("ica_")}
        return values | {"ica": ica}

    def _fit(self, X: ArrayLike, add_outcome: Callable[[Table], Table] | None = None) -> Self:
        # If this fit fails, the previous model must not remain with the new feature names.
        self.__dict__.pop("fitted_", None)
        spec = self._spec()
        seed = seed_of(getattr(self, "random_state", 0))
        with frames.keyword_messages():
            settings = fit_settings(spec, self._settings(spec))
            data = frames.training_data(self, X, settings, is_typed=spec.takes is Takes.CELLS)
            if add_outcome:
                data = add_outcome(data if isinstance(data, Table) else Table.of_array(data))
            return self._set_fitted(fit_model(data, spec, settings, seed))

    def _set_fitted(self, fitted: Fitted) -> Self:
        self.fitted_ = fitted
        self.converged_ = fitted.converged
        self.held_out_ = fitted.held_out
        form = fitted.schema.form
        columns = sorted([*zip(form.positions, form.names, strict=True), *map(tuple, form.ids)])
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if form.named:
            self.feature_names_in_ = np.array([name for _, name in columns], dtype=object)
        return self

    def _batch(self, X: ArrayLike) -> Batch:
        schema = self._fitted.schema
        X = frames.as_pandas(X)
        if isinstance(X, pd.DataFrame) and (
            schema.keeps_missing or list(X) != schema.encoded_names or not frames.is_plain(X)
        ):
            return frames.new_rows(X, schema)
        if (shape := self._fitted.shape) and np.ndim(X) > 2:
            # This refuses patches whose bands come first.
            shape_of_rows(np.shape(X)[1:], shape.sides)
            X = np.reshape(X, (np.shape(X)[0], -1))
        finite = "allow-nan" if schema.keeps_missing else True
        dtypes = [np.float64, np.float32] if schema.keeps_missing else float
        x = self._validated(X, dtype=dtypes, ensure_all_finite=finite)
        return Batch(frames.in_float64(x) if x.dtype == np.float32 else x, [])

    def _validated(self, X: ArrayLike, expects_names: bool = True, **checks: Any) -> Array:
        """Check an array against the model's encoded columns, which may not be the input's."""
        schema = self._fitted.schema
        encoded = copy(self)
        encoded.n_features_in_ = schema.width
        encoded.__dict__.pop("feature_names_in_", None)
        if schema.form.named and (expects_names or hasattr(X, "columns")):
            encoded.feature_names_in_ = np.array(schema.encoded_names, dtype=object)
        return validate_data(encoded, X, reset=False, **checks)
