"""The first step of `coupling`: an increasing warp of each feature, all fitted jointly."""

import numpy as np

from gauss_cli.core.models.moments import class_residuals
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.core.numerics.bounded import minimize_near
from gauss_cli.core.numerics.roots import invert_increasing

KNOT_QUANTILES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
# The log weights that the fit starts from and is drawn toward: mostly the straight line.
PRIOR = np.array([3.0, *[0.0] * len(KNOT_QUANTILES)])
MAX_LOG_CHANGE = 12
ITERATIONS = 40
RIDGE = 1e-3
MAX_ROWS = 4000


@stored("MarginalWarps")
class MarginalWarps:
    """A monotone warp of each feature: u_j = a_j0 x_j + Σ_k a_jk asinh((x_j − t_jk) / w_jk).

    The `weights` a (d, K + 1) are positive. `knots` t and `widths` w are (d, K).
    """

    knots: Array
    widths: Array
    weights: Array

    def forward(self, x: Array) -> Array:
        """Warp each feature of (N, d) rows."""
        return in_blocks(lambda rows: self._weighted(_basis(rows, self.knots, self.widths)), x)

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The warped rows, and the log-determinant Σ_j log u_j′, of shape (N,)."""
        slopes = in_blocks(lambda rows: self._weighted(_slopes(rows, self.knots, self.widths)), x)
        return self.forward(x), np.log(slopes).sum(axis=1)

    def inverse(self, u: Array) -> Array:
        """Undo the warp of (N, d) rows, by a root search in each feature."""
        return np.column_stack([self._unwarp(j, column) for j, column in enumerate(u.T)])

    def _unwarp(self, j: int, column: Array) -> Array:
        def warp(x: Array) -> Array:
            return self.weights[j] @ _basis(x[:, None], self.knots[[j]], self.widths[[j]])[0]

        # The slope never falls below a_j0, which bounds the distance from 0.
        reach = np.abs(column - warp(np.zeros(1))) / self.weights[j, 0] + 1
        return invert_increasing(warp, column, -reach, reach)

    def _weighted(self, terms: Array) -> Array:
        return (self.weights[:, None] @ terms)[:, 0].T


def _basis(x: Array, knots: Array, widths: Array) -> Array:
    """Each column's K + 1 basis functions at (N, d) rows, of shape (d, K + 1, N)."""
    columns = x.T[:, None]
    return np.hstack([columns, np.arcsinh((columns - knots[:, :, None]) / widths[:, :, None])])


def _slopes(x: Array, knots: Array, widths: Array) -> Array:
    columns = x.T[:, None]
    distances = np.sqrt((columns - knots[:, :, None]) ** 2 + widths[:, :, None] ** 2)
    return np.hstack([np.ones(columns.shape), 1 / distances])


def _place_knots(x: Array) -> tuple[Array, Array]:
    """Knots at quantiles of the distinct values, wide enough that ties give no density spike."""
    knots = np.empty((x.shape[1], len(KNOT_QUANTILES)))
    min_widths = np.empty((x.shape[1], 1))
    for j, column in enumerate(x.T):
        distinct = np.unique(column)
        knots[j] = np.interp(KNOT_QUANTILES, np.linspace(0, 1, len(distinct)), distinct)
        min_widths[j] = np.sort(np.diff(distinct))[(len(distinct) - 1) // 2]
    spacings = np.pad(np.diff(knots), ((0, 0), (1, 1)), mode="edge")
    return knots, np.maximum(np.minimum(spacings[:, :-1], spacings[:, 1:]), min_widths)


class MarginalLoss:
    """½ log det(S + 10⁻³ I) − mean Σ_j log u_j′ + ‖θ − θ₀‖² / N, over log weights θ (d, K + 1).

    S is the pooled within-class covariance of u, whose columns are scaled to variance 1. With
    more columns than rows, S is singular, and its diagonal stands in for it.
    """

    def __init__(self, x: Array, labels: Array, knots: Array, widths: Array) -> None:
        values = _basis(x, knots, widths)
        values -= values.mean(axis=2, keepdims=True)
        self.sds = np.maximum(values.std(axis=2), 1e-12)
        values /= self.sds[:, :, None]
        self.slopes = _slopes(x, knots, widths) / self.sds[:, :, None]
        self.correlations = values @ values.mT / len(x) + 1e-12 * np.eye(len(PRIOR))
        residuals = class_residuals(values.reshape(-1, len(x)).T, labels)
        self.residuals: Array = residuals.T.reshape(values.shape)

    def weights(self, flat: Array) -> Array:
        """The weights a ∝ exp θ, scaled so that each warped feature has variance 1."""
        sizes = np.exp(flat.reshape(self.sds.shape))
        return sizes / np.sqrt(np.einsum("jk,jkl,jl->j", sizes, self.correlations, sizes))[:, None]

    def __call__(self, flat: Array) -> tuple[float, Array]:
        """The loss at the flattened log weights, and its gradient."""
        d, _, count = self.residuals.shape
        a = self.weights(flat)
        offset = flat.reshape(self.sds.shape) - PRIOR
        u = (a[:, None] @ self.residuals)[:, 0]
        slopes = (a[:, None] @ self.slopes)[:, 0]
        if d > count:
            variances = (u**2).mean(axis=1) + RIDGE
            log_det = np.log(variances).sum()
            grad_u = u / variances[:, None]
        else:
            covariance = u @ u.T / count + RIDGE * np.eye(d)
            log_det = np.linalg.slogdet(covariance).logabsdet
            grad_u = np.linalg.inv(covariance) @ u
        value = 0.5 * log_det + ((offset**2).sum() - np.log(slopes).sum()) / count
        grad_a = self.residuals @ grad_u[:, :, None] - self.slopes @ (1 / slopes[:, :, None])
        grad_a = grad_a[:, :, 0]
        along_scale = (grad_a * a).sum(axis=1, keepdims=True)
        grad_theta = a * (grad_a - along_scale * (self.correlations @ a[:, :, None])[:, :, 0])
        return value, ((grad_theta + 2 * offset) / count).ravel()


def fit_marginals(x: Array, labels: Array, rng: np.random.Generator) -> MarginalWarps:
    """Fit warps to standardized (N, d) rows. Each warped column has a variance of about 1."""
    knots, widths = _place_knots(x)
    # Each column's extremes stay among the rows, so that none becomes constant.
    chosen = np.unique(np.r_[rng.permutation(len(x))[:MAX_ROWS], x.argmin(0), x.argmax(0)])
    loss = MarginalLoss(x[chosen], labels[chosen], knots, widths)
    start = np.tile(PRIOR, x.shape[1])
    log_weights = minimize_near(loss, start, MAX_LOG_CHANGE, ITERATIONS)
    return MarginalWarps(knots, widths, loss.weights(log_weights) / loss.sds)
