"""The columns of a question I(X; Y | Z), and the numeric features that describe them."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from gauss_cli.core import calendar
from gauss_cli.core.numerics import Array

# A numeric column with at most this many values may also be treated as categorical.
FEW_VALUES = 16
# Only this many of a column's most frequent categories get an indicator feature.
MAX_INDICATORS = 32
COSINES = (2, 3, 4)


class Side(IntEnum):
    """A column's role in I(X; Y | Z)."""

    X = 0
    Y = 1
    Z = 2


@dataclass(frozen=True)
class Variable:
    """A column without missing values.

    Attributes:
        values: The (N,) numbers or category indices. A date is in seconds since 1970.
        levels: Each value's index among the sorted distinct values, (N,).
    """

    values: Array
    levels: Array
    side: Side
    is_category: bool = False
    is_date: bool = False

    @classmethod
    def of(
        cls, values: Array, side: Side, is_category: bool = False, is_date: bool = False
    ) -> "Variable":
        """Encode (N,) values. Monotone transforms and renamed categories give the same levels."""
        _, firsts, levels = np.unique(values, return_index=True, return_inverse=True)
        if is_category:
            levels = firsts.argsort().argsort()[levels]
        elif not is_date and (levels.max() - levels).tobytes() < levels.tobytes():
            values = -values
            levels = levels.max() - levels
        return cls(values, levels, side, is_category, is_date)

    def rows(self, chosen: Array) -> "Variable":
        """The variable on the rows that an (N,) mask selects."""
        levels = np.unique(self.levels[chosen], return_inverse=True)[1]
        return replace(self, values=self.values[chosen], levels=levels)

    @cached_property
    def counts(self) -> Array:
        """The number of rows with each level."""
        return np.bincount(self.levels)

    @property
    def count(self) -> int:
        """The number of distinct values."""
        return len(self.counts)

    @property
    def is_unordered(self) -> bool:
        """Whether the order of the values is meaningless: it is categorical or binary."""
        return self.is_category or self.count <= 2

    def ranks(self, rng: np.random.Generator) -> Array:
        """A permutation of range(N). Ties are broken at random, which keeps all information."""
        return np.argsort(self.levels + rng.random(len(self.levels))).argsort()

    @cached_property
    def quantiles(self) -> Array:
        """The empirical CDF (N,) at each value, with tied values at their mean rank."""
        return ((self.counts.cumsum() - self.counts / 2) / len(self.levels))[self.levels]

    @cached_property
    def scores(self) -> Array:
        """The normal scores Φ⁻¹(rank), (N,). Tied values get the mean of their ranks' scores."""
        sums = np.add.reduceat(normal_scores(len(self.levels)), self.counts.cumsum() - self.counts)
        return (sums / self.counts)[self.levels]

    def indicators(self) -> Array:
        """One-hot columns (N, K) for the most frequent levels."""
        frequent = np.argsort(-self.counts, kind="stable")[:MAX_INDICATORS]
        return (self.levels[:, None] == frequent).astype(float)

    def linear_features(self) -> Array:
        """The normal scores (N, 1), or the indicators (N, K) of more than two categories."""
        return self.indicators() if self.is_category and self.count > 2 else self.scores[:, None]

    def nonlinear_features(self) -> Array:
        """Features (N, k) for non-monotone dependence: cos(jπ · quantile), and any calendar's."""
        if self.is_unordered:
            return np.empty((len(self.levels), 0))
        features = [np.cos(np.pi * np.outer(self.quantiles, COSINES[: self.count - 2]))]
        for part in self.calendar_parts():
            features += [part.linear_features(), part.nonlinear_features()]
        return np.hstack(features)

    def calendar_parts(self) -> list["Variable"]:
        """A date's weekday, time of day and day of the year, if it spans two of those cycles."""
        if not self.is_date:
            return []
        cycles = [(calendar.minute, 1), (calendar.weekday, 7), (calendar.day_of_year, 360)]
        parts = [
            Variable.of(field(self.values), self.side, is_category=field is calendar.weekday)
            for field, days in cycles
            if np.ptp(self.values) >= 2 * days * calendar.DAY
        ]
        return [part for part in parts if part.count > 1]


def on_side(variables: list[Variable], side: Side) -> list[Variable]:
    """The variables that have this role."""
    return [variable for variable in variables if variable.side is side]


def normal_scores(rows: int) -> Array:
    """Φ⁻¹((i + ½) / N) for i in range(N)."""
    return ndtri((np.arange(rows) + 0.5) / rows)


def combinations_of(variables: list[Variable]) -> Array:
    """Number the distinct rows of some variables from 0, (N,)."""
    combined = variables[0].levels
    for variable in variables[1:]:
        combined = np.unique(combined * variable.count + variable.levels, return_inverse=True)[1]
    return combined


def standardized(columns: Array) -> Array:
    """(N, k) columns with mean 0 and variance 1. Constant columns become 0."""
    centred = columns - columns.mean(axis=0)
    sds = centred.std(axis=0)
    return centred / np.where(sds > 1e-9 * np.abs(columns).max(axis=0), sds, np.inf)


def principal_components(columns: Array, max_count: int) -> Array:
    """The leading principal components of (N, k) columns, with mean 0 and variance 1."""
    centred = columns - columns.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = np.flatnonzero(variances > 1e-8 * variances[-1])[::-1][:max_count]
    return centred @ axes[:, kept] / np.sqrt(variances[kept])
