"""One layer of the flow: a shift along one direction by a function of another."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from gauss_cli.core.models.moments import Moments
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.roots import invert_increasing

KNOTS = 7
# Less gains a little in error, but flings stray points so far that the classes get less Gaussian.
PENALTY = 5.0
MIN_DETERMINANT = 0.1
FLOOR_STIFFNESS = 10.0
ITERATIONS = 40
TRIAL_ITERATIONS = 12
MANY_ROWS = 2000
POWER_STARTS = 16
POWER_STEPS = 12
POWER_CLIP = 3.0


@stored("Ridge")
class Ridge:
    """A ridge layer z ↦ z + a · g(wᵀz), with unit a and w, and g(t) = Σ_k c_k tanh((t − t_k) / b).

    The knots t_k lie b apart. The determinant is 1 + (aᵀw) g′(wᵀz).
    """

    a: Array
    w: Array
    c: Array
    knots: Array

    @property
    def width(self) -> float:
        """The spacing b of the knots, which is also the width of each tanh step."""
        return self.knots[1] - self.knots[0]

    def steps(self, t: Array) -> Array:
        """tanh((t − t_k) / b) at (N,) projections, of shape (N, K)."""
        return np.tanh((t[..., None] - self.knots) / self.width)

    def determinant(self, t: Array) -> Array:
        """The Jacobian's determinant at (N,) projections."""
        return 1 + self.a @ self.w * ((1 - self.steps(t) ** 2) @ self.c) / self.width

    def forward(self, z: Array) -> Array:
        """Shift each of (N, d) rows along a, by g of its projection on w."""
        return z + np.outer(self.steps(z @ self.w) @ self.c, self.a)

    def forward_with_log_det(self, z: Array) -> tuple[Array, Array]:
        """The shifted rows, and the log-determinant, of shape (N,)."""
        return self.forward(z), np.log(self.determinant(z @ self.w))

    def inverse(self, z: Array) -> Array:
        """Invert the layer for (N, d) rows, by a root search along w."""
        moved = z @ self.w
        reach = np.abs(self.c).sum() + 1
        t = invert_increasing(
            lambda t: t + self.a @ self.w * (self.steps(t) @ self.c),
            moved,
            moved - reach,
            moved + reach,
        )
        return z - np.outer(self.steps(t) @ self.c, self.a)

    def probes(self, per_knot: int) -> Array:
        """Evenly spaced projections over the range in which g is nonlinear."""
        margin = 3 * self.width
        return np.linspace(self.knots[0] - margin, self.knots[-1] + margin, per_knot * (KNOTS + 5))


class RidgeLoss:
    """A layer's change to ½ Σ_c π_c log det S_c − mean log det J, with its penalties.

    The layer changes each S_c by a vᵀ + v aᵀ + s a aᵀ, so log det changes by
    log((1 + aᵀPv)² + aᵀPa · (s − vᵀPv)) with P = S_c⁻¹, at a cost of O(Nd + Cd²).
    """

    def __init__(self, z: Array, labels: Array) -> None:
        moments = Moments(z, labels)
        self.z = z
        self.labels = labels
        self.priors = moments.priors
        self.counts = moments.counts
        self.residuals = z - moments.means[labels]
        self.precisions = np.linalg.inv(moments.shrunk())
        # S_c = class_weights_c · (the class's scatter + pooled_weight · all classes' scatter).
        self.class_weights = 1 / (self.counts + z.shape[1])
        self.pooled_weight = z.shape[1] / moments.pooled_count
        # Row i's residual stands in the columns of its class, so one product sums class by class.
        count, d = z.shape
        columns = (labels[:, None] * d + np.arange(d)).ravel()
        entries = self.residuals.ravel(), columns, np.arange(count + 1) * d
        self.by_class = sparse.csr_array(entries, (count, len(self.counts) * d))
        self.by_class_transposed = self.by_class.T
        self._buffer = np.empty((2, KNOTS, 0))

    def __call__(self, flat: Array, knots: Array) -> tuple[float, Array]:
        count, d = self.z.shape
        layer = unpack(flat, knots)
        a = layer.a
        w = layer.w
        c = layer.c
        b = layer.width
        # Probes beside the data keep the determinant off its floor between and beyond the rows.
        every_step, slopes = self._steps_at(np.concatenate([self.z @ w, layer.probes(4)]), layer)
        spread, grad_a, grad_g = self._spread(a, (c @ every_step)[:count])
        slope = c @ slopes / b
        determinant = 1 + a @ w * slope
        held = np.maximum(determinant[:count], MIN_DETERMINANT / 2)
        shortfall = np.maximum(1.2 * MIN_DETERMINANT - determinant[count:], 0)
        volume = (np.log(held) + determinant[:count] / held - 1).mean()
        grad_determinant = np.concatenate([-1 / (count * held), -FLOOR_STIFFNESS * shortfall])
        weight = PENALTY / (count * b**2)
        value = spread - volume + FLOOR_STIFFNESS / 2 * shortfall @ shortfall + weight * c @ c

        grad_cosine = grad_determinant @ slope
        grad_c = (
            every_step[:, :count] @ grad_g
            + a @ w / b * (slopes @ grad_determinant)
            + 2 * weight * c
        )
        every_step *= slopes
        bend = -2 / b**2 * (c @ every_step)[:count]
        grad_w = (grad_g * slope[:count] + a @ w * grad_determinant[:count] * bend) @ self.z

        grad_a = grad_a + grad_cosine * w
        grad_w = grad_w + grad_cosine * a
        grad_a = (grad_a - grad_a @ a * a) / np.linalg.norm(flat[:d])
        grad_w = (grad_w - grad_w @ w * w) / np.linalg.norm(flat[d : 2 * d])
        return value, np.concatenate([grad_a, grad_w, grad_c])

    def _steps_at(self, t: Array, layer: Ridge) -> tuple[Array, Array]:
        """tanh((t − t_k) / b) and 1 − its square, both (K, N), from one exponential a row."""
        if self._buffer.shape[2] != len(t):
            self._buffer = np.empty((2, KNOTS, len(t)))
        steps, slopes = self._buffer
        scaled = (2 / layer.width * (t - layer.knots[0])).clip(-100, 100)
        np.multiply(np.exp(scaled), np.exp(-2.0 * np.arange(KNOTS))[:, None], out=steps)
        steps += 1
        np.divide(-2, steps, out=steps)
        steps += 1
        np.subtract(1, np.square(steps, out=slopes), out=slopes)
        return steps, slopes

    def _spread(self, a: Array, g: Array) -> tuple[float, Array, Array]:
        """The change of ½ Σ π_c log det S_c, and its gradients in a (d,) and in g (N,)."""
        g = self._centred(g)
        v = self._shrunk((self.by_class_transposed @ g).reshape(len(self.counts), -1))
        s = self._shrunk(np.bincount(self.labels, g**2)[:, None])[:, 0]
        pa = self.precisions @ a
        pv = (self.precisions @ v[:, :, None])[:, :, 0]
        lead = 1 + pv @ a
        apa = pa @ a
        rest = s - (pv * v).sum(axis=1)
        ratio = lead**2 + apa * rest
        weights = self.priors / ratio
        grad_a = (weights * lead) @ pv + (weights * rest) @ pa
        grad_v = (weights * lead)[:, None] * pa - (weights * apa)[:, None] * pv
        grad_g = self.by_class @ self._through_shrinkage(grad_v).ravel()
        grad_g += self._through_shrinkage((weights * apa)[:, None])[:, 0][self.labels] * g
        return 0.5 * self.priors @ np.log(ratio), grad_a, self._centred(grad_g)

    def _shrunk(self, sums: Array) -> Array:
        """Sums (C, k) over each class's rows, shrunk as the covariances are."""
        return self.class_weights[:, None] * (sums + self.pooled_weight * sums.sum(axis=0))

    def _through_shrinkage(self, gradient: Array) -> Array:
        """Backpropagate a gradient through `_shrunk`, from the shrunk sums to the class sums."""
        weighted = self.class_weights[:, None] * gradient
        return weighted + self.pooled_weight * weighted.sum(axis=0)

    def _centred(self, values: Array) -> Array:
        return values - (np.bincount(self.labels, values) / self.counts)[self.labels]


def unpack(flat: Array, knots: Array) -> Ridge:
    """Build a layer from the parameter vector [a, w, c], normalizing the two directions."""
    a, w = flat[:-KNOTS].reshape(2, -1)
    return Ridge(a / np.linalg.norm(a), w / np.linalg.norm(w), flat[-KNOTS:], knots)


def fit_ridge(z: Array, labels: Array, rng: np.random.Generator) -> Ridge:
    """Fit one layer, and keep the best result of three choices of its initial directions."""
    loss = RidgeLoss(z, labels)
    # On many rows, only the start that leads after a few iterations goes on.
    iterations = TRIAL_ITERATIONS if len(z) > MANY_ROWS else ITERATIONS
    same, first, second = rng.normal(size=(3, z.shape[1]))
    fits = []
    for a, w in [(same, same), (first, second), _strongest_bend(loss, rng)]:
        a = a / np.linalg.norm(a)
        w = w / np.linalg.norm(w)
        low, high = np.quantile(z @ w, [0.01, 0.99])
        knots = np.linspace(low, max(high, low + 1), KNOTS)
        fits.append(_improve(loss, Ridge(a, w, np.zeros(KNOTS), knots), iterations))
    best = min(fits, key=lambda fit: fit[1])[0]
    return _improve(loss, best, ITERATIONS - iterations)[0] if iterations < ITERATIONS else best


def refit_ridge(z: Array, labels: Array, layer: Ridge) -> Ridge:
    """Refit a layer to other (N, d) rows, starting from it and keeping its knots."""
    return _improve(RidgeLoss(z, labels), layer, ITERATIONS)[0]


def _improve(loss: RidgeLoss, start: Ridge, iterations: int) -> tuple[Ridge, float]:
    flat = np.concatenate([start.a, start.w, start.c])
    options = {"maxiter": iterations}
    fit = minimize(loss, flat, (start.knots,), jac=True, method="L-BFGS-B", options=options)
    layer = unpack(fit.x, start.knots)
    dip = 1 - layer.determinant(layer.probes(200)).min()
    shrink = (1 - MIN_DETERMINANT) / max(dip, 1 - MIN_DETERMINANT)
    return Ridge(layer.a, layer.w, shrink * layer.c, layer.knots), fit.fun


def _strongest_bend(loss: RidgeLoss, rng: np.random.Generator) -> tuple[Array, Array]:
    """The a and w that maximise cov(aᵀscore, (wᵀresidual)²), by power iterations."""
    scores = np.empty(loss.z.shape)
    for label, precision in enumerate(loss.precisions):
        scores[loss.labels == label] = loss.residuals[loss.labels == label] @ precision
    scores, residuals = np.clip([scores, loss.residuals], -POWER_CLIP, POWER_CLIP)
    scores -= scores.mean(axis=0)

    def unit(columns: Array) -> Array:
        return (columns + 1e-100) / np.linalg.norm(columns + 1e-100, axis=0)

    w = unit(rng.normal(size=(scores.shape[1], POWER_STARTS)))
    for _ in range(POWER_STEPS):
        projections = residuals @ w
        w = unit(residuals.T @ (scores @ unit(scores.T @ projections**2) * projections))
    a = scores.T @ (residuals @ w) ** 2
    best = np.linalg.norm(a, axis=0).argmax()
    return unit(a)[:, best], w[:, best]
