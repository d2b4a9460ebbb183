"""The parameters of `coupling` in training, and their gradient."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gauss_cli.core.models.compose import Affine
from gauss_cli.core.numerics import Array
from gauss_cli.methods.coupling.layers import Coupling, logit_weights
from gauss_cli.methods.coupling.passes import MIN_LOGIT, Layers

# The outputs need smaller steps than the centres do.
OUTPUT_GAIN = 0.6


@dataclass(frozen=True)
class Parameters:
    """The trainable parameters, as views into one `flat` vector so that one Adam updates them.

    Attributes:
        centres: (L, k, H).
        log_sharpness: (L, H). A gate's sharpness is its exponential, divided by k.
        outputs: (L, 2(d − k), H), along the network's `axes`.
        head: (d, d). Its lower triangle is that of the last linear map, with logs on the diagonal.
        means: (C, d), the classes' means after the head.
    """

    flat: Array
    centres: Array
    log_sharpness: Array
    outputs: Array
    head: Array
    means: Array

    @classmethod
    def zeros(cls, shapes: list[tuple[int, ...]], dtype: type) -> "Parameters":
        """Parameters that are all zero, given the shapes of the five arrays."""
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        flat: Array = np.zeros(ends[-1], dtype)
        parts = np.split(flat, ends[:-1])
        return cls(flat, *(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    @property
    def sharpness(self) -> Array:
        """The gates' sharpness exp(log_sharpness) / k, of shape (L, H)."""
        return np.exp(self.log_sharpness) / self.centres.shape[1]


class Network:
    """`coupling` in training: L layers with `basis_changes` (L + 1, d, d), and a linear head.

    A layer's outputs are its parameters times its `axes` (L, H, H).
    """

    def __init__(
        self,
        basis_changes: Array,
        centres: int,
        seen: int,
        log_priors: Array,
        batch: int,
        dtype: type,
    ) -> None:
        layers = len(basis_changes) - 1
        d = basis_changes.shape[1]
        moved = basis_changes.shape[1] - seen
        self.basis_changes: Array = basis_changes.astype(dtype)
        self.log_priors: Array = log_priors.astype(dtype)
        shapes = [(layers, seen, centres), (layers, centres), (layers, 2 * moved, centres)]
        shapes += [(d, d), (len(log_priors), d)]
        self.parameters = Parameters.zeros(shapes, dtype)
        self.gradient = Parameters.zeros(shapes, dtype)
        self.axes: Array = np.tile(OUTPUT_GAIN * np.eye(centres, dtype=dtype), (layers, 1, 1))
        self._layers = Layers(self.basis_changes, centres, seen, batch)
        self._below_diagonal: Array = np.tri(d, k=-1, dtype=dtype)

    def align_axes(self, batches: Iterable[Array]) -> None:
        """Rotate the axes onto the eigenvectors of the gates' second moments in (d, B) batches.

        Neighbouring gates are correlated, and Adam converges faster once they are decorrelated.
        """
        arrays = self._layers.all
        self._load(logit_weights(self.parameters.centres, self.parameters.sharpness))
        moments = np.zeros(self.axes.shape)
        for batch in batches:
            self._layers.forward(batch)
            probabilities = arrays.gates / arrays.gates.sum(axis=1, keepdims=True)
            moments += probabilities @ probabilities.mT
        self.axes[...] = OUTPUT_GAIN * np.linalg.eigh(moments).eigenvectors.mT

    def head(self) -> Array:
        """The last linear map. A triangular one is enough, since N(μ, I) is rotation invariant."""
        head = self.parameters.head * self._below_diagonal
        np.exp(self.parameters.head.diagonal(), out=_diagonal(head))
        return head

    def steps(self) -> list[Affine | Coupling]:
        """The trained map as bijections of (N, d) rows, in float64."""
        parameters = self.parameters
        origin = np.zeros(self.basis_changes.shape[1])
        steps: list[Affine | Coupling] = []
        outputs = parameters.outputs @ self.axes
        for i, basis_change in enumerate(self.basis_changes[:-1].astype(float)):
            arrays = parameters.centres[i].T, parameters.sharpness[i], outputs[i].T
            # Use the memory order of a loaded file, so that a saved model rounds identically.
            layer = Coupling(*(array.astype(float, order="C") for array in arrays))
            steps += [Affine(origin, basis_change.T), layer]
        return [*steps, Affine(origin, (self.head().astype(float) @ self.basis_changes[-1]).T)]

    def differentiate(self, batch: Array, targets: Array, weight: float, dropped: Array) -> None:
        """Fill `gradient` for mean[cross-entropy + weight · (½‖z − μ_y‖² − log |det J|)].

        The batch is (d, B), and `targets` (C, B) are each row's class probabilities. `dropped`
        (L, H) is subtracted from the gates' logits.
        """
        parameters = self.parameters
        gradient = self.gradient
        arrays = self._layers.all
        weights = logit_weights(parameters.centres, parameters.sharpness)
        self._load(weights)
        arrays.weights[:, 0] -= dropped
        grad_y = self._through_head(self._layers.forward(batch), targets, weight)
        self._layers.backward(grad_y, weight / batch.shape[1])

        np.matmul(arrays.grad_outputs, self.axes.mT, out=gradient.outputs)
        grad_weights = arrays.grad_weights
        grad_centres = grad_weights[:, 2:] - grad_weights[:, :1] * parameters.centres
        np.multiply(grad_centres, 2 * parameters.sharpness[:, None], out=gradient.centres)
        np.einsum("lkh,lkh->lh", grad_weights, weights, out=gradient.log_sharpness)

    def _load(self, weights: Array) -> None:
        """Copy the gates' logit weights, and the current outputs, into the layers' buffers."""
        arrays = self._layers.all
        outputs = self.parameters.outputs
        arrays.weights[...] = weights
        arrays.outputs[:, : outputs.shape[1]] = outputs @ self.axes

    def _through_head(self, y: Array, targets: Array, weight: float) -> Array:
        """Fill the gradients of the head and the class means, and return that of the input y."""
        head = self.head()
        means = self.parameters.means
        count = y.shape[1]
        z = head.dot(y)
        logits = means.dot(z) + (self.log_priors - 0.5 * np.vecdot(means, means))[:, None]
        grad_logits = np.exp(np.maximum(logits - logits.max(axis=0), MIN_LOGIT))
        grad_logits /= count * grad_logits.sum(axis=0)
        grad_logits -= (1 + weight) / count * targets
        grad_z = means.T.dot(grad_logits) + weight / count * z
        self.gradient.means[...] = grad_logits.dot(z.T) - grad_logits.sum(axis=1)[:, None] * means
        grad_head = grad_z.dot(y.T)
        np.multiply(grad_head, self._below_diagonal, out=self.gradient.head)
        _diagonal(self.gradient.head)[...] = grad_head.diagonal() * head.diagonal() - weight
        return head.T.dot(grad_z)


def _diagonal(matrix: Array) -> Array:
    """A writable view of a matrix's diagonal. numpy's own view is read-only."""
    return matrix.ravel()[:: len(matrix) + 1]
