"""Adam, and its variants in the gradients' own eigenbases."""

from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array

MOMENTUM = 0.9
MEMORY = 0.99
COVARIANCE_MEMORY = 0.98


class Adam:
    """Adam (Kingma & Ba 2015) for one array. `vars()` of it is its whole state."""

    def __init__(self, like: Array) -> None:
        self.mean = np.zeros_like(like)
        self.square = np.zeros_like(like)
        self.steps = 0

    def move(self, gradient: Array, rate: float) -> Array:
        """What to subtract from the parameters: rate · mean / √square, corrected for bias."""
        self.steps += 1
        self.mean += (1 - MOMENTUM) * (gradient - self.mean)
        self.square += (1 - MEMORY) * (gradient**2 - self.square)
        correction = (1 - MEMORY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        return rate * correction * self.mean / (np.sqrt(self.square) + 1e-8)

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a saved state."""
        vars(self).update(state)


class RotatedAdam(Adam):
    """Adam on G R for a matrix G, with R the eigenvectors of GᵀG: one side of SOAP."""

    def __init__(self, like: Array) -> None:
        super().__init__(like)
        self.right = np.eye(like.shape[1], dtype=like.dtype)
        self.right_covariance = 0 * self.right

    def move(self, gradient: Array, rate: float) -> Array:
        """Adam's move in the eigenbasis, turned back."""
        self.right_covariance *= COVARIANCE_MEMORY
        self.right_covariance += gradient.T @ gradient
        if self._is_due():
            old = self.right
            self.right = _eigenvectors(self.right_covariance)
            turn = old.T @ self.right
            self.mean = self.mean @ turn
            self.square = self.square @ turn**2
        return super().move(gradient @ self.right, rate) @ self.right.T

    def _is_due(self) -> bool:
        """The bases change quickly at first, and are costly to find."""
        return self.steps % (10 if self.steps < 100 else 50) == 5


class TwiceRotatedAdam(RotatedAdam):
    """SOAP: Adam on Lᵀ G R, with L the eigenvectors of GGᵀ too."""

    def __init__(self, like: Array) -> None:
        super().__init__(like)
        self.left = np.eye(len(like), dtype=like.dtype)
        self.left_covariance = 0 * self.left

    def move(self, gradient: Array, rate: float) -> Array:
        """Adam's move in both eigenbases, turned back."""
        self.left_covariance *= COVARIANCE_MEMORY
        self.left_covariance += gradient @ gradient.T
        if self._is_due():
            old = self.left
            self.left = _eigenvectors(self.left_covariance)
            turn = self.left.T @ old
            self.mean = turn @ self.mean
            self.square = turn**2 @ self.square
        return self.left @ super().move(self.left.T @ gradient, rate)


def _eigenvectors(covariance: Array) -> Array:
    return np.ascontiguousarray(np.linalg.eigh(covariance).eigenvectors)
