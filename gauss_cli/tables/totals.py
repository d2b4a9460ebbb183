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
        parts = {end: slice(end) for end in range(-LAST_ROWS, 0)} | {0: slice(1, None)}
        for index, others in parts.items():
            found[index] |= _sums_up(numbers, index, others, min_ratio=2)
    return found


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
    """Whether a row is the sum of the `others` in every numeric column.

    Small sums may match by chance, so one of them must exceed `min_ratio` times its largest term.
    """
    matches = 0
    for values in (column for column in numbers if not np.isnan(column[row])):
        with np.errstate(over="ignore"):
            total = np.nansum(values[others])
            peak = np.fmax.reduce(np.abs(values[others]))
        if not abs(values[row] - total) <= TOLERANCE * abs(total):
            return False
        matches += abs(total) > min_ratio * peak
    return matches > 0
