"""Dimensionality reduction by PCA or LDA, so that a grid can take a wide table."""

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.models.compose import Affine
from gauss_cli.core.models.moments import Moments
from gauss_cli.core.numerics import Array
from gauss_cli.methods.grids.spec import ElasticOptions


def fit_reduction(x: Array, labels: Array, options: ElasticOptions) -> Affine:
    """The projection of standardized (N, d) rows onto their leading PCA or LDA directions."""
    centre = x.mean(axis=0)
    sds = x.std(axis=0)
    standardized = (x - centre) / sds
    if options.reduce == "pca":
        axes = PCA(svd_solver="full").fit(standardized).components_[: len(x) - 1].T
    elif Moments(x, labels).pooled_is_singular or not labels.any():
        raise UnsuitableError(
            "LDA needs classes, and more rows than features. Set elastic.reduce to pca."
        )
    else:
        axes = LinearDiscriminantAnalysis().fit(standardized, labels).scalings_
    return Affine(centre, axes[:, : options.dimensions] / sds[:, None])
