"""A classifier on a class-wise transform."""

from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gauss_cli.api.estimators.base import ClassGaussianizer, Seed, seed_of
from gauss_cli.api.estimators.transformers import CouplingGaussianizer
from gauss_cli.core.models.moments import Moments, informative_features
from gauss_cli.core.numerics import Array


def _is_ours(classifier: "GaussianizingClassifier") -> bool:
    return isinstance(classifier.gaussianizer, ClassGaussianizer | None)


def _has_density(classifier: "GaussianizingClassifier") -> bool:
    return _is_ours(classifier) and not getattr(classifier.gaussianizer, "reduce", None)


class GaussianizingClassifier(ClassifierMixin, BaseEstimator):
    """The Bayes rule of Gaussian classes, after a class-wise transform.

    Parameters
    ----------
    gaussianizer : the transformer, by default a `CouplingGaussianizer`. One of ours brings its own
        Gaussians, and takes any data frame. Any other gets the shrunk class Gaussians of its
        output, and has no density.
    random_state : the seed, in place of the transformer's own.

    Attributes
    ----------
    gaussianizer_ : the fitted transformer.
    classes_ : the labels, in the order of `predict_proba`.
    converged_, n_features_in_, feature_names_in_ : as for our transformers.
    """

    def __init__(
        self, gaussianizer: BaseEstimator | None = None, random_state: Seed = None
    ) -> None:
        self.gaussianizer = gaussianizer
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to (N, d) rows and their (N,) labels."""
        for name in ("gaussianizer_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        chosen = CouplingGaussianizer() if self.gaussianizer is None else clone(self.gaussianizer)
        if self.random_state is not None and "random_state" in chosen.get_params():
            chosen.set_params(random_state=self.random_state)
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if _is_ours(self):
            # Here y is classes, whatever it looks like.
            fitted = vars(ClassGaussianizer.fit(chosen, X, y))
            self.__dict__.update({name: fitted[name] for name in fitted if name.endswith("_in_")})
        else:
            x = validate_data(self, X, dtype=float, ensure_min_samples=2)
            z = np.asarray(chosen.fit(x, labels).transform(x), float)
            self._kept = informative_features(z)
            self._gaussians = Moments(z[:, self._kept], numbers).shrunk_classes()
        self.gaussianizer_ = chosen
        self.converged_ = getattr(chosen, "converged_", True)
        return self

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """log p(class | row), of shape (N, C)."""
        if _is_ours(self):
            return self._fitted.predict_log_proba(X)
        z = self._fitted.transform(validate_data(self, X, dtype=float, reset=False))
        return self._gaussians.log_posterior(np.asarray(z, float)[:, self._kept])

    predict_proba = ClassGaussianizer.predict_proba
    predict = ClassGaussianizer.predict

    @available_if(_has_density)
    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log density over all classes, (N,)."""
        return self._fitted.score_samples(X)

    @available_if(_has_density)
    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Array, Array]:
        """Made-up rows (n_samples, d) and their labels, as `GaussianMixture.sample` gives them."""
        fitted = self._fitted.fitted_
        x, numbers = fitted.draw(n_samples, np.random.default_rng(seed_of(random_state)))
        return x, self.classes_[np.argsort(self._fitted._class_order)[numbers.astype(int)]]

    @available_if(_has_density)
    def p_values(self, X: ArrayLike) -> Array:
        """For each row (N,), the chance that one like the training rows scores no higher."""
        return self._fitted.p_values(X)

    @available_if(_is_ours)
    def check(self, X: ArrayLike) -> dict[str, Any]:
        """What `gauss check --json` says of these rows. A frame may have the label."""
        return self._fitted.check(X)

    @available_if(_is_ours)
    def save(self, path: str | PathLike[str]) -> None:
        """Write a file for the commands. `load` gives its transformer, which predicts alike."""
        self._fitted.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gaussianizer_")

    @property
    def _fitted(self) -> ClassGaussianizer:
        check_is_fitted(self)
        return self.gaussianizer_
