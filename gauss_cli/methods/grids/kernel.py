"""The Gaussian kernel density estimate O, with its gradient."""

import numpy as np

from gauss_cli.core.numerics import Array, blocks

# Kernel values in a block, few enough to stay in cache.
BLOCK_VALUES = 2**17
GROUP_ROWS = 512
# In bandwidths. Farther out, a kernel is below the float32 rounding of its own peak.
REACH = 6.0
# Smaller exponents give subnormal floats, which are many times slower to work with.
MIN_EXPONENT = np.float32(-60)


def silverman_factor(count: int, d: int) -> float:
    """Silverman's bandwidth factor f = (4 / ((d + 2) N))^(1/(d+4))."""
    return (4 / ((d + 2) * count)) ** (1 / (d + 4))


class KernelDensity:
    """O(z) = mean_i N(z; x_i, h² I) for (N, d) samples, in float32.

    Samples are grouped with their neighbours, and a point skips the groups that are out of reach.
    """

    def __init__(self, samples: Array, bandwidth: float) -> None:
        count, d = samples.shape
        self.bandwidth = bandwidth
        self._centre = samples.mean(axis=0)
        self._height = 1 / (count * (2 * np.pi * bandwidth**2) ** (d / 2))
        self._groups = _groups((samples - self._centre) / bandwidth)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The density (M,) and its gradient (M, d) at (M, d) points."""
        z = (points - self._centre) / self.bandwidth
        queries = np.column_stack([z, -0.5 * (z**2).sum(axis=1), np.ones(len(z))]).astype("f4")
        sums = np.zeros((len(z), z.shape[1] + 1))
        for group in self._groups:
            near = group.reaches(z)
            sums[near] += group.sums(queries[near])
        sums *= self._height
        return sums[:, -1], (sums[:, :-1] - z * sums[:, -1:]) / self.bandwidth


class _Group:
    """A group of nearby (n, d) samples x, in units of the bandwidth."""

    def __init__(self, x: Array) -> None:
        self._lower = x.min(axis=0)
        self._upper = x.max(axis=0)
        # −½‖z − x‖² = [z, −½‖z‖², 1] · [x, 1, −½‖x‖²], so one product gives every exponent.
        augmented = np.column_stack([x, np.ones(len(x)), -0.5 * (x**2).sum(axis=1)]).astype("f4")
        self._samples = augmented.T.copy()
        self._moments = augmented[:, :-1].copy()
        self._floor = np.full(len(x), MIN_EXPONENT)

    def reaches(self, z: Array) -> Array:
        """The indices of the (M, d) points within REACH of the samples' bounding box."""
        offsets = z - z.clip(self._lower, self._upper)
        return np.flatnonzero(np.einsum("mj,mj->m", offsets, offsets) < REACH**2)

    def sums(self, queries: Array) -> Array:
        """Σ_i exp(−½‖z − x_i‖²) [x_i, 1], of shape (M, d + 1), for rows [z, −½‖z‖², 1]."""
        sums = np.empty((len(queries), self._moments.shape[1]), np.float32)
        for block in blocks(len(queries), BLOCK_VALUES // len(self._moments)):
            kernel = queries[block] @ self._samples
            np.maximum(kernel, self._floor, out=kernel)
            sums[block] = np.exp(kernel, out=kernel) @ self._moments
        return sums


def _groups(x: Array) -> list[_Group]:
    """Split (N, d) samples recursively along their widest axis, into groups of nearby ones."""
    if len(x) <= GROUP_ROWS:
        return [_Group(x)]
    order = np.argsort(x[:, np.ptp(x, axis=0).argmax()])
    return [group for half in np.array_split(order, 2) for group in _groups(x[half])]
