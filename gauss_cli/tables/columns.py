"""Numeric column types. Each converts values that were read to cells, and cells to output.

A cell is one float: a number, a date in days or seconds, or a category index. A missing value is
NaN, and an unseen category is −1. Models other than `masked` get the cells encoded, with missing
values imputed.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.numerics import Array, summary
from gauss_cli.tables.categories import Category


@dataclass(frozen=True)
class Number:
    """A column of real numbers, with statistics of its training values.

    Attributes:
        median: The value with which missing values are imputed.
        sd: The standard deviation, against which the scale of new rows is checked.
        range: The smallest and largest value. Samples stay within it.
        decimals: The number of decimals that all values had, if any. Samples are rounded to it.
        has_gaps: Whether any training value was missing.
        marks: Quantiles, for detecting drift.
        counts: The numbers of training rows below, at and between those quantiles.
        atoms: The point masses, each with the CDF below and at it. None in older files.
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
        """Summarize a column of (N,) floats, with NaN for missing values."""
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(name, has_gaps=True)
        return cls(name, has_gaps=len(present) < len(values), **summary.summary_of(present))

    def with_format(self, kind: str) -> Self:
        """This column with the date format of the type string `kind`. Numbers have none."""
        return self

    @property
    def robust_spread(self) -> float:
        """The smaller of the sd and the 5% to 95% range, which a long tail can't inflate."""
        return min(self.sd, self.marks[-2] - self.marks[1]) if len(self.marks) > 3 else self.sd

    def tally(self, cells: Array) -> Array:
        """Count new (N,) values below, at and between the training quantiles."""
        return summary.tally(cells[~np.isnan(cells)], self.marks)

    @property
    def details(self) -> str:
        """The range and median of the training values, as text for the column overview."""
        if self.range is None:
            return f"median {self.median:.4g}, sd {self.sd:.4g}"
        low, high = self.range
        spread = f"{low:.8g} to {high:.8g}, median {self.median:.8g}"
        return spread if low < high else f"only {low:.8g}"

    @property
    def encoded_names(self) -> list[str]:
        """The names of the encoded columns. A number stays one column, under its own name."""
        return [self.name]

    def cells(self, values: Array) -> Array:
        """Convert (N,) values that were read to cells, so that 0.30000000000000004 becomes 0.3."""
        if self.decimals is None:
            return values
        rounded = self.rounded(values)
        noise = summary.FLOAT_NOISE * max(map(abs, self.range or [0]))
        return np.where(np.abs(rounded - values) <= noise, rounded, values)

    def parse(self, text: str) -> float:
        """The number that a user typed, or NaN if the text is not a number."""
        try:
            return float(text)
        except ValueError:
            return np.nan

    def encode(self, cells: Array) -> Array:
        """Impute the missing values among (N,) cells with the training median."""
        return np.where(np.isnan(cells), self.median, cells)

    def decode(self, encoded: Array) -> Array:
        """Convert an encoded (N, 1) block back to (N,) cells."""
        return encoded[:, 0]

    def rounded(self, cells: Array) -> Array:
        """Round cells to the decimals of the training values."""
        return cells if self.decimals is None else cells.round(self.decimals) + 0.0

    def on_atoms(self, cells: Array, levels: Array) -> Array:
        """Replace each of (N,) cells by a point mass, if its CDF level falls within that mass."""
        for value, before, after in self.atoms or ():
            cells = np.where((before <= levels) & (levels < after), value, cells)
        return cells

    def admits(self, cells: Array) -> Array:
        """Whether each of (N,) cells is in range or, for a discrete column, one of its values."""
        values, befores, afters = np.reshape(self.atoms or [], (-1, 3)).T
        if np.isclose((afters - befores).sum(), 1):
            return np.isin(cells, values)
        low, high = self.range or (-np.inf, np.inf)
        return (low <= cells) & (cells <= high)

    def typed(self, cells: Array) -> pa.Array:
        """Convert cells to a typed Arrow array for Parquet or pandas, with nulls where missing."""
        return pa.array(cells, from_pandas=True)

    def formatted(self, cells: Array) -> pa.Array:
        """Convert cells to an Arrow array for a text file, formatted like the training table."""
        return self.typed(cells)


class Integer(Number):
    """A column of whole numbers."""

    type: ClassVar = "integer"

    def typed(self, cells: Array) -> pa.Array:
        """Convert cells to an Arrow array of int64, with nulls where missing."""
        return super().typed(cells.round().clip(-(2**62), 2**62)).cast(pa.int64(), safe=False)


Column = Number | Category
