"""Maps each independent output of a model to N(0, 1), through its known CDF."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.special import ndtr, ndtri

from gauss_cli.core.models.protocols import Invertible
from gauss_cli.core.numerics import Array

# Groups of adjacent columns: the number of columns, and their symmetric scipy distribution.
Distributions = list[tuple[int, Any]]
# Beyond this tail probability the map continues as a logarithm, so that it stays invertible.
TAIL = 1e-20


@runtime_checkable
class HasOutputDistributions(Invertible, Protocol):
    """An invertible map whose outputs have known marginal distributions."""

    @property
    def dc_spread(self) -> Array:
        """The square root of the covariance of the leading DC outputs, which are Gaussian."""

    def output_distributions(self) -> Distributions:
        """The distributions of the outputs that follow the DC (patch mean) outputs, in order."""


@dataclass(frozen=True)
class Standardized:
    """g_j = Φ⁻¹(F_j(z_j)), for the `model`'s outputs z and their CDFs F. DC is whitened."""

    model: HasOutputDistributions

    def forward(self, x: Array) -> Array:
        """Transform (N, D) rows to N(0, I)."""
        dc, z = np.hsplit(self.model.forward(x), [len(self._spread)])
        return np.hstack([dc @ np.linalg.inv(self._spread), self._by_distribution(_to_normal, z)])

    def inverse(self, g: Array) -> Array:
        """Transform (N, D) standard normal rows back to data."""
        dc, g = np.hsplit(g, [len(self._spread)])
        return self.model.inverse(
            np.hstack([dc @ self._spread, self._by_distribution(_from_normal, g)])
        )

    @property
    def _spread(self) -> Array:
        return invertible(self.model.dc_spread)

    def _by_distribution(self, function: Callable[[Any, Array], Array], rows: Array) -> Array:
        counts, distributions = zip(*self.model.output_distributions(), strict=True)
        parts = np.hsplit(np.abs(rows), np.cumsum(counts)[:-1])
        return np.sign(rows) * np.hstack(list(map(function, distributions, parts)))


def invertible(dc_spread: Array) -> Array:
    """Add a small ridge to the DC spread matrix, so that it inverts even if a DC is constant."""
    return dc_spread + np.eye(len(dc_spread)) * (1e-9 * np.trace(dc_spread) or 1)


def _to_normal(distribution: Any, magnitudes: Array) -> Array:
    end = distribution.isf(TAIL)
    return np.log(np.maximum(magnitudes / end, 1)) - ndtri(
        distribution.sf(np.minimum(magnitudes, end))
    )


def _from_normal(distribution: Any, magnitudes: Array) -> Array:
    end = -ndtri(TAIL)
    return distribution.isf(ndtr(-np.minimum(magnitudes, end))) * np.exp(
        np.maximum(magnitudes - end, 0)
    )
