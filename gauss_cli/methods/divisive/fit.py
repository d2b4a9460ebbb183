"""Learned divisive normalization (dnICA), in which each response has its own pool."""

import numpy as np
import scipy
from scipy.special import digamma, gammaln

from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.adam import Adam
from gauss_cli.core.numerics.sgd import Each, Trainer
from gauss_cli.methods.bases.patch_model import PatchModel, WhitenedRows
from gauss_cli.methods.bases.rotation import order_by_contrast
from gauss_cli.methods.divisive.spec import DivisiveOptions

Parameters = dict[str, Array]

LEARNING_RATES = {
    "log_weights": 0.1,
    "log_offsets": 0.1,
    "log_degrees": 0.03,
    "log_exponent": 0.01,
    "prediction": 0.001,
}
# Within these bounds float32 neither overflows nor meets subnormal numbers, which are slow.
BOUNDS = {
    "log_weights": (-25, 10),
    "log_offsets": (-15, 10),
    "log_degrees": (np.log(2.1), np.log(200)),
    "log_exponent": (0, np.log(2.5)),
    "prediction": (-10, 10),
}


@stored("DivisiveMap")
class DivisiveMap:
    """z_i = (y_i − Σ_{j<i} m_ij y_j) / σ_i, with σ_i^γ = b_i + Σ_{j<i} w_ij |y_j|^γ.

    The z_i are independent Student's t with `degrees` ν_i. `weights` w and `prediction` m are
    strictly lower triangular (n, n), so the Jacobian is triangular and the likelihood exact.
    """

    weights: Array
    offsets: Array
    exponent: float
    prediction: Array
    degrees: Array

    def forward(self, y: Array) -> Array:
        """Normalize (N, n) filter responses y to z."""
        return (y - y @ self.prediction.T) / self._scales(y)

    def inverse(self, z: Array) -> Array:
        """Recover the responses y from (N, n) normalized rows z, one response after another."""
        y = np.zeros(z.T.shape)
        powers = np.zeros(z.T.shape)
        for i, normalized in enumerate(z.T):
            scale = (self.offsets[i] + self.weights[i, :i] @ powers[:i]) ** (1 / self.exponent)
            y[i] = normalized * scale + self.prediction[i, :i] @ y[:i]
            powers[i] = np.abs(y[i]) ** self.exponent
        return y.T

    def log_determinant(self, y: Array) -> Array:
        """log |det ∂z/∂y| = −Σ_i log σ_i, of shape (N,)."""
        return -np.log(self._scales(y)).sum(axis=1)

    def log_density(self, y: Array) -> Array:
        """The log density Σ_i [log t(z_i; ν_i) − log σ_i] of responses, of shape (N,)."""
        log_tails = -(self.degrees + 1) / 2 * np.log1p(self.forward(y) ** 2 / self.degrees)
        return (log_tails + _log_height(self.degrees)).sum(axis=1) + self.log_determinant(y)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) responses, by inverting the map on draws from Student's t."""
        size = (count, len(self.degrees))
        return self.inverse(rng.standard_t(self.degrees, size))

    def output_distributions(self) -> Distributions:
        """The outputs' marginal distributions: Student's t with the learned degrees of freedom."""
        return [(len(self.degrees), scipy.stats.t(self.degrees))]

    def _scales(self, y: Array) -> Array:
        return (self.offsets + np.abs(y) ** self.exponent @ self.weights.T) ** (1 / self.exponent)


def _log_height(degrees: Array) -> Array:
    """The log density of Student's t at 0."""
    return gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - 0.5 * np.log(np.pi * degrees)


def from_parameters(parameters: Parameters) -> DivisiveMap:
    """Build the divisive map from its unconstrained training parameters."""
    return DivisiveMap(
        weights=np.tril(np.exp(parameters["log_weights"]), -1),
        offsets=np.exp(parameters["log_offsets"]),
        exponent=float(np.exp(parameters["log_exponent"])),
        prediction=np.tril(parameters["prediction"], -1),
        degrees=np.exp(parameters["log_degrees"]),
    )


def loss_gradient(parameters: Parameters, y: Array) -> Parameters:
    """The gradient of the mean of −log density over (N, n) rows."""
    model = from_parameters(parameters)
    gamma = model.exponent
    nu = model.degrees
    count = len(y)
    log_sizes = np.log(np.abs(y) + 1e-9)
    powers = np.exp(gamma * log_sizes)
    pools = powers @ model.weights.T + model.offsets
    log_scales = np.log(pools) / gamma
    inverse_scales = np.exp(-log_scales)
    z = (y - y @ model.prediction.T) * inverse_scales

    grad_z = (nu + 1) * z / (nu + z * z)
    z_times_grad = grad_z * z
    grad_log_scale = (1 - z_times_grad) / count
    grad_pool = grad_log_scale / (gamma * pools)
    grad_nu = np.log1p(z * z / nu).mean(axis=0) + (1 - z_times_grad.mean(axis=0)) / nu
    through_powers = gamma * np.vdot(grad_pool @ model.weights, powers * log_sizes)
    return {
        "log_weights": (grad_pool.T @ powers) * model.weights,
        "log_offsets": grad_pool.sum(axis=0) * model.offsets,
        "log_degrees": nu / 2 * (grad_nu + digamma(nu / 2) - digamma((nu + 1) / 2)),
        "log_exponent": through_powers - np.vdot(grad_log_scale, log_scales),
        "prediction": np.tril((grad_z * inverse_scales).T @ y, -1) / -count,
    }


class DivisiveTrainer(Trainer):
    """Trains the divisive map by maximum likelihood, on whitened (N, n) float32 rows."""

    def __init__(self, y: Array, options: DivisiveOptions, rng: np.random.Generator) -> None:
        self.y = y
        self.options = options
        self.rng = rng
        self.order = order_by_contrast(y)
        n = y.shape[1]
        earlier = np.maximum(np.arange(n), 1)
        start: Parameters = {
            "log_weights": -np.log(earlier)[:, None] * np.ones(n),
            "log_offsets": np.log(np.r_[1, np.full(n - 1, 0.05)]),
            "log_degrees": np.full(n, np.log(8)),
            "log_exponent": np.log(1.2),
            "prediction": np.zeros((n, n)),
        }
        self.parameters = {name: np.array(value, np.float32) for name, value in start.items()}
        self.learned = [name for name in start if options.subtract or name != "prediction"]
        weights = [self.parameters[name] for name in self.learned]
        super().__init__(weights, list(map(Adam, weights)), decay=0)

    def gradients(self, each: Each) -> list[Array]:
        """The gradient on one minibatch of rows, drawn with replacement."""
        rows = self.order[self.rng.integers(len(self.y), size=self.options.batch)]
        gradient = loss_gradient(self.parameters, self.y[rows])
        return [gradient[name] for name in self.learned]

    def rates(self) -> list[float]:
        """Each parameter's learning rate, which decays to 0 over the second half of training."""
        pace = min(1, 2 * (1 - (self.steps + 1) / (self.options.steps + 1)))
        return [pace * LEARNING_RATES[name] for name in self.learned]

    def after_step(self) -> None:
        """Keep each parameter within its bounds."""
        for name in self.learned:
            self.parameters[name][...] = np.clip(self.parameters[name], *BOUNDS[name])


def fit_divisive(y: Array, options: DivisiveOptions, rng: np.random.Generator) -> DivisiveMap:
    """Fit the divisive map to whitened (N, n) float32 rows, by maximum likelihood."""
    trainer = DivisiveTrainer(y, options, rng)
    trainer.run(options.steps)
    return from_parameters(
        {name: values.astype(float) for name, values in trainer.parameters.items()}
    )


def fit(training: WhitenedRows, rng: np.random.Generator, options: DivisiveOptions) -> Trained:
    """Fit dnICA: divisive normalization of the responses of the ICA basis."""
    y = training.sample.responses(training.basis)
    return Trained(PatchModel(training.basis, fit_divisive(y, options, rng)))
