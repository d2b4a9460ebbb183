"""The network of `masked`, with its gradient. Arrays are (features, B) for a batch of B rows.

h₁ = relu(W₁x), h₂ = h₁ + relu(W₂h₁), and out = W₃h₂ + W₄x, each with a bias. A column's outputs are
(μ, s, θ), and its logits log π + ½(z² − e^{2s}(z − μ)²) + s + θ·basis, over its bins' normal scores
z. The middle term is a Gaussian on those scores, which lets a conditional be narrow.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import Bins

# W₄ grows with the square of the inputs, so it is left out for a wide table.
MAX_DIRECT_INPUTS = 1000
MAX_LOG_PRECISION = 4.0
# Smaller exponents would give subnormal floats, which are slow.
MIN_LOGIT = -40


@stored("MaskedNetwork")
class Network:
    """The weights W₁ to W₄ and three biases.

    `direct` is the skip connection W₄, and may be empty.
    """

    first: Array
    second: Array
    last: Array
    direct: Array
    first_bias: Array
    second_bias: Array
    last_bias: Array

    def output(self, x: Array, summed: Array, rows: slice) -> Array:
        """Compute the output units `rows`, from the input x and `summed` = W₁x plus its bias.

        Several networks may be stacked along a first axis of all the weights, and of `summed`.
        """
        # With both ends given, clip is faster than maximum.
        first = summed.clip(0, np.inf)
        hidden = self.second @ first
        hidden += self.second_bias
        hidden.clip(0, np.inf, out=hidden)
        hidden += first
        direct = self.direct[..., rows, :] @ x[: self.direct.shape[-1]]
        return self.last[..., rows, :] @ hidden + direct + self.last_bias[..., rows, :]


def slices_of(sizes: Sequence[int]) -> list[slice]:
    """Consecutive slices of the given sizes."""
    ends = np.cumsum(sizes).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


class Layout:
    """The positions of each column's input and output units, and of the weights in one vector."""

    def __init__(self, columns: Sequence[Bins], width: int) -> None:
        self.inputs = slices_of([column.inputs.shape[1] for column in columns])
        self.outputs = slices_of([column.basis.shape[1] + 2 for column in columns])
        inputs = self.inputs[-1].stop
        outputs = self.outputs[-1].stop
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
    """Convert (…, 2 + f, B) outputs to coefficients (…, 3 + f, B) of `Bins.outputs`, and e^{2s}."""
    mean = output[..., :1, :]
    log_precision = output[..., 1:2, :].clip(-MAX_LOG_PRECISION, MAX_LOG_PRECISION)
    squared = np.exp(2 * log_precision)
    power_weights = squared * mean, (1 - squared) / 2, log_precision - squared * mean**2 / 2
    return np.concatenate([*power_weights, output[..., 2:, :]], axis=-2), squared


class Heads:
    """The output heads of columns with similar bin counts, padded into one array for speed."""

    def __init__(
        self, numbers: list[int], columns: Sequence[Bins], layout: Layout, dtype: type
    ) -> None:
        self.numbers = numbers
        bins, features = np.max([columns[j].outputs.shape for j in numbers], axis=0)
        self._bases: Array = np.zeros((len(numbers), bins, features), dtype)
        self._priors: Array = np.zeros((len(numbers), bins), dtype)
        self._rows = np.zeros((len(numbers), features - 1), int)
        self._is_real = np.zeros(self._rows.shape, bool)
        for i, j in enumerate(numbers):
            bin_count, feature_count = columns[j].outputs.shape
            # The padding repeats the last bin with a prior of 0, so it never has the highest logit.
            self._bases[i, :, :feature_count] = columns[j].outputs[-1]
            self._bases[i, :bin_count, :feature_count] = columns[j].outputs
            self._priors[i, :bin_count] = columns[j].probabilities
            self._rows[i, : feature_count - 1] = np.r_[layout.outputs[j]]
            self._is_real[i, : feature_count - 1] = True
        self._weighted_bases = (self._bases * self._priors[:, :, None]).mT.copy()

    def loss(self, output: Array, bins: Array, weights: Array) -> float:
        """The weighted sum of the cross-entropies of (d, B) cells."""
        true = self._true_bins(bins)
        weights = weights[self.numbers]
        odds, totals = self._odds(coefficients_of(output[self._rows])[0])
        return float(np.vdot(weights, -np.log(odds[true] * self._priors[true[:2]] / totals)))

    def differentiate(self, output: Array, bins: Array, weights: Array, grad_output: Array) -> None:
        """Write the loss's gradient into these columns' rows of `grad_output`."""
        head_output = output[self._rows]
        true = self._true_bins(bins)
        coefficients, squared = coefficients_of(head_output)
        odds, totals = self._odds(coefficients)
        odds[true] -= totals / self._priors[true[:2]]
        grad = self._weighted_bases @ odds
        grad *= (weights[self.numbers] / totals)[:, None]

        grad_z, grad_square, grad_constant = grad[:, :3].swapaxes(0, 1)
        mean = head_output[:, 0]
        squared = squared[:, 0]
        is_free = np.abs(head_output[:, 1]) < MAX_LOG_PRECISION
        grad_log_precision = grad_constant + squared * (
            2 * mean * grad_z - grad_square - mean**2 * grad_constant
        )
        grad[:, 1] = squared * (grad_z - mean * grad_constant)
        grad[:, 2] = grad_log_precision * is_free
        grad_output[self._rows[self._is_real]] = grad[:, 1:][self._is_real]

    def _odds(self, coefficients: Array) -> tuple[Array, Array]:
        """Unnormalized odds (n, K, B) and their totals (n, B): P(bin) = π · odds / total."""
        logits = self._bases @ coefficients
        peaks = logits.max(axis=1, keepdims=True)
        np.maximum(logits, peaks + MIN_LOGIT, out=logits)
        logits -= peaks
        odds = np.exp(logits, out=logits)
        return odds, (self._priors[:, None] @ odds)[:, 0]

    def _true_bins(self, bins: Array) -> tuple[Array, Array, Array]:
        return np.arange(len(self.numbers))[:, None], bins[self.numbers], np.arange(bins.shape[1])


class Loss:
    """The weighted cross-entropy of a batch's cells."""

    def __init__(self, columns: Sequence[Bins], layout: Layout, dtype: type = np.float32) -> None:
        by_size = defaultdict(list)
        for j, column in enumerate(columns):
            by_size[column.missing_bin.bit_length(), column.is_category].append(j)
        self._heads = [Heads(numbers, columns, layout, dtype) for numbers in by_size.values()]

    def __call__(self, network: Network, x: Array, bins: Array, weights: Array) -> float:
        """The loss for inputs x (F, B), given the cells' true bins and weights (d, B)."""
        output = network.output(x, network.first @ x + network.first_bias, slice(None))
        return sum(heads.loss(output, bins, weights) for heads in self._heads)

    def differentiate(
        self,
        network: Network,
        x: Array,
        bins: Array,
        weights: Array,
        dropout_mask: Array,
        gradient: Network,
    ) -> None:
        """Backpropagate the loss into `gradient`. `dropout_mask` (2, width, B) scales the ReLUs."""
        direct = x[: network.direct.shape[1]]
        first = network.first @ x + network.first_bias
        first_slope = dropout_mask[0] * (first > 0)
        first *= first_slope
        second = network.second @ first + network.second_bias
        second_slope = dropout_mask[1] * (second > 0)
        hidden = first + second * second_slope
        output = network.last @ hidden + network.direct @ direct + network.last_bias

        grad_output = np.empty_like(output)
        for heads in self._heads:
            heads.differentiate(output, bins, weights, grad_output)
        grad_hidden = network.last.T @ grad_output
        grad_second = grad_hidden * second_slope
        grad_first = (grad_hidden + network.second.T @ grad_second) * first_slope
        np.matmul(grad_output, direct.T, out=gradient.direct)
        for grad, given, matrix, bias in [
            (grad_output, hidden, gradient.last, gradient.last_bias),
            (grad_second, first, gradient.second, gradient.second_bias),
            (grad_first, x, gradient.first, gradient.first_bias),
        ]:
            np.matmul(grad, given.T, out=matrix)
            grad.sum(axis=1, keepdims=True, out=bias)
