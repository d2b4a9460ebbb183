"""Class means and covariances, regularized where the data make them singular."""

from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.models.compose import GaussianClasses
from gauss_cli.core.numerics import Array

# Variances below this fraction of a feature's total variance are treated as zero.
SINGULAR = 1e-10
RIDGE = 1e-4
MAX_SCATTER_VALUES = 40_000_000


def class_means(x: Array, labels: Array) -> Array:
    """The mean (C, d) of each class of (N, d) rows. A class with no row gets 0."""
    indicators = sparse.csr_array((np.ones(len(x)), (labels, np.arange(len(x)))))
    return indicators @ x / np.maximum(np.bincount(labels), 1)[:, None]


def class_residuals(x: Array, labels: Array) -> Array:
    """Subtract from each of (N, d) rows the mean of its class."""
    return x - class_means(x, labels)[labels]


class Moments:
    """The class counts (C,), means (C, d) and scatter matrices (C, d, d) of labelled rows."""

    def __init__(self, x: Array, labels: Array) -> None:
        self.counts = np.bincount(labels)
        self.priors = self.counts / len(labels)
        class_rows = [x[labels == label] for label in range(len(self.counts))]
        self.means = np.stack([rows.mean(axis=0) for rows in class_rows])
        self._centred = [rows - mean for rows, mean in zip(class_rows, self.means, strict=True)]
        self.pooled_count = max(len(x) - len(class_rows), 1)
        sds = x.std(axis=0)
        self._sds = np.where(sds > 0, sds, 1.0)

        self.pooled: Array = (
            reduce(np.add, (rows.T @ rows for rows in self._centred)) / self.pooled_count
        )
        self.pooled_is_singular = bool(self._singular(self.pooled))
        if self.pooled_is_singular:
            self.pooled = self.pooled + RIDGE * np.diag(self._sds**2)

    @cached_property
    def scatters(self) -> Array:
        """The scatter matrix Σ (x − μ_c)(x − μ_c)ᵀ of each class, of shape (C, d, d)."""
        if len(self.means) * self.pooled.size > MAX_SCATTER_VALUES:
            raise UnsuitableError(
                f"{len(self.means):,} classes of {len(self.pooled):,} features are too many for a "
                "covariance each. Use fewer, or a model whose classes share one covariance."
            )
        return np.stack([rows.T @ rows for rows in self._centred])

    def shrunk(self) -> Array:
        """The shrunk covariances S_c = (scatter_c + d · S_pooled) / (n_c + d), (C, d, d)."""
        d = len(self.pooled)
        return (self.scatters + d * self.pooled) / (self.counts + d)[:, None, None]

    def singular_classes(self) -> Array:
        """Whether each class's sample covariance is singular, (C,)."""
        return self._singular(self._sample_covariances())

    def identity_classes(self) -> GaussianClasses:
        """Gaussian classes that all have the identity covariance."""
        return self.classes(np.eye(len(self.pooled)))

    def pooled_classes(self) -> GaussianClasses:
        """Gaussian classes that share the pooled covariance, as in LDA."""
        return self.classes(self.pooled)

    def shrunk_classes(self) -> GaussianClasses:
        """Gaussian classes whose covariances are shrunk toward the pooled one."""
        return self.classes(self.shrunk())

    def sample_covariance_classes(self) -> GaussianClasses:
        """Gaussian classes with their sample covariances, shrunk only where singular."""
        singular = self.singular_classes()[:, None, None]
        return self.classes(np.where(singular, self.shrunk(), self._sample_covariances()))

    def classes(self, covariances: Array) -> GaussianClasses:
        """Gaussian classes with the given (C, d, d) covariances, or one shared (d, d) matrix."""
        return GaussianClasses(self.priors, self.means, covariances.reshape(-1, *self.pooled.shape))

    def _sample_covariances(self) -> Array:
        return self.scatters / np.maximum(self.counts - 1, 1)[:, None, None]

    def _singular(self, covariances: Array) -> Array:
        return np.linalg.eigvalsh(covariances / np.outer(self._sds, self._sds))[..., 0] < SINGULAR


def informative_features(x: Array) -> Array:
    """The indices of the columns that aren't constant or a linear function of earlier ones.

    With too few rows every column is such a function, so then only duplicates are dropped.
    """
    varying = np.flatnonzero(np.ptp(x, axis=0) > 1e-14 * np.abs(x).max(axis=0))
    centred = x[:, varying] - x[:, varying].mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    unexplained = centred.T @ centred
    if len(x) <= len(varying) + 1:
        copies = np.tril(np.abs(unexplained) > 1 - SINGULAR, -1).any(axis=1)
        return varying[~copies] if len(x) > 2 else varying
    kept = []
    for j in range(len(varying)):
        if unexplained[j, j] > 100 * SINGULAR:
            kept.append(j)
            column = unexplained[j:, j]
            unexplained[j:, j:] -= np.outer(column, column / column[0])
    return varying[kept]
