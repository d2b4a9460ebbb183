"""A table's typed columns together: from its cells to a model's rows, and back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa

from gauss_cli.core import limits
from gauss_cli.core.errors import setting
from gauss_cli.core.numerics import Array
from gauss_cli.tables.columns import TYPES, UNSEEN, Category, Column, Integer, Number, fit_column
from gauss_cli.tables.form import Form
from gauss_cli.tables.formats.layout import KnownLayout

PLAIN_FIELDS = ("imputes", "keeps_cells", "rows")
# What rounding may do to a number: these shares of its column's sd, and of its own size.
SD_TOLERANCE, SIZE_TOLERANCE = 1e-3, 1e-6


@dataclass(frozen=True)
class Schema:
    """All that is learned from the training rows before any model is.

    `imputes` says that commands take rows with gaps by default. If it `keeps_cells`, a model's row
    has a cell for each feature; otherwise categories are indicators, and gaps are filled. `rows`
    counts the training rows, and is 0 in files that didn't.
    """

    form: Form
    columns: list[Column]
    imputes: bool = False
    keeps_cells: bool = False
    target: Number | None = None
    rows: int = 0

    @classmethod
    def fit(
        cls, form: Form, features: list[Array], imputes: bool, keeps_cells: bool = False
    ) -> "Schema":
        """From the training rows' features, each (N,) floats or words."""
        columns = list(map(fit_column, form.names, form.kinds, features))
        schema = cls(form, columns, imputes or keeps_cells, keeps_cells, rows=len(features[0]))
        advice = f"List columns with very many categories under {setting('drop')}."
        limits.check(
            schema.width, limits.TABLE_COLUMNS, "columns, with one for each category,", advice
        )
        limits.check(
            schema.width * len(features[0]), limits.TABLE_CELLS, "cells, likewise,", advice
        )
        return schema

    @classmethod
    def of_numbers(cls, width: int, names: Sequence[str] = ()) -> "Schema":
        """That of an array, of whose values nothing is known."""
        form = Form.of_numbers(width, names)
        return cls(form, [Number(name) for name in form.names])

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Schema":
        """The inverse of `to_tree`."""
        form = Form(**tree["form"] | {"layout": KnownLayout(**tree["form"].get("layout", {}))})
        columns = list(map(_column, tree["columns"]))
        target = cast(Number, _column(tree["target"])) if "target" in tree else None
        plain = {key: tree[key] for key in PLAIN_FIELDS if key in tree}
        return cls(form, columns, target=target, **plain)

    def to_tree(self) -> dict[str, Any]:
        """As the store takes it."""
        tree = {"form": asdict(self.form)} | {key: getattr(self, key) for key in PLAIN_FIELDS}
        target = {"target": _fields(self.target)} if self.target else {}
        return tree | target | {"columns": list(map(_fields, self.columns))}

    def of_cells(self) -> "Schema":
        """The same columns, for a model that takes cells."""
        return replace(self, imputes=True, keeps_cells=True)

    def with_answer(self, answer: Column) -> "Schema":
        """The schema in which the label or the target is one more column, the last."""
        columns = [*self.columns, answer]
        return replace(self, form=self.form.with_answer(), columns=columns, target=None)

    @property
    def has_indicators(self) -> bool:
        """Whether a model's columns are other than the features."""
        return bool(self.form.categorical) and not self.keeps_cells

    @property
    def coded_names(self) -> list[str]:
        """The names of the columns that a model sees."""
        if self.keeps_cells:
            return self.form.names
        return [name for column in self.columns for name in column.coded_names]

    @property
    def widths(self) -> list[int]:
        """How many of those each feature has."""
        return [1 if self.keeps_cells else len(column.coded_names) for column in self.columns]

    @property
    def width(self) -> int:
        """How many there are in all."""
        return sum(self.widths)

    @property
    def is_indicator(self) -> Array:
        """Which of them belong to categories."""
        return np.repeat([isinstance(column, Category) for column in self.columns], self.widths)

    @property
    def tolerances(self) -> Array:
        """How far each of them may lie from a value that it should have."""
        own = [
            SD_TOLERANCE * column.sd + SIZE_TOLERANCE * abs(column.median) or SIZE_TOLERANCE
            if isinstance(column, Number)
            else 0.5
            for column in self.columns
        ]
        return np.repeat(own, self.widths)

    def after_coding(self) -> "Schema":
        """That of the rows that `apply` wrote, in which categories are numbers."""
        numbers = Schema.of_numbers(self.width, self.coded_names)
        if self.has_indicators:
            return replace(numbers, form=replace(numbers.form, layout=self.form.layout))
        return replace(numbers, form=replace(self.form, categorical=[], types=[]))

    def encode(self, features: list[Array]) -> tuple[Array, Array]:
        """A model's rows (N, d), and the cells (N, features) that they were coded from."""
        cells = np.empty((len(features[0]), len(features)))
        for j, (column, values) in enumerate(zip(self.columns, features, strict=True)):
            cells[:, j] = column.cells(values)
        return self.coded(cells), cells

    def coded(self, cells: Array) -> Array:
        """A model's rows."""
        if self.keeps_cells:
            return cells
        return np.column_stack([c.encode(v) for c, v in zip(self.columns, cells.T, strict=True)])

    def decode(self, x: Array) -> Array:
        """The cells of a model's rows."""
        if self.keeps_cells:
            return x
        blocks = np.hsplit(x, np.cumsum(self.widths)[:-1])
        return np.column_stack([c.decode(b) for c, b in zip(self.columns, blocks, strict=True)])

    def are_unseen(self, cells: Array) -> Array:
        """Which cells are categories that training never saw."""
        return (cells == UNSEEN) & [isinstance(column, Category) for column in self.columns]

    def snapped(self, x: Array, clips: bool = True) -> Array:
        """A model's rows with whole categories, and numbers on their decimals and in range."""
        cells = self.decode(x).copy()
        for column, own in zip(self.columns, cells.T, strict=True):
            if isinstance(column, Number) and column.range:
                own[:] = column.rounded(own.clip(*column.range) if clips else own)
        return self.coded(cells)

    def shown(self, cells: Array, as_text: bool) -> list[pa.Array]:
        """The columns of cells, for a text file or with their types."""
        pairs = zip(self.columns, cells.T, strict=True)
        return [column.spelled(own) if as_text else column.typed(own) for column, own in pairs]

    def unrounded(self) -> "Schema":
        """The schema that shows an integer column's fractions."""
        columns = [Number(c.name) if isinstance(c, Integer) else c for c in self.columns]
        return replace(self, columns=columns)


def _fields(column: Column) -> dict[str, Any]:
    return {"type": column.type} | asdict(column)


def _column(fields: dict[str, Any]) -> Column:
    return TYPES[fields["type"]](**{key: fields[key] for key in fields if key != "type"})
