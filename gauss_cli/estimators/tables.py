"""The estimators for tables: transforms that make each class Gaussian, and a classifier on them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gauss_cli.errors import InputError
from gauss_cli.estimators.base import Gaussianizer, Seed, generator
from gauss_cli.methods import registry
from gauss_cli.methods.coupling.spec import CouplingOptions
from gauss_cli.methods.grids.spec import ElasticOptions
from gauss_cli.methods.ridge_flow.spec import FlowOptions
from gauss_cli.models.base import LabelledRows, can
from gauss_cli.models.moments import informative_features
from gauss_cli.models.transform import Transform, check_classes, check_features, fit_transform
from gauss_cli.numerics import Array, in_blocks

_ELASTIC, _FLOW, _COUPLING = ElasticOptions(), FlowOptions(), CouplingOptions()


class ClassGaussianizer(Gaussianizer):
    """A transformer that also knows its classes, in `classes_`."""

    needs_labels = True

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probabilities (N, C) of `classes_`, by the model's own Gaussians."""
        model = self._fitted()
        if not can(model, "log_posterior"):
            raise InputError("this model has no classes.")
        return np.exp(in_blocks(model.log_posterior, self._rows(X)))

    def _fit(self, name: str, X: ArrayLike, y: ArrayLike | None, seed: Seed) -> Self:
        self._forget()
        self.__dict__.pop("classes_", None)
        if y is None and not self.needs_labels:
            x = validate_data(self, X, dtype=float, ensure_min_samples=2)
            labels = np.zeros(len(x), int)
        else:
            x, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
            check_classification_targets(y)
            self.classes_, labels = np.unique(y, return_inverse=True)
        features = list(map(str, getattr(self, "feature_names_in_", range(x.shape[1]))))
        if y is None:
            check_features(x, features)
        else:
            check_classes(x, labels, features, list(map(str, self.classes_)))
        entry, training = registry.MODELS[name], LabelledRows(x, labels, np.zeros(x.shape[1], bool))
        options = [self._options(group) for group in entry.options.values()]
        self._keep(fit_transform(entry, training, generator(seed), options))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_labels
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class ElasticGaussianizer(ClassGaussianizer):
    """Elastic Gaussianization (Condurache & Mertins 2013), for up to 6 features.

    Parameters
    ----------
    adaptive : accG, the adaptive grid; or else G, the static one.
    grid, cell_size : the rule for the cells, and their side in kernel widths.
    max_nodes, max_adaptive_nodes, refine : the two grids' budgets, and what makes a box split.
    alpha, mu, lam : the weight of the elastic energy, and its Lamé constants.
    solver, coarse_to_fine, tolerance, max_iterations : how the field is found.
    reduce, dimensions : "pca" or "lda" lets it take more features, and gives up the inverse.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`.
    converged_ : bool, false if `max_iterations` was reached.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    adaptive: bool = True
    grid: str = _ELASTIC.grid
    cell_size: float = _ELASTIC.cell_size
    max_nodes: int = _ELASTIC.max_nodes
    max_adaptive_nodes: int = _ELASTIC.max_adaptive_nodes
    refine: str = _ELASTIC.refine
    alpha: float = _ELASTIC.alpha
    mu: float = _ELASTIC.mu
    lam: float = _ELASTIC.lam
    solver: str = _ELASTIC.solver
    coarse_to_fine: bool = _ELASTIC.coarse_to_fine
    tolerance: float = _ELASTIC.tolerance
    max_iterations: int = _ELASTIC.max_iterations
    reduce: str | None = _ELASTIC.reduce
    dimensions: int = _ELASTIC.dimensions

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to (N, d) rows and their (N,) labels."""
        return self._fit("accG" if self.adaptive else "G", X, y, seed=0)


@dataclass(kw_only=True, repr=False, eq=False)
class FlowGaussianizer(ClassGaussianizer):
    """The ridge flow, which makes each class Gaussian with a covariance of its own.

    Parameters
    ----------
    max_layers : the most ridge layers.
    patience : stop after this many layers without a gain on held-out rows.
    max_error_rise : leave out a part that raises the held-out error by more points than this.
    random_state : the seed.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`.
    converged_ : bool, false if it used all of `max_layers`.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    max_layers: int = _FLOW.max_layers
    patience: int = _FLOW.patience
    max_error_rise: float | None = _FLOW.max_error_rise
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to (N, d) rows and their (N,) labels."""
        return self._fit("flow", X, y, self.random_state)


@dataclass(kw_only=True, repr=False, eq=False)
class CouplingGaussianizer(ClassGaussianizer):
    """The kernel coupling flow. It takes class c to N(μ_c, I), or unlabelled rows to N(0, I).

    Parameters
    ----------
    layers, centres, steps : the flow's size and training. None chooses by the number of rows.
    jitter : the training noise, in kernel widths. None chooses it.
    likelihood_weight : with labels, the weight of the density against the classification.
    random_state : the seed.

    Attributes
    ----------
    classes_ : the labels, if it was fitted with any.
    converged_ : always true, since the training has a fixed length.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    needs_labels = False

    layers: int | None = _COUPLING.layers
    centres: int | None = _COUPLING.centres
    steps: int | None = _COUPLING.steps
    jitter: float | None = _COUPLING.jitter
    likelihood_weight: float = _COUPLING.likelihood_weight
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit to (N, d) rows, with or without their (N,) labels."""
        return self._fit("coupling", X, y, self.random_state)


def _has_density(classifier: "GaussianizingClassifier") -> bool:
    chosen = classifier.gaussianizer
    return chosen is None or (
        isinstance(chosen, ClassGaussianizer) and not getattr(chosen, "reduce", None)
    )


class GaussianizingClassifier(ClassifierMixin, BaseEstimator):
    """The Bayes rule of Gaussian classes, after a class-wise transform.

    Parameters
    ----------
    gaussianizer : the transformer, by default a `CouplingGaussianizer`. One of ours brings its own
        Gaussians. Any other gets the shrunk class Gaussians of its output, and has no density.

    Attributes
    ----------
    gaussianizer_ : the fitted transformer.
    classes_ : the labels, in the order of `predict_proba`.
    converged_ : bool, the transformer's.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    def __init__(self, gaussianizer: Any = None) -> None:
        self.gaussianizer = gaussianizer

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to (N, d) rows and their (N,) labels."""
        self.__dict__.pop("gaussianizer_", None)
        x, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        chosen = CouplingGaussianizer() if self.gaussianizer is None else clone(self.gaussianizer)
        chosen.fit(x, y)
        if not isinstance(chosen, ClassGaussianizer):
            z = np.asarray(chosen.transform(x), float)
            self._output = Transform(informative_features(z), None, None).with_classes_of(
                z, z, labels
            )
        self.gaussianizer_, self.converged_ = chosen, getattr(chosen, "converged_", True)
        return self

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """log p(class | row), of shape (N, C)."""
        x = self._rows(X)
        if isinstance(self.gaussianizer_, ClassGaussianizer):
            return in_blocks(self.gaussianizer_.model_.log_posterior, x)
        return self._output.log_posterior(np.asarray(self.gaussianizer_.transform(x), float))

    def predict_proba(self, X: ArrayLike) -> Array:
        """p(class | row), of shape (N, C)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each row, (N,)."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @available_if(_has_density)
    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log density over all classes, (N,)."""
        x = self._rows(X)
        return self.gaussianizer_.score_samples(x)

    @available_if(_has_density)
    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Array, Array]:
        """Made-up rows (n_samples, d) and their labels, as `GaussianMixture.sample` gives them."""
        check_is_fitted(self)
        model, rng = self.gaussianizer_.model_, generator(random_state)
        labels = rng.choice(len(self.classes_), n_samples, p=model.gaussians.priors)
        return model.sample_classes(labels, rng), self.classes_[labels]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gaussianizer_")

    def _rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)
