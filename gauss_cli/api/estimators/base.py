"""scikit-learn's conventions around a `Fitted`."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gauss_cli.api.estimators import frames
from gauss_cli.api.estimators.patches import OnPatches
from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.models.protocols import Invertible, Model
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import saved
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.settings import fit_settings
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.storage import atomic, writers
from gauss_cli.tables.labels import typed_labels
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.table import Table

Seed = int | np.random.RandomState | None
MAX_PLAUSIBLE_CLASSES = 20


def seed_of(state: Seed) -> int:
    """A seed in any of scikit-learn's forms as a number. A number means what `--seed` does."""
    is_number = isinstance(state, int | np.integer)
    return int(state if is_number else check_random_state(state).randint(2**31))  # type: ignore[arg-type]


class Gaussianizer(OnPatches, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A transformer around one of our models. X is an array of numbers, or any data frame.

    Attributes
    ----------
    converged_ : bool, false if a limit on iterations cut the fit short.
    held_out_ : dict, its figures on rows that were held out of its training.
    n_features_in_, feature_names_in_ : as in scikit-learn, with categories as columns of 0 and 1.
    """

    # The models that it stands for.
    specs: ClassVar[list[Spec]] = []

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit to (N, d) rows."""
        return self._fit(X)

    def transform(self, X: ArrayLike) -> Array:
        """The Gaussianized rows, of shape (N, d)."""
        return self._fitted.transform(self._batch(X).x)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The rows that `transform` maps to X. Its plain array is welcome back without names."""
        self._fitted.model_as(Invertible)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False)
        z = check_array(X, dtype=float)
        if z.shape[1] != self.n_features_in_:
            raise InputError(f"X has {z.shape[1]} features, not {self.n_features_in_}.")
        return self._fitted.inverse(z)

    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log density (N,), in nats and X's own units. It leaves out a removed DC."""
        return self._fitted.log_density(self._batch(X))

    def p_values(self, X: ArrayLike) -> Array:
        """For each row (N,), the chance that one like the training rows scores no higher."""
        scores = self.score_samples(X)
        return require.anomaly_detector(self._fitted).p_values(scores)

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The mean of `score_samples`. It is no accuracy, even where the model has classes."""
        return float(self.score_samples(X).mean())

    def sample(
        self,
        n_samples: int = 1,
        random_state: Seed = None,
        *,
        given: Mapping[Any, Any] | None = None,
        as_frame: bool = False,
    ) -> Array | pd.DataFrame:
        """Rows (n_samples, d) from the model. A frame has typed columns, and any label or target.

        `given` holds values by column, which all the rows will have. None stands for a gap.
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

    def fill(self, X: ArrayLike, *, draw: bool = False, random_state: Seed = None) -> pd.DataFrame:
        """X as a data frame with the likeliest value in each gap, or with a drawn one."""
        rng = np.random.default_rng(seed_of(random_state)) if draw else None
        return frames.filled(pd.DataFrame(X), self._fitted, rng)

    def check(self, X: ArrayLike) -> dict[str, Any]:
        """What `gauss check --json` says of these rows. A frame may have the label or target."""
        is_frame = isinstance(X, pd.DataFrame) and list(X) != self._fitted.schema.encoded_names
        batch = frames.with_any_outcome(X, self._fitted)[0] if is_frame else self._batch(X)
        return require.table_model(self._fitted).assess([batch]).plain()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `load` and the commands read."""
        writers.check_suffix(Path(path), saved.SUFFIXES)
        saved.write(atomic.named_output(Path(path), []), self._fitted, {})

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the modelled features, or of their indicators or their components."""
        schema = self._fitted.schema
        form = schema.form
        are_the_inputs = not form.categorical and len(form.names) + bool(form.label) == form.width
        names = self._fitted.reduced_names or ([] if are_the_inputs else schema.encoded_names)
        return np.array(names or super().get_feature_names_out(input_features), dtype=object)

    @property
    def model_(self) -> Model:
        """The fitted model, whose form is private."""
        return self._fitted.model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    @property
    def _fitted(self) -> Fitted:
        check_is_fitted(self)
        return self.fitted_

    def _spec(self) -> Spec:
        return self.specs[0]

    def _settings(self, spec: Spec) -> dict[str, Any]:
        """Our parameters as the keys of a fit."""
        given = self.get_params(deep=False)
        options = [key for group in spec.options.values() for key in group.model_fields]
        values = {
            key: given[key] for key in [*options, "remove_dc", "shape", "checks"] if key in given
        }
        values["types"] = {str(name): kind for name, kind in (given.get("types") or {}).items()}
        ica = {key.removeprefix("ica_"): given[key] for key in given if key.startswith("ica_")}
        return values | {"ica": ica}

    def _fit(self, X: ArrayLike, add_outcome: Callable[[Table], Table] | None = None) -> Self:
        # A fit that fails must not leave the last one's model beside its own features.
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
        self.n_features_in_ = fitted.schema.width
        self.__dict__.pop("feature_names_in_", None)
        if fitted.schema.form.named:
            self.feature_names_in_ = np.array(fitted.schema.encoded_names, dtype=object)
        return self

    def _batch(self, X: ArrayLike) -> Batch:
        schema = self._fitted.schema
        if isinstance(X, pd.DataFrame) and (
            schema.keeps_missing or list(X) != schema.encoded_names or not frames.is_plain(X)
        ):
            return frames.new_rows(X, schema)
        finite = "allow-nan" if schema.keeps_missing else True
        dtypes = [np.float64, np.float32] if schema.keeps_missing else float
        x = validate_data(self, X, dtype=dtypes, reset=False, ensure_all_finite=finite)
        return Batch(frames.in_float64(x) if x.dtype == np.float32 else x, [])


class ClassGaussianizer(Gaussianizer):
    """A transformer that also knows its classes, in `classes_`."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit to (N, d) rows and their (N,) labels."""
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        check_consistent_length(X, labels)
        name = str(getattr(y, "name", None) or "class")
        self._fit(X, lambda table: table.with_labels(labels, name))
        self.classes_ = np.unique(labels)
        self._class_order = [self.fitted_.classes.index(name) for name in self.classes_.astype(str)]
        return self

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """log p(class | row), of shape (N, C), in the order of `classes_`."""
        return require.classifier(self._fitted).log_posterior(self._batch(X).x)[
            :, self._class_order
        ]

    def predict_proba(self, X: ArrayLike) -> Array:
        """p(class | row), of shape (N, C)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each row, (N,)."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = not isinstance(self, OptionalClasses)
        return tags

    def _set_fitted(self, fitted: Fitted) -> Self:
        self.__dict__.pop("classes_", None)
        if fitted.classes:
            self.classes_ = typed_labels(fitted.classes, fitted.schema.form.label_is_text)
            self._class_order = list(range(len(fitted.classes)))
        return super()._set_fitted(fitted)


class OptionalClasses(ClassGaussianizer):
    """A transformer that takes labels, but can do without them."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit to (N, d) rows, with or without their labels. A y of quantities is ignored."""
        if y is None or not self._spec().learns_classes:
            return self._fit(X)
        if type_of_target(y).startswith("continuous"):
            return self._fit_with_continuous_y(X, y)
        values, counts = np.unique(np.asarray(y), return_counts=True)
        if values.dtype.kind in "iuf" and len(values) > MAX_PLAUSIBLE_CLASSES and counts.min() == 1:
            warn(
                f"y has {len(values)} values, some of which occur only once, so it is not treated "
                "as class labels."
            )
            return self._fit_with_continuous_y(X, y)
        return super().fit(X, y)

    def _fit_with_continuous_y(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit(X)
