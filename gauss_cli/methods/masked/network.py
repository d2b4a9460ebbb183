"""The network of `masked`, with its gradient. Arrays are (features, B), one row a column.

h₁ = relu(W₁x), h₂ = h₁ + relu(W₂h₁), and out = W₃h₂ + W₄x, each with a bias. A column's outputs are
(μ, s, θ), and its logits log π + ½(z² − e^{2s}(z − μ)²) + s + θ·basis, over its bins' normal scores
z. The middle term is a Gaussian on those scores, which lets a conditional be narrow.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gauss_cli.methods.masked.bins import Bins
from gauss_cli.models.records import stored
from gauss_cli.numerics import Array

# W₄ grows with the square of the inputs, so a wide table does without it.
MAX_DIRECT_INPUTS = 1000
MAX_LOG_PRECISION = 4.0
# The logit of a bin that is only there to fill an array.
NEVER = -1e4


@stored("MaskedNetwork")
class Network:
    """W₁ to W₄, and the three biases. `direct`, which is W₄, may have no columns."""

    first: Array
    second: Array
    last: Array
    direct: Array
    first_bias: Array
    second_bias: Array
    last_bias: Array

    def output(self, x: Array, summed: Array, rows: slice) -> Array:
        """Some `rows` of the output, from the input x and from W₁x."""
        first = np.maximum(summed + self.first_bias, 0)
        hidden = first + np.maximum(self.second @ first + self.second_bias, 0)
        direct = self.direct[rows] @ x[: self.direct.shape[1]]
        return self.last[rows] @ hidden + direct + self.last_bias[rows]


def slices_of(sizes: Sequence[int]) -> list[slice]:
    """Slices of these sizes, one after another."""
    ends = np.cumsum(sizes).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


class Layout:
    """Where each column's inputs and outputs stand, and how one vector holds all the weights."""

    def __init__(self, columns: Sequence[Bins], width: int) -> None:
        self.inputs = slices_of([column.inputs.shape[1] for column in columns])
        self.outputs = slices_of([column.basis.shape[1] + 2 for column in columns])
        inputs, outputs = self.inputs[-1].stop, self.outputs[-1].stop
        direct = inputs if inputs <= MAX_DIRECT_INPUTS else 0
        self._shapes = [(width, inputs), (width, width), (outputs, width), (outputs, direct)]
        self._shapes += [(width, 1), (width, 1), (outputs, 1)]
        self.size = sum(rows * columns for rows, columns in self._shapes)

    def network(self, flat: Array) -> Network:
        """The network whose weights are views into `flat`."""
        parts = slices_of([rows * columns for rows, columns in self._shapes])
        return Network(
            *(flat[p].reshape(shape) for p, shape in zip(parts, self._shapes, strict=True))
        )


def coefficients_of(output: Array) -> tuple[Array, Array]:
    """(…, 2 + f, B) outputs as the weights (…, 3 + f, B) of `Bins.outputs`; and e^{2s}."""
    mean, log_precision = (
        output[..., :1, :],
        output[..., 1:2, :].clip(-MAX_LOG_PRECISION, MAX_LOG_PRECISION),
    )
    squared = np.exp(2 * log_precision)
    of_powers = squared * mean, (1 - squared) / 2, log_precision - squared * mean**2 / 2
    return np.concatenate([*of_powers, output[..., 2:, :]], axis=-2), squared


class Heads:
    """The loss of some columns of like size, whose bins are padded into one array."""

    def __init__(
        self, numbers: list[int], columns: Sequence[Bins], layout: Layout, dtype: type
    ) -> None:
        self.numbers = numbers
        bins, features = np.max([columns[j].outputs.shape for j in numbers], axis=0)
        self._bases: Array = np.zeros((len(numbers), bins, features), dtype)
        self._log_shares: Array = np.full((len(numbers), bins, 1), NEVER, dtype)
        self._rows = np.zeros((len(numbers), features - 1), int)
        self._is_real = np.zeros(self._rows.shape, bool)
        for i, j in enumerate(numbers):
            own_bins, own_features = columns[j].outputs.shape
            self._bases[i, :own_bins, :own_features] = columns[j].outputs
            self._log_shares[i, :own_bins, 0] = np.log(columns[j].shares)
            self._rows[i, : own_features - 1] = np.r_[layout.outputs[j]]
            self._is_real[i, : own_features - 1] = True

    def loss(self, output: Array, bins: Array, weights: Array, by_output: Array | None) -> float:
        """Σ weight · cross-entropy over (d, B) cells. Its gradient goes into `by_output`."""
        own, bins, weights = output[self._rows], bins[self.numbers], weights[self.numbers]
        coefficients, squared = coefficients_of(own)
        logits = self._bases @ coefficients
        logits += self._log_shares
        logits -= logits.max(axis=1, keepdims=True)
        true = np.arange(len(bins))[:, None], bins, np.arange(bins.shape[1])
        true_logits = logits[true]
        # Smaller exponents would give subnormal floats, which are slow.
        shares = np.exp(np.maximum(logits, -40, out=logits), out=logits)
        totals = shares.sum(axis=1)
        if by_output is not None:
            shares *= (weights / totals)[:, None]
            shares[true] -= weights
            by = self._bases.mT @ shares
            mean, squared, (by_z, by_square, by_one) = (
                own[:, 0],
                squared[:, 0],
                by[:, :3].swapaxes(0, 1),
            )
            by_log_precision = by_one + squared * (2 * mean * by_z - by_square - mean**2 * by_one)
            by[:, 1] = squared * (by_z - mean * by_one)
            by[:, 2] = by_log_precision * (np.abs(own[:, 1]) < MAX_LOG_PRECISION)
            by_output[self._rows[self._is_real]] = by[:, 1:][self._is_real]
        return float(np.vdot(weights, np.log(totals) - true_logits))


class Loss:
    """The weighted cross-entropy of a batch's cells."""

    def __init__(self, columns: Sequence[Bins], layout: Layout, dtype: type = np.float32) -> None:
        by_size = defaultdict(list)
        for j, column in enumerate(columns):
            by_size[column.gap.bit_length(), column.is_category].append(j)
        self._heads = [Heads(numbers, columns, layout, dtype) for numbers in by_size.values()]

    def __call__(self, network: Network, x: Array, bins: Array, weights: Array) -> float:
        """For inputs x (F, B), and the cells' true bins and weights (d, B)."""
        output = network.output(x, network.first @ x, slice(None))
        return sum(heads.loss(output, bins, weights, None) for heads in self._heads)

    def differentiate(
        self,
        network: Network,
        x: Array,
        bins: Array,
        weights: Array,
        kept: Array,
        gradient: Network,
    ) -> float:
        """The same with dropout, filling `gradient`. `kept` (2, width, B) scales the two relus."""
        direct = x[: network.direct.shape[1]]
        first = network.first @ x + network.first_bias
        first_slope = kept[0] * (first > 0)
        first *= first_slope
        second = network.second @ first + network.second_bias
        second_slope = kept[1] * (second > 0)
        hidden = first + second * second_slope
        output = network.last @ hidden + network.direct @ direct + network.last_bias

        by_output = np.empty_like(output)
        loss = sum(heads.loss(output, bins, weights, by_output) for heads in self._heads)
        by_hidden = network.last.T @ by_output
        by_second = by_hidden * second_slope
        by_first = (by_hidden + network.second.T @ by_second) * first_slope
        np.matmul(by_output, direct.T, out=gradient.direct)
        for by, given, matrix, bias in [
            (by_output, hidden, gradient.last, gradient.last_bias),
            (by_second, first, gradient.second, gradient.second_bias),
            (by_first, x, gradient.first, gradient.first_bias),
        ]:
            np.matmul(by, given.T, out=matrix)
            by.sum(axis=1, keepdims=True, out=bias)
        return loss
