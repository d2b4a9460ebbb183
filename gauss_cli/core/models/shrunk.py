"""Linear discriminant analysis with shrinkage of the covariance and of the class means.

Time and memory grow with the smaller of N and d, so it suits tables with more columns than rows.
"""

import numpy as np
from scipy.special import expit, logit

from gauss_cli.core.models.compose import Chain, FlowDensity, GaussianClasses, Scaling
from gauss_cli.core.models.moments import class_means
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array

# This fraction of a column's total variance is added to its within-class variance.
FLOOR = 0.01
MIN_SHRINKAGE = 1e-6
ROUNDS = 50


@stored("Stretch")
class Stretch:
    """Scales by `factors` (k,) along orthonormal `axes` (d, k), and by `rest` elsewhere."""

    axes: Array
    factors: Array
    rest: float

    def forward(self, x: Array) -> Array:
        """Scale (N, d) rows along the axes and in their orthogonal complement."""
        return self.rest * x + (x @ self.axes * (self.factors - self.rest)) @ self.axes.T

    def inverse(self, z: Array) -> Array:
        """Undo the scaling, by the reciprocal factors."""
        return Stretch(self.axes, 1 / self.factors, 1 / self.rest).forward(z)

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The scaled rows (N, d), and the log-determinant Σ log factors + (d − k) log rest (N,)."""
        d, k = self.axes.shape
        log_det = np.log(self.factors).sum() + (d - k) * np.log(self.rest)
        return self.forward(x), np.full(len(x), log_det)


@stored("RoundClasses")
class RoundClasses(GaussianClasses):
    """Gaussian classes with the spherical covariance σ²I. `covariances` (1, 1, 1) holds σ²."""

    def log_joint(self, x: Array) -> Array:
        """log π_c + log N(x; μ_c, σ²I) for (N, d) points, of shape (N, C)."""
        variance = self.covariances.item()
        squares = (x**2).sum(axis=1)[:, None] - 2 * x @ self.means.T + (self.means**2).sum(axis=1)
        log_height = -x.shape[1] / 2 * np.log(2 * np.pi * variance)
        return np.log(self.priors) + log_height - squares / (2 * variance)

    def sample_classes(self, labels: Array, rng: np.random.Generator) -> Array:
        """Draw one point from the Gaussian of each of the (N,) class labels."""
        noise = rng.standard_normal((len(labels), self.means.shape[1]))
        return self.means[labels] + np.sqrt(self.covariances.item()) * noise


def fit_shrunk(x: Array, labels: Array) -> FlowDensity:
    """Shrunk linear discriminant analysis of (N, d) rows: a whitening, and classes at N(μ_c, I)."""
    counts = np.bincount(labels)
    means = class_means(x, labels)
    residuals = x - means[labels]
    sds = np.sqrt(residuals.var(axis=0) + FLOOR * x.var(axis=0))
    scaling = Scaling(x.mean(axis=0), 1 / np.where(np.ptp(x, axis=0) > 0, sds, 1))
    whitening = Chain((scaling, _whitening(residuals * scaling.factors, len(x) - len(counts))))
    means = whitening.forward(means)
    if len(counts) > 1:
        errors = np.sqrt(1 / counts - 1 / len(x))[:, None]
        means = errors * spike_and_slab_means(means / errors)
    return FlowDensity(whitening, RoundClasses(counts / len(x), means, np.ones((1, 1, 1))))


def _whitening(residuals: Array, degrees_of_freedom: int) -> Stretch:
    """Whitening by (1 − ρ) S + ρ I tr S / d, with oracle approximating shrinkage (Chen et al.)."""
    count, d = residuals.shape
    if count > d:
        squares, axes = np.linalg.eigh(residuals.T @ residuals)
    else:
        _, singular_values, rows = np.linalg.svd(residuals, full_matrices=False)
        squares = singular_values**2
        axes = rows.T
    variances = squares.clip(0) / max(degrees_of_freedom, 1)
    mean = variances.sum() / d or 1.0
    total_square = (variances**2).sum()
    dispersion = max(total_square - d * mean**2, 1e-12)
    shrinkage = np.clip(
        (total_square + (d * mean) ** 2) / (degrees_of_freedom + 1) / dispersion, MIN_SHRINKAGE, 1
    )
    return Stretch(
        axes,
        ((1 - shrinkage) * variances + shrinkage * mean) ** -0.5,
        float(shrinkage * mean) ** -0.5,
    )


def spike_and_slab_means(values: Array) -> Array:
    """The posterior means of θ, for values θ + N(0, 1), where θ is 0 or else N(0, τ²).

    EM fits τ² and the fraction of nonzero θ. If few columns differ between classes, the differences
    in the other columns shrink to 0.
    """
    squares = values**2
    nonzero_fraction = 0.5
    variance = max(squares.mean(), 1)
    for _ in range(ROUNDS):
        shrinkage = variance / (1 + variance)
        responsibilities = expit(
            logit(nonzero_fraction) + (shrinkage * squares - np.log1p(variance)) / 2
        )
        nonzero_fraction = (responsibilities.sum() + 1) / (responsibilities.size + 2)
        variance = max(np.vdot(responsibilities, squares) / responsibilities.sum() - 1, 1)
    return responsibilities * shrinkage * values
