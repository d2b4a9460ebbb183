"""New data for a saved model, block by block, from an array or from a table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli.data.schema import Encoding
from gauss_cli.errors import InputError, listing, warn
from gauss_cli.io import sources
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.tables.columns import Columns
from gauss_cli.io.tables.layout import open_sheet
from gauss_cli.io.tables.sheet import Sheet
from gauss_cli.numerics import Array
from gauss_cli.options import TableLayout
from gauss_cli.progress import Meter
from gauss_cli.saved import Saved

# Values this many times larger or smaller than in training are on another scale.
SCALE_FACTOR, MIN_ROWS_FOR_SCALE = 10, 20


@dataclass(frozen=True)
class Reading:
    """How a command was told to read its input. `missing` of None does as training did."""

    layout: TableLayout
    key: str | None = None
    missing: str | None = None


@dataclass(frozen=True)
class Batch:
    """The model's rows x (B, d), all the columns of their table, and their unseen categories."""

    x: Array
    cells: list[Any]
    unseen: Array


@dataclass(frozen=True)
class NewRows:
    """An input file. `features` are the places, among its `names`, of what the model reads."""

    batches: Iterator[Batch]
    names: list[str]
    header: list[str] | None
    features: list[int]
    ignored: set[int] = field(default_factory=set)
    decimal: str = "."

    @property
    def others(self) -> list[int]:
        """The places of the columns that only pass through."""
        return sorted(set(range(len(self.names))) - set(self.features))


def open_new_rows(saved: Saved, source: Path, reading: Reading, mapped: bool = False) -> NewRows:
    """`mapped` rows are those that `apply` wrote, in which categories are already numbers."""
    suffix = source.suffix.lower()
    is_table_archive = (
        suffix == ".npz" and saved.columns and saved.columns.named and not reading.key
    )
    if suffix in sources.ARRAY_SUFFIXES and not is_table_archive:
        rows = _from_array(saved, source, reading.key)
    else:
        rows = _from_table(saved, source, reading, mapped)
    batches = _metered(rows.batches if mapped else _scale_checked(rows.batches, saved))
    return NewRows(batches, rows.names, rows.header, rows.features, rows.ignored, rows.decimal)


def _from_array(saved: Saved, source: Path, key: str | None) -> NewRows:
    stored = open_rows(source, key, "--key")
    if prod(stored.shape[1:]) != saved.width:
        advice = " If it is an image, add --image." if saved.images else ""
        raise InputError(
            f"has shape {stored.shape}, but the model takes rows of {saved.width} values.{advice}"
        )
    names = saved.encoding.encoded_names if saved.encoding else list(map(str, range(saved.width)))
    is_named = saved.columns and (saved.columns.named or saved.columns.categorical)
    batches = (Batch(x, list(x.T), np.zeros(len(x), int)) for x in stored.row_blocks())
    return NewRows(batches, names, names if is_named else None, list(range(saved.width)))


def _from_table(saved: Saved, source: Path, reading: Reading, mapped: bool) -> NewRows:
    columns, encoding = saved.columns, saved.encoding
    if columns and encoding and mapped and columns.categorical:
        names = encoding.encoded_names
        columns = Columns(names, list(range(len(names))), len(names), True, layout=columns.layout)
    if columns:
        sheet = columns.open(source, reading.layout)
        features = columns.find_in(sheet)
    else:
        sheet, columns = open_sheet(source, reading.layout), Columns.of_array(saved.width)
        features = sorted(sheet.numeric - sheet.ignored)
        if len(features) != saved.width:
            count = len(features)
            raise InputError(f"has {count} columns of numbers, but the model takes {saved.width}.")
    encoding = None if mapped else encoding
    missing = reading.missing or ("impute" if encoding and encoding.imputes else "refuse")
    if missing == "impute" and not encoding:
        raise InputError("gaps can be filled only in rows like those of a training table.")
    batches = _table_batches(sheet, columns, features, encoding, missing)
    return NewRows(batches, sheet.names, sheet.header, features, sheet.ignored, sheet.decimal)


def _table_batches(
    sheet: Sheet, columns: Columns, features: list[int], encoding: Encoding | None, missing: str
) -> Iterator[Batch]:
    incomplete = 0
    for block in sheet.blocks(columns.numeric_among(features)):
        values, gaps = columns.read(sheet, block, features)
        if gaps.any() and missing == "refuse":
            row, column = np.argwhere(gaps)[0]
            raise InputError(
                f"{sheet.place(block.rows[row], features[column])} has no value. Fill it in, or "
                "add `--missing impute`, or `--missing drop` to leave such rows out."
            )
        incomplete += int(gaps.any(axis=1).sum())
        if missing == "drop":
            whole = gaps.sum(axis=1) == 0
            block, values = block.only(whole), [column[whole] for column in values]
        if len(block.rows) and encoding:
            x, unseen = encoding.encode(values)
            yield Batch(x, block.columns, unseen)
        elif len(block.rows):
            yield Batch(np.column_stack(values), block.columns, np.zeros(len(block.rows), int))
    if incomplete:
        rows = "1 row has" if incomplete == 1 else f"{incomplete} rows have"
        fate = "left out" if missing == "drop" else "filled in from the training rows"
        warn(f"{rows} a missing value, and {'was' if incomplete == 1 else 'were'} {fate}.")


def _metered(batches: Iterator[Batch]) -> Iterator[Batch]:
    meter = Meter("", "rows")
    for batch in batches:
        yield batch
        meter.advance(len(batch.x))


def _scale_checked(batches: Iterator[Batch], saved: Saved) -> Iterator[Batch]:
    for number, batch in enumerate(batches):
        if number == 0:
            check_scale(batch.x, saved)
        yield batch


def check_scale(x: Array, saved: Saved) -> None:
    """Warn of (N, d) rows that are plainly in other units than the training rows."""
    if saved.typical_size:
        with np.errstate(over="ignore"):
            ratio = np.sqrt(x.var(axis=1).mean()) / saved.typical_size
        if ratio > SCALE_FACTOR or (ratio < 1 / SCALE_FACTOR and len(x) >= MIN_ROWS_FOR_SCALE):
            warn(
                f"these rows vary {ratio:.2g} times as much as the training patches. They may be "
                "on another scale: preprocess them as those were."
            )
    elif encoding := saved.encoding:
        features = zip(
            encoding.names, encoding.split(x), encoding.medians, encoding.sds, strict=True
        )
        odd = []
        for name, values, median, sd in features:
            is_far = np.median(np.abs(values - median)) > SCALE_FACTOR * sd > 0
            is_narrow = len(x) >= MIN_ROWS_FOR_SCALE and 0 < np.ptp(values) < sd / SCALE_FACTOR**2
            if is_far or is_narrow:
                odd.append(repr(name))
        if odd:
            warn(f"{listing(odd)} may be on another scale than in training. Check the units.")
