"""Rows that sum up the others, such as a spreadsheet's line of totals."""

from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from gauss_cli.core.numerics import Array
from gauss_cli.tables.formats.cells import Block
from gauss_cli.tables.formats.sheet import Sheet, as_text

WORDS = r"(?i)^\s*((sub-?|grand |.* )?totals?|sum|summe|gesamt|mean|average)\s*:?\s*$"
# A word in more of the rows than this is a category.
MAX_SHARE = 0.15
MIN_ROWS = 8
LAST_ROWS = 3
TOLERANCE = 1e-3


def summary_rows(sheet: Sheet, block: Block) -> list[int]:
    """The numbers of the rows whose first cell calls them a total or a mean."""
    # A column of numbers has such a word at the table's foot, if anywhere.
    start = 0 if 0 in sheet.text else max(len(block.rows) - LAST_ROWS, 0)
    coded = pc.dictionary_encode(as_text(block.columns[0][start:]))
    is_named = pc.match_substring_regex(coded.dictionary, WORDS).to_numpy(zero_copy_only=False)
    return block.rows[start:][is_named[coded.indices.to_numpy()]].tolist()


def summaries_among(numbers: list[Array], rows: Array, named: list[int]) -> Array:
    """Which of the (N,) rows sum up others, by the columns of `numbers` and the `named` rows.

    A name is enough at the table's foot. Elsewhere it may be a category, so the sums must fit.
    """
    found = np.zeros(len(rows), bool)
    places = np.flatnonzero(np.isin(rows, named))
    if 0 < len(places) <= MAX_SHARE * len(rows):
        found[places] = _are_means(numbers, places)
        for before, place in pairwise([-1, *places.tolist()]):
            if place > before + 1:
                found[place] |= _sums_up(numbers, place, slice(before + 1, place), least_ratio=1)
        is_at_the_foot = places >= len(rows) - LAST_ROWS
        if (is_at_the_foot | found[places]).all():
            found[places] = True
    if len(rows) >= MIN_ROWS:
        parts = {end: slice(end) for end in range(-LAST_ROWS, 0)} | {0: slice(1, None)}
        for place, others in parts.items():
            found[place] |= _sums_up(numbers, place, others, least_ratio=2)
    return found


def _are_means(numbers: list[Array], places: Array) -> Array:
    """Which of these rows have a number, and their column's mean wherever they have one."""
    has_number = np.zeros(len(places), bool)
    agrees = np.ones(len(places), bool)
    for values in numbers:
        is_filled = ~np.isnan(values[places])
        if is_filled.any():
            has_number |= is_filled
            agrees &= ~is_filled | np.isclose(values[places], np.nanmean(values), TOLERANCE, 0)
    return has_number & agrees


def _sums_up(numbers: list[Array], row: int, others: slice, least_ratio: float) -> bool:
    """A row may match small sums by chance, so one must be `least_ratio` times its largest term."""
    matches = 0
    for values in (own for own in numbers if not np.isnan(own[row])):
        with np.errstate(over="ignore"):
            total = np.nansum(values[others])
            peak = np.fmax.reduce(np.abs(values[others]))
        if not abs(values[row] - total) <= TOLERANCE * abs(total):
            return False
        matches += abs(total) > least_ratio * peak
    return matches > 0
