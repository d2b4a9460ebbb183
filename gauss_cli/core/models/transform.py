"""Wrappers around a model of a table: its selection of columns, and its Gaussian classes."""

from dataclasses import replace
from typing import cast

import numpy as np

from gauss_cli.core.models.compose import (
    Affine,
    Chain,
    FlowDensity,
    GaussianClasses,
    OnColumns,
    Scaling,
)
from gauss_cli.core.models.protocols import Bijection, Density, Map
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array


@stored("Copies")
class Copies:
    """Rebuilds all d columns as affine copies of kept ones: x[sources] · slopes + offsets."""

    sources: Array
    slopes: Array
    offsets: Array

    def forward(self, x: Array) -> Array:
        """Rebuild the (N, d) rows from their kept columns."""
        return x[:, self.sources] * self.slopes + self.offsets


@stored("KeptDensity")
class KeptDensity(OnColumns):
    """An invertible density of some columns, where the others are constant or redundant.

    The other columns pass through the transform. In samples, `completion` computes them from the
    modelled ones.
    """

    completion: Map | None

    def log_density(self, x: Array) -> Array:
        """log p(x) of the modelled columns, of shape (N,)."""
        return self.column_density.log_density(x[:, self.columns])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw rows of the modelled columns, and compute the other columns from them."""
        return self.completed(self.column_density.sample(count, rng))

    @property
    def column_density(self) -> Density:
        """The density of the modelled columns alone."""
        return cast(Density, self.inner)

    def completed(self, values: Array) -> Array:
        """Rebuild whole rows from the values of their modelled columns."""
        return complete_rows(values, self.columns, self.completion)


@stored("ClassMap")
class ClassMap:
    """A transform of some columns, with one Gaussian per class in the transformed space.

    After a dimensionality `reduction`, the output has only the reduced features.
    """

    columns: Array
    inner: Map
    gaussians: GaussianClasses
    reduction: Affine | None

    def forward(self, x: Array) -> Array:
        """Transform (N, d) rows."""
        if self.reduction:
            return self.inner.forward(self.reduced(x))
        return OnColumns(self.columns, self.inner).forward(x)

    def reduced(self, x: Array) -> Array:
        """The input of the inner map: the selected columns, after any dimensionality reduction."""
        return self.reduction.forward(x[:, self.columns]) if self.reduction else x[:, self.columns]

    def log_posterior(self, x: Array) -> Array:
        """The log posterior probability log p(c | x) of each class, of shape (N, C)."""
        return self.log_posterior_after(self.forward(x))

    def log_posterior_after(self, z: Array) -> Array:
        """log p(c | x) from already transformed rows. The Jacobian cancels between classes."""
        return self.gaussians.log_posterior(z if self.reduction else z[:, self.columns])


@stored("ClassFlow")
class ClassFlow(ClassMap, KeptDensity):
    """An invertible `ClassMap`, whose Gaussian classes therefore give a density and samples."""

    inner: Bijection

    def sample_labelled(
        self, count: int, rng: np.random.Generator, label: int | None
    ) -> tuple[Array, Array]:
        """Draw `count` rows and their labels: from all classes, or only from class `label`."""
        priors = self.gaussians.priors
        labels = (
            rng.choice(len(priors), count, p=priors) if label is None else np.full(count, label)
        )
        z = self.gaussians.sample_classes(labels, rng)
        return self.completed(self.inner.inverse(z)), labels

    def scaled(self, factor: float) -> "ClassFlow":
        """The same density, with the transformed columns multiplied by `factor`."""
        scaling = Scaling(np.zeros(len(self.columns)), np.full(len(self.columns), factor))
        return replace(
            self, inner=Chain((self.inner, scaling)), gaussians=self.gaussians.scaled(factor)
        )

    @property
    def column_density(self) -> Density:
        """The density of the modelled columns alone."""
        return FlowDensity(self.inner, self.gaussians)


def class_model(
    kept: Array,
    inner: Map,
    gaussians: GaussianClasses,
    reduction: Affine | None,
    completion: Map | None,
) -> ClassMap:
    """A `ClassFlow` if the map is a bijection without reduction, and otherwise a `ClassMap`."""
    innermost = inner.inner if isinstance(inner, OnColumns) else inner
    if reduction or not isinstance(innermost, Bijection):
        return ClassMap(kept, inner, gaussians, reduction)
    bijection = cast(Bijection, inner)
    return ClassFlow(kept, bijection, gaussians=gaussians, reduction=None, completion=completion)


def complete_rows(values: Array, kept: Array, completion: Map | None) -> Array:
    """Rebuild (N, d) rows from the values of their `kept` columns, by a map of `completion_of`."""
    if completion is None:
        return values
    rows = completion.forward(np.pad(values, ((0, 0), (0, 1)), constant_values=1))
    rows[:, kept] = values
    return rows


def completion_of(x: Array, kept: Array) -> Map | None:
    """The least-squares map from [kept columns, 1] to all d columns, or None if all are kept."""
    if len(kept) == x.shape[1]:
        return None
    centre = x[:, kept].mean(axis=0)
    sds = x[:, kept].std(axis=0)
    means = np.where(np.ptp(x, axis=0) == 0, x[0], x.mean(axis=0))
    standard = (x[:, kept] - centre) / sds
    if len(x) > len(kept) + 1:
        slopes = np.linalg.lstsq(standard, x - means)[0]
        return Affine(np.r_[centre, 0], np.vstack([slopes / sds[:, None], means]))
    # With so few rows any regression fits exactly, so only duplicates of one column were dropped.
    products = standard.T @ (x - means) / len(x)
    sources = np.abs(products).argmax(axis=0)
    slopes = products[sources, np.arange(x.shape[1])] / sds[sources]
    return Copies(sources, slopes, means - slopes * centre[sources])
