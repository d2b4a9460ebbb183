"""A table's typed columns together: from its cells to a model's rows, and back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gauss_cli import limits
from gauss_cli.data.columns import TYPES, Category, Column, Number
from gauss_cli.errors import setting
from gauss_cli.io.tables.form import Form
from gauss_cli.io.tables.layout import KnownLayout
from gauss_cli.numerics import Array


@dataclass(frozen=True)
class Schema:
    """All that is learned from the training rows before any model is.

    `imputes` says that training filled gaps, so that commands do so too by default.
    """

    form: Form
    columns: list[Column]
    imputes: bool = False

    @classmethod
    def fit(cls, form: Form, features: list[Array], imputes: bool) -> "Schema":
        """From the training rows' features, each (N,) floats or words."""
        columns = [
            Category.fit(name, values) if name in form.categorical else Number.fit(name, values)
            for name, values in zip(form.names, features, strict=True)
        ]
        schema = cls(form, columns, imputes)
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
        columns = [TYPES[fields.pop("type")](**fields) for fields in map(dict, tree["columns"])]
        return cls(form, columns, tree["imputes"])

    def to_tree(self) -> dict[str, Any]:
        """As the store takes it."""
        return asdict(self) | {"columns": [{"type": c.type} | asdict(c) for c in self.columns]}

    @property
    def coded_names(self) -> list[str]:
        """The names of the columns that a model sees."""
        return [name for column in self.columns for name in column.coded_names]

    @property
    def widths(self) -> list[int]:
        """How many of those each feature has."""
        return [len(column.coded_names) for column in self.columns]

    @property
    def width(self) -> int:
        """How many there are in all."""
        return sum(self.widths)

    @property
    def is_indicator(self) -> Array:
        """Which of them belong to categories."""
        return np.repeat([isinstance(column, Category) for column in self.columns], self.widths)

    def after_coding(self) -> "Schema":
        """That of the rows that `apply` wrote, in which categories are numbers."""
        numbers = Schema.of_numbers(self.width, self.coded_names)
        form = (
            replace(numbers.form, layout=self.form.layout) if self.form.categorical else self.form
        )
        return replace(numbers, form=form)

    def encode(self, features: list[Array]) -> tuple[Array, Array]:
        """Rows of numbers (N, d), and how many of each row's categories are unseen, (N,)."""
        pairs = zip(self.columns, features, strict=True)
        blocks, unseen = zip(*(column.encode(values) for column, values in pairs), strict=True)
        return np.column_stack(blocks), np.sum(unseen, axis=0)

    def decode(self, x: Array) -> list[Array]:
        """The features of (N, d) coded rows."""
        blocks = np.hsplit(x, np.cumsum(self.widths)[:-1])
        return [column.decode(block) for column, block in zip(self.columns, blocks, strict=True)]
