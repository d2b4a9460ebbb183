"""The flow's first step: an increasing warp of each feature, all fitted jointly."""

import numpy as np

from gauss_cli.core.models.moments import Moments
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.bounded import minimize_near

QUANTILES = np.linspace(0.02, 0.98, 6)
MAX_LOG_SLOPE = 6.0
ITERATIONS = 60
# Closer knots, in sds, mean repeated values, on which a warp could raise the likelihood at will.
MIN_KNOT_SPACING = 1e-3


@stored("Warps")
class Warps:
    """A monotone warp of each feature, whose slope is piecewise linear between `knots` (d, K).

    The slope is `slopes` (d, K) at the knots, and constant outside them. The first knot maps to 0.
    """

    knots: Array
    slopes: Array

    def forward(self, x: Array) -> Array:
        """Warp each feature of (N, d) rows."""
        piece, start, slope, bend = self._pieces(x, self.knots)
        offset = x - start
        return self._heights()[np.arange(x.shape[1]), piece] + offset * (slope + bend * offset / 2)

    def inverse(self, z: Array) -> Array:
        """Undo the warp of (N, d) rows, in closed form."""
        heights = self._heights()
        piece, start, slope, bend = self._pieces(z, heights)
        rise = z - heights[np.arange(z.shape[1]), piece]
        return start + 2 * rise / (slope + np.sqrt(slope**2 + 2 * bend * rise))

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The warped rows, and the sum of the log slopes, of shape (N,)."""
        _, start, slope, bend = self._pieces(x, self.knots)
        return self.forward(x), np.log(slope + bend * (x - start)).sum(axis=1)

    def _heights(self) -> Array:
        rises = np.diff(self.knots) * (self.slopes[:, 1:] + self.slopes[:, :-1]) / 2
        return np.pad(rises.cumsum(axis=1), ((0, 0), (1, 0)))

    def _pieces(self, values: Array, edges: Array) -> tuple[Array, Array, Array, Array]:
        """For each value its piece, and that piece's first knot, slope there and curvature."""
        passed = (values[:, :, None] >= edges).sum(axis=2)
        piece = np.maximum(passed - 1, 0)
        feature = np.arange(len(edges))
        bends = np.pad(np.diff(self.slopes) / np.diff(self.knots), ((0, 0), (1, 1)))
        return (
            piece,
            self.knots[feature, piece],
            self.slopes[feature, piece],
            bends[feature, passed],
        )


class WarpLoss:
    """½ Σ_c π_c log det S_c − mean log det J + (β / 2N) Σ (Δθ)², over log slopes θ (d, K)."""

    def __init__(self, x: Array, labels: Array, knots: Array, beta: float) -> None:
        self.labels = labels
        self.weight = beta / len(x)
        # A warp is linear in its slopes. These are its value and slope for each unit vector.
        units = [Warps(knots, np.broadcast_to(e, knots.shape)) for e in np.eye(knots.shape[1])]
        self.integrals = np.stack([unit.forward(x).T for unit in units], axis=1)
        self.hats = np.array(
            [
                [np.interp(column, feature_knots, e) for e in np.eye(len(feature_knots))]
                for column, feature_knots in zip(x.T, knots, strict=True)
            ]
        )

    def __call__(self, flat: Array) -> tuple[float, Array]:
        d, size, count = self.hats.shape
        theta = flat.reshape(d, size)
        slopes = np.exp(theta)
        z = (slopes[:, None] @ self.integrals)[:, 0].T
        derivatives = (slopes[:, None] @ self.hats)[:, 0]
        spread, grad_z = spread_and_gradient(z, self.labels)
        roughness = np.diff(theta)
        value = spread - np.log(derivatives).sum() / count + self.weight / 2 * (roughness**2).sum()
        grad_slopes = (
            self.integrals @ grad_z.T[:, :, None]
            - self.hats @ (1 / derivatives[:, :, None]) / count
        )
        smoothing = -np.diff(np.pad(roughness, ((0, 0), (1, 1))))
        return value, (grad_slopes[:, :, 0] * slopes + self.weight * smoothing).ravel()


def spread_and_gradient(z: Array, labels: Array) -> tuple[float, Array]:
    """½ Σ_c π_c log det S_c over the shrunk class covariances, and its gradient in z (N, d)."""
    moments = Moments(z, labels)
    covariances = moments.shrunk()
    d = z.shape[1]
    precisions = np.linalg.inv(covariances) * (moments.priors / (moments.counts + d))[:, None, None]
    shared = d / moments.pooled_count * precisions.sum(axis=0)
    gradient = np.empty(z.shape)
    for label, mean in enumerate(moments.means):
        gradient[labels == label] = (z[labels == label] - mean) @ (precisions[label] + shared)
    return 0.5 * moments.priors @ np.linalg.slogdet(covariances).logabsdet, gradient


def fit_warps(x: Array, labels: Array, beta: float | None) -> Warps:
    """Fit warps to standardized (N, d) rows, with roughness penalty β. None gives no warp."""
    knots = np.quantile(x, QUANTILES, axis=0).T
    tied = np.diff(knots).min(axis=1) < MIN_KNOT_SPACING
    knots[tied] = np.linspace(-2, 2, len(QUANTILES))
    if beta is None or tied.all():
        return Warps(knots, np.ones(knots.shape))
    max_change = np.repeat(np.where(tied, 0, MAX_LOG_SLOPE), len(QUANTILES))
    loss = WarpLoss(x, labels, knots, beta)
    log_slopes = minimize_near(loss, np.zeros(knots.size), max_change, ITERATIONS)
    return Warps(knots, np.exp(log_slopes.reshape(knots.shape)))
