"""Removal of the patch mean (DC), and volume-preserving whitening."""

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.patch_shape import ac_basis, dc_axes, without_dc
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, blocks, inverse_square_root

# A block of this many rows stays in cache through a chain of elementwise steps.
BLOCK = 512
# A direction must vary this many times more than the rounding of float32 rows would make it.
ROUNDING_MARGIN = 4.0


@stored("Whitening")
class Whitening:
    """The whitening y = matrix · (x − mean), with unit variances on the training rows.

    The responses are uncorrelated too, unless the filters were given. Then `log_scale` also holds
    their log-determinant, over n.

    `matrix` is (n, D): n = D − bands where DC is removed, else D. `log_scale` is −½ mean log λ over
    the AC eigenvalues λ; whitening has determinant 1 on data multiplied by its exponential. `dc_sd`
    is the square root of the DC coefficients' covariance: a number, if there is one band.
    """

    mean: Array
    matrix: Array
    log_scale: float
    dc_sd: float | Array

    @property
    def dc_count(self) -> int:
        """The number of DC (patch mean) coefficients that are removed: one per band, or none."""
        return self.matrix.shape[1] - self.matrix.shape[0]

    @property
    def dc_spread(self) -> Array:
        """The square root of the DC coefficients' covariance, (dc_count, dc_count)."""
        return np.atleast_2d(self.dc_sd)[: self.dc_count, : self.dc_count]

    def typical_size(self) -> float:
        """The typical contrast of a training patch: the RMS deviation from its band means."""
        patterns = np.vstack([np.linalg.pinv(self.matrix).T, self.mean])
        return float(np.sqrt(without_dc(patterns, max(self.dc_count, 1)).var(axis=1).sum()))

    def rotated(self, rotation: Array) -> "Whitening":
        """This whitening, followed by an (n, n) rotation of its outputs."""
        return Whitening(self.mean, rotation @ self.matrix, self.log_scale, self.dc_sd)

    def responses(self, rows: Array) -> Array:
        """Whiten (N, D) rows to (N, n) filter responses in float32, for fitting and scoring."""
        mean = self.mean.astype(rows.dtype)
        matrix = self.matrix.T.astype(rows.dtype)
        responses = np.empty((len(rows), matrix.shape[1]), np.float32)
        for block in blocks(len(rows), BLOCK):
            responses[block] = (rows[block] - mean) @ matrix
        return responses

    def split(self, rows: Array) -> tuple[Array, Array]:
        """Decompose (N, D) rows into DC coefficients (N, dc_count) and responses y (N, n)."""
        centred = rows - self.mean
        return centred @ self.dc_axes, centred @ self.matrix.T

    def join(self, dc: Array, responses: Array) -> Array:
        """Rebuild (N, D) rows from their DC coefficients and whitened responses."""
        return self.mean + dc @ self.dc_axes.T + responses @ np.linalg.pinv(self.matrix).T

    @property
    def dc_axes(self) -> Array:
        """The unit vectors (D, dc_count) that are constant on one band each."""
        return dc_axes(len(self.mean), self.dc_count)


def fit_table_whitening(rows: Array) -> Whitening:
    """Symmetric whitening of the standardized columns of (N, D) rows, whose units may differ."""
    centre = rows.mean(axis=0)
    sds = rows.std(axis=0)
    standard = fit_whitening((rows - centre) / np.where(sds > 0, sds, 1), dc_count=0)
    log_scale = standard.log_scale - float(np.log(sds).mean())
    return Whitening(centre, standard.matrix / sds, log_scale, dc_sd=0.0)


def fit_whitening(rows: Array, dc_count: int) -> Whitening:
    """Symmetric whitening C^(−1/2) of (N, D) rows, after removing `dc_count` band means."""
    count, size = rows.shape
    basis = ac_basis(size, dc_count)
    if basis.shape[1] == 0:
        raise InputError(
            f"rows with {size} feature(s) have nothing left once their mean (DC) is removed."
        )
    if count <= basis.shape[1]:
        raise InputError(
            f"{count} sample(s) can't be whitened in {basis.shape[1]} dimensions: "
            "there must be more training rows than dimensions."
        )
    mean = rows.mean(axis=0, dtype=np.float64)
    covariance = np.zeros((size, size))
    for block in blocks(count, 8 * BLOCK):
        centred = rows[block] - mean
        covariance += centred.T @ centred / count

    ac_covariance = basis.T @ covariance @ basis
    variances, axes = np.linalg.eigh(ac_covariance)
    rounding = (basis @ axes).T ** 2 @ (np.diag(covariance) + mean**2) * np.finfo("f4").eps ** 2
    is_flat = variances <= np.maximum(ROUNDING_MARGIN**2 * rounding, 1e-14 * variances[-1])
    if is_flat.any():
        rows_sum_to_zero = not dc_count and covariance.sum() / size < 1e-9 * np.trace(covariance)
        cause = (
            "Each row seems to have had its own mean removed: set remove_dc to true."
            if rows_sum_to_zero
            else "Look for constant or duplicated columns, enlarged or blurred images, columns on "
            "very different scales, or an offset far larger than the variation."
        )
        raise InputError(
            f"the training rows are rank-deficient: {is_flat.sum()} of their {len(is_flat)} "
            f"directions don't vary. {cause}"
        )
    dc = dc_axes(size, max(dc_count, 1))
    dc_variances, dc_eigenvectors = np.linalg.eigh(dc.T @ covariance @ dc)
    spread = (dc_eigenvectors * np.sqrt(dc_variances.clip(min=0))) @ dc_eigenvectors.T
    return Whitening(
        mean=mean,
        matrix=inverse_square_root(ac_covariance) @ basis.T,
        log_scale=float(-0.5 * np.log(variances).mean()),
        dc_sd=spread if dc_count > 1 else spread.item(),
    )
