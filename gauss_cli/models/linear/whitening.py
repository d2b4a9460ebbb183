"""DC removal and volume-conserving whitening."""

import numpy as np

from gauss_cli.errors import InputError
from gauss_cli.models.records import stored
from gauss_cli.numerics import Array, blocks, inverse_square_root

# A block of this many rows stays in cache through a chain of elementwise steps.
BLOCK = 512
# A direction must vary this many times more than the rounding of float32 rows would make it.
ROUNDING_MARGIN = 4.0


@stored("Whitening")
class Whitening:
    """y = matrix · (x − mean), with unit covariance on the training rows.

    `matrix` is (n, D): n = D − 1 where DC is removed, else D. `log_scale` is −½ mean log λ over the
    AC eigenvalues λ; whitening has determinant 1 on data multiplied by its exponential.
    """

    mean: Array
    matrix: Array
    log_scale: float
    dc_sd: float

    @property
    def removes_dc(self) -> bool:
        """Whether the filters are blind to a row's mean."""
        return self.matrix.shape[0] < self.matrix.shape[1]

    def typical_size(self) -> float:
        """The RMS difference between a training row's values and that row's own mean."""
        colouring = np.linalg.pinv(self.matrix)
        return float(np.sqrt((colouring.var(axis=0).sum()) + self.mean.var()))

    def rotated(self, rotation: Array) -> "Whitening":
        """The whitening whose responses are these, turned by an (n, n) rotation."""
        return Whitening(self.mean, rotation @ self.matrix, self.log_scale, self.dc_sd)

    def responses(self, rows: Array) -> Array:
        """(N, D) rows to (N, n) responses in float32, for fitting and scoring."""
        mean, matrix = self.mean.astype(rows.dtype), self.matrix.T.astype(rows.dtype)
        responses = np.empty((len(rows), matrix.shape[1]), np.float32)
        for block in blocks(len(rows), BLOCK):
            responses[block] = (rows[block] - mean) @ matrix
        return responses

    def split(self, rows: Array) -> tuple[Array, Array]:
        """(N, D) rows to the DC coefficient (N, 1), or (N, 0) if it stays in, and y (N, n)."""
        centred = rows - self.mean
        return centred @ self._dc_axis(), centred @ self.matrix.T

    def join(self, dc: Array, responses: Array) -> Array:
        """The inverse of `split`."""
        return self.mean + dc @ self._dc_axis().T + responses @ np.linalg.pinv(self.matrix).T

    def _dc_axis(self) -> Array:
        size = len(self.mean)
        return np.full((size, int(self.removes_dc)), size**-0.5)


def ac_basis(size: int) -> Array:
    """(size, size − 1): Q without its DC column, from the QR of I with a first column of ones."""
    seed = np.eye(size)
    seed[:, 0] = 1
    return np.linalg.qr(seed).Q[:, 1:]


def fit_table_whitening(rows: Array) -> Whitening:
    """Symmetric whitening of the standardized columns of (N, D) rows, whose units may differ."""
    centre, sds = rows.mean(axis=0), rows.std(axis=0)
    standard = fit_whitening((rows - centre) / np.where(sds > 0, sds, 1), remove_dc=False)
    log_scale = standard.log_scale - float(np.log(sds).mean())
    return Whitening(centre, standard.matrix / sds, log_scale, dc_sd=0.0)


def fit_whitening(rows: Array, remove_dc: bool) -> Whitening:
    """Symmetric whitening C^(−1/2) of (N, D) rows, in the AC space if `remove_dc`."""
    count, size = rows.shape
    basis = ac_basis(size) if remove_dc else np.eye(size)
    if basis.shape[1] == 0:
        raise InputError("rows with 1 feature(s) have nothing left once DC is removed.")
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
    empty = variances <= np.maximum(ROUNDING_MARGIN**2 * rounding, 1e-14 * variances[-1])
    dc_variance = max(covariance.sum() / size, 0.0)
    if empty.any():
        rows_sum_to_zero = not remove_dc and dc_variance < 1e-9 * np.trace(covariance)
        cause = (
            "Each row seems to have had its own mean removed: set remove_dc to true."
            if rows_sum_to_zero
            else "Look for constant or duplicated columns, enlarged or blurred images, columns on "
            "very different scales, or an offset far larger than the variation."
        )
        raise InputError(
            f"the training rows are rank-deficient: {empty.sum()} of their {len(empty)} directions "
            f"don't vary. {cause}"
        )
    return Whitening(
        mean=mean,
        matrix=inverse_square_root(ac_covariance) @ basis.T,
        log_scale=float(-0.5 * np.log(variances).mean()),
        dc_sd=float(np.sqrt(dc_variance)),
    )
