"""What surrounds every model of a table: the features that it takes, and its Gaussian classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gauss_cli.errors import InputError, listing, setting, warn
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.models.base import Fit, LabelledRows, can
from gauss_cli.models.compose import Affine, Chain, FlowDensity, GaussianClasses, OnColumns
from gauss_cli.models.moments import Moments, informative_features
from gauss_cli.models.records import stored
from gauss_cli.numerics import Array, in_blocks
from gauss_cli.options import Options

DENSITY_METHODS = {"log_density", "log_joint", "sample", "sample_classes"}


@dataclass(frozen=True)
class Reduced:
    """What a fit returns if its `map` follows a `reduction` of the dimension."""

    reduction: Affine
    map: Any


@stored("Transform")
@dataclass(frozen=True)
class Transform:
    """A model of a table's `kept` features. The others are constant or follow from those.

    Attributes:
        reduction: If set, the result has only the reduced features, and there is no way back.
        core: The map of the kept features; the others pass through. None is the identity.
        gaussians: The classes after the map. Without them, `core` is a density itself.
        completion: Gives all features from the kept ones, for samples.
    """

    kept: Array
    reduction: Affine | None
    core: Any
    gaussians: GaussianClasses | None = None
    completion: Affine | None = None

    @property
    def lacks(self) -> set[str]:
        """The methods below that this transform can't serve."""
        lacking = set()
        if self.reduction or not can(self._map, "inverse"):
            lacking |= {"inverse", "forward_with_log_det", *DENSITY_METHODS}
        if not self.gaussians:
            lacking |= {"log_posterior", "log_joint", "sample_classes"}
        return lacking

    @property
    def reduced_names(self) -> list[str]:
        """The names of the result's columns, where they aren't the features' own."""
        count = self.reduction.matrix.shape[1] if self.reduction else 0
        return [f"component{j}" for j in range(count)]

    def forward(self, x: Array) -> Array:
        """The mapped rows."""
        if self.reduction:
            return self._map.forward(self.reduced(x))
        return OnColumns(self.kept, self._map).forward(x)

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The mapped rows, and log |det ∂z/∂x|, of shape (N,)."""
        return OnColumns(self.kept, self._map).forward_with_log_det(x)

    def inverse(self, z: Array) -> Array:
        """The rows that map to z."""
        if self.reduction:
            raise InputError("this transform reduces the dimension, so it has no inverse.")
        if not can(self._map, "inverse"):
            raise InputError("scikit-learn's transforms have no inverse here.")
        return OnColumns(self.kept, self._map).inverse(z)

    def reduced(self, x: Array) -> Array:
        """The rows as the map gets them."""
        return self.reduction.forward(x[:, self.kept]) if self.reduction else x[:, self.kept]

    def log_posterior(self, x: Array) -> Array:
        """log p(c | x), of shape (N, C)."""
        return self.log_posterior_after(self.forward(x))

    def log_posterior_after(self, z: Array) -> Array:
        """The same, from the mapped rows. The determinant is alike for all classes."""
        assert self.gaussians
        return self.gaussians.log_posterior(z if self.reduction else z[:, self.kept])

    def log_joint(self, x: Array) -> Array:
        """log p(x, c) of the kept features, of shape (N, C)."""
        return self._density.log_joint(x[:, self.kept])

    def log_density(self, x: Array) -> Array:
        """log p(x) of the kept features, of shape (N,)."""
        return self._density.log_density(x[:, self.kept])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Rows with all features."""
        return self._completed(self._density.sample(count, rng))

    def sample_classes(self, labels: Array, rng: np.random.Generator) -> Array:
        """One row from each of the (N,) classes named."""
        assert self.gaussians
        return self._completed(self._map.inverse(self.gaussians.sample_classes(labels, rng)))

    def with_classes_of(self, x: Array, z: Array, labels: Array) -> "Transform":
        """The transform with what it lacks filled in, from training rows before and after it."""
        mapped = z if self.reduction else z[:, self.kept]
        gaussians = self.gaussians or Moments(mapped, labels).shrunk_classes()
        return replace(self, gaussians=gaussians, completion=completion_of(x, self.kept))

    @property
    def _map(self) -> Any:
        return self.core or Chain(())

    @property
    def _density(self) -> Any:
        return FlowDensity(self._map, self.gaussians) if self.gaussians else self.core

    def _completed(self, kept_features: Array) -> Array:
        if self.completion is None:
            return kept_features
        rows = self.completion.forward(np.pad(kept_features, ((0, 0), (0, 1)), constant_values=1))
        rows[:, self.kept] = kept_features
        return rows


def completion_of(x: Array, kept: Array) -> Affine | None:
    """The least-squares map from [kept features, 1] to all of (N, d) rows, if any is left out."""
    if len(kept) == x.shape[1]:
        return None
    centre, sds = x[:, kept].mean(axis=0), x[:, kept].std(axis=0)
    means = np.where(np.ptp(x, axis=0) == 0, x[0], x.mean(axis=0))
    slopes = np.linalg.lstsq((x[:, kept] - centre) / sds, x - means)[0] / sds[:, None]
    return Affine(np.r_[centre, 0], np.vstack([slopes, means]))


def fit_transform(
    entry: Spec, training: LabelledRows, rng: np.random.Generator, options: Sequence[Options]
) -> Fit:
    """A class-wise model as a `Transform`. It doesn't depend on the order of the rows."""
    order = np.lexsort([*training.rows.T, training.labels])
    x, labels = training.rows[order], training.labels[order]
    kept = informative_features(training.rows)
    given = LabelledRows(x[:, kept], labels, training.is_indicator[kept])
    if entry.takes is Takes.NUMBERS_AND_INDICATORS or not given.is_indicator.any():
        fit = entry.imported()(given, rng, *options)
    else:
        fit = _fit_numeric_columns(lambda rows: entry.imported()(rows, rng, *options), given)

    if isinstance(fit.model, Reduced):
        transform = Transform(kept, fit.model.reduction, fit.model.map)
    elif isinstance(fit.model, FlowDensity):
        transform = Transform(kept, None, fit.model.map, fit.model.base)
    else:
        transform = Transform(kept, None, fit.model)
    z = x if transform.gaussians else in_blocks(transform.forward, x)
    return replace(fit, model=transform.with_classes_of(x, z, labels))


def _fit_numeric_columns(fit_to: Callable[[LabelledRows], Fit], given: LabelledRows) -> Fit:
    """Indicators pass through, since a map could raise their likelihood without bound."""
    numeric = np.flatnonzero(~given.is_indicator)
    if len(numeric) == 0:
        return Fit(None)
    fit = fit_to(LabelledRows(given.rows[:, numeric], given.labels, given.is_indicator[numeric]))
    model = fit.model
    if isinstance(model, Reduced):
        selection = np.eye(len(given.is_indicator))[:, numeric]
        reduction = Affine(selection @ model.reduction.centre, selection @ model.reduction.matrix)
        return replace(fit, model=Reduced(reduction, model.map))
    inner = model.map if isinstance(model, FlowDensity) else model
    return replace(fit, model=inner and OnColumns(numeric, inner))


def check_features(x: Array, features: Sequence[str]) -> Array:
    """The columns of (N, d) training rows that a model can use. The others get a warning."""
    kept = informative_features(x)
    if len(kept) == 0:
        raise InputError("every feature is constant.")
    if redundant := [repr(features[j]) for j in np.setdiff1d(range(len(features)), kept)]:
        warn(
            f"These features are constant or repeat others: {listing(redundant)}. "
            "The transforms pass them through unchanged, and densities and classifiers ignore them."
        )
    return kept


def check_classes(x: Array, labels: Array, features: Sequence[str], classes: Sequence[str]) -> None:
    """Refuse training rows that no transform can use, and say what is done about awkward ones."""
    if len(classes) < 2:
        raise InputError(f"there is only one class, {classes[0]!r}. Check {setting('label')}.")
    counts = np.bincount(labels, minlength=len(classes))
    if lone := [repr(name) for name, count in zip(classes, counts, strict=True) if count < 2]:
        raise InputError(
            f"a class needs at least two training rows, and these have fewer: {listing(lone)}. "
            f"Set {setting('rare_classes', 'drop')} to leave them out, or merge them with "
            f"{setting('relabel')}."
        )
    moments = Moments(x[:, check_features(x, features)], labels)
    if moments.pooled_is_singular:
        warn("Some direction varies within no class, so the pooled covariance got a small ridge.")
    if singular := [repr(classes[c]) for c in np.flatnonzero(moments.singular_classes()).tolist()]:
        warn(
            f"These classes have too few rows or a constant feature: {listing(singular)}. "
            "Their covariances were shrunk toward the pooled one."
        )
