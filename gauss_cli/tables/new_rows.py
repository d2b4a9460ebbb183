"""Reads new rows for a fitted model, block by block."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, suggestion, warn
from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column
from gauss_cli.tables.formats.cells import Block
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.schema import Schema

NAMED_ROWS = 8
EXAMPLES = {
    "date": "date such as 2024-12-31",
    "time": "time such as 13:45",
    "duration": "duration such as 1:30:00",
}


@dataclass(frozen=True)
class Batch:
    """A block of new rows.

    Attributes:
        x: The rows (B, d) as the model takes them.
        columns: All columns of the input table, as they were read.
        cells: The features before encoding and imputation, if the rows came from a table.
        rows: The row numbers in the file.
        left_out: The numbers of the empty and dropped rows before this block's last row.
        features: The model's columns, with this table's date formats.
    """

    x: Array
    columns: list[Any]
    cells: Array | None = None
    rows: Array | None = None
    left_out: tuple[int, ...] = ()
    features: Sequence[Column] = ()

    def cells_under(self, schema: Schema) -> Array:
        """The features before encoding: as read, or decoded if they came from an array."""
        return schema.decode(self.x) if self.cells is None else self.cells


def batches_of(
    sheet: Sheet,
    features: list[int],
    schema: Schema,
    missing: str | None = None,
    types: Mapping[str, str] | None = None,
) -> Iterator[Batch]:
    """Read and encode a sheet in batches. `features` are the positions of the schema's columns.

    `missing` says how to treat missing values; None does as in training. `types` may give date
    formats.
    """
    schema = schema.as_in(sheet, features, types or {})
    form = schema.form
    missing = missing or ("impute" if schema.imputes else "refuse")
    count = 0
    incomplete = list[int]()
    left_out = list[int]()
    for block in sheet.blocks(form.numeric_among(features)):
        values, is_missing = form.read(sheet, block, features)
        _refuse_huge(sheet, block, features, values)
        if is_missing.any() and missing == "refuse":
            row, column = np.argwhere(is_missing)[0]
            raise InputError(
                f"{sheet.place(block.rows[row], features[column])} has no value. Fill it in, or "
                f"add {setting('missing', 'impute')}, or {setting('missing', 'drop')} to leave "
                "such rows out."
            )
        is_complete = is_missing.sum(axis=1) == 0
        count += int((~is_complete).sum())
        incomplete += block.rows[~is_complete][: NAMED_ROWS - len(incomplete)].tolist()
        if missing == "drop":
            block = block.only(is_complete)
            values = [column[is_complete] for column in values]
        left_out += block.left_out
        if len(block.rows):
            x, cells = schema.encode(values)
            before = tuple(sorted(number for number in left_out if number < block.rows[-1]))
            left_out = [number for number in left_out if number > block.rows[-1]]
            yield Batch(x, block.columns, cells, block.rows, before, schema.columns)
    if count and (missing == "drop" or not schema.keeps_missing):
        rows = "1 row has" if count == 1 else f"{count} rows have"
        action = "left out" if missing == "drop" else "imputed from the training rows"
        named = listing(incomplete)
        if count > len(incomplete):
            named += " and more"
        warn(
            f"{rows} a missing value, and {'was' if count == 1 else 'were'} {action}: row {named}."
        )


def _refuse_huge(sheet: Sheet, block: Block, features: list[int], values: list[Array]) -> None:
    for j, column in zip(features, values, strict=True):
        if column.dtype != object and (is_huge := np.abs(column) > limits.LARGEST_SCALE).any():
            raise InputError(
                f"{sheet.place(block.rows[is_huge][0], j)}: {column[is_huge][0]:g} is beyond "
                f"{limits.LARGEST_SCALE:g}, where squares can't be computed. Correct the cell."
            )


def parse_given_value(column: Column, text: str) -> float:
    """Parse a value given for conditional sampling, and check it against the training values.

    Empty text stands for a missing value.
    """
    if not text and column.has_gaps:
        return np.nan
    if not text:
        raise InputError(f"no training row has a missing value in column {column.name!r}.")
    cell = column.parse(text)
    if isinstance(column, Category):
        advice = suggestion(text, column.categories) if np.isnan(cell) else ""
    elif np.isnan(cell):
        advice = f"Give a {EXAMPLES.get(column.type, 'number')}."
    elif column.range and not column.range[0] <= cell <= column.range[1]:
        advice = f"Its values are {column.details}."
    elif column.rounded(np.array(cell)) != cell:
        advice = "It has too many decimals." if column.decimals else "Give a whole number."
    else:
        advice = ""
    if advice:
        raise InputError(f"no training row has {text!r} in column {column.name!r}. {advice}")
    return cell
