"""A relation: one column less a linear combination of others, which leaves a remainder.

Sums, orders and trends are all such. Cells are (N, d), with NaN for each gap.
"""

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.calendar import CalendarPart

# A remainder under this share of its terms is the rounding of floats.
FLOAT_NOISE = 1e-13


@stored("Effect")
class Effect:
    """A function of a category, or of a `part` of a date: lines between `heights` at `knots`.

    The first height is 0, and so is that of any category that isn't among the knots.
    """

    column: int
    part: CalendarPart | None
    knots: Array
    heights: Array

    def of(self, cells: Array) -> Array:
        """Its values, (N,)."""
        values = self.part.of(cells) if self.part else cells[:, self.column]
        return np.interp(values, self.knots, self.heights, right=0)


@stored("Relation")
class Relation:
    """remainder = Σ slope · column + Σ effects + offset.

    The first of its `columns` is its owner, with the slope 1. The rest is rounded to the owner's
    `decimals`, so that owner and remainder stand for each other exactly.

    Attributes:
        offset: Only a trend has one. A sum's slopes are ±1, but for the units of dates.
        limits: The least and the greatest remainder that a drawn or filled cell may leave.
        narrows: For each of the columns, whether the remainder is much narrower than it.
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
        """The column that it stands for."""
        return int(self.columns[0])

    @property
    def source_columns(self) -> list[int]:
        """The columns that it follows from, the owner first."""
        return list(dict.fromkeys([*self.columns.tolist(), *(e.column for e in self.effects)]))

    @property
    def is_sum(self) -> bool:
        """Whether it is a sum or an order, and not a trend that least squares fitted."""
        return self.offset is None

    def slope(self, j: int) -> float:
        """That of column j, or 0."""
        return float(self.slopes[self.columns == j].sum())

    def determines(self, j: int) -> bool:
        """Whether column j is better computed from the remainder than drawn by itself."""
        is_narrowed = j in self.columns[np.flatnonzero(self.narrows)]
        return is_narrowed and all(effect.column != j for effect in self.effects)

    def rest(self, cells: Array, j: int) -> Array:
        """The (N,) sum without column j's term, which is NaN where another member is."""
        total = np.full(len(cells), self.offset or 0.0)
        for column, slope in zip(self.columns, self.slopes, strict=True):
            if column != j:
                total += slope * cells[:, column]
        for effect in self.effects:
            total += effect.of(cells)
        return total

    def of(self, cells: Array) -> Array:
        """The remainders, (N,)."""
        dependent_values = cells[:, self.dependent]
        rest = self.rest(cells, self.dependent)
        if self.decimals is not None:
            return (dependent_values + rest.round(self.decimals)).round(self.decimals) + 0.0
        size = np.abs(cells[:, self.columns] * self.slopes).sum(axis=1)
        return np.where(
            np.abs(dependent_values + rest) <= FLOAT_NOISE * size, 0, dependent_values + rest
        )

    def is_violated(self, cells: Array) -> Array:
        """Which of the rows are outside its limits, (N,)."""
        residuals = self.of(cells)
        return (residuals < self.limits[0]) | (residuals > self.limits[1])

    def bounds(self, j: int, lows: Array, highs: Array) -> tuple[Array, Array]:
        """The (N,) ends within which column j keeps the limits of a sum.

        Its T columns lie between `lows` and `highs`, each (N, T).
        """
        terms = np.sort([lows * self.slopes, highs * self.slopes], axis=0)
        smallest, largest = terms[:, :, self.columns != j].sum(axis=2)
        low, high = np.sort(
            np.array([self.limits[0] - largest, self.limits[1] - smallest]) / self.slope(j), axis=0
        )
        return low, high
