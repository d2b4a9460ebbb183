"""A batch's way through the layers of `coupling` in training, and its gradient's way back.

A batch is (d, B), one row a column, so that every slice is contiguous. The arrays are small, and
the time goes to numpy's calls. So all views are made once, and what can be done for all layers in
one call is.
"""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array

# Smaller exponents would give subnormal floats, which are slow.
LEAST_LOGIT = -30


@dataclass(frozen=True)
class Arrays:
    """The arrays of one layer, or of all stacked. A layer sees k directions s and moves m, v.

    Attributes:
        turn: (d, d), into the layer's basis.
        weights: (k + 2, H). The gates' logits are `weights`ᵀ · `terms`.
        outputs: (3m, H). It gives the shifts, b, and m times the gates' sum, from the gates.
        state: (d + 2, B), the rows [1, ‖s‖², s, v]. `terms`, `y` and the like are views into it.
        moves: (3m, B). The shifts and b are divided by the gates' sum.
        slopes: (3, m, B). The gradient in the undivided moves is `slopes` · by_v + `offsets`.
    """

    turn: Array
    weights: Array
    outputs: Array
    gates: Array
    scales: Array
    scaled: Array
    slopes: Array
    offsets: Array
    by_weights: Array
    by_outputs: Array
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
    """`turns` (L + 1, d, d) take a batch to each layer's basis, and at last back.

    Set `all.weights` and `all.outputs` before a pass.
    """

    def __init__(self, turns: Array, centres: int, seen: int, batch: int) -> None:
        count = len(turns) - 1
        d = turns.shape[1]
        moved = turns.shape[1] - seen

        def room(*shape: int) -> Array:
            return np.ones((count, *shape), turns.dtype)

        state = room(d + 2, batch)
        moves = room(3 * moved, batch)
        self.all = Arrays(
            turn=turns[:-1],
            weights=room(seen + 2, centres),
            outputs=room(3 * moved, centres),
            gates=room(centres, batch),
            scales=room(moved, batch),
            scaled=room(moved, batch),
            slopes=room(3, moved, batch),
            offsets=0 * room(3, moved, batch),
            by_weights=room(seen + 2, centres),
            by_outputs=room(2 * moved, centres),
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
        self._last_turn = turns[-1]
        self._ones = np.ones(seen, turns.dtype)
        self._least_logits: Array = np.full((centres, batch), LEAST_LOGIT, turns.dtype)

    def forward(self, y: Array) -> Array:
        """The batch after the last layer, in its first basis."""
        for layer in self._each:
            y = layer.turn.dot(y, out=layer.y)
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
        return self._last_turn.dot(y)

    def backward(self, by_result: Array, by_volume: float) -> None:
        """Fill `all.by_weights` and `all.by_outputs`. The loss also has −`by_volume` · Σ tanh b."""
        self._find_slopes(by_volume)
        seen = len(self._ones)
        by_y = self._last_turn.T.dot(by_result)
        for layer, twice_s in zip(reversed(self._each), 2 * self.all.s[::-1], strict=True):
            by_s = by_y[:seen]
            by_v = by_y[seen:]
            by_moves = (layer.slopes * by_v + layer.offsets).reshape(layer.moves.shape)
            by_moves[: len(layer.by_outputs)].dot(layer.gates.T, out=layer.by_outputs)
            by_logits = layer.outputs.T.dot(by_moves)
            by_logits *= layer.gates
            layer.terms.dot(by_logits.T, out=layer.by_weights)
            by_terms = layer.weights.dot(by_logits)
            by_s += by_terms[2:]
            by_s += by_terms[1] * twice_s
            by_v *= layer.scales
            by_y = layer.turn.T.dot(by_y)

    def _find_slopes(self, by_volume: float) -> None:
        own = self.all
        (of_shifts, of_b, of_totals) = own.slopes.swapaxes(0, 1)
        offsets = own.offsets
        of_shifts[...] = 1 / own.totals[:, None]
        through_tanh = (1 - np.tanh(own.b) ** 2) * of_shifts
        np.multiply(through_tanh, own.scaled, out=of_b)
        np.negative(of_shifts * own.shifts + of_b * own.b, out=of_totals)
        np.multiply(through_tanh, -by_volume, out=offsets[:, 1])
        np.multiply(through_tanh, by_volume * own.b, out=offsets[:, 2])
