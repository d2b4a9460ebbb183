"""scikit-learn estimators on the stages' own methods. Parameters mean what the config's keys do."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gauss_cli.api.saved import read_saved
from gauss_cli.classwise.transforms import Transform, check_classes, fit_transform
from gauss_cli.errors import InputError, suggestion
from gauss_cli.lp.bases import fit_ica
from gauss_cli.lp.models import RECIPES, PatchModel, Sample, basis_named, fit_model
from gauss_cli.lp.patches import without_flat_rows
from gauss_cli.lp.whitening import fit_whitening
from gauss_cli.numerics import Array, in_blocks
from gauss_cli.options import (
    DivisiveOptions,
    ElasticOptions,
    FilterOptions,
    FlowOptions,
    IcaOptions,
    LpOptions,
    Options,
)

Seed = int | np.random.RandomState | None
Group = TypeVar("Group", bound=Options)
_LP, _DIVISIVE, _ELASTIC, _FLOW = LpOptions(), DivisiveOptions(), ElasticOptions(), FlowOptions()


def _generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(seed).randint(2**31))


class _Gaussianizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    model_: PatchModel | Transform

    def transform(self, X: ArrayLike) -> Array:
        return in_blocks(self._fitted().forward, self._rows(X))

    def inverse_transform(self, X: ArrayLike) -> Array:
        return in_blocks(self._fitted().inverse, self._rows_of_any_name(X))

    def _fitted(self) -> Any:
        check_is_fitted(self)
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

    def _options(self, group: type[Group]) -> Group:
        """The group of options, with those of our parameters that belong to it."""
        return group(**{k: v for k, v in self.get_params().items() if k in group.model_fields})


class _PatchEstimator(_Gaussianizer):
    remove_dc: bool
    random_state: Seed

    def _fit(self, name: str, X: ArrayLike) -> Self:
        rows = validate_data(self, X, dtype=[np.float64, np.float32])
        if self.remove_dc:
            rows = without_flat_rows(rows)
        rng, basis = _generator(self.random_state), RECIPES[name][0]
        symmetric = fit_whitening(rows, self.remove_dc)
        rotation = np.eye(len(symmetric.matrix))
        if basis != "SYM":
            rotation = fit_ica(symmetric.responses(rows), IcaOptions(), rng).point
        options = self._options(LpOptions), FilterOptions(), self._options(DivisiveOptions)
        filters = basis_named(basis, symmetric, rotation)
        self.model_ = fit_model(name, Sample(rows), filters, rng, *options)
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log density in nats; with `remove_dc`, that of its AC part."""
        return in_blocks(self._fitted().log_density, self._rows(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Array:
        """Rows drawn from the model, in the data's own units."""
        return self._fitted().sample(n_samples, _generator(random_state))


@dataclass(kw_only=True, repr=False, eq=False)
class RadialGaussianizer(_PatchEstimator):
    """Whitening, a rotation, and the radial map to the p-generalized Normal (Sinz & Bethge 2008).

    `model` is any model but dnICA; HAD, SYM and ICA have no radial map. `p=None` fits p. With
    `remove_dc`, each row's mean stays out of the model and is carried in the first output column.
    """

    model: str = "cICA"
    p: float | None = _LP.p
    components: int = _LP.components
    remove_dc: bool = False
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        names = [name for name in RECIPES if name != "dnICA"]
        if self.model not in names:
            raise InputError(
                f"model {self.model!r} is unknown. {suggestion(str(self.model), names)}"
            )
        return self._fit(self.model, X)


@dataclass(kw_only=True, repr=False, eq=False)
class DivisiveNormalizer(_PatchEstimator):
    """dnICA: ICA, then each response divided by a learned pool of the earlier ones."""

    steps: int = _DIVISIVE.steps
    batch: int = _DIVISIVE.batch
    subtract: bool = _DIVISIVE.subtract
    remove_dc: bool = False
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        return self._fit("dnICA", X)


class _ClassEstimator(_Gaussianizer):
    def _fit(self, name: str, X: ArrayLike, y: ArrayLike, seed: Seed) -> Self:
        x, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        features = getattr(self, "feature_names_in_", range(x.shape[1]))
        check_classes(x, labels, list(map(str, features)), list(map(str, classes)))
        options = self._options(ElasticOptions), self._options(FlowOptions)
        self.model_ = fit_transform(name, x, labels, _generator(seed), *options)
        return self

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        names = super().get_feature_names_out(input_features)
        return np.array(self._fitted().reduced_names or names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class ElasticGaussianizer(_ClassEstimator):
    """Elastic Gaussianization (Condurache & Mertins 2013): accG if `adaptive`, else G.

    It takes up to 6 features, or more with `reduce`, which gives up the inverse.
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
        return self._fit("accG" if self.adaptive else "G", X, y, seed=0)


@dataclass(kw_only=True, repr=False, eq=False)
class FlowGaussianizer(_ClassEstimator):
    """The ridge flow, which makes each class Gaussian without a grid."""

    max_layers: int = _FLOW.max_layers
    patience: int = _FLOW.patience
    max_error_rise: float | None = _FLOW.max_error_rise
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit("flow", X, y, self.random_state)


def load(
    path: str | PathLike[str], name: str
) -> RadialGaussianizer | DivisiveNormalizer | ElasticGaussianizer | FlowGaussianizer:
    """The fitted estimator for `name` (`cICA`, `iris/G`) in a fit-lp.h5 or an elastic.h5."""
    saved = read_saved(Path(path), name)
    estimator: Any
    if isinstance(saved.model, PatchModel):
        is_divisive = saved.kind == "dnICA"
        estimator = DivisiveNormalizer() if is_divisive else RadialGaussianizer(model=saved.kind)
        estimator.remove_dc = saved.model.filters.removes_dc
        section = "divisive" if is_divisive else "lp"
    elif saved.kind in ("G", "accG"):
        estimator, section = ElasticGaussianizer(adaptive=saved.kind == "accG"), "elastic"
    elif saved.kind == "flow":
        estimator, section = FlowGaussianizer(), "flow"
    else:
        raise InputError(f"{saved.kind} has no estimator here. `gauss apply` can apply it.")
    keys = {key: f"{section}.{key}" for key in estimator.get_params()}
    estimator.set_params(
        **{k: saved.settings[full] for k, full in keys.items() if full in saved.settings}
    )
    estimator.model_, estimator.n_features_in_ = saved.model, saved.width
    if saved.columns and saved.columns.named:
        estimator.feature_names_in_ = np.array(saved.columns.names, dtype=object)
    return estimator
