"""The layers and the head of `coupling` in training, with their gradient.

A batch is (d, B), one row a column, so that every slice below is contiguous.
"""

from dataclasses import dataclass

import numpy as np

from gauss_cli.methods.coupling.layers import Coupling, logit_weights
from gauss_cli.models.compose import Affine
from gauss_cli.numerics import Array

OUTPUT_GAIN = 3.0


@dataclass(frozen=True)
class Parameters:
    """Views into one `flat` vector, so that a single Adam serves them all.

    Attributes:
        centres: (L, H, k).
        log_sharpness: (L, H). A gate's sharpness is its exponential, divided by k.
        outputs: (L, 2(d − k), H).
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
        """All zero, with the shapes of the five arrays."""
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        flat: Array = np.zeros(ends[-1], dtype)
        parts = np.split(flat, ends[:-1])
        return cls(flat, *(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    @property
    def sharpness(self) -> Array:
        """exp(log_sharpness) / k, of shape (L, H)."""
        return np.exp(self.log_sharpness) / self.centres.shape[2]


class Network:
    """`turns` (L + 1, d, d) take a batch to each layer's basis, and at last back."""

    def __init__(
        self, turns: Array, centres: int, seen: int, log_priors: Array, batch: int, dtype: type
    ) -> None:
        layers, d, moved = len(turns) - 1, turns.shape[1], turns.shape[1] - seen
        self.turns: Array = turns.astype(dtype)
        self.log_priors: Array = log_priors.astype(dtype)
        shapes = [(layers, centres, seen), (layers, centres), (layers, 2 * moved, centres)]
        shapes += [(d, d), (len(log_priors), d)]
        self.parameters = Parameters.zeros(shapes, dtype)
        self.gradient = Parameters.zeros(shapes, dtype)
        self._below_diagonal: Array = np.tri(d, k=-1, dtype=dtype)

        def room(rows: int) -> Array:
            return np.ones((layers, rows, batch), dtype)

        # What the forward pass leaves for the backward one, and that one for the gradient.
        self._terms, self._gates, self._moves = room(seen + 2), room(centres), room(2 * moved + 1)
        self._scales, self._scaled = room(moved), room(moved)
        self._by_moves, self._by_logits = room(2 * moved + 1), room(centres)
        self._least_logits: Array = np.full((centres, batch), -30, dtype)
        self._outputs = np.ones((layers, 2 * moved + 1, centres), dtype)

    def head(self) -> Array:
        """The last linear map. A triangle loses nothing, since N(μ, I) has no favoured axes."""
        head = self.parameters.head
        return head * self._below_diagonal + np.diag(np.exp(np.diag(head)))

    def steps(self) -> list[Affine | Coupling]:
        """The trained map as bijections of (N, d) rows, in float64."""
        parameters, origin = self.parameters, np.zeros(self.turns.shape[1])
        steps: list[Affine | Coupling] = []
        for i, turn in enumerate(self.turns[:-1].astype(float)):
            arrays = parameters.centres[i], parameters.sharpness[i], parameters.outputs[i].T
            centres, sharpness, outputs = (array.astype(float) for array in arrays)
            steps += [Affine(origin, turn.T), Coupling(centres, sharpness, OUTPUT_GAIN * outputs)]
        return [*steps, Affine(origin, (self.head().astype(float) @ self.turns[-1]).T)]

    def differentiate(self, batch: Array, targets: Array, weight: float, dropped: Array) -> None:
        """Fill `gradient` for mean[cross-entropy + weight · (½‖z − μ_y‖² − log |det J|)].

        `targets` (C, B) are each row's class probabilities. `dropped` (L, H) is
        subtracted from the gates' logits.
        """
        parameters, gradient, count = self.parameters, self.gradient, batch.shape[1]
        sharpness = parameters.sharpness
        weights = logit_weights(parameters.centres, sharpness)
        used_weights = weights.copy()
        used_weights[:, :, -1] -= dropped
        np.multiply(parameters.outputs, OUTPUT_GAIN, out=self._outputs[:, :-1])

        y = self._forward(batch, used_weights)
        self._backward(self._through_head(y, targets, weight), weights, weight / count)

        np.matmul(self._by_moves[:, :-1], self._gates.mT, out=gradient.outputs)
        gradient.outputs[...] *= OUTPUT_GAIN
        by_weights = self._by_logits @ self._terms.mT
        by_centres = by_weights[:, :, :-2] - by_weights[:, :, -1:] * parameters.centres
        np.multiply(by_centres, 2 * sharpness[:, :, None], out=gradient.centres)
        np.einsum("lhk,lhk->lh", by_weights, weights, out=gradient.log_sharpness)

    def _forward(self, y: Array, weights: Array) -> Array:
        seen, moved = self.parameters.centres.shape[2], self._scales.shape[1]
        for i in range(len(weights)):
            terms, gates, moves = self._terms[i], self._gates[i], self._moves[i]
            y = self.turns[i].dot(y)
            s, v = y[:seen], y[seen:]
            terms[:seen] = s
            np.add.reduce(s * s, axis=0, out=terms[seen])
            weights[i].dot(terms, out=gates)
            gates -= np.maximum.reduce(gates, axis=0)
            # Smaller exponents would give subnormal floats, which are slow.
            np.exp(np.maximum(gates, self._least_logits, out=gates), out=gates)
            # The last row of `_outputs` is all ones, so that of `moves` is the gates' sum.
            self._outputs[i].dot(gates, out=moves)
            moves[:-1] /= moves[-1]
            np.exp(np.tanh(moves[moved:-1]), out=self._scales[i])
            np.multiply(v, self._scales[i], out=self._scaled[i])
            np.add(self._scaled[i], moves[:moved], out=v)
        return self.turns[-1].dot(y)

    def _through_head(self, y: Array, targets: Array, weight: float) -> Array:
        """Fill the gradients of the head and the means, and return that in y."""
        head, means, count = self.head(), self.parameters.means, y.shape[1]
        z = head.dot(y)
        logits = means.dot(z) + (self.log_priors - 0.5 * (means * means).sum(axis=1))[:, None]
        logits -= logits.max(axis=0)
        pulls = np.exp(logits.clip(-30, 0))
        pulls /= pulls.sum(axis=0)
        pulls -= (1 + weight) * targets
        pulls /= count
        by_z = means.T.dot(pulls) + weight / count * z
        self.gradient.means[...] = pulls.dot(z.T) - pulls.sum(axis=1)[:, None] * means
        by_head = by_z.dot(y.T)
        np.multiply(by_head, self._below_diagonal, out=self.gradient.head)
        np.fill_diagonal(self.gradient.head, by_head.diagonal() * head.diagonal() - weight)
        return head.T.dot(by_z)

    def _backward(self, by_y: Array, weights: Array, by_volume: float) -> None:
        seen, moved = self.parameters.centres.shape[2], self._scales.shape[1]
        tanh_slopes = 1 - np.tanh(self._moves[:, moved:-1]) ** 2
        for i in reversed(range(len(weights))):
            moves, by_moves, by_logits = self._moves[i], self._by_moves[i], self._by_logits[i]
            by_y = self.turns[i + 1].T.dot(by_y)
            by_s, by_v = by_y[:seen], by_y[seen:]
            by_moves[:moved] = by_v
            np.multiply(by_v * self._scaled[i] - by_volume, tanh_slopes[i], out=by_moves[moved:-1])
            by_moves[-1] = -np.add.reduce(by_moves[:-1] * moves[:-1], axis=0)
            by_moves /= moves[-1]
            self._outputs[i].T.dot(by_moves, out=by_logits)
            by_logits *= self._gates[i]
            by_terms = weights[i].T.dot(by_logits)
            by_s += by_terms[:seen]
            by_s += 2 * by_terms[seen] * self._terms[i, :seen]
            by_v *= self._scales[i]
