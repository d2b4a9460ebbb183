"""Linear relations between columns: sums, order constraints and trends.

Each defines a residual: one dependent column minus a linear combination of others. Cells are
(N, d), with NaN for missing values.
"""

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.calendar import CalendarPart

# A residual below this fraction of its terms is floating-point error.
FLOAT_NOISE = 1e-13


@stored("Effect")
class Effect:
    """An additive effect of a category or a calendar feature: piecewise linear between `knots`.

    The first of the `heights` is 0, and so is the effect of any category that is not a knot.
    """

    column: int
    part: CalendarPart | None
    knots: Array
    heights: Array

    def of(self, cells: Array) -> Array:
        """The effect's value for each of (N, d) rows, (N,)."""
        values = self.part.of(cells) if self.part else cells[:, self.column]
        return np.interp(values, self.knots, self.heights, right=0)


@stored("Relation")
class Relation:
    """A linear relation: residual = Σ slope · column + Σ effects + offset.

    The first of `columns` is the dependent column, with slope 1. The sum of the other terms is
    rounded to that column's `decimals`, so that the column and the residual determine each other
    exactly.

    Attributes:
        offset: The intercept. Only a trend has one. A sum's slopes are ±1, up to date units.
        limits: The smallest and largest residual that a sampled or imputed row may have.
        narrows: For each of `columns`, whether the residual has much less entropy than it.
    """

    columns: Array
    slopes: Array
    decimals: int | None
    offset: float | None = None
    effects: tuple[Effect, ...] = ()
    limits: tuple[float, float] = (-np.inf, np.inf)
    narrows: tuple[bool, ...] = ()

    @property
    def dependent(self) -> int:
        """The index of the dependent column, which the residual replaces."""
        return int(self.columns[0])

    @property
    def source_columns(self) -> list[int]:
        """The indices of all columns in the relation, the dependent column first."""
        return list(dict.fromkeys([*self.columns.tolist(), *(e.column for e in self.effects)]))

    @property
    def is_sum(self) -> bool:
        """Whether this is a sum or an order constraint, rather than a least-squares trend."""
        return self.offset is None

    def slope(self, j: int) -> float:
        """The coefficient of column j in the residual, or 0 if it has none."""
        return float(self.slopes[self.columns == j].sum())

    def determines(self, j: int) -> bool:
        """Whether column j should be computed from the residual, rather than drawn directly."""
        is_narrowed = j in self.columns[np.flatnonzero(self.narrows)]
        return is_narrowed and all(effect.column != j for effect in self.effects)

    def rest(self, cells: Array, j: int) -> Array:
        """The residual (N,) without column j's term. It is NaN where another term is missing."""
        total = np.full(len(cells), self.offset or 0.0)
        for column, slope in zip(self.columns, self.slopes, strict=True):
            if column != j:
                total += slope * cells[:, column]
        for effect in self.effects:
            total += effect.of(cells)
        return total

    def of(self, cells: Array) -> Array:
        """The residual of each of (N, d) rows, (N,)."""
        dependent_values = cells[:, self.dependent]
        rest = self.rest(cells, self.dependent)
        if self.decimals is not None:
            return (dependent_values + rest.round(self.decimals)).round(self.decimals) + 0.0
        size = np.abs(cells[:, self.columns] * self.slopes).sum(axis=1)
        return np.where(
            np.abs(dependent_values + rest) <= FLOAT_NOISE * size, 0, dependent_values + rest
        )

    def is_violated(self, cells: Array) -> Array:
        """Whether each row's residual is outside the relation's limits, (N,)."""
        residuals = self.of(cells)
        return (residuals < self.limits[0]) | (residuals > self.limits[1])

    def bounds(self, j: int, lows: Array, highs: Array) -> tuple[Array, Array]:
        """The (N,) lower and upper bounds on column j that keep a sum within its limits.

        The relation's T columns are known to lie between `lows` and `highs`, each (N, T).
        """
        terms = np.sort([lows * self.slopes, highs * self.slopes], axis=0)
        smallest, largest = terms[:, :, self.columns != j].sum(axis=2)
        low, high = np.sort(
            np.array([self.limits[0] - largest, self.limits[1] - smallest]) / self.slope(j), axis=0
        )
        return low, high
