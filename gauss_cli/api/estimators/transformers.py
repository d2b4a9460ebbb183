"""The exported transformers. Their parameters are their models' options, and a few more."""

from typing import Any

from gauss_cli.api.estimators.base import Gaussianizer
from gauss_cli.api.estimators.labelled import ClassGaussianizer, OptionalClasses
from gauss_cli.api.estimators.parameters import parameter, with_parameters
from gauss_cli.api.estimators.typed import TypedGaussianizer
from gauss_cli.core.errors import InputError, suggestion
from gauss_cli.methods import registry
from gauss_cli.methods.causal import spec as causal
from gauss_cli.methods.coupling import spec as coupling
from gauss_cli.methods.divisive import spec as divisive
from gauss_cli.methods.grids import spec as grids
from gauss_cli.methods.lp import spec as lp
from gauss_cli.methods.masked import spec as masked
from gauss_cli.methods.plain.spec import GAUSSIAN
from gauss_cli.methods.ridge_flow import spec as flow
from gauss_cli.methods.spec import Spec

TABLE_PARAMETERS = ("checks", "random_state")
PATCH_PARAMETERS = ("remove_dc", "shape", "ica_max_iterations", *TABLE_PARAMETERS)


@with_parameters(
    grids.SPECS,
    "checks",
    adaptive=parameter(bool, True, "Use the adaptive grid (accG) and not the static grid (G)."),
)
class ElasticGaussianizer(ClassGaussianizer):
    """Elastic Gaussianization (Condurache & Mertins 2013), for up to 6 features.

    It fits one smooth displacement field on a grid, which moves the rows so that each class
    becomes closer to a Gaussian. Labels are needed in `fit`, but not in `transform`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gauss_cli import ElasticGaussianizer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ElasticGaussianizer().fit(X[:, 2:], y)
    >>> model.transform(X[:, 2:]).shape
    (150, 2)
    """

    def _spec(self) -> Spec:
        return grids.ADAPTIVE if self.adaptive else grids.STATIC


@with_parameters(flow.SPECS, *TABLE_PARAMETERS)
class FlowGaussianizer(ClassGaussianizer):
    """A ridge flow, which makes each class Gaussian with a separate covariance.

    Each layer warps the rows along one direction. Labels are needed in `fit`, but not in
    `transform`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gauss_cli import FlowGaussianizer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FlowGaussianizer(checks=False).fit(X, y)
    >>> model.predict(X[[0, 149]]).tolist()
    [0, 2]
    """


@with_parameters(coupling.SPECS, *TABLE_PARAMETERS)
class CouplingGaussianizer(OptionalClasses):
    """A kernel coupling flow: an invertible map of numeric rows to a Gaussian.

    With labels it maps class c to N(μ_c, I). Without labels it maps all rows to N(0, I).

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.
        Defined only after a fit with labels.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_moons
    >>> from gauss_cli import CouplingGaussianizer
    >>> X, _ = make_moons(300, noise=0.1, random_state=0)
    >>> model = CouplingGaussianizer(checks=False).fit(X)
    >>> Z = model.transform(X)
    >>> np.allclose(model.inverse_transform(Z), X)
    True
    """


@with_parameters(masked.SPECS, "types", *TABLE_PARAMETERS)
class MaskedGaussianizer(TypedGaussianizer):
    """An autoregressive model of a table with mixed column types and missing values.

    It predicts each column from any subset of the others, so it can also impute, sample
    conditionally, classify and regress. Columns may hold numbers, counts, categories and dates.
    y may hold class labels or a continuous target.

    In an array, a category is its index (the most frequent is 0), and a missing value is NaN.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.
        Defined only after a fit with labels.

    Examples
    --------
    >>> import pandas as pd
    >>> from gauss_cli import MaskedGaussianizer
    >>> pets = pd.DataFrame({"kind": ["cat", "dog"] * 30, "kg": [4.1, 20.5, 3.8, 24.0] * 15})
    >>> model = MaskedGaussianizer(checks=False).fit(pets)
    >>> model.fill(pd.DataFrame({"kind": [None], "kg": [24.0]}))["kind"].tolist()
    ['dog']
    """


@with_parameters(
    [*lp.SPECS, GAUSSIAN],
    *PATCH_PARAMETERS,
    model=parameter(str, lp.REFERENCE_MODEL, 'The name of an Lp model, or "Gaussian".'),
)
class RadialGaussianizer(Gaussianizer):
    """Whitening, a rotation and a radial map (Sinz & Bethge 2008).

    The output follows a p-generalized normal distribution. Set `p=2` for Gaussian output. Only
    the models whose names start with "c" (for contrast gain control) have the radial map.

    Attributes
    ----------
    filters_ : ndarray of shape (n_filters, n_features) or (n_filters, height, width)
        The linear filters, as images if `shape` is set.
    p_ : float
        The exponent of the Lp norm.
    kappa_ : float
        The exponent κ of the power law c / r^κ that best approximates the radial gain.

    Examples
    --------
    >>> import numpy as np
    >>> from gauss_cli import RadialGaussianizer
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 4)) * rng.lognormal(size=(2000, 1))
    >>> Z = RadialGaussianizer(p=2, checks=False).fit_transform(X)
    >>> bool(np.abs(X).max() > 20), bool(np.abs(Z).max() < 5)
    (True, True)
    """

    def _spec(self) -> Spec:
        specs = {spec.name: spec for spec in self.specs}
        if self.model not in specs:
            advice = suggestion(str(self.model), specs)
            raise InputError(f"model {self.model!r} is unknown. {advice}")
        return specs[self.model]


@with_parameters(divisive.SPECS, *PATCH_PARAMETERS)
class DivisiveNormalizer(Gaussianizer):
    """ICA followed by divisive normalization (the model dnICA).

    Each filter response is divided by a learned weighted sum of the earlier responses' sizes.

    Attributes
    ----------
    filters_ : ndarray of shape (n_filters, n_features) or (n_filters, height, width)
        The linear filters, as images if `shape` is set.

    Examples
    --------
    >>> import numpy as np
    >>> from gauss_cli import DivisiveNormalizer
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 4)) * rng.lognormal(size=(2000, 1))
    >>> model = DivisiveNormalizer(checks=False).fit(X)
    >>> np.allclose(model.inverse_transform(model.transform(X)), X)
    True
    """


@with_parameters(causal.SPECS, "shape", "random_state")
class CausalGaussianizer(Gaussianizer):
    """An autoregressive model of image patches: each pixel given the pixels before it.

    Rows of X are patches, flattened row by row. Without a `shape`, they are taken to be grey
    squares. Each patch's mean is not modelled, and the first output column holds it.

    Attributes
    ----------

    Examples
    --------
    >>> import numpy as np
    >>> from gauss_cli import CausalGaussianizer
    >>> patches = np.random.default_rng(0).normal(size=(500, 9)).cumsum(axis=1)
    >>> model = CausalGaussianizer(steps=50).fit(patches)
    >>> model.transform(patches).shape
    (500, 9)
    """


@with_parameters(
    [],
    *TABLE_PARAMETERS,
    model=parameter(str, registry.DEFAULT_MODEL, "The model's name."),
    options=parameter(dict | None, None, "The model's options, by name."),
)
class AnyGaussianizer(OptionalClasses):
    """The estimator that `fit` and `load` return for a model without a dedicated class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`.
        Defined only after a fit with labels.
    """

    def _spec(self) -> Spec:
        return registry.find(self.model)

    def _settings(self, spec: Spec) -> dict[str, Any]:
        return {"checks": self.checks} | (self.options or {})
