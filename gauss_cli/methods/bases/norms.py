"""The Lp norms of whitened responses, and the first paper's unit of loss."""

import numpy as np

from gauss_cli.core.models.whitening import BLOCK
from gauss_cli.core.numerics import Array, blocks


class Norms:
    """Computes log ‖y‖_p of whitened float32 rows for any p, from their stored log |y|.

    The constructor overwrites `y`, to save the memory of a copy.
    """

    def __init__(self, y: Array) -> None:
        self.n = y.shape[1]
        self._log_sizes = y
        self._peaks = np.empty(len(y), np.float32)
        for block in blocks(len(y), BLOCK):
            logs = np.abs(y[block], out=y[block])
            logs += np.float32(1e-30)
            np.log(logs, out=logs)
            # With each row's largest entry factored out, no power overflows.
            self._peaks[block] = logs.max(axis=1)
            logs -= self._peaks[block, None]

    def __call__(self, p: float) -> Array:
        sums = np.empty(len(self._peaks))
        ones = np.ones(self.n, np.float32)
        buffer = np.empty((BLOCK, self.n), np.float32)
        for block in blocks(len(sums), BLOCK):
            logs = self._log_sizes[block]
            powers = np.multiply(logs, np.float32(p), out=buffer[: len(logs)])
            sums[block] = np.exp(powers, out=powers) @ ones
        return self._peaks + np.log(sums) / p


def bits_per_component(log_densities: Array, n: int) -> float:
    """The average log-loss (ALL): the mean of −log₂ density, divided by the dimension n."""
    return float(-log_densities.mean(dtype=float) / (n * np.log(2)))
