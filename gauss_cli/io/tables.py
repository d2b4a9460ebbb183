"""Labelled tables: which column is the label, which are features, and their values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from gauss_cli import limits
from gauss_cli.errors import InputError, listing, warn
from gauss_cli.io.cells import is_number
from gauss_cli.io.layout import open_sheet
from gauss_cli.io.sheet import Sheet, is_missing, tidy
from gauss_cli.numerics import Array
from gauss_cli.options import TableLayout

LABEL_NAMES = {"label", "labels", "class", "target"}
SMALLER = "Use a sample of the rows: `gauss apply` then transforms any number of them."


@dataclass(frozen=True)
class Columns:
    """A table's feature columns, as needed to find them again in another file."""

    names: list[str]
    positions: list[int]
    width: int
    named: bool

    def find_in(self, sheet: Sheet) -> list[int]:
        """By name where both tables have a header; otherwise only where positions are certain."""
        if self.named and sheet.header:
            return [sheet.column(name) for name in self.names]
        if sheet.width == self.width:
            return self.positions
        present = [j for j in range(sheet.width) if j not in sheet.ignored]
        if len(present) == len(self.names):
            return present
        if len(present) == self.width:
            return [present[j] for j in self.positions]
        raise InputError(
            f"has {sheet.width} columns, which can't be matched by name. Give it the training "
            f"table's {self.width} columns, or just its {len(self.names)} features, in their order."
        )


@dataclass(frozen=True)
class Table:
    """Features (N, d), and each row's label as text (N,)."""

    x: Array
    labels: Array
    columns: Columns
    label_name: str


def read_table(
    path: Path,
    layout: TableLayout,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    missing: Literal["refuse", "drop"] = "refuse",
    like: Columns | None = None,
) -> Table:
    """`like` names the features, for a test file that must match its training file."""
    limits.check(path.stat().st_size, limits.TABLE_BYTES, "bytes", SMALLER)
    sheet = open_sheet(path, layout, [name for name in (label, *drop) if isinstance(name, str)])
    left_out = sheet.ignored | {sheet.column(which) for which in drop}
    target = _guess_label(sheet, left_out) if label is None else sheet.column(label)
    features = [j for j in range(sheet.width) if j != target and j not in left_out]
    if like:
        features = like.find_in(sheet)
    if not features or target in features:
        raise InputError("has no feature columns apart from its label. Check `label` and `drop`.")
    # Names must lead back to their columns, or `apply` couldn't match them.
    names = [sheet.names[sheet.column(sheet.names[j])] for j in features]

    values, labels, count, dropped = [], [], 0, 0
    for rows, cells in sheet.blocks():
        count += len(rows)
        limits.check(count, limits.TABLE_ROWS, "rows or more", SMALLER)
        limits.check(count * len(features), limits.TABLE_CELLS, "cells or more", SMALLER)
        x = sheet.numbers(rows, cells, features)
        gaps = np.column_stack([np.isnan(x), list(map(is_missing, cells[:, target]))])
        if gaps.any() and missing == "refuse":
            row, column = np.argwhere(gaps)[0]
            raise InputError(
                f"{sheet.place(rows[row], [*features, target][column])} has no value. "
                "Fill it in, or set `missing: drop` to leave such rows out."
            )
        whole = ~gaps.any(axis=1)
        values.append(x[whole])
        labels += [_label(cell) for cell in cells[whole, target]]
        dropped += int((~whole).sum())
    if not labels:
        raise InputError("has no complete row. Look for an empty column, and `drop` it.")
    if dropped:
        warn(f"{dropped} of {count} rows have a missing value and were left out.")

    x = np.concatenate(values)
    for name, column in zip(names, x.T, strict=True):
        if _numbers_the_rows(column):
            warn(f"column {name!r} only numbers the rows and can leak the label. Add it to `drop`.")
    columns = Columns(names, features, sheet.width, sheet.header is not None)
    return Table(x, np.array(labels, dtype=object), columns, sheet.names[target])


def encode_labels(labels: Array, case: Literal["keep", "ignore"] | None) -> tuple[Array, list[str]]:
    """Class numbers (N,), and the classes' names in sorted order."""
    spellings = defaultdict(list)
    for name in sorted(set(labels)):
        spellings[name if case == "keep" else name.casefold()].append(name)
    limits.check(len(spellings), limits.CLASSES, "classes", "Check the label column.")
    for names in spellings.values():
        if len(names) > 1 and case is None:
            raise InputError(
                f"the labels {listing(map(repr, names))} differ only in letter case. Set "
                "`label_case` to `ignore` if they are one class, or to `keep` if they are not."
            )
    groups = [spellings[key] for key in sorted(spellings, key=lambda key: (key.casefold(), key))]
    number = {name: i for i, names in enumerate(groups) for name in names}
    return np.array([number[name] for name in labels]), [names[0] for names in groups]


def _label(cell: str) -> str:
    """1 and 1.0 are one class."""
    text = " ".join(tidy(cell).split())
    if is_number(text) and not text.isdigit() and "," not in text and "'" not in text:
        try:
            return f"{float(text):.15g}"
        except ValueError:
            return text
    return text


def _guess_label(sheet: Sheet, left_out: set[int]) -> int:
    free = [j for j in range(sheet.width) if j not in left_out]
    names = [name.casefold() for name in sheet.names]
    likely = [j for j in free if j not in sheet.numeric or names[j] in LABEL_NAMES]
    # y is as often a coordinate, so it comes last.
    if len(candidates := likely or [j for j in free if names[j] == "y"]) != 1:
        raise InputError(
            f"it isn't clear which column is the label. Set `label` to one of: "
            f"{listing(sheet.names, most=20)}."
        )
    return candidates[0]


def _numbers_the_rows(column: Array) -> bool:
    """Whole numbers that rise or fall down the table, or that are a shuffled count."""
    if len(column) < 10 or (column != np.rint(column)).any():
        return False
    steps = np.diff(column)
    return bool((steps > 0).all() or (steps < 0).all() or (np.diff(np.sort(column)) == 1).all())
