"""Reads new rows for a fitted model, block by block."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, suggestion, warn
from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column
from gauss_cli.tables.formats.cells import Block, loose
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.totals import RunningTotals, rows_named_total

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
        is_total: Which rows are totals. Their results are void.
    """

    x: Array
    columns: list[Any]
    cells: Array | None = None
    rows: Array | None = None
    left_out: tuple[int, ...] = ()
    features: Sequence[Column] = ()
    is_total: Array | None = None

    def voided(self, results: Array) -> Array:
        """The (B, ...) results with NaN in the rows of totals."""
        if self.is_total is not None:
            results[self.is_total] = np.nan
        return results

    def without_totals(self) -> "Batch":
        """The rows and their cells, without those of totals."""
        if self.is_total is None or self.cells is None:
            return self
        return Batch(self.x[~self.is_total], [], self.cells[~self.is_total])

    def fillable(self, feature: int) -> Array:
        """A (B,) mask of the rows where this feature is missing, except subtotal and total rows."""
        is_missing = np.isnan(self.x[:, feature])
        return is_missing if self.is_total is None else is_missing & ~self.is_total

    def cells_under(self, schema: Schema) -> Array:
        """The features before encoding: as read, or decoded if they came from an array."""
        return schema.decode(self.x) if self.cells is None else self.cells


def batches_of(
    sheet: Sheet,
    features: list[int],
    schema: Schema,
    missing: str | None = None,
    types: Mapping[str, str] | None = None,
    passes_totals: bool = False,
) -> Iterator[Batch]:
    """Read and encode a sheet in batches. `features` are the positions of the schema's columns.

    `missing` says how to treat missing values; None does as in training. `types` may give date
    formats. If it `passes_totals`, rows of totals are marked and not parsed.
    """
    schema = schema.as_in(sheet, features, types or {})
    form = schema.form
    missing = missing or ("impute" if schema.imputes else "refuse")
    running_totals = RunningTotals()
    count = 0
    incomplete = list[int]()
    left_out = list[int]()
    for block in sheet.blocks(form.numeric_among(features)):
        totals = _total_rows(sheet, block, features, schema) if passes_totals else []
        is_total = np.isin(block.rows, totals)
        values, is_missing = form.read(sheet, _blanked(block, is_total), features)
        if passes_totals:
            is_total |= _unlabelled_totals(running_totals, block, values)
        is_missing[is_total] = False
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
            is_total = is_total[is_complete]
            values = [column[is_complete] for column in values]
        left_out += block.left_out
        if len(block.rows):
            x, cells = schema.encode(values)
            before = tuple(sorted(number for number in left_out if number < block.rows[-1]))
            left_out = [number for number in left_out if number > block.rows[-1]]
            marked = is_total if is_total.any() else None
            yield Batch(x, block.columns, cells, block.rows, before, schema.columns, marked)
    if count and (missing == "drop" or not schema.keeps_missing):
        rows = "1 row has" if count == 1 else f"{count} rows have"
        action = "left out" if missing == "drop" else "imputed from the training rows"
        named = listing(incomplete)
        if count > len(incomplete):
            named += " and more"
        warn(
            f"{rows} a missing value, and {'was' if count == 1 else 'were'} {action}: row {named}."
        )


def _total_rows(sheet: Sheet, block: Block, features: list[int], schema: Schema) -> list[int]:
    """The rows that start with a word such as Total, which can't be a value of that column."""
    is_id = loose(sheet.names[0]) in {loose(name) for _, name in schema.form.ids}
    rows = rows_named_total(sheet, block) if is_id or 0 in features else []
    first = schema.columns[features.index(0)] if 0 in features else None
    if rows and isinstance(first, Category):
        words = sheet.strings(block, 0)[np.isin(block.rows, rows)]
        rows = [row for row, word in zip(rows, words, strict=True) if np.isnan(first.parse(word))]
    if rows:
        warn(f"row {listing(rows)} is a total or mean, and is left as it is.")
    return rows


def _unlabelled_totals(running_totals: RunningTotals, block: Block, values: list[Array]) -> Array:
    """Which rows sum up the earlier ones, although no word says so, (B,)."""
    numbers = [column for column in values if column.dtype != object]
    is_total = running_totals.find(numbers, len(block.rows))
    if is_total.any():
        warn(f"row {listing(block.rows[is_total].tolist())} is a total, and is left as it is.")
    return is_total


def _blanked(block: Block, is_blank: Array) -> Block:
    """The block with nulls in the rows of a (B,) mask."""
    if not is_blank.any():
        return block
    indices = pa.array(np.arange(len(is_blank)), mask=is_blank)
    return Block(block.rows, [column.take(indices) for column in block.columns])


def _refuse_huge(sheet: Sheet, block: Block, features: list[int], values: list[Array]) -> None:
    for j, column in zip(features, values, strict=True):
        if column.dtype != object and (is_huge := np.abs(column) > limits.LARGEST_SCALE).any():
            raise InputError(
                f"{sheet.place(block.rows[is_huge][0], j)}: {column[is_huge][0]:g} is beyond "
                f"{limits.LARGEST_SCALE:g}, where squares can't be computed. Correct the cell."
            )


def parse_given_value(column: Column, text: str, in_range: bool = True) -> float:
    """Parse a value given for conditional sampling, and check it against the training values.

    Empty text stands for a missing value. A number must lie in the training range, if `in_range`.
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
    elif in_range and column.range and not column.range[0] <= cell <= column.range[1]:
        advice = f"Its values are {column.details}."
    elif column.rounded(np.array(cell)) != cell:
        advice = "It has too many decimals." if column.decimals else "Give a whole number."
    else:
        advice = ""
    if advice:
        raise InputError(f"no training row has {text!r} in column {column.name!r}. {advice}")
    return cell
