"""The network of `pixelwise`, with its gradient. Arrays are (channels, N) for N pixels.

h = GLU(W₀ f) for the inputs f, and each further layer adds GLU(W [h; 1]) to h. The last h gives a
mixture of Gaussians for the pixel's target.
"""

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.layers import glu, glu_gradient, random_weights
from gauss_cli.core.numerics.mixture_head import interval_probabilities
from gauss_cli.methods.pixelwise.context import INPUTS

COMPONENTS = 4


@stored("PixelwiseNetwork")
class PixelNetwork:
    """The weights of `pixelwise`: `layers` holds the GLU layers, and then the output layer."""

    layers: tuple[Array, ...]

    @classmethod
    def start(cls, width: int, depth: int, rng: np.random.Generator) -> "PixelNetwork":
        """Initialize `depth` random GLU layers, and an output that is one fixed mixture."""
        sizes = [INPUTS] + [width + 1] * (depth - 1)
        output = np.zeros((3 * COMPONENTS, width + 1), np.float32)
        output[2 * COMPONENTS :, -1] = np.linspace(-0.4, 0.7, COMPONENTS)
        return cls((*(random_weights(2 * width, size, 0.7, rng) for size in sizes), output))

    def astype(self, dtype: type) -> "PixelNetwork":
        """A copy of the network, with its weights in this floating-point type."""
        return PixelNetwork(tuple(layer.astype(dtype) for layer in self.layers))

    def output(self, inputs: Array) -> Array:
        """The mixtures' logits, means and log sds (12, N), for (I, N) inputs."""
        states, _ = self._hidden(inputs)
        return self.layers[-1] @ states[-1]

    def probabilities_and_gradients(
        self, inputs: Array, lower: Array, upper: Array
    ) -> tuple[Array, list[Array]]:
        """P(lower < t < upper) (N,), and the gradient of −Σ log P in each layer."""
        states, halves = self._hidden(inputs)
        output = (self.layers[-1] @ states[-1]).astype(float)
        probabilities, grad_output = interval_probabilities(output, lower, upper)
        grad_output = grad_output.astype(inputs.dtype)
        gradients = [grad_output @ states.pop().T]
        grad_h = self.layers[-1][:, :-1].T @ grad_output
        for layer in reversed(self.layers[:-1]):
            grad_halves = glu_gradient(halves.pop(), grad_h)
            gradients.append(grad_halves @ states.pop().T)
            if states:
                grad_h += layer[:, :-1].T @ grad_halves
        return probabilities, gradients[::-1]

    def _hidden(self, inputs: Array) -> tuple[list[Array], list[Array]]:
        """The input of every layer, and the two halves of every GLU."""
        states = [inputs]
        halves = []
        for layer in self.layers[:-1]:
            halves.append(layer @ states[-1])
            state = np.empty((len(layer) // 2 + 1, inputs.shape[1]), inputs.dtype)
            glu(halves[-1], out=state[:-1])
            if len(states) > 1:
                state[:-1] += states[-1][:-1]
            state[-1] = 1
            states.append(state)
        return states, halves
