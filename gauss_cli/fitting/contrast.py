"""Standardizes a patch's log density against training patches of similar contrast."""

import numpy as np

from gauss_cli.core.models.patch_shape import without_dc
from gauss_cli.core.models.protocols import Density
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, in_blocks, thinned

BINS = 20
MIN_BIN_ROWS = 20
MAX_VALUES = 500_000


@stored("ByContrast")
class ByContrast:
    """The `means` and `sds` of the training patches' shape scores, at several log `contrasts`.

    A patch's contrast is the sd of its D values around their band means. Its shape score is its log
    density plus (D − bands) log contrast, which removes the effect of scaling the patch.
    """

    contrasts: Array
    means: Array
    sds: Array
    bands: int = 1

    @classmethod
    def fit(cls, density: Density, patches: Array, bands: int) -> "ByContrast":
        """Fit to a subsample of the (N, D) training patches, in contrast bins of equal counts."""
        patches = thinned(patches, max(MAX_VALUES // patches.shape[1], BINS * MIN_BIN_ROWS))
        contrasts, shapes = _shape_scores(patches, in_blocks(density.log_density, patches), bands)
        bins = np.array_split(np.argsort(contrasts), np.clip(len(shapes) // MIN_BIN_ROWS, 1, BINS))
        triples = [(np.median(contrasts[b]), shapes[b].mean(), shapes[b].std() or 1) for b in bins]
        middles, means, sds = np.array(triples).T.copy()
        return cls(middles, means, sds, bands)

    def standard_scores(self, patches: Array, log_densities: Array) -> Array:
        """The z-score (N,) of each log density among training patches of similar contrast."""
        contrasts, shapes = _shape_scores(patches, log_densities, self.bands)
        mean, sd = (
            np.interp(contrasts, self.contrasts, values) for values in (self.means, self.sds)
        )
        return (shapes - mean) / sd


def _shape_scores(patches: Array, log_densities: Array, bands: int) -> tuple[Array, Array]:
    contrasts = np.log(np.maximum(without_dc(patches.astype(float), bands).std(axis=1), 1e-30))
    return contrasts, log_densities + (patches.shape[1] - bands) * contrasts
