"""The forward and backward passes through the layers of `coupling` in training.

A batch is (d, B), with one column per data row, so that every slice is contiguous. The arrays are
small, and numpy's call overhead dominates. So all views are made once, and each operation covers
all layers where it can.
"""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array

# Smaller exponents would give subnormal floats, which are slow.
MIN_LOGIT = -30


@dataclass(frozen=True)
class Arrays:
    """The buffers of one layer, or of all stacked. A layer reads k values s and changes m, v.

    Attributes:
        turn: (d, d), into the layer's basis.
        weights: (k + 2, H). The gates' logits are `weights`ᵀ · `terms`.
        outputs: (3m, H). It gives the shifts, b, and m times the gates' sum, from the gates.
        state: (d + 2, B), the rows [1, ‖s‖², s, v]. `terms`, `y` and the like are views into it.
        moves: (3m, B). The shifts and b are divided by the gates' sum.
        slopes: (3, m, B). The gradient in the undivided moves is `slopes` · grad_v + `offsets`.
    """

    basis_change: Array
    weights: Array
    outputs: Array
    gates: Array
    scales: Array
    scaled: Array
    slopes: Array
    offsets: Array
    grad_weights: Array
    grad_outputs: Array
    state: Array
    terms: Array
    squares: Array
    y: Array
    s: Array
    v: Array
    moves: Array
    shifts_and_b: Array
    shifts: Array
    b: Array
    totals: Array


class Layers:
    """All coupling layers. `basis_changes` (L + 1, d, d) lead into each one's basis, and back.

    Set `all.weights` and `all.outputs` before a pass.
    """

    def __init__(self, basis_changes: Array, centres: int, seen: int, batch: int) -> None:
        count = len(basis_changes) - 1
        d = basis_changes.shape[1]
        moved = basis_changes.shape[1] - seen

        def buffer(*shape: int) -> Array:
            return np.ones((count, *shape), basis_changes.dtype)

        state = buffer(d + 2, batch)
        moves = buffer(3 * moved, batch)
        self.all = Arrays(
            basis_change=basis_changes[:-1],
            weights=buffer(seen + 2, centres),
            outputs=buffer(3 * moved, centres),
            gates=buffer(centres, batch),
            scales=buffer(moved, batch),
            scaled=buffer(moved, batch),
            slopes=buffer(3, moved, batch),
            offsets=0 * buffer(3, moved, batch),
            grad_weights=buffer(seen + 2, centres),
            grad_outputs=buffer(2 * moved, centres),
            state=state,
            terms=state[:, : seen + 2],
            squares=state[:, 1],
            y=state[:, 2:],
            s=state[:, 2 : seen + 2],
            v=state[:, seen + 2 :],
            moves=moves,
            shifts_and_b=moves[:, : 2 * moved],
            shifts=moves[:, :moved],
            b=moves[:, moved : 2 * moved],
            totals=moves[:, -1],
        )
        self._each = [Arrays(*views) for views in zip(*vars(self.all).values(), strict=True)]
        self._last_basis_change = basis_changes[-1]
        self._ones = np.ones(seen, basis_changes.dtype)
        self._least_logits: Array = np.full((centres, batch), MIN_LOGIT, basis_changes.dtype)

    def forward(self, y: Array) -> Array:
        """Pass a (d, B) batch through all layers, and return it in its original basis."""
        for layer in self._each:
            y = layer.basis_change.dot(y, out=layer.y)
            gates = layer.gates
            self._ones.dot(np.square(layer.s), out=layer.squares)
            layer.weights.T.dot(layer.terms, out=gates)
            gates -= np.maximum.reduce(gates, axis=0)
            np.exp(np.maximum(gates, self._least_logits, out=gates), out=gates)
            layer.outputs.dot(gates, out=layer.moves)
            np.divide(layer.shifts_and_b, layer.totals, out=layer.shifts_and_b)
            np.exp(np.tanh(layer.b), out=layer.scales)
            np.multiply(layer.v, layer.scales, out=layer.scaled)
            np.add(layer.scaled, layer.shifts, out=layer.v)
        return self._last_basis_change.dot(y)

    def backward(self, grad_result: Array, grad_volume: float) -> None:
        """Backpropagate into `all.grad_weights` and `all.grad_outputs`.

        The loss also has the log-determinant term −`grad_volume` · Σ tanh b.
        """
        self._find_slopes(grad_volume)
        seen = len(self._ones)
        grad_y = self._last_basis_change.T.dot(grad_result)
        for layer, twice_s in zip(reversed(self._each), 2 * self.all.s[::-1], strict=True):
            grad_s = grad_y[:seen]
            grad_v = grad_y[seen:]
            grad_moves = (layer.slopes * grad_v + layer.offsets).reshape(layer.moves.shape)
            grad_moves[: len(layer.grad_outputs)].dot(layer.gates.T, out=layer.grad_outputs)
            grad_logits = layer.outputs.T.dot(grad_moves)
            grad_logits *= layer.gates
            layer.terms.dot(grad_logits.T, out=layer.grad_weights)
            grad_terms = layer.weights.dot(grad_logits)
            grad_s += grad_terms[2:]
            grad_s += grad_terms[1] * twice_s
            grad_v *= layer.scales
            grad_y = layer.basis_change.T.dot(grad_y)

    def _find_slopes(self, grad_volume: float) -> None:
        arrays = self.all
        (of_shifts, of_b, of_totals) = arrays.slopes.swapaxes(0, 1)
        offsets = arrays.offsets
        of_shifts[...] = 1 / arrays.totals[:, None]
        through_tanh = (1 - np.tanh(arrays.b) ** 2) * of_shifts
        np.multiply(through_tanh, arrays.scaled, out=of_b)
        np.negative(of_shifts * arrays.shifts + of_b * arrays.b, out=of_totals)
        np.multiply(through_tanh, -grad_volume, out=offsets[:, 1])
        np.multiply(through_tanh, grad_volume * arrays.b, out=offsets[:, 2])
