"""The schema of a table: its typed columns, and the conversion to and from a model's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pyarrow as pa

from gauss_cli.core import limits
from gauss_cli.core.errors import setting
from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import UNSEEN, Category
from gauss_cli.tables.columns import Column, Integer, Number
from gauss_cli.tables.form import Form
from gauss_cli.tables.formats.layout import KnownLayout
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.kinds import column_of, fields_of, fit_column
from gauss_cli.tables.times import Date
from gauss_cli.tables.zones import Zones


@dataclass(frozen=True)
class Schema:
    """The columns of a table, with the statistics of their training values.

    A model's row has one cell per feature, and missing values stay NaN. `EncodedSchema` is for the
    models that need complete numeric rows.

    Attributes:
        imputes: Whether commands accept rows with missing values by default.
        rows: The number of training rows, or 0 if an older file didn't record it.
    """

    keeps_missing: ClassVar[bool] = True

    form: Form
    columns: list[Column]
    imputes: bool = False
    target: Number | None = None
    rows: int = 0

    @classmethod
    def fit(cls, form: Form, features: list[Array], imputes: bool) -> Self:
        """Fit the schema to the training features, each (N,) floats or strings."""
        zones = {name: Zones(**fields) for name, fields in form.zones}
        columns = list(
            map(fit_column, form.names, form.kinds, features, map(zones.get, form.names))
        )
        schema = cls(form, columns, imputes or cls.keeps_missing, rows=len(features[0]))
        advice = f"List columns with very many categories under {setting('drop')}."
        limits.check(
            schema.width, limits.TABLE_COLUMNS, "columns, with one for each category,", advice
        )
        limits.check(
            schema.width * schema.rows,
            limits.TABLE_CELLS,
            "cells, with a column for each category,",
            advice,
        )
        return schema

    @staticmethod
    def of_numbers(width: int, names: Sequence[str] = ()) -> "EncodedSchema":
        """The schema of an array of `width` numeric columns, without any statistics."""
        form = Form.of_numbers(width, names)
        return EncodedSchema(form, [Number(name) for name in form.names])

    @staticmethod
    def from_tree(tree: dict[str, Any]) -> "Schema":
        """Rebuild a schema from its stored dict."""
        layout = KnownLayout(**tree["form"].get("layout", {}))
        form = Form(**tree["form"] | {"layout": layout})
        columns = list(map(column_of, tree["columns"]))
        target = cast(Number, column_of(tree["target"])) if "target" in tree else None
        kind = Schema if tree.get("keeps_cells") else EncodedSchema
        return kind(form, columns, tree.get("imputes", False), target, tree.get("rows", 0))

    def to_tree(self) -> dict[str, Any]:
        """Convert the schema to a dict for storage."""
        tree = {
            "form": asdict(self.form),
            "imputes": self.imputes,
            "keeps_cells": self.keeps_missing,
            "rows": self.rows,
            "columns": list(map(fields_of, self.columns)),
        }
        if self.target:
            tree["target"] = fields_of(self.target)
        return tree

    def of_cells(self) -> "Schema":
        """The same columns, for a model that takes category indices and missing values directly."""
        return Schema(self.form, self.columns, True, self.target, self.rows)

    def as_in(self, sheet: Sheet, positions: list[int], given: Mapping[str, str]) -> Self:
        """This schema with a new sheet's date formats, which are detected unless `given`."""
        years = {c.name: c.reference_year for c in self.columns if isinstance(c, Date)}
        form = self.form.as_in(sheet, positions, given, years)
        columns = [c.with_format(kind) for c, kind in zip(self.columns, form.kinds, strict=True)]
        return replace(self, form=form, columns=columns)

    def with_outcome(self, answer: Column) -> Self:
        """This schema with the label or target as one more column, the last."""
        columns = [*self.columns, answer]
        return replace(self, form=self.form.with_outcome(), columns=columns, target=None)

    @property
    def encoded_names(self) -> list[str]:
        """The names of the columns that a model sees."""
        return self.form.names

    @property
    def widths(self) -> list[int]:
        """The number of model columns that each feature is encoded as."""
        return [1] * len(self.columns)

    @property
    def width(self) -> int:
        """The total number of columns that a model sees."""
        return sum(self.widths)

    @property
    def is_category(self) -> Array:
        """Whether each model column holds a category index."""
        return self._of_categories

    @property
    def is_indicator(self) -> Array:
        """Whether each model column is the 0/1 indicator of one category."""
        return self._of_categories & ~self.is_category

    @property
    def has_indicators(self) -> bool:
        """Whether any feature is dummy-encoded into indicator columns."""
        return bool(self.is_indicator.any())

    @property
    def _of_categories(self) -> Array:
        return np.repeat([isinstance(column, Category) for column in self.columns], self.widths)

    def after_encoding(self) -> "Schema":
        """The schema of the rows that `apply` writes, in which every column is a number."""
        numbers = Schema.of_numbers(self.width, self.encoded_names)
        if self.has_indicators:
            return replace(numbers, form=replace(numbers.form, layout=self.form.layout))
        return replace(numbers, form=replace(self.form, categorical=[], types=[]))

    def encode(self, features: list[Array]) -> tuple[Array, Array]:
        """Convert features to a model's rows (N, d), and to unencoded cells (N, features)."""
        cells = np.empty((len(features[0]), len(features)))
        for j, (column, values) in enumerate(zip(self.columns, features, strict=True)):
            cells[:, j] = column.cells(values)
        return self.encode_cells(cells), cells

    def encode_cells(self, cells: Array) -> Array:
        """Convert cells (N, features) to a model's rows (N, d)."""
        return cells

    def decode(self, x: Array) -> Array:
        """Convert a model's rows (N, d) back to cells (N, features)."""
        return x

    def imputed_mask(self, cells: Array) -> Array | None:
        """Which cells encoding has to impute, or None if there are none."""
        return None

    def are_unseen(self, cells: Array) -> Array:
        """Whether each cell is a category that was not seen in training."""
        return (cells == UNSEEN) & [isinstance(column, Category) for column in self.columns]

    def snapped(self, x: Array, clips: bool = True) -> Array:
        """Round a model's rows to valid categories and decimals, and clip them to the range."""
        cells = self.decode(x).copy()
        for column, values in zip(self.columns, cells.T, strict=True):
            if isinstance(column, Number) and column.range:
                values[:] = column.rounded(values.clip(*column.range) if clips else values)
        return self.encode_cells(cells)

    def to_arrow(self, cells: Array, as_text: bool) -> list[pa.Array]:
        """Convert cells to one Arrow array per column, formatted as text or typed."""
        pairs = zip(self.columns, cells.T, strict=True)
        return [
            column.formatted(values) if as_text else column.typed(values)
            for column, values in pairs
        ]

    def to_arrow_unrounded(self, x: Array, as_text: bool) -> list[pa.Array]:
        """Convert a model's rows to Arrow arrays, without rounding integer columns."""
        return self.to_arrow(x, as_text)


class EncodedSchema(Schema):
    """A schema for numeric models: categories are dummy-encoded and missing values imputed."""

    keeps_missing: ClassVar[bool] = False

    @property
    def encoded_names(self) -> list[str]:
        """The model's column names, with `feature=category` for each indicator."""
        return [name for column in self.columns for name in column.encoded_names]

    @property
    def widths(self) -> list[int]:
        """The number of model columns per feature: K − 1 for K categories, and otherwise 1."""
        return [len(column.encoded_names) for column in self.columns]

    @property
    def is_category(self) -> Array:
        """All false, since categories have become indicators."""
        return np.zeros(self.width, bool)

    def encode_cells(self, cells: Array) -> Array:
        """Dummy-encode the categories and impute the missing values of (N, features) cells."""
        pairs = zip(self.columns, cells.T, strict=True)
        return np.column_stack([column.encode(values) for column, values in pairs])

    def decode(self, x: Array) -> Array:
        """Convert encoded rows back to cells, with the largest indicator as each category."""
        pairs = zip(self.columns, np.hsplit(x, np.cumsum(self.widths)[:-1]), strict=True)
        return np.column_stack([column.decode(block) for column, block in pairs])

    def imputed_mask(self, cells: Array) -> Array | None:
        """For each cell, 1 if it is missing and −1 if it is an unseen category.

        None if all are 0.
        """
        marks = np.isnan(cells).astype(np.int8) - self.are_unseen(cells)
        return marks if marks.any() else None

    def to_arrow_unrounded(self, x: Array, as_text: bool) -> list[pa.Array]:
        """Convert rows to Arrow arrays. Integer columns keep the fractions that the model gave."""
        columns = [Number(c.name) if isinstance(c, Integer) else c for c in self.columns]
        return replace(self, columns=columns).to_arrow(self.decode(x), as_text)
