"""The Gaussian kernel density estimate O, with its gradient."""

import numpy as np

from gauss_cli.numerics import Array, blocks

# Kernel values in a block, few enough to stay in cache.
BLOCK_VALUES = 2**17
# Smaller exponents give subnormal floats, which are many times slower to work with.
MIN_EXPONENT = np.float32(-60)


def silverman_factor(count: int, d: int) -> float:
    """f = (4 / ((d + 2) N))^(1/(d+4))."""
    return (4 / ((d + 2) * count)) ** (1 / (d + 4))


class KernelDensity:
    """O(z) = mean_i N(z; x_i, h² I) for (N, d) samples, summed exactly in float32 blocks."""

    def __init__(self, samples: Array, bandwidth: float) -> None:
        count, d = samples.shape
        self.bandwidth = bandwidth
        self._centre = samples.mean(axis=0)
        self._height = 1 / (count * (2 * np.pi * bandwidth**2) ** (d / 2))
        x = (samples - self._centre) / bandwidth
        # −½‖z − x‖² = [z, −½‖z‖², 1] · [x, 1, −½‖x‖²], so one product gives every exponent.
        augmented = np.column_stack([x, np.ones(count), -0.5 * (x**2).sum(axis=1)])
        self._samples = np.ascontiguousarray(augmented.T, dtype=np.float32)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The density (M,) and its gradient (M, d) at (M, d) points."""
        z = (points - self._centre) / self.bandwidth
        queries = np.column_stack([z, -0.5 * (z**2).sum(axis=1), np.ones(len(z))]).astype("f4")
        sums = np.zeros((len(z), z.shape[1] + 1))
        for columns in blocks(self._samples.shape[1], 2048):
            samples = np.ascontiguousarray(self._samples[:, columns])
            moments = np.ascontiguousarray(samples[:-1].T)
            floor = np.full(samples.shape[1], MIN_EXPONENT)
            for block in blocks(len(z), BLOCK_VALUES // samples.shape[1]):
                kernel = queries[block] @ samples
                np.maximum(kernel, floor, out=kernel)
                sums[block] += np.exp(kernel, out=kernel) @ moments
        sums *= self._height
        return sums[:, -1], (sums[:, :-1] - z * sums[:, -1:]) / self.bandwidth
