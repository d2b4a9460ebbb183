"""The base classes of the transformers that can be fitted with class labels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, validate_data

from gauss_cli.api.estimators.base import Gaussianizer
from gauss_cli.core.errors import InputError, listing, warn
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.tables.labels import typed_labels


class ClassGaussianizer(Gaussianizer):
    """A transformer that is fitted with class labels, and can also predict them."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the model to labelled rows.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
        """
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        check_consistent_length(X, labels)
        classes, counts = np.unique(labels, return_counts=True)
        if len(classes) > 1 and counts.min() == 1:
            raise InputError(
                f"a class needs at least two training rows, and these have one sample: "
                f"{listing(map(repr, classes[counts == 1].tolist()))}. Leave them out of X and y."
            )
        name = str(getattr(y, "name", None) or "class")
        self._fit(X, lambda table: table.with_labels(labels, name))
        self.classes_ = classes
        self._class_order = [self.fitted_.classes.index(name) for name in self.classes_.astype(str)]
        return self

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Compute log p(class | row).

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns are in the order of `classes_`.
        """
        log_posterior = require.classifier(self._fitted).log_posterior(self._batch(X).x)
        return log_posterior[:, self._class_order]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Compute p(class | row).

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns are in the order of `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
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
    """A transformer that can be fitted with or without class labels."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the model, with or without labels.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), default=None
            Class labels. Numbers are no labels if they have fractions, or if one occurs only once.
            Such a y is the regression target of `MaskedGaussianizer`, and other estimators ignore
            it. All ignore a y with several columns.

        Returns
        -------
        self
        """
        has_several_columns = np.asarray(y).shape[1:] not in [(), (1,)]
        if y is None or has_several_columns or not self._spec().learns_classes:
            return self._fit(X)
        if type_of_target(y).startswith("continuous"):
            return self._fit_with_continuous_y(X, y)
        values, counts = np.unique(np.asarray(y), return_counts=True)
        if values.dtype.kind in "iuf" and counts.min() == 1:
            warn(
                f"y has {len(values)} values, some of which occur only once, so it is not treated "
                "as class labels."
            )
            return self._fit_with_continuous_y(X, y)
        return super().fit(X, y)

    def _fit_with_continuous_y(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit(X)
