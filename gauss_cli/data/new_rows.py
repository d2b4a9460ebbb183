"""New rows for a fitted model, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gauss_cli.data.schema import Schema
from gauss_cli.errors import InputError, setting, warn
from gauss_cli.io.tables.sheet import Sheet
from gauss_cli.numerics import Array


@dataclass(frozen=True)
class Batch:
    """The model's rows x (B, d), and all the `columns` of their table.

    `cells` are those that the rows were coded from, if they came from a table.
    """

    x: Array
    columns: list[Any]
    cells: Array | None = None


def batches_of(
    sheet: Sheet, features: list[int], schema: Schema, missing: str | None = None
) -> Iterator[Batch]:
    """`features` are the places of the schema's columns. `missing` of None does as training did."""
    missing, incomplete = missing or ("impute" if schema.imputes else "refuse"), 0
    for block in sheet.blocks(schema.form.numeric_among(features)):
        values, gaps = schema.form.read(sheet, block, features)
        if gaps.any() and missing == "refuse":
            row, column = np.argwhere(gaps)[0]
            raise InputError(
                f"{sheet.place(block.rows[row], features[column])} has no value. Fill it in, or "
                f"add {setting('missing', 'impute')}, or {setting('missing', 'drop')} to leave "
                "such rows out."
            )
        whole = gaps.sum(axis=1) == 0
        incomplete += int((~whole).sum())
        if missing == "drop":
            block, values = block.only(whole), [column[whole] for column in values]
        if len(block.rows):
            x, cells = schema.encode(values)
            yield Batch(x, block.columns, cells)
    if incomplete and (missing == "drop" or not schema.keeps_cells):
        rows = "1 row has" if incomplete == 1 else f"{incomplete} rows have"
        fate = "left out" if missing == "drop" else "filled in from the training rows"
        warn(f"{rows} a missing value, and {'was' if incomplete == 1 else 'were'} {fate}.")
