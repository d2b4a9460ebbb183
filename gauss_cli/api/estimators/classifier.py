"""A Gaussian Bayes classifier on top of a class-wise Gaussianizing transform."""

from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gauss_cli.api.estimators.base import Seed, seed_of
from gauss_cli.api.estimators.labelled import ClassGaussianizer
from gauss_cli.api.estimators.transformers import CouplingGaussianizer
from gauss_cli.core.models.moments import Moments, informative_features
from gauss_cli.core.numerics import Array


def _is_ours(classifier: "GaussianizingClassifier") -> bool:
    return isinstance(classifier.gaussianizer, ClassGaussianizer | None)


def _has_density(classifier: "GaussianizingClassifier") -> bool:
    return _is_ours(classifier) and not getattr(classifier.gaussianizer, "reduce", None)


class GaussianizingClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that makes each class Gaussian, and then applies Bayes' rule.

    Parameters
    ----------
    gaussianizer : transformer, default=None
        By default a `CouplingGaussianizer`. With a transformer from this package, the classifier
        uses that model's class densities, and accepts any data frame. With any other transformer,
        it fits a Gaussian with a shrunk covariance to each class of the output, and has no
        `score_samples`, `sample` or `p_values`.
    random_state : int, RandomState or None, default=None
        If given, it overrides the transformer's seed.

    Attributes
    ----------
    gaussianizer_ : transformer
        The fitted transformer.
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.
    converged_ : bool
        False if the transformer's fit stopped at an iteration limit.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if X had column names.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from gauss_cli import GaussianizingClassifier
    >>> X, y = make_moons(400, noise=0.15, random_state=0)
    >>> classifier = GaussianizingClassifier().fit(X[:300], y[:300])
    >>> classifier.score(X[300:], y[300:]) > 0.9
    True
    """

    def __init__(
        self, gaussianizer: BaseEstimator | None = None, random_state: Seed = None
    ) -> None:
        self.gaussianizer = gaussianizer
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the transformer and the class densities.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
        """
        for name in ("gaussianizer_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        chosen = CouplingGaussianizer() if self.gaussianizer is None else clone(self.gaussianizer)
        if self.random_state is not None and "random_state" in chosen.get_params():
            chosen.set_params(random_state=self.random_state)
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if _is_ours(self):
            # Bypass the check for a continuous y: a classifier's y always holds labels.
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
        """Compute log p(class | row).

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        if _is_ours(self):
            return self._fitted.predict_log_proba(X)
        z = self._fitted.transform(validate_data(self, X, dtype=float, reset=False))
        return self._gaussians.log_posterior(np.asarray(z, float)[:, self._kept])

    predict_proba = ClassGaussianizer.predict_proba
    predict = ClassGaussianizer.predict

    @available_if(_has_density)
    def score_samples(self, X: ArrayLike) -> Array:
        """Compute each row's log density under the mixture of all classes, in nats.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._fitted.score_samples(X)

    @available_if(_has_density)
    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Array, Array]:
        """Draw synthetic rows and their labels, as `GaussianMixture.sample` does.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, RandomState or None, default=None

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
        y : ndarray of shape (n_samples,)
        """
        fitted = self._fitted.fitted_
        x, numbers = fitted.draw(n_samples, np.random.default_rng(seed_of(random_state)))
        return x, self.classes_[np.argsort(self._fitted._class_order)[numbers.astype(int)]]

    @available_if(_has_density)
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
        return self._fitted.p_values(X)

    @available_if(_is_ours)
    def check(self, X: ArrayLike) -> dict[str, Any]:
        """Test whether new rows have drifted from the training distribution.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            A data frame may also hold the label.

        Returns
        -------
        dict
            The same result as `gauss check --json`.
        """
        return self._fitted.check(X)

    @available_if(_is_ours)
    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted transformer to a file. Once loaded, it makes the same predictions.

        Parameters
        ----------
        path : str or path-like
            A file name that ends in .h5.
        """
        self._fitted.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gaussianizer_")

    @property
    def _fitted(self) -> ClassGaussianizer:
        check_is_fitted(self)
        return self.gaussianizer_
