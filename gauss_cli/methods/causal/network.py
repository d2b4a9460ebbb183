"""The network of `causal`, with its gradient. Arrays are (channels, N) for N = B · P pixels.

h = GLU(W₀ f), with GLU(a, b) = clip(a, 0, 3) · b. In each block every pixel writes a message v
from h and its own target, reads a weighted mean m of the earlier pixels' messages, and gains
GLU(W [h; 1; m]). The last h gives a mixture of Gaussians for the pixel's target.
"""

from dataclasses import dataclass, field

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.layers import TYPICAL_SIZE, glu, glu_gradient, random_weights, squash

COMPONENTS = 5
MESSAGES = 24
# A block of this many pixels stays in cache.
BLOCK_PIXELS = 2**11


@dataclass
class Trace:
    """The activations that backpropagation needs: each layer's input and its GLU's two halves."""

    inputs: Array
    cues: Array
    memories: Array
    states: list[Array] = field(default_factory=list)
    halves: list[Array] = field(default_factory=list)


@stored("CausalNetwork")
class Network:
    """The weights of `causal`: `layers` holds W₀, each block's V and W, and the output layer."""

    layers: tuple[Array, ...]

    @classmethod
    def start(cls, inputs: int, width: int, depth: int, rng: np.random.Generator) -> "Network":
        """Initialize random float32 weights, for which the output is one fixed mixture."""
        layers = [random_weights(2 * width, inputs, 0.7, rng)]
        for _ in range(depth):
            layers.append(random_weights(2 * MESSAGES, width + 1, 1.0, rng))
            layers.append(random_weights(2 * width, width + 1 + MESSAGES, 0.7, rng))
        output = np.zeros((3 * COMPONENTS, width + 1))
        output[2 * COMPONENTS :, -1] = np.linspace(-0.7, 0.7, COMPONENTS)
        return cls(tuple(layer.astype(np.float32) for layer in [*layers, output]))

    @property
    def width(self) -> int:
        """The number of channels in h."""
        return len(self.layers[0]) // 2

    @property
    def blocks(self) -> list[tuple[Array, Array]]:
        """The message weights V and the update weights W of each block."""
        return list(zip(self.layers[1:-1:2], self.layers[2:-1:2], strict=True))

    def astype(self, dtype: np.dtype) -> "Network":
        """The same network with its weights in another floating-point type."""
        return Network(tuple(layer.astype(dtype, copy=False) for layer in self.layers))

    def run(
        self, inputs: Array, targets: Array, memories: Array, wanted: Array | slice = slice(None)
    ) -> tuple[Array, Trace]:
        """The forward pass: mixture parameters (15, N) from inputs (I, B, P) and targets (B, P).

        The last block's result is read by no other pixel, so it runs on the `wanted` ones alone.
        """
        trace = Trace(inputs.reshape(len(inputs), -1), cues_of(targets.ravel()), memories)
        state = self.advance(self.layers[0], trace.inputs, None, trace.halves)
        for writing, updating in self.blocks:
            messages = self.messages(writing, state, trace.cues)
            memory = state[self.width + 1 :].reshape(2, -1, targets.shape[1])
            np.matmul(messages.reshape(memory.shape), memories, out=memory)
            if updating is self.layers[-2]:
                state = state[:, wanted]
            trace.states.append(state)
            state = self.advance(updating, state, state, trace.halves)
        if not self.blocks:
            state = state[:, wanted]
        trace.states.append(state)
        return self.output(state), trace

    def advance(
        self, weights: Array, inputs: Array, state: Array | None, halves: list[Array]
    ) -> Array:
        """One GLU layer. Returns the next state [h + GLU(weights · inputs); 1; space for m].

        The GLU's activations are appended to `halves`, for backpropagation.
        """
        width = self.width
        both = weights @ inputs
        halves.append(both)
        following = np.empty((width + 1 + MESSAGES, inputs.shape[1]), inputs.dtype)
        glu(both, out=following[:width])
        if state is not None:
            following[:width] += state[:width]
        following[width] = 1
        return following

    def messages(self, writing: Array, state: Array, cues: Array) -> Array:
        """The vector that a pixel passes to later ones: v = a · cues + b, for (a, b) = V [h; 1].

        The result has shape (24, N).
        """
        both = writing @ state[: self.width + 1]
        slopes = both[:MESSAGES].reshape(2, 2, MESSAGES // 4, -1)
        slopes *= cues
        both[:MESSAGES] += both[MESSAGES:]
        return both[:MESSAGES]

    def output(self, state: Array) -> Array:
        """The mixtures' logits, means and log sds, (15, N), from the last state."""
        return self.layers[-1] @ state[: self.width + 1]

    def gradients(self, trace: Trace, grad_output: Array) -> list[Array]:
        """Backpropagate the output's gradient to each layer's weights. It consumes the trace."""
        width = self.width
        pixels = trace.memories.shape[1]
        gradients = [grad_output @ trace.states.pop()[: width + 1].T]
        grad_h = self.layers[-1][:, :width].T @ grad_output
        for writing, updating in reversed(self.blocks):
            state = trace.states.pop()
            grad_halves = glu_gradient(trace.halves.pop(), grad_h)
            grad_state = updating.T @ grad_halves
            grad_h += grad_state[:width]
            grad_both = np.empty((2 * MESSAGES, grad_h.shape[1]), grad_h.dtype)
            grad_slopes, grad_messages = grad_both.reshape(2, 2, 2, MESSAGES // 4, -1)
            grad_memory = grad_state[width + 1 :].reshape(2, -1, pixels)
            np.matmul(grad_memory, trace.memories.mT, out=grad_messages.reshape(grad_memory.shape))
            np.multiply(grad_messages, trace.cues, out=grad_slopes)
            grad_h += writing[:, :width].T @ grad_both
            gradients += [grad_halves @ state.T, grad_both @ state[: width + 1].T]
        gradients.append(glu_gradient(trace.halves.pop(), grad_h) @ trace.inputs.T)
        return gradients[::-1]


def cues_of(targets: Array) -> Array:
    """What later pixels learn of (N,) residuals t: squash(t) and its centred size, (2, 1, N)."""
    squashed = squash(targets.copy())
    return np.stack([squashed, np.abs(squashed) - TYPICAL_SIZE])[:, None]
