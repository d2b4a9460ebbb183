"""What surrounds a model of a table: the features that it takes, and its Gaussian classes."""

from dataclasses import replace
from typing import Any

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
    """Each of d columns from one of the kept ones: x[`sources`] · `slopes` + `offsets`."""

    sources: Array
    slopes: Array
    offsets: Array

    def forward(self, x: Array) -> Array:
        """All columns, (N, d)."""
        return x[:, self.sources] * self.slopes + self.offsets


@stored("KeptDensity")
class KeptDensity(OnColumns):
    """A density with a map, of some columns. The others are constant or follow from those.

    They pass through the map, and `completion` gives them to samples.
    """

    completion: Map | None

    def log_density(self, x: Array) -> Array:
        """log p(x) of the modelled columns, of shape (N,)."""
        return self.column_density.log_density(x[:, self.columns])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Rows with all columns."""
        return self.completed(self.column_density.sample(count, rng))

    @property
    def column_density(self) -> Density:
        """The density of the modelled columns alone."""
        return self.inner

    def completed(self, values: Array) -> Array:
        """Whole rows, from their modelled columns."""
        if self.completion is None:
            return values
        rows = self.completion.forward(np.pad(values, ((0, 0), (0, 1)), constant_values=1))
        return self._merged(rows, values)


@stored("ClassMap")
class ClassMap:
    """A map of some columns, and the Gaussian classes after it.

    After a `reduction`, the result has the reduced features alone.
    """

    columns: Array
    inner: Any
    gaussians: GaussianClasses
    reduction: Affine | None

    def forward(self, x: Array) -> Array:
        """The mapped rows."""
        if self.reduction:
            return self.inner.forward(self.reduced(x))
        return OnColumns(self.columns, self.inner).forward(x)

    def reduced(self, x: Array) -> Array:
        """The rows as the map gets them."""
        return self.reduction.forward(x[:, self.columns]) if self.reduction else x[:, self.columns]

    def log_posterior(self, x: Array) -> Array:
        """log p(c | x), of shape (N, C)."""
        return self.log_posterior_after(self.forward(x))

    def log_posterior_after(self, z: Array) -> Array:
        """log p(c | x) from the mapped rows. The determinant is alike for all classes."""
        return self.gaussians.log_posterior(z if self.reduction else z[:, self.columns])


@stored("ClassFlow")
class ClassFlow(ClassMap, KeptDensity):
    """A `ClassMap` that inverts, so that its Gaussian classes give a density and samples."""

    def sample_labelled(
        self, count: int, rng: np.random.Generator, label: int | None
    ) -> tuple[Array, Array]:
        """`count` rows and their classes, from all classes or from the one named."""
        priors = self.gaussians.priors
        labels = (
            rng.choice(len(priors), count, p=priors) if label is None else np.full(count, label)
        )
        z = self.gaussians.sample_classes(labels, rng)
        return self.completed(self.inner.inverse(z)), labels

    def scaled(self, factor: float) -> "ClassFlow":
        """The same density, with the mapped columns multiplied by a factor."""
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
    inner: Any,
    gaussians: GaussianClasses,
    reduction: Affine | None,
    completion: Map | None,
) -> ClassMap:
    """The model that can do all that its parts allow."""
    innermost = inner.inner if isinstance(inner, OnColumns) else inner
    if reduction or not isinstance(innermost, Bijection):
        return ClassMap(kept, inner, gaussians, reduction)
    return ClassFlow(kept, inner, gaussians=gaussians, reduction=None, completion=completion)


def completion_of(x: Array, kept: Array) -> Map | None:
    """The least-squares map from [kept features, 1] to all of (N, d) rows, if any is left out."""
    if len(kept) == x.shape[1]:
        return None
    centre = x[:, kept].mean(axis=0)
    sds = x[:, kept].std(axis=0)
    means = np.where(np.ptp(x, axis=0) == 0, x[0], x.mean(axis=0))
    standard = (x[:, kept] - centre) / sds
    if len(x) > len(kept) + 1:
        slopes = np.linalg.lstsq(standard, x - means)[0]
        return Affine(np.r_[centre, 0], np.vstack([slopes / sds[:, None], means]))
    # So few rows fit any sum of columns. What was left out is a copy of one.
    products = standard.T @ (x - means) / len(x)
    sources = np.abs(products).argmax(axis=0)
    slopes = products[sources, np.arange(x.shape[1])] / sds[sources]
    return Copies(sources, slopes, means - slopes * centre[sources])
