"""What all the estimators share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from gauss_cli.errors import InputError
from gauss_cli.models.base import Fit, can
from gauss_cli.numerics import Array, in_blocks
from gauss_cli.options import Options

Seed = int | np.random.RandomState | None
Group = TypeVar("Group", bound=Options)


def generator(seed: Seed) -> np.random.Generator:
    """numpy's generator for a seed in any of scikit-learn's forms."""
    return np.random.default_rng(check_random_state(seed).randint(2**31))


class Gaussianizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A transformer around one of our models.

    Attributes
    ----------
    model_ : the fitted model, whose form is private.
    converged_ : bool, false if a limit on iterations cut the fit short.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    model_: Any

    def transform(self, X: ArrayLike) -> Array:
        """The Gaussianized rows, of shape (N, d)."""
        return in_blocks(self._fitted().forward, self._rows(X))

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The rows that `transform` maps to X."""
        return in_blocks(self._fitted().inverse, self._rows_of_any_name(X))

    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log density (N,), in nats and X's own units. It leaves out a removed DC."""
        return in_blocks(self._density().log_density, self._rows(X))

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Array:
        """Rows (n_samples, d) drawn from the model, in the data's own units."""
        return self._density().sample(n_samples, generator(random_state))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The features' own names, unless the dimension is reduced."""
        reduced = getattr(self._fitted(), "reduced_names", None)
        return np.array(reduced or super().get_feature_names_out(input_features), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _forget(self) -> None:
        """A fit that fails must not leave the last one's model beside its own features."""
        self.__dict__.pop("model_", None)

    def _keep(self, fit: Fit) -> None:
        self.model_, self.converged_ = fit.model, fit.converged

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.model_

    def _density(self) -> Any:
        if not can(self._fitted(), "log_density"):
            raise InputError("this transform has no inverse, and so no density.")
        return self.model_

    def _rows(self, X: ArrayLike) -> Array:
        return validate_data(self, X, dtype=float, reset=False)

    def _rows_of_any_name(self, X: ArrayLike) -> Array:
        """`transform` returns a plain array, which must be welcome back without its names."""
        rows = check_array(X, dtype=float)
        if getattr(self.model_, "reduction", None):
            return rows  # The model itself says that it has no inverse.
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            return self._rows(X)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"X has {rows.shape[1]} features, not {self.n_features_in_}.")
        return rows

    def _options(self, group: type[Group], prefix: str = "") -> Group:
        """The group of options, from our parameters that are its keys after `prefix`."""
        given = self.get_params(deep=False)
        return group(**{k: given[prefix + k] for k in group.model_fields if prefix + k in given})
