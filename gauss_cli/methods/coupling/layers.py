"""A fitted coupling layer."""

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array


@stored("KernelCoupling")
class Coupling:
    """An affine coupling layer: a row [s, v] keeps s, and v becomes v · exp(tanh b) + shift.

    [shift, b] = g · `outputs`, with gates g = softmax_m(−sharpness_m ‖s − centre_m‖²). `centres`
    is (H, k), `sharpness` (H,) and `outputs` (H, 2(d − k)).
    """

    centres: Array
    sharpness: Array
    outputs: Array

    def forward(self, y: Array) -> Array:
        """Transform (N, d) rows."""
        return self.forward_with_log_det(y)[0]

    def forward_with_log_det(self, y: Array) -> tuple[Array, Array]:
        """The transformed rows, and the log-determinant Σ tanh b, of shape (N,)."""
        s, v = np.hsplit(y, [self.centres.shape[1]])
        shift, log_scale = self._moves(s)
        return np.hstack([s, v * np.exp(log_scale) + shift]), log_scale.sum(axis=1)

    def inverse(self, y: Array) -> Array:
        """Invert the layer for (N, d) rows, in closed form since s is unchanged."""
        s, v = np.hsplit(y, [self.centres.shape[1]])
        shift, log_scale = self._moves(s)
        return np.hstack([s, (v - shift) * np.exp(-log_scale)])

    def _moves(self, s: Array) -> tuple[Array, Array]:
        terms = np.vstack([np.ones(len(s)), np.einsum("nk,nk->n", s, s), s.T])
        gates = logit_weights(self.centres.T, self.sharpness).T @ terms
        gates -= gates.max(axis=0)
        # Smaller exponents change nothing, and exp is slow on them.
        np.exp(gates.clip(-60, 0, out=gates), out=gates)
        shift, b = np.vsplit(self.outputs.T @ gates / gates.sum(axis=0), 2)
        return shift.T, np.tanh(b).T


def logit_weights(centres: Array, sharpness: Array) -> Array:
    """W (…, k + 2, H) with [1, ‖s‖², s] · W = −sharpness ‖s − centre‖², for centres (…, k, H)."""
    squares = np.einsum("...kh,...kh->...h", centres, centres)[..., None, :]
    weights = np.concatenate([-squares, np.full_like(squares, -1), 2 * centres], axis=-2)
    weights *= sharpness[..., None, :]
    return weights
