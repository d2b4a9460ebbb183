"""Adam, which every training loop shares, and its variant in the gradients' own eigenbases."""

from typing import Any

import numpy as np

from gauss_cli.numerics import Array

MOMENTUM, MEMORY = 0.9, 0.99
COVARIANCE_MEMORY = 0.98


class Adam:
    """Adam (Kingma & Ba 2015) for one array. `vars()` of it is its whole state."""

    def __init__(self, like: Array) -> None:
        self.mean, self.square, self.steps = np.zeros_like(like), np.zeros_like(like), 0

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
    """SOAP: Adam on Lᵀ G R for a matrix G, with L and R the eigenvectors of GGᵀ and GᵀG."""

    def __init__(self, like: Array) -> None:
        super().__init__(like)
        self.left, self.right = (np.eye(side, dtype=like.dtype) for side in like.shape)
        self.left_covariance, self.right_covariance = 0 * self.left, 0 * self.right

    def move(self, gradient: Array, rate: float) -> Array:
        """Adam's move in the eigenbases, turned back."""
        self.left_covariance *= COVARIANCE_MEMORY
        self.left_covariance += gradient @ gradient.T
        self.right_covariance *= COVARIANCE_MEMORY
        self.right_covariance += gradient.T @ gradient
        # The bases change quickly at first, and are costly to find.
        if self.steps % (10 if self.steps < 100 else 50) == 5:
            self._refresh_bases()
        return self.left @ super().move(self.left.T @ gradient @ self.right, rate) @ self.right.T

    def _refresh_bases(self) -> None:
        left = np.ascontiguousarray(np.linalg.eigh(self.left_covariance).eigenvectors)
        right = np.ascontiguousarray(np.linalg.eigh(self.right_covariance).eigenvectors)
        turn_left, turn_right = left.T @ self.left, self.right.T @ right
        self.mean = turn_left @ self.mean @ turn_right
        self.square = turn_left**2 @ self.square @ turn_right**2
        self.left, self.right = left, right
