"""A mixture of Gaussians: its density, and its map to N(0, I)."""

from functools import cached_property, partial

import numpy as np
import scipy

from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.numerics import Array, blocks, softmax_and_logsumexp
from gauss_cli.core.numerics.scalar_mixtures import ScalarMixtures
from gauss_cli.core.numerics.threads import in_parallel

# Buffer sizes, in values: for the products of a block's coordinates, and for its K weights.
PRODUCT_VALUES = 2**21
WEIGHT_VALUES = 2**17
# Smaller responsibilities would be subnormal in float32, and slow.
MIN_LOG_RESPONSIBILITY = -60.0


@stored("GaussianMixture")
class Mixture:
    """p(y) = Σₖ πₖ N(y; μₖ, Σₖ), with `weights` (K,), `means` (K, n) and `covariances` (K, n, n).

    With Σₖ = LₖLₖᵀ and eₖ = Lₖ⁻¹(y − μₖ), its map is Rosenblatt's:
    zⱼ = Φ⁻¹(Σₖ wₖⱼ Φ(eₖⱼ)), where wₖⱼ ∝ πₖ Π_{i<j} φ(eₖᵢ) / Lₖ[i, i].
    """

    weights: Array
    means: Array
    covariances: Array

    def log_joint(self, y: Array) -> Array:
        """log πₖ N(y; μₖ, Σₖ) for (N, n) rows, of shape (K, N) and in their precision.

        It is linear in the products of pairs from (y, 1), so one matrix product serves all k.
        """
        coefficients = self._coefficients_32 if y.dtype == np.float32 else self._coefficients
        size = y.shape[1] + 1
        pairs = coefficients.shape[1]
        logs = np.empty((len(coefficients), len(y)), coefficients.dtype)
        for block in blocks(len(y), min(PRODUCT_VALUES // pairs, 2048)):
            rows = np.ones((size, block.stop - block.start), logs.dtype)
            rows[:-1] = y[block].T
            products = np.empty((pairs, rows.shape[1]), logs.dtype)
            start = 0
            for i in range(size):
                np.multiply(rows[i], rows[i:], out=products[start : start + size - i])
                start += size - i
            np.matmul(coefficients, products, out=logs[:, block])
        return logs

    def responsibilities(self, y: Array) -> Array:
        """The responsibilities P(k | y) of the components for (N, n) rows, of shape (K, N)."""
        return softmax_and_logsumexp(self.log_joint(y), MIN_LOG_RESPONSIBILITY)[0]

    def log_density(self, y: Array) -> Array:
        """The log density log p(y) of (N, n) rows, of shape (N,)."""
        return softmax_and_logsumexp(self.log_joint(y.astype(float)), MIN_LOG_RESPONSIBILITY)[1]

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) rows from the mixture."""
        chosen = rng.choice(len(self.weights), count, p=self.weights)
        y = rng.standard_normal((count, self.means.shape[1]))
        for k in np.unique(chosen):
            y[chosen == k] = self.means[k] + y[chosen == k] @ self._factors[k].T
        return y

    def forward(self, y: Array) -> Array:
        """Transform (N, n) rows to N(0, I), by the Rosenblatt transform."""
        return in_parallel(partial(self._rosenblatt, is_forward=True), y, self._block_rows)

    def inverse(self, z: Array) -> Array:
        """Transform (N, n) standard normal rows back to the mixture."""
        return in_parallel(partial(self._rosenblatt, is_forward=False), z, self._block_rows)

    def log_determinant(self, y: Array) -> Array:
        """log |det ∂z/∂y| = log p(y) − log N(z), of shape (N,)."""
        return self.log_density(y) - scipy.stats.norm.logpdf(self.forward(y)).sum(axis=1)

    def output_distributions(self) -> Distributions:
        """The outputs' marginal distributions: N(0, 1) for each."""
        return [(self.means.shape[1], scipy.stats.norm())]

    @property
    def precisions(self) -> Array:
        """The components' precision matrices Σₖ⁻¹, of shape (K, n, n)."""
        return self._unmixing.mT @ self._unmixing

    def _rosenblatt(self, given: Array, is_forward: bool) -> Array:
        """The Rosenblatt transform or its inverse: each coordinate given the earlier ones."""
        found = np.empty(given.shape)
        y = given if is_forward else found
        scales = np.diagonal(self._unmixing, axis1=1, axis2=2)
        offsets = (self._unmixing @ self.means[:, :, None])[:, :, 0]
        logs = np.log(self.weights)[:, None] + np.zeros(len(given))
        for j in range(given.shape[1]):
            precision = scales[:, j, None]
            means = (offsets[:, j, None] - self._unmixing[:, j, :j] @ y[:, :j].T) / precision
            logs = logs - softmax_and_logsumexp(logs, MIN_LOG_RESPONSIBILITY)[1]
            mixtures = ScalarMixtures(logs, means, -np.log(precision))
            found[:, j] = (mixtures.to_normal if is_forward else mixtures.from_normal)(given[:, j])
            logs = logs + np.log(precision) - 0.5 * ((y[:, j] - means) * precision) ** 2
        return found

    @property
    def _block_rows(self) -> int:
        return WEIGHT_VALUES // len(self.weights)

    @cached_property
    def _factors(self) -> Array:
        return np.linalg.cholesky(self.covariances)

    @cached_property
    def _unmixing(self) -> Array:
        """The inverse Cholesky factors Lₖ⁻¹ of the covariances, of shape (K, n, n)."""
        return np.array(
            [scipy.linalg.lapack.dtrtri(factor, lower=True)[0] for factor in self._factors]
        )

    @cached_property
    def _coefficients(self) -> Array:
        """Each component's weights for the products of pairs, in the order of an upper triangle."""
        n = self.means.shape[1]
        affine = np.concatenate([self._unmixing, -self._unmixing @ self.means[:, :, None]], axis=2)
        first, second = np.triu_indices(n + 1)
        coefficients = (affine.mT @ affine)[:, first, second] * np.where(first == second, -0.5, -1)
        log_dets = np.log(np.diagonal(self._unmixing, axis1=1, axis2=2)).sum(axis=1)
        coefficients[:, -1] += np.log(self.weights) + log_dets - n / 2 * np.log(2 * np.pi)
        return np.ascontiguousarray(coefficients)

    @cached_property
    def _coefficients_32(self) -> Array:
        return self._coefficients.astype(np.float32)
