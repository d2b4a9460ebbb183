"""A table's columns as plain arrays, with what the estimator needs to know of their types."""

from dataclasses import dataclass, replace

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.variables import Side, Variable
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.table import Table
from gauss_cli.tables.times import Date


@dataclass(frozen=True)
class NamedColumn:
    """A column's (N,) numbers, category indices or seconds since 1970, with NaN where missing."""

    name: str
    values: Array
    is_category: bool = False
    is_date: bool = False

    def take(self, rows: Array) -> "NamedColumn":
        """The column at these row indices. The index −1 gives a missing value."""
        return replace(self, values=np.where(rows >= 0, self.values[rows], np.nan))

    def variable(self, rows: Array, side: Side) -> Variable:
        """The estimator's variable for some rows without missing values."""
        return Variable.of(self.values[rows], side, self.is_category, self.is_date)


def columns_of(table: Table) -> dict[int, NamedColumn]:
    """A table's features, by their positions in the file."""
    schema = Schema.fit(table.form, table.features, imputes=True)
    cells, _ = schema.encode(table.features)
    columns = {}
    for i, column in enumerate(schema.columns):
        values = cells[:, i] * column.unit if isinstance(column, Date) else cells[:, i]
        columns[table.form.positions[i]] = NamedColumn(
            column.name, values, bool(schema.is_category[i]), isinstance(column, Date)
        )
    return columns
