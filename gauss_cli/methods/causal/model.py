"""The fitted `causal` model: its density, its transform to N(0, I), and the inverse."""

import numpy as np
import scipy

from gauss_cli.core.models.patch_shape import dc_axes, without_dc
from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.mixture_head import mixtures_of
from gauss_cli.core.numerics.scalar_mixtures import ScalarMixtures
from gauss_cli.core.numerics.threads import in_parallel
from gauss_cli.methods.causal.coder import Coder
from gauss_cli.methods.causal.context import Context, ContextFeatures
from gauss_cli.methods.causal.network import BLOCK_PIXELS, MESSAGES, Network, cues_of

# The inverse takes one pixel of each patch at a time, so its blocks are larger.
INVERSE_BLOCK_PIXELS = 2**17


@stored("Causal")
class Causal:
    """An autoregressive flow: z_i = σ_i Φ⁻¹(F_i(t_i)), where F_i is given the earlier pixels.

    The density is that of a patch's orthonormal AC coordinates. As in the other patch models, the
    map's first columns are the DC coefficients, which no density covers. With one band,
    `mean_pixel` and `dc_sd` may be plain numbers.
    """

    context: Context
    network: Network
    mean_pixel: float | Array
    dc_sd: float | Array

    @property
    def dc_spread(self) -> Array:
        """The square root of the DC coefficients' covariance, (bands, bands)."""
        return np.atleast_2d(self.dc_sd)

    def log_density(self, rows: Array) -> Array:
        """Σ_i log mixture_i(t_i) + log |det ∂t/∂a|, (N,). float32 rows are scored in float32."""
        rows = rows if rows.dtype == np.float32 else rows.astype(float, copy=False)
        network = self.network.astype(rows.dtype)

        def block_log_density(part: Array) -> Array:
            return self._log_density(*self._predict(network, part))

        return in_parallel(block_log_density, rows, BLOCK_PIXELS // rows.shape[1])

    def coder(self) -> Coder:
        """A new adaptive coder, which gives the probabilities of one image's pixels."""
        return Coder(self.context, self.network)

    def forward(self, rows: Array) -> Array:
        """(N, D) patches to their DC coefficients and D − bands standard normal values."""
        return self.forward_with_log_det(rows)[0]

    def forward_with_log_det(self, rows: Array) -> tuple[Array, Array]:
        """z (N, D), and log |det ∂z/∂x| = log density − log N(z), of shape (N,)."""
        rows = rows.astype(float)
        network = self.network.astype(np.dtype(float))

        def transform_block(part: Array) -> Array:
            view, targets, mixtures = self._predict(network, part)
            z = mixtures.to_normal(targets.ravel()).reshape(targets.shape)
            z *= np.sign(view.factors)
            log_normal = -0.5 * (z**2 + np.log(2 * np.pi)).sum(axis=1)
            return np.column_stack([z, self._log_density(view, targets, mixtures) - log_normal])

        both = in_parallel(transform_block, rows, BLOCK_PIXELS // rows.shape[1])
        dc = (rows - self._mean) @ self._dc_axes
        return np.column_stack([dc, both[:, :-1]]), both[:, -1]

    def inverse(self, z: Array) -> Array:
        """Transform (N, D) rows of DC coefficients and normal values back to patches."""
        bands = self.context.shape.bands
        dc, z = np.hsplit(z.astype(float), [bands])
        x = in_parallel(self._decode, z, INVERSE_BLOCK_PIXELS // z.shape[1])
        return without_dc(x, bands) + self._mean + dc @ self._dc_axes.T

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw patches (count, D). Their DC comes from a Gaussian with its training covariance."""
        z = rng.standard_normal((count, self.context.shape.size))
        bands = self.context.shape.bands
        z[:, :bands] = z[:, :bands] @ self.dc_spread
        return self.inverse(z)

    def output_distributions(self) -> Distributions:
        """The outputs' marginal distributions: N(0, 1) for every output after the DC."""
        return [(self.context.shape.size - self.context.shape.bands, scipy.stats.norm())]

    @property
    def _mean(self) -> Array:
        return np.resize(self.mean_pixel, self.context.shape.size)

    @property
    def _dc_axes(self) -> Array:
        return dc_axes(self.context.shape.size, self.context.shape.bands)

    def _predict(
        self, network: Network, rows: Array
    ) -> tuple[ContextFeatures, Array, ScalarMixtures]:
        view, targets = self.context.view_with_targets(rows)
        output, _ = network.run(view.inputs, targets, self.context.geometry(rows.dtype).memories)
        return view, targets, mixtures_of(output)

    def _log_density(
        self, view: ContextFeatures, targets: Array, mixtures: ScalarMixtures
    ) -> Array:
        target_log_densities = mixtures.log_density(targets.ravel()).reshape(targets.shape)
        return target_log_densities.sum(axis=1, dtype=float) + self.context.log_det(view)

    def _decode(self, z: Array) -> Array:
        """Invert the flow pixel by pixel, and cache the activations of the earlier pixels."""
        context = self.context
        network = self.network.astype(np.dtype(float))
        count, pixels = z.shape
        memories = context.geometry(z.dtype).memories
        x, scaled = np.zeros((2, count, context.shape.size))
        sent = np.zeros((len(network.blocks), 2, pixels, MESSAGES // 2 * count))
        for i, place in enumerate(range(context.shape.bands, context.shape.size)):
            predicted = -x[:, :place] @ context.innovation[:place, place]
            view = context.view(x, scaled, predicted[:, None], slice(i, i + 1))
            states = [network.advance(network.layers[0], view.inputs[:, :, 0], None, [])]
            for (_, updating), earlier in zip(network.blocks, sent, strict=True):
                memory = memories[:, None, :i, i] @ earlier[:, :i]
                states[-1][network.width + 1 :] = memory.reshape(MESSAGES, count)
                states.append(network.advance(updating, states[-1], states[-1], []))
            factors = view.factors[:, 0]
            mixtures = mixtures_of(network.output(states.pop()))
            targets = mixtures.from_normal(z[:, i] * np.sign(factors))
            scaled[:, place] = targets / factors
            x[:, place] = predicted + scaled[:, place] / context.gains[place]
            for (writing, _), state, earlier in zip(network.blocks, states, sent, strict=True):
                earlier[:, i] = network.messages(writing, state, cues_of(targets)).reshape(2, -1)
        return x * context.unit
