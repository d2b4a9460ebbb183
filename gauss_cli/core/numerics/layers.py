"""The layers that the networks of pixels share. Arrays are (channels, N) for N pixels."""

import numpy as np

from gauss_cli.core.numerics import Array

MAX_GATE = 3.0
# The mean of |squash(a)|, roughly. Subtracting it centres an input.
TYPICAL_SIZE = 0.8


def squash(values: Array) -> Array:
    """φ(a) = a / √(1 + 0.2 a²), in place."""
    root = np.square(values)
    root *= 0.2
    root += 1
    values /= np.sqrt(root, out=root)
    return values


def random_weights(rows: int, columns: int, gain: float, rng: np.random.Generator) -> Array:
    """A float32 matrix of normal weights with the sd gain / √columns."""
    return rng.normal(0, gain / np.sqrt(columns), (rows, columns)).astype(np.float32)


def glu(halves: Array, out: Array) -> None:
    """The gated linear unit clip(a, 0, 3) · b, of (2C, N) `halves` [a; b], into (C, N) `out`.

    The gates a are clipped in place, as `glu_gradient` expects them.
    """
    gates, values = halves.reshape(2, *out.shape)
    np.multiply(gates.clip(0, MAX_GATE, out=gates), values, out=out)


def glu_gradient(halves: Array, grad_result: Array) -> Array:
    """Backpropagate a (C, N) gradient through a GLU, to its (2C, N) gates and values."""
    gates, values = halves.reshape(2, *grad_result.shape)
    grad_halves = np.empty_like(halves)
    grad_gates, grad_values = grad_halves.reshape(2, *grad_result.shape)
    np.multiply(gates, grad_result, out=grad_values)
    np.multiply(values, grad_result, out=grad_gates)
    grad_gates *= (gates > 0) & (gates < MAX_GATE)
    return grad_halves
