"""Columns as a mixture sees them: numbers as scores of their ranks, and categories as codes."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

import numpy as np
from scipy.special import gammaln, ndtri, stdtrit

from gauss_cli.core.numerics import Array


class Side(IntEnum):
    """A column's part in I(X; Y | Z)."""

    X = 0
    Y = 1
    Z = 2


@dataclass(frozen=True)
class Variable:
    """A column without gaps. `levels` (N,) numbers its distinct values from 0, in their order."""

    levels: Array
    is_category: bool
    side: Side

    @classmethod
    def of(cls, values: Array, is_category: bool, side: Side) -> "Variable":
        """The same for any monotone map of the (N,) values, and for any names of categories."""
        _, firsts, levels = np.unique(values, return_index=True, return_inverse=True)
        if is_category:
            return cls(firsts.argsort().argsort()[levels], is_category, side)
        mirrored = levels.max() - levels
        return cls(min(levels, mirrored, key=np.ndarray.tobytes), is_category, side)

    @property
    def count(self) -> int:
        """The number of its distinct values."""
        return int(self.levels.max()) + 1

    def ranks(self, rng: np.random.Generator) -> Array:
        """A permutation of range(N). Ties are broken at random, which keeps all information."""
        return np.argsort(self.levels + rng.random(len(self.levels))).argsort()


@dataclass(frozen=True)
class View:
    """`scores` (d, N) follow Student's t with `nu` degrees of freedom, or N(0, 1) if that is ∞.

    Attributes:
        codes: The categories, (c, N).
        shares: For each column of codes, the share of all rows that has each code.
        sides: The `Side` of each row of `scores`, and then of `codes`.
    """

    scores: Array
    codes: Array
    shares: list[Array]
    sides: Array
    nu: float

    def rows(self, chosen: Array) -> "View":
        """The rows under an (N,) mask."""
        scores, codes = (own.compress(chosen, axis=1) for own in (self.scores, self.codes))
        return replace(self, scores=scores, codes=codes)

    def log_marginals(self) -> Array:
        """The sum of the scores' own log densities, (N,)."""
        return log_student(self.scores.astype(float) ** 2, 1, self.nu).sum(axis=0)


def view_of(variables: list[Variable], ranks: list[Array], are_codes: Array, nu: float) -> View:
    """The variables with their (N,) ranks. Those under the mask `are_codes` lose their order."""
    rows = len(ranks[0])
    numbers = np.flatnonzero(~are_codes)
    categories = np.flatnonzero(are_codes)
    scores = _quantiles(rows, nu)[np.array(ranks)[numbers]]
    codes = np.array([variable.levels for variable in variables])[categories]
    sides = np.array([variable.side for variable in variables])[np.r_[numbers, categories]]
    return View(scores, codes, [np.bincount(own) / rows for own in codes], sides, nu)


@lru_cache(maxsize=16)
def _quantiles(rows: int, nu: float) -> Array:
    levels = (np.arange(rows) + 0.5) / rows
    return (ndtri(levels) if nu == np.inf else stdtrit(nu, levels)).astype(np.float32)


def log_student(squares: Array, size: int, nu: float) -> Array:
    """The log density of a standard t in `size` dimensions, at these squared lengths."""
    if nu == np.inf:
        return squares * -0.5 - float(size * np.log(2 * np.pi) / 2)
    height = gammaln((nu + size) / 2) - gammaln(nu / 2) - size * np.log(nu * np.pi) / 2
    return float(height) - (nu + size) / 2 * np.log(1 + squares / nu)
