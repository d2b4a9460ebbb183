"""Measures of how far a sample is from a multivariate Gaussian. All are affine invariant."""

from dataclasses import astuple, dataclass

import numpy as np

from gauss_cli.core.models.moments import Moments, informative_features
from gauss_cli.core.numerics import Array, inverse_square_root

# The statistics compare all pairs of rows, so a larger class is subsampled to this many.
MAX_ROWS = 2000


@dataclass(frozen=True)
class Normality:
    """The Henze–Zirkler statistic, and Mardia's two, each divided by its Gaussian expectation."""

    henze_zirkler: float = np.nan
    mardia_skew: float = np.nan
    mardia_kurtosis: float = np.nan


def normality(x: Array) -> Normality:
    """The Henze–Zirkler and Mardia statistics of (n, d) rows. All are NaN if S is singular.

    With g_ij = (x_i − x̄)ᵀ S⁻¹ (x_j − x̄) and β = ((2d + 1) n / 4)^(1/(d+4)) / √2:

        HZ = n · [mean_ij exp(−β² (g_ii + g_jj − 2 g_ij) / 2)
                  − 2 (1 + β²)^(−d/2) mean_i exp(−β² g_ii / (2 + 2β²)) + (1 + 2β²)^(−d/2)],
        skewness = mean g_ij³, and kurtosis = mean g_ii².
    """
    n, d = x.shape
    if n <= d + 1 or Moments(x, np.zeros(n, int)).pooled_is_singular:
        return Normality()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    z = z @ inverse_square_root(z.T @ z / n)
    gram = z @ z.T
    squared_distances = np.diag(gram)
    beta2 = ((2 * d + 1) * n / 4) ** (2 / (d + 4)) / 2
    pairs = np.exp(beta2 * (gram - squared_distances / 2 - squared_distances[:, None] / 2)).mean()
    singles = (1 + beta2) ** (-d / 2) * np.exp(-beta2 * squared_distances / (2 + 2 * beta2)).mean()
    expected_skew = d * (d + 2) * ((n + 1) * (d + 1) - 6) / ((n + 1) * (n + 3))
    expected_kurtosis = d * (d + 2) * (n - 1) / (n + 1)
    return Normality(
        henze_zirkler=n * (pairs - 2 * singles + (1 + 2 * beta2) ** (-d / 2)),
        mardia_skew=(gram * gram * gram).mean() / expected_skew,
        mardia_kurtosis=(squared_distances**2).mean() / expected_kurtosis,
    )


def class_normality(x: Array, labels: Array) -> Normality:
    """The normality statistics of each class, averaged over the classes with enough rows."""
    x = x[:, informative_features(x)]
    measured = []
    for label in np.unique(labels) if x.size else ():
        rows = x[labels == label]
        thinned = rows[np.random.default_rng(0).permutation(len(rows))[:MAX_ROWS]]
        measures = normality(thinned)
        if np.isfinite(measures.henze_zirkler):
            measured.append(astuple(measures))
    return Normality(*np.mean(measured, axis=0).tolist()) if measured else Normality()
