"""The building blocks of models: affine maps, chains of maps and Gaussian class models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.special import log_softmax, logsumexp

from gauss_cli.core.models.protocols import Bijection, Invertible, Map, Model
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array


@stored("Affine")
class Affine:
    """The affine map x ↦ (x − centre) · matrix. It is invertible only if the matrix is square."""

    centre: Array
    matrix: Array

    def forward(self, x: Array) -> Array:
        """Map (N, d) rows to (x − centre) · matrix."""
        return (x - self.centre) @ self.matrix

    def inverse(self, z: Array) -> Array:
        """Map (N, d) rows back to z · matrix⁻¹ + centre."""
        return np.linalg.solve(self.matrix.T, z.T).T + self.centre

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The mapped rows (N, d), and the log-determinant log |det matrix| for each row (N,)."""
        return self.forward(x), np.full(len(x), np.linalg.slogdet(self.matrix).logabsdet)


@stored("Scaling")
class Scaling:
    """The elementwise affine map x ↦ (x − centre) · factors."""

    centre: Array
    factors: Array

    def forward(self, x: Array) -> Array:
        """Map (N, d) rows to (x − centre) · factors."""
        return (x - self.centre) * self.factors

    def inverse(self, z: Array) -> Array:
        """Map (N, d) rows back to z / factors + centre."""
        return z / self.factors + self.centre

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The mapped rows (N, d), and the log-determinant Σ log factors for each row (N,)."""
        return self.forward(x), np.full(len(x), np.log(self.factors).sum())


@stored("Flow")
class Chain:
    """A composition of bijections, applied in order. With no steps it is the identity."""

    steps: tuple[Bijection, ...]

    def forward(self, x: Array) -> Array:
        """Apply each step in turn to (N, d) rows."""
        for step in self.steps:
            x = step.forward(x)
        return x

    def inverse(self, z: Array) -> Array:
        """Apply the inverse of each step to (N, d) rows, last step first."""
        for step in reversed(self.steps):
            z = step.inverse(z)
        return z

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The mapped rows, and the sum of the steps' log-determinants."""
        total = np.zeros(len(x))
        for step in self.steps:
            x, log_det = step.forward_with_log_det(x)
            total += log_det
        return x, total


@stored("OnColumns")
class OnColumns:
    """Applies the map `inner` to some `columns`, and passes the other columns through.

    It has an inverse and a log-determinant if `inner` does.
    """

    columns: Array
    inner: Model

    def forward(self, x: Array) -> Array:
        """Transform the selected columns of (N, d) rows."""
        return self._merged(x, cast(Map, self.inner).forward(x[:, self.columns]))

    def inverse(self, z: Array) -> Array:
        """Inverse-transform the selected columns of (N, d) rows."""
        return self._merged(z, cast(Invertible, self.inner).inverse(z[:, self.columns]))

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The mapped rows (N, d), and the inner map's log-determinant (N,)."""
        z, log_det = cast(Bijection, self.inner).forward_with_log_det(x[:, self.columns])
        return self._merged(x, z), log_det

    def _merged(self, rows: Array, values: Array) -> Array:
        merged = rows.astype(float)
        merged[:, self.columns] = values
        return merged


@dataclass(frozen=True)
class Reduced:
    """A dimensionality `reduction` followed by a `map`."""

    reduction: Affine
    map: Map

    def forward(self, x: Array) -> Array:
        """Reduce the dimension of (N, d) rows, and then map them."""
        return self.map.forward(self.reduction.forward(x))


@stored("GaussianClasses")
class GaussianClasses:
    """One Gaussian per class, with priors (C,), means (C, d) and covariances (C, d, d).

    Covariances of shape (1, d, d) are shared by all classes.
    """

    priors: Array
    means: Array
    covariances: Array

    def log_joint(self, x: Array) -> Array:
        """log π_c + log N(x; μ_c, Σ_c) for (N, d) points, of shape (N, C)."""
        diagonals = np.diagonal(self._factors, axis1=1, axis2=2)
        log_normalizers = np.log(self.priors) - np.log(diagonals * np.sqrt(2 * np.pi)).sum(axis=1)
        if len(self.covariances) == 1:
            whitening = self._whitenings[0]
            centre = self.priors @ self.means
            z = (x - centre) @ whitening
            means = (self.means - centre) @ whitening
            squares = (z**2).sum(axis=1)[:, None] - 2 * z @ means.T + (means**2).sum(axis=1)
            return log_normalizers - 0.5 * squares
        squares = np.empty((len(self.priors), len(x)))
        for label, whitening in enumerate(self._whitenings):
            z = (x - self.means[label]) @ whitening
            squares[label] = np.einsum("nj,nj->n", z, z)
        return log_normalizers - 0.5 * squares.T

    def log_density(self, x: Array) -> Array:
        """log Σ_c π_c N(x; μ_c, Σ_c), of shape (N,)."""
        return logsumexp(self.log_joint(x), axis=1)

    def log_posterior(self, x: Array) -> Array:
        """The log posterior probability log p(c | x) of each class, of shape (N, C)."""
        return log_softmax(self.log_joint(x), axis=1)

    def density(self, x: Array) -> Array:
        """The density Σ_c π_c N(x; μ_c, Σ_c) at (N, d) points, of shape (N,)."""
        return np.exp(self.log_joint(x)).sum(axis=1)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, d) points from the mixture of all classes."""
        return self.sample_classes(rng.choice(len(self.priors), count, p=self.priors), rng)

    def sample_classes(self, labels: Array, rng: np.random.Generator) -> Array:
        """Draw one point from the Gaussian of each of the (N,) class labels."""
        points = rng.standard_normal((len(labels), self.means.shape[1]))
        for label in np.unique(labels):
            factor = self._factors[min(label, len(self._factors) - 1)]
            points[labels == label] = points[labels == label] @ factor.T + self.means[label]
        return points

    def mapped(self, affine: Affine) -> "GaussianClasses":
        """The class Gaussians after an affine map of the points."""
        covariances = affine.matrix.T @ self.covariances @ affine.matrix
        return GaussianClasses(self.priors, affine.forward(self.means), covariances)

    def scaled(self, factor: float) -> Self:
        """The class Gaussians after every coordinate is multiplied by `factor`."""
        return replace(self, means=factor * self.means, covariances=factor**2 * self.covariances)

    def integral_of_square(self) -> float:
        """∫ T² = Σ_ab π_a π_b N(μ_a; μ_b, Σ_a + Σ_b), where T is the mixture's density."""
        total = 0.0
        for prior, mean, covariance in zip(self.priors, self.means, self.covariances, strict=True):
            convolved = GaussianClasses(self.priors, self.means, self.covariances + covariance)
            total += prior * convolved.density(mean[None])[0]
        return total

    @cached_property
    def _factors(self) -> Array:
        return np.linalg.cholesky(self.covariances)

    @cached_property
    def _whitenings(self) -> Array:
        return np.ascontiguousarray(np.linalg.inv(self._factors).mT)


@stored("FlowDensity")
class FlowDensity:
    """A normalizing flow with Gaussian classes: p(x, c) = base(map(x), c) · |det ∂map/∂x|."""

    map: Bijection
    base: GaussianClasses

    def log_density(self, x: Array) -> Array:
        """The log density log Σ_c p(x, c) of (N, d) rows, of shape (N,)."""
        z, log_det = self.map.forward_with_log_det(x)
        return logsumexp(self.base.log_joint(z) + log_det[:, None], axis=1)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw points from the base distribution, and apply the inverse map."""
        return self.map.inverse(self.base.sample(count, rng))
