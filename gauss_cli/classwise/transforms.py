"""The one interface of the class-wise transforms: fit with labels, apply without, invert."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gauss_cli.classwise.baselines import Power, Quantile
from gauss_cli.classwise.elastic import fit_elastic
from gauss_cli.classwise.flow import Affine, fit_flow
from gauss_cli.classwise.moments import Moments, informative_features
from gauss_cli.errors import InputError, UnsuitableError, listing, warn
from gauss_cli.numerics import Array
from gauss_cli.options import ElasticOptions, FlowOptions


class Map(Protocol):
    def forward(self, x: Array, /) -> Array: ...

    def inverse(self, z: Array, /) -> Array: ...


@dataclass(frozen=True)
class Transform:
    """`core` acts on the `kept` features and the others pass through. With no core, all do.

    After a `reduction` the result has only the reduced features, and there is no inverse.
    """

    kept: Array
    reduction: Affine | None
    core: Map | None

    @property
    def reduced_names(self) -> list[str]:
        """The names of the result's columns, where they aren't the features' own."""
        count = self.reduction.matrix.shape[1] if self.reduction else 0
        return [f"component{j}" for j in range(count)]

    def forward(self, x: Array) -> Array:
        if self.core is None:
            return x
        if self.reduction:
            return self.core.forward(self.reduction.forward(x[:, self.kept]))
        return self._on_kept(self.core.forward, x)

    def inverse(self, z: Array) -> Array:
        if self.reduction:
            raise InputError("this transform reduces the dimension, so it has no inverse.")
        return z if self.core is None else self._on_kept(self.core.inverse, z)

    def _on_kept(self, function: Callable[[Array], Array], x: Array) -> Array:
        result = x.astype(float)
        result[:, self.kept] = function(result[:, self.kept])
        return result


def fit_transform(
    name: str,
    x: Array,
    labels: Array,
    rng: np.random.Generator,
    elastic: ElasticOptions,
    flow: FlowOptions,
) -> Transform:
    """The transform `name` of (N, d) rows. It doesn't depend on their order."""
    order = np.lexsort([*x.T, labels])
    kept = informative_features(x)
    x, labels = x[order][:, kept], labels[order]
    reduction = None
    if name in ("G", "accG") and elastic.reduce:
        reduction = _fit_reduction(x, labels, elastic)
        x = reduction.forward(x)
    fits: dict[str, Callable[[], Map | None]] = {
        "O": lambda: None,
        "G": lambda: fit_elastic(x, labels, elastic, adaptive=False),
        "accG": lambda: fit_elastic(x, labels, elastic, adaptive=True),
        "flow": lambda: fit_flow(x, labels, flow, rng),
        "power": lambda: Power.fit(x),
        "quantile": lambda: Quantile.fit(x),
    }
    return Transform(kept, reduction, fits[name]())


def _fit_reduction(x: Array, labels: Array, options: ElasticOptions) -> Affine:
    """The leading principal components of the standardized features, or the discriminants."""
    centre, sds = x.mean(axis=0), x.std(axis=0)
    standardized = (x - centre) / sds
    if options.reduce == "pca":
        axes = PCA(svd_solver="full").fit(standardized).components_[: len(x) - 1].T
    elif Moments(x, labels).pooled_is_singular:
        raise UnsuitableError("LDA needs more rows than features. Set elastic.reduce to pca.")
    else:
        axes = LinearDiscriminantAnalysis().fit(standardized, labels).scalings_
    return Affine(centre, axes[:, : options.dimensions] / sds[:, None])


def check_classes(x: Array, labels: Array, features: Sequence[str], classes: Sequence[str]) -> None:
    """Refuse training rows that no transform can use, and say what is done about awkward ones."""
    if len(classes) < 2:
        raise InputError(f"there is only one class, {classes[0]!r}. Check the label column.")
    counts = np.bincount(labels, minlength=len(classes))
    if lone := [repr(name) for name, count in zip(classes, counts, strict=True) if count < 2]:
        raise InputError(
            f"a class needs at least two training rows, and these have fewer: {listing(lone)}. "
            "Check the label column, or leave those rows out."
        )
    kept = informative_features(x)
    if len(kept) == 0:
        raise InputError("every feature is constant.")
    if redundant := [repr(name) for j, name in enumerate(features) if j not in kept]:
        warn(
            f"These features are constant or repeat others: {listing(redundant)}. "
            "The transforms pass them through unchanged, and the classifiers ignore them."
        )
    moments = Moments(x[:, kept], labels)
    if moments.pooled_is_singular:
        warn("Some direction varies within no class, so the pooled covariance got a small ridge.")
    if singular := [repr(classes[c]) for c in np.flatnonzero(moments.singular_classes()).tolist()]:
        warn(
            f"These classes have too few rows or a constant feature: {listing(singular)}. "
            "Their covariances were shrunk toward the pooled one."
        )
