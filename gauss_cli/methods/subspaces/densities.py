"""The densities of `ISA` (Hyvärinen & Hoyer 2000) and `nested` (Sinz & Bethge 2010).

Responses y are (N, n), group after group. Group g has n_g of them, and t_g is their log p_g-norm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import (
    gammainc,
    gammaincc,
    gammainccinv,
    gammaincinv,
    gammaln,
    logsumexp,
    softmax,
)

from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.numerics import Array
from gauss_cli.methods.lp.distributions import (
    GeneralizedNormal,
    LpSpherical,
    log_norm,
    log_surface,
    unit_variance_scale,
)
from gauss_cli.methods.lp.mixture import RadiusMixture
from gauss_cli.methods.lp.radial import RadialMap


def in_groups(y: Array, sizes: Sequence[int] | Array) -> list[Array]:
    """Split (N, n) responses into each group's (N, n_g) columns."""
    return np.hsplit(y, np.cumsum(sizes)[:-1])


def log_norms(y: Array, sizes: Array, exponents: Array) -> Array:
    """The log Lp norm t of each group of responses, of shape (N, K)."""
    return np.column_stack(list(map(log_norm, in_groups(y, sizes), exponents)))


def log_root_surface(sizes: Array, p: float) -> float:
    """log [Π_g Γ(n_g / p) / (p^(K−1) Γ(n / p))]: what the root adds to the groups' surfaces."""
    return gammaln(sizes / p).sum() - (len(sizes) - 1) * np.log(p) - gammaln(sizes.sum() / p)


@stored("Subspaces")
class Subspaces:
    """Independent groups, each Lp-spherical with a radial map of its own."""

    groups: tuple[RadialMap, ...]

    @property
    def sizes(self) -> Array:
        """The number of responses n_g in each group, (K,)."""
        return np.array([group.source.n for group in self.groups])

    @property
    def exponents(self) -> Array:
        """The exponent p_g of each group's norm, (K,)."""
        return np.array([group.p for group in self.groups])

    def log_density(self, y: Array) -> Array:
        """The log density of (N, n) responses, which is the sum over the groups, (N,)."""
        return np.sum(self._each(RadialMap.log_density, y), axis=0)

    def cost(self, t: Array) -> tuple[Array, Array]:
        """−log density (N,) from the log norms (N, K), and its gradient in them."""
        sources = [group.source for group in self.groups]
        costs = [
            -source.log_density_at(log_radius)
            for source, log_radius in zip(sources, t.T, strict=True)
        ]
        slopes = [
            s.mixture.distribution.log_density_slope(log_radius)
            for s, log_radius in zip(sources, t.T, strict=True)
        ]
        return np.sum(costs, axis=0), self.sizes - np.column_stack(slopes)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) responses, each group independently."""
        return np.hstack([group.sample(count, rng) for group in self.groups])

    def forward(self, y: Array) -> Array:
        """Transform each group of (N, n) responses to its p-generalized Normal."""
        return np.hstack(self._each(RadialMap.forward, y))

    def inverse(self, z: Array) -> Array:
        """Transform (N, n) outputs back to responses, group by group."""
        return np.hstack(self._each(RadialMap.inverse, z))

    def log_determinant(self, y: Array) -> Array:
        """log |det ∂z/∂y|, (N,)."""
        return np.sum(self._each(RadialMap.log_determinant, y), axis=0)

    def output_distributions(self) -> Distributions:
        """The outputs' marginal distributions: a p-generalized Normal for each group."""
        return [
            distribution for group in self.groups for distribution in group.output_distributions()
        ]

    def _each(self, method: Callable[[RadialMap, Array], Array], y: Array) -> list[Array]:
        return list(map(method, self.groups, in_groups(y, self.sizes)))


@stored("Nested")
class Nested:
    """An Lp-nested density: p(y) = mixture(f) · exp(Σ_g n_g b_g − n f) / S.

    f = log Σ_g exp(p (t_g + b_g)) / p is the log norm of the groups' norms. S is the product of the
    groups' surfaces and the root's. The `offsets` b give each group a scale, since whitening takes
    its own away.
    """

    sizes: Array
    exponents: Array
    offsets: Array
    p: float
    mixture: RadiusMixture

    def log_density(self, y: Array) -> Array:
        """The log density of (N, n) responses, of shape (N,)."""
        return -self.cost(log_norms(y, self.sizes, self.exponents))[0]

    def cost(self, t: Array) -> tuple[Array, Array]:
        """−log density (N,) from the log norms (N, K), and its gradient in them."""
        f = self._root_norm(t + self.offsets)
        n = self.sizes.sum()
        surface = log_root_surface(self.sizes, self.p) + sum(
            map(log_surface, self.sizes, self.exponents)
        )
        costs = (
            n * f - self.mixture.distribution.log_density(f) + surface - self.sizes @ self.offsets
        )
        weights = softmax(self.p * (t + self.offsets), axis=1)
        return costs, (n - self.mixture.distribution.log_density_slope(f))[:, None] * weights

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count, n) responses. The groups' fractions of the norm^p are Dirichlet(n_g / p)."""
        fractions = rng.dirichlet(self.sizes / self.p, count).clip(1e-300)
        t = self.mixture.sample(count, rng)[:, None] + np.log(fractions) / self.p - self.offsets
        pairs = zip(self.sizes, self.exponents, strict=True)
        y = np.hstack([GeneralizedNormal(n, p, 1.0).sample(count, rng) for n, p in pairs])
        return self._scaled(y, t - log_norms(y, self.sizes, self.exponents))

    def forward(self, y: Array) -> Array:
        """Transform (N, n) responses: a radial map of the root, and then one for each group."""
        return self._groups.forward(self._apart(y)[0])

    def inverse(self, z: Array) -> Array:
        """Transform (N, n) outputs back to responses."""
        apart = self._groups.inverse(z)
        f = self._root_norm(log_norms(apart, self.sizes, self.exponents))
        return self._scaled(apart, self._root.log_gain_back(f)[:, None] - self.offsets)

    def log_determinant(self, y: Array) -> Array:
        """log |det ∂z/∂y|, (N,)."""
        apart, f = self._apart(y)
        at_root = self.sizes @ self.offsets + self._root.log_determinant_at(f)
        return at_root + self._groups.log_determinant(apart)

    def output_distributions(self) -> Distributions:
        """The outputs' marginal distributions: a p-generalized Normal for each group."""
        return self._groups.output_distributions()

    def _root_norm(self, t: Array) -> Array:
        return logsumexp(self.p * t, axis=1) / self.p

    def _scaled(self, y: Array, log_gains: Array) -> Array:
        return y * np.repeat(np.exp(log_gains), self.sizes, axis=1)

    def _apart(self, y: Array) -> tuple[Array, Array]:
        f = self._root_norm(log_norms(y, self.sizes, self.exponents) + self.offsets)
        return self._scaled(y, self._root.log_gain(f)[:, None] + self.offsets), f

    @cached_property
    def _root(self) -> RadialMap:
        return RadialMap(LpSpherical(int(self.sizes.sum()), self.p, self.mixture))

    @cached_property
    def _groups(self) -> Subspaces:
        """The distribution of the groups after the root's radial map has made them independent."""
        distributions: list[Any] = [LogGamma(n / self.p, self.p) for n in self.sizes]
        return Subspaces(
            tuple(map(RadialMap, map(LpSpherical, self.sizes, self.exponents, distributions)))
        )


@dataclass(frozen=True)
class LogGamma:
    """The distribution of t, where exp(p t) / s is Gamma(`shape`) and s gives unit variance."""

    shape: float
    p: float

    @property
    def distribution(self) -> "LogGamma":
        """This distribution itself. `RadiusMixture` has a property of the same name."""
        return self

    def log_density(self, t: Array) -> Array:
        """The log density at (N,) log radii t, of shape (N,)."""
        gamma = self._gamma(t)
        return np.log(self.p) + self.shape * np.log(gamma) - gamma - gammaln(self.shape)

    def log_cdf(self, t: Array) -> Array:
        """log P(T ≤ t)."""
        return np.log(gammainc(self.shape, self._gamma(t)))

    def log_survival(self, t: Array) -> Array:
        """log P(T > t)."""
        return np.log(gammaincc(self.shape, self._gamma(t)))

    def ends(self, log_tail: float) -> Array:
        """The lower and the upper quantile whose tail has the log probability `log_tail`."""
        gammas = [inverse(self.shape, np.exp(log_tail)) for inverse in (gammaincinv, gammainccinv)]
        return np.log(unit_variance_scale(self.p) * np.array(gammas)) / self.p

    def _gamma(self, t: Array) -> Array:
        return np.exp(self.p * t) / unit_variance_scale(self.p)
