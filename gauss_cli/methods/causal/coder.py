"""The probabilities of an image's pixels under `causal`, with online adaptation to the image.

A linear correction ΔW · f is added to the network's output, where f is its last state and its
inputs. After each line of the image, ΔW takes a damped Newton step on that line's discrete
log-likelihood. A decoder could take the same steps, so they cost no bits.
"""

import numpy as np
from scipy.linalg import solve

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.core.numerics.mixture_head import interval_probabilities
from gauss_cli.methods.causal.context import Context, from_first_pixel
from gauss_cli.methods.causal.network import BLOCK_PIXELS, Network

# A value's weight decays to 1/e after this many newer values.
MEMORY_VALUES = 20_000
# The trained weights count as much as this many values, in every direction of f.
PRIOR_VALUES = 1000
# The fraction of a full Newton step that is taken.
STEP = 0.25
# Keeps an output that hardly matters from taking huge steps.
MIN_CURVATURE = 0.02


class Coder:
    """The adaptive state of `causal` during one pass over one image."""

    def __init__(self, context: Context, network: Network) -> None:
        self._context = context
        self._network = network.astype(np.dtype(np.float32))
        self._geometry = context.geometry(np.dtype(np.float32))
        outputs = len(network.layers[-1])
        features = network.width + self._geometry.inputs
        self._correction = np.zeros((outputs, features), np.float32)
        # Sums over the values so far: of 1, of f fᵀ, and of each output's squared gradient.
        self._count = 0.0
        self._scatter = np.zeros((features, features))
        self._squares = np.zeros(outputs)
        self._gradient = np.zeros((outputs, features))

    def probabilities(self, rows: Array, places: Array, below: Array, above: Array) -> Array:
        """The probabilities (N, M) of the pixel intervals [x − below, x + above] at (M,) `places`.

        Each is F_i(t_i at x + above) − F_i(t_i at x − below). A target t is linear in its own
        pixel, with the slope σ g / (s · unit).
        """
        context = self._context
        bands = context.shape.bands
        # Subtract the first pixel first, since float32 would lose a faint patch on a large offset.
        rows = from_first_pixel(rows, bands).astype(np.float32)
        found = np.empty(below.shape)
        for block in blocks(len(rows), BLOCK_PIXELS // rows.shape[1]):
            view, targets = context.view_with_targets(rows[block])
            wanted = np.arange(targets.size).reshape(targets.shape)[:, places - bands].ravel()
            output, trace = self._network.run(view.inputs, targets, self._geometry.memories, wanted)
            state = trace.states[-1][: self._network.width]
            features = np.vstack([state, trace.inputs[:, wanted]])
            output += self._correction @ features

            slopes = view.factors[:, places - bands] * context.gains[places] / context.unit
            true_targets = targets[:, places - bands]
            ends = np.stack(
                [true_targets - slopes * below[block], true_targets + slopes * above[block]]
            )
            lower, upper = np.sort(ends.reshape(2, -1), axis=0)
            probabilities, grad_output = interval_probabilities(output.astype(float), lower, upper)
            found[block] = probabilities.reshape(true_targets.shape)
            self._accumulate(features, grad_output.astype(np.float32))
        return found

    def _accumulate(self, features: Array, grad_output: Array) -> None:
        decay = np.exp(-features.shape[1] / MEMORY_VALUES)
        self._count = decay * self._count + features.shape[1]
        self._scatter = decay * self._scatter + features @ features.T
        self._squares = decay * self._squares + np.square(grad_output).sum(axis=1)
        self._gradient += grad_output @ features.T

    def learn(self) -> None:
        """Adapt the output layer to the latest pixels, by a Kronecker-factored Newton step."""
        if not self._count:
            return
        curvatures = self._squares / self._count + MIN_CURVATURE
        scatter = self._scatter + PRIOR_VALUES * np.eye(len(self._scatter))
        step = solve(scatter, self._gradient.T, assume_a="pos").T / curvatures[:, None]
        self._correction -= (STEP * step).astype(np.float32)
        self._gradient[...] = 0
