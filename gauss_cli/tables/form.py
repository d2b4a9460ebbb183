"""The column layout of a training table, so that a new table is read in the same way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.tables.formats.cells import Block, loose
from gauss_cli.tables.formats.layout import KnownLayout, open_sheet
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.options import TableLayout
from gauss_cli.tables.types import BOOLEAN, CATEGORY, UNDECLARED, types_in


@dataclass(frozen=True)
class Form:
    """The names, positions and roles of a training table's columns.

    Attributes:
        names: The features' names.
        positions: The features' positions among the table's `width` columns.
        named: Whether the table had a header.
        categorical: The names of the categorical features.
        label: The name of the label or, if there is a `target_type`, of the regression target.
        types: Each feature's type string, if any type was declared or inferred.
        ids: The positions and names of the identifier columns.
        found_categories: The categorical features that were inferred rather than declared.
        plain_words: Pairs of a column and a value of it that only looks like a missing value.
        zones: Pairs of a date column and the fields of its `Zones`.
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
    types: list[str] = field(default_factory=list)
    ids: list[tuple[int, str]] = field(default_factory=list)
    target_type: str | None = None
    found_categories: list[str] = field(default_factory=list)
    plain_words: list[tuple[str, str]] = field(default_factory=list)
    zones: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    @classmethod
    def of_numbers(cls, width: int, names: Sequence[str] = ()) -> "Form":
        """The layout of an array of `width` numeric columns, which may have names."""
        return cls(
            list(names or map(str, range(width))), list(range(width)), width, named=bool(names)
        )

    @property
    def kinds(self) -> list[str]:
        """Each feature's type string, such as `category` or `date:%d.%m.%Y`."""
        categorical = set(self.categorical)
        return self.types or [CATEGORY if n in categorical else UNDECLARED for n in self.names]

    def with_outcome(self) -> "Form":
        """This layout with the label or target as one more feature, the last."""
        name = self.label or "class"
        is_class = self.target_type is None
        position = self.width if self.label_position is None else self.label_position
        return replace(
            self,
            names=[*self.names, name],
            positions=[*self.positions, position],
            categorical=[*self.categorical, name] if is_class else self.categorical,
            types=[*self.kinds, CATEGORY if self.target_type is None else self.target_type],
            label=None,
            label_position=None,
            label_is_text=False,
            target_type=None,
        )

    def with_ids(self, features: Collection[int]) -> "Form":
        """This layout with some numeric features, given by index, turned into identifiers."""
        kept = [i for i in range(len(self.names)) if i not in features]
        return replace(
            self,
            names=[self.names[i] for i in kept],
            positions=[self.positions[i] for i in kept],
            types=[self.types[i] for i in kept] if self.types else [],
            ids=sorted([*self.ids, *((self.positions[i], self.names[i]) for i in features)]),
        )

    def outcome_in(self, sheet: Sheet) -> int | None:
        """The position of the label or target in a new sheet, or None if it is absent."""
        if self.label is None or self.label_position is None:
            return None
        if self.named and sheet.header:
            is_there = loose(self.label) in map(loose, sheet.names)
            return sheet.column(self.label) if is_there else None
        places = self.aligned_with(sheet)
        return places[self.label_position] if places else None

    def open(self, path: Path, layout: TableLayout) -> Sheet:
        """Open a new table with the training table's file layout, unless `layout` overrides it."""
        return open_sheet(path, layout, self.names if self.named else (), self.layout)

    def find_in(self, sheet: Sheet) -> list[int]:
        """The features' positions in a new sheet: by name, or by position if unambiguous."""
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
            numeric = sorted(sheet.numeric - sheet.ignored)
            if len(numeric) == self.width:
                return numeric
            raise InputError(
                f"has {len(numeric)} columns of numbers, but the model takes {self.width}."
            )
        raise InputError(
            f"has {sheet.width} columns, which can't be matched by name. Give it the training "
            f"table's {self.width} columns, or just its {len(self.names)} features, in their order."
        )

    def aligned_with(self, sheet: Sheet) -> list[int] | None:
        """The position in a new sheet of each training column, or None unless it has them all."""
        places = list(range(sheet.width))
        if sheet.width != self.width or sheet.ignored & set(self.positions):
            places = [j for j in places if j not in sheet.ignored]
        if len(places) != self.width:
            return None
        # Numbers where the training table had a text label mean that the columns are shifted.
        if self.label_is_text and places[self.label_position or 0] in sheet.numeric:
            return None
        return places

    def as_in(
        self,
        sheet: Sheet,
        positions: list[int],
        given: Mapping[str, str],
        years: Mapping[str, float],
    ) -> "Form":
        """This layout with the date formats of a new sheet.

        `years` are the mid-range years of the training dates, which fix the century of two-digit
        years.
        """
        years_by_position = {
            j: years.get(name) for j, name in zip(positions, self.names, strict=True)
        }
        kinds = types_in(
            sheet, dict(zip(positions, self.kinds, strict=True)), given, years_by_position
        )
        return replace(self, types=list(kinds.values()))

    def numeric_among(self, positions: list[int]) -> set[int]:
        """Those of the features' `positions` in a sheet that are read as numbers."""
        return {j for j, n in zip(positions, self.names, strict=True) if n not in self.categorical}

    def read(self, sheet: Sheet, block: Block, positions: list[int]) -> tuple[list[Array], Array]:
        """Parse a block's features to (B,) floats or strings, with a (B, d) mask of missing values.

        A missing value is NaN in numbers and dates, and the empty string in categories.
        """
        features = []
        missing_masks = []
        for j, name, kind in zip(positions, self.names, self.kinds, strict=True):
            if kind in (CATEGORY, BOOLEAN):
                strings = sheet.strings(block, j)
                literal_values = [word for column, word in self.plain_words if column == name]
                missing_masks.append(sheet.is_missing(strings, literal_values))
                features.append(np.where(missing_masks[-1], "", strings))
            else:
                spelling = kind.partition(":")[2]
                values = sheet.seconds(block, j, spelling) if spelling else sheet.numbers(block, j)
                features.append(values)
                missing_masks.append(np.isnan(values))
        return features, np.array(missing_masks).T
