"""Encodes columns for the mixture: numbers as scores of their ranks, categories as indices."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import gammaln, ndtri, stdtrit

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.variables import Side, Variable


@dataclass(frozen=True)
class View:
    """One encoding of the columns, to which a mixture can be fitted.

    Attributes:
        scores: The numeric columns (d, N), transformed to follow Student's t.
        codes: The category indices, (c, N).
        frequencies: For each categorical column, the fraction of all rows in each category.
        sides: The `Side` of each row of `scores`, and then of `codes`.
        nu: The degrees of freedom of the scores. Infinity means N(0, 1).
    """

    scores: Array
    codes: Array
    frequencies: list[Array]
    sides: Array
    nu: float

    def rows(self, chosen: Array) -> "View":
        """The rows that an (N,) mask selects."""
        scores, codes = (a.compress(chosen, axis=1) for a in (self.scores, self.codes))
        return replace(self, scores=scores, codes=codes)

    def scores_on(self, sides: list[Side]) -> Array:
        """The scores (k, N) of the numeric columns on these sides."""
        return self.scores[np.isin(self.sides[: len(self.scores)], sides)]

    def log_marginals(self, sides: list[Side]) -> Array:
        """The sum of the marginal log densities (N,) of the scores on these sides."""
        return log_student(self.scores_on(sides).astype(float) ** 2, 1, self.nu).sum(axis=0)


def view_of(variables: list[Variable], ranks: list[Array], are_codes: Array, nu: float) -> View:
    """Encode variables by their (N,) ranks, or as categories where `are_codes` is true."""
    rows = len(ranks[0])
    numbers = np.flatnonzero(~are_codes)
    categories = np.flatnonzero(are_codes)
    scores = _quantiles(rows, nu)[np.array(ranks)[numbers]]
    codes = np.array([variable.levels for variable in variables])[categories]
    sides = np.array([variable.side for variable in variables])[np.r_[numbers, categories]]
    return View(scores, codes, [np.bincount(column) / rows for column in codes], sides, nu)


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
