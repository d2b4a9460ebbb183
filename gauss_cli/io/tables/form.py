"""Where a training table had its features, so that another table is read in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gauss_cli.errors import InputError
from gauss_cli.io.tables.cells import Block
from gauss_cli.io.tables.layout import KnownLayout, open_sheet
from gauss_cli.io.tables.sheet import Sheet
from gauss_cli.numerics import Array
from gauss_cli.options import TableLayout


@dataclass(frozen=True)
class Form:
    """The features' `names` and `positions` in a table of `width` columns.

    `named` says whether that table had a header. `categorical` holds the names of the features
    that are categories.
    """

    names: list[str]
    positions: list[int]
    width: int
    named: bool
    categorical: list[str] = field(default_factory=list)
    label: str | None = None
    label_position: int | None = None
    label_is_text: bool = False
    layout: KnownLayout = field(default_factory=KnownLayout)

    @classmethod
    def of_numbers(cls, width: int, names: Sequence[str] = ()) -> "Form":
        """The columns of an array, which may have names."""
        return cls(
            list(names or map(str, range(width))), list(range(width)), width, named=bool(names)
        )

    def open(self, path: Path, layout: TableLayout) -> Sheet:
        """Another table, read as the training table was unless it or `layout` says otherwise."""
        return open_sheet(path, layout, self.names if self.named else (), self.layout)

    def find_in(self, sheet: Sheet) -> list[int]:
        """By name where both tables have a header; otherwise only where positions are certain."""
        if self.named and sheet.header:
            exact = {name: j for j, name in enumerate(sheet.names)}
            is_plain = len(exact) == sheet.width
            return [exact[n] if is_plain and n in exact else sheet.column(n) for n in self.names]
        if places := self.aligned_with(sheet):
            return [places[j] for j in self.positions]
        present = [j for j in range(sheet.width) if j not in sheet.ignored]
        if len(present) == len(self.names):
            return present
        if self == Form.of_numbers(self.width):
            # A model of an array takes a table's numbers, whatever text stands beside them.
            if len(numeric := sorted(sheet.numeric - sheet.ignored)) == self.width:
                return numeric
            raise InputError(
                f"has {len(numeric)} columns of numbers, but the model takes {self.width}."
            )
        raise InputError(
            f"has {sheet.width} columns, which can't be matched by name. Give it the training "
            f"table's {self.width} columns, or just its {len(self.names)} features, in their order."
        )

    def aligned_with(self, sheet: Sheet) -> list[int] | None:
        """Where the sheet has each column of the training table, if it has them all."""
        places = list(range(sheet.width))
        if sheet.width != self.width or sheet.ignored & set(self.positions):
            places = [j for j in places if j not in sheet.ignored]
        if len(places) != self.width:
            return None
        # Numbers in the place of a label in words mean that the columns have moved.
        if self.label_is_text and places[self.label_position or 0] in sheet.numeric:
            return None
        return places

    def numeric_among(self, positions: list[int]) -> set[int]:
        """Those of the features' positions in some sheet that are read as numbers."""
        return {j for j, n in zip(positions, self.names, strict=True) if n not in self.categorical}

    def read(self, sheet: Sheet, block: Block, positions: list[int]) -> tuple[list[Array], Array]:
        """A block's features, each as (B,) floats or words, and where their gaps are, (B, d).

        A gap is NaN among numbers, and an empty word among categories.
        """
        numeric, features, gaps = self.numeric_among(positions), [], []
        for j in positions:
            if j in numeric:
                features.append(sheet.numbers(block, j))
                gaps.append(np.isnan(features[-1]))
            else:
                words = sheet.words(block, j)
                gaps.append(sheet.are_gaps(words))
                features.append(np.where(gaps[-1], "", words))
        return features, np.array(gaps).T
