"""The Adam optimiser, and SOAP, which runs Adam in the eigenbases of the gradients."""

from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array

MOMENTUM = 0.9
SQUARE_DECAY = 0.99
COVARIANCE_DECAY = 0.98


class Adam:
    """Adam (Kingma & Ba 2015) for one array. `vars()` of it is its whole state."""

    def __init__(self, like: Array) -> None:
        self.mean = np.zeros_like(like)
        self.square = np.zeros_like(like)
        self.steps = 0

    def move(self, gradient: Array, rate: float) -> Array:
        """The update to subtract from the parameters: rate · mean / √square, bias-corrected."""
        self.steps += 1
        self.mean += (1 - MOMENTUM) * (gradient - self.mean)
        self.square += (1 - SQUARE_DECAY) * (gradient**2 - self.square)
        correction = (1 - SQUARE_DECAY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        return rate * correction * self.mean / (np.sqrt(self.square) + 1e-8)

    def restore(self, state: dict[str, Any]) -> None:
        """Restore the optimiser from a saved state."""
        vars(self).update(state)


class RotatedAdam(Adam):
    """SOAP: Adam on Lᵀ G R for a matrix G, with L and R the eigenvectors of GGᵀ and GᵀG."""

    def __init__(self, like: Array) -> None:
        super().__init__(like)
        self.left = np.eye(len(like), dtype=like.dtype)
        self.right = np.eye(like.shape[1], dtype=like.dtype)
        self.left_covariance = 0 * self.left
        self.right_covariance = 0 * self.right

    def move(self, gradient: Array, rate: float) -> Array:
        """Adam's update in the two eigenbases, rotated back to the original coordinates."""
        self.left_covariance *= COVARIANCE_DECAY
        self.left_covariance += gradient @ gradient.T
        self.right_covariance *= COVARIANCE_DECAY
        self.right_covariance += gradient.T @ gradient
        # The eigenbases are costly to compute, and change quickly only at first.
        if self.steps % (10 if self.steps < 100 else 50) == 5:
            self._update_bases()
        rotated = self.left.T @ gradient @ self.right
        return self.left @ (super().move(rotated, rate) @ self.right.T)

    def _update_bases(self) -> None:
        """Recompute the eigenbases, and rotate Adam's moment estimates into them."""
        left = _eigenvectors(self.left_covariance)
        right = _eigenvectors(self.right_covariance)
        left_rotation = left.T @ self.left
        right_rotation = self.right.T @ right
        self.mean = left_rotation @ self.mean @ right_rotation
        self.square = left_rotation**2 @ self.square @ right_rotation**2
        self.left = left
        self.right = right


def _eigenvectors(covariance: Array) -> Array:
    return np.ascontiguousarray(np.linalg.eigh(covariance).eigenvectors)
