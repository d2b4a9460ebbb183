"""Detects rows of totals or means, such as the last line of a spreadsheet."""

from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from gauss_cli.core.numerics import Array
from gauss_cli.tables.formats.cells import Block
from gauss_cli.tables.formats.sheet import Sheet, as_text

WORDS = r"(?i)^\s*((sub-?|grand |.* )?totals?|sum|summe|gesamt|mean|average)\s*:?\s*$"
# A word that labels more than this fraction of the rows is a category.
MAX_FRACTION = 0.15
MIN_ROWS = 8
LAST_ROWS = 3
TOLERANCE = 1e-3


def rows_named_total(sheet: Sheet, block: Block) -> list[int]:
    """The row numbers in a block whose first cell is a word such as Total or Mean."""
    # In a numeric first column, such a word can only be at the end of the table.
    start = 0 if 0 in sheet.text else max(len(block.rows) - LAST_ROWS, 0)
    coded = pc.dictionary_encode(as_text(block.columns[0][start:]))
    is_named = pc.match_substring_regex(coded.dictionary, WORDS).to_numpy(zero_copy_only=False)
    return block.rows[start:][is_named[coded.indices.to_numpy()]].tolist()


def find_total_rows(numbers: list[Array], rows: Array, named: list[int]) -> Array:
    """Whether each of the (N,) rows is a total or mean of other rows.

    `numbers` are the numeric columns, and `named` the rows that are labelled Total or the like.
    Such a label may be a category, so the numbers must match too.
    """
    found = np.zeros(len(rows), bool)
    indices = np.flatnonzero(np.isin(rows, named))
    if 0 < len(indices) <= MAX_FRACTION * len(rows):
        is_data = ~np.isin(np.arange(len(rows)), indices)
        found[indices] = _summarise_all(numbers, indices, is_data)
        for before, index in pairwise([-1, *indices.tolist()]):
            if index > before + 1:
                found[index] |= _sums_up(numbers, index, slice(before + 1, index), min_ratio=1)
    if len(rows) >= MIN_ROWS:
        found[0] |= _sums_up(numbers, 0, slice(1, None), min_ratio=2)
    return found | RunningTotals().find(numbers, len(rows))


class RunningTotals:
    """Finds an unlabelled total among the last rows of each of a table's consecutive blocks."""

    def __init__(self) -> None:
        self._rows = 0
        self._sums: Array | float = 0.0
        self._peaks: Array | float = 0.0

    def find(self, numbers: list[Array], count: int) -> Array:
        """Whether each of a block's `count` rows is the sum of all earlier rows of `numbers`."""
        found = np.zeros(count, bool)
        added = 0
        for row in range(max(count - LAST_ROWS, 0), count):
            self._add([values[added:row] for values in numbers])
            added = row
            cells = np.array([values[row] for values in numbers])
            if self._rows + count >= MIN_ROWS:
                found[row] = _are_sums(cells, self._sums, self._peaks, min_ratio=2)
        self._add([values[added:] for values in numbers])
        self._rows += count
        return found

    def _add(self, numbers: list[Array]) -> None:
        sums, peaks = _sums_and_peaks(numbers)
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums = self._sums + sums
        self._peaks = np.maximum(self._peaks, peaks)


def _summarise_all(numbers: list[Array], indices: Array, is_data: Array) -> Array:
    """Whether each given row has a number, and each of those is its column's sum or mean."""
    has_number = np.zeros(len(indices), bool)
    agrees = np.ones(len(indices), bool)
    for values in numbers:
        cells = values[indices]
        data = values[is_data & ~np.isnan(values)]
        has_number |= ~np.isnan(cells)
        with np.errstate(over="ignore"):
            total = data.sum()
        is_summary = _equals(cells, total) | _equals(cells, total / max(len(data), 1))
        agrees &= np.isnan(cells) | is_summary
    return has_number & agrees


def _equals(cells: Array, exact: float) -> Array:
    """Whether cells are an exact value, or that value rounded to one or two decimals."""
    rounded = np.isin(cells, [round(exact, 1), round(exact, 2)])
    return rounded | np.isclose(cells, exact, TOLERANCE, 0)


def _sums_up(numbers: list[Array], row: int, others: slice, min_ratio: float) -> bool:
    """Whether a row is the sum of the `others` in every numeric column."""
    cells = np.array([values[row] for values in numbers])
    return _are_sums(cells, *_sums_and_peaks([values[others] for values in numbers]), min_ratio)


def _sums_and_peaks(numbers: list[Array]) -> tuple[Array, Array]:
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.array([np.nansum(values) for values in numbers])
    return sums, np.array([np.fmax.reduce(np.abs(values), initial=0) for values in numbers])


def _are_sums(cells: Array, sums: Array | float, peaks: Array | float, min_ratio: float) -> bool:
    """Whether all of a row's known cells equal their columns' `sums`.

    Small sums may match by chance, so one of them must exceed `min_ratio` times its largest term.
    """
    is_known = ~np.isnan(cells)
    with np.errstate(over="ignore", invalid="ignore"):
        agrees = np.abs(cells - sums) <= TOLERANCE * np.abs(sums)
        is_large = np.abs(sums) > min_ratio * peaks
    return bool(agrees[is_known].all() and (is_large & is_known).any())
