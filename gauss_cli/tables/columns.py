"""The types of columns. Each takes what was read to cells, and cells back to what users see.

A cell is one float: a number, a date's days or seconds, or a category's place. A gap is NaN, and a
category that training never saw is −1. Models other than `masked` get cells coded without gaps.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.numerics import Array, summary
from gauss_cli.tables.categories import Category


@dataclass(frozen=True)
class Number:
    """Its `median` fills its gaps, and the scale of new rows is checked against its `sd`.

    Samples keep to its training `range`, and to the `decimals` that all its values had, if any.
    Its `counts` are the training rows below, at and between its `marks`, which are quantiles.
    Its `atoms` are the values that have a probability of their own, with the CDF around each.
    Older files don't have those.
    """

    type: ClassVar = "number"

    name: str
    median: float = 0.0
    sd: float = 0.0
    range: list[float] | None = None
    decimals: int | None = None
    has_gaps: bool = False
    marks: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    atoms: list[list[float]] | None = None

    @classmethod
    def fit(cls, name: str, values: Array) -> Self:
        """From (N,) floats, with NaN for gaps."""
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(name, has_gaps=True)
        return cls(name, has_gaps=len(present) < len(values), **summary.summary_of(present))

    def with_format(self, kind: str) -> Self:
        """The column as a table has it whose reading found this type."""
        return self

    @property
    def robust_spread(self) -> float:
        """Its sd, or the range of its inner marks where a long tail makes that the smaller."""
        return min(self.sd, self.marks[-2] - self.marks[1]) if len(self.marks) > 3 else self.sd

    def tally(self, cells: Array) -> Array:
        """The `counts` of other (N,) cells, without their gaps."""
        return summary.tally(cells[~np.isnan(cells)], self.marks)

    @property
    def details(self) -> str:
        """A few words on its training values."""
        if self.range is None:
            return f"median {self.median:.4g}, sd {self.sd:.4g}"
        low, high = self.range
        spread = f"{low:.8g} to {high:.8g}, median {self.median:.8g}"
        return spread if low < high else f"only {low:.8g}"

    @property
    def encoded_names(self) -> list[str]:
        """Its name, since a number stays one column."""
        return [self.name]

    def cells(self, values: Array) -> Array:
        """From the (N,) values that were read, of which a 0.30000000000000004 may mean 0.3."""
        if self.decimals is None:
            return values
        rounded = self.rounded(values)
        noise = summary.FLOAT_NOISE * max(map(abs, self.range or [0]))
        return np.where(np.abs(rounded - values) <= noise, rounded, values)

    def parse(self, text: str) -> float:
        """The cell that a user typed, or NaN if it is none."""
        try:
            return float(text)
        except ValueError:
            return np.nan

    def encode(self, cells: Array) -> Array:
        """The values (N,) without gaps."""
        return np.where(np.isnan(cells), self.median, cells)

    def decode(self, encoded: Array) -> Array:
        """The (N,) cells of an (N, 1) block."""
        return encoded[:, 0]

    def rounded(self, cells: Array) -> Array:
        """With the decimals of training."""
        return cells if self.decimals is None else cells.round(self.decimals) + 0.0

    def on_atoms(self, cells: Array, levels: Array) -> Array:
        """The (N,) cells, with an atom in place of each whose level of the CDF is that atom's."""
        for value, before, after in self.atoms or ():
            cells = np.where((before <= levels) & (levels < after), value, cells)
        return cells

    def admits(self, cells: Array) -> Array:
        """Which (N,) cells are in its range, and among its values if all of those are atoms."""
        values, befores, afters = np.reshape(self.atoms or [], (-1, 3)).T
        if np.isclose((afters - befores).sum(), 1):
            return np.isin(cells, values)
        low, high = self.range or (-np.inf, np.inf)
        return (low <= cells) & (cells <= high)

    def typed(self, cells: Array) -> pa.Array:
        """In a type that Parquet and data frames keep, with nulls for gaps."""
        return pa.array(cells, from_pandas=True)

    def formatted(self, cells: Array) -> pa.Array:
        """For a text file, as the training table had them."""
        return self.typed(cells)


class Integer(Number):
    """Whole numbers."""

    type: ClassVar = "integer"

    def typed(self, cells: Array) -> pa.Array:
        """int64."""
        return super().typed(cells.round().clip(-(2**62), 2**62)).cast(pa.int64(), safe=False)


Column = Number | Category
