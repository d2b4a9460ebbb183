"""Rows that sum up the others, such as a spreadsheet's line of totals."""

import numpy as np
import pyarrow.compute as pc

from gauss_cli.core.errors import listing, warn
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
    coded = pc.dictionary_encode(as_text(block.columns[0])) if 0 in sheet.text else None
    if coded is None:
        return []
    is_named = pc.match_substring_regex(coded.dictionary, WORDS).to_numpy(zero_copy_only=False)
    return block.rows[is_named[coded.indices.to_numpy()]].tolist()


def warn_of_summaries(features: list[Array], rows: Array, named: list[int]) -> None:
    """Name those, and any first or last row whose numbers are the sums of the others."""
    found = set(named) & set(rows.tolist()) if 0 < len(named) <= MAX_SHARE * len(rows) else set()
    numbers = [values for values in features if values.dtype != object]
    if len(rows) >= MIN_ROWS:
        parts = {end: slice(end) for end in range(-LAST_ROWS, 0)} | {0: slice(1, None)}
        found |= {int(rows[i]) for i, others in parts.items() if _sums_up(numbers, i, others)}
    if found:
        warn(
            f"row {listing(sorted(found))} seems to sum up other rows, yet is modelled. "
            "If so, remove it."
        )


def _sums_up(numbers: list[Array], row: int, others: slice) -> bool:
    """Sparse or centred columns have small sums, which a row may match by chance."""
    matches = 0
    for values in (own for own in numbers if not np.isnan(own[row])):
        with np.errstate(over="ignore"):
            total = np.nansum(values[others])
            peak = np.fmax.reduce(np.abs(values[others]))
        if not abs(values[row] - total) <= TOLERANCE * abs(total):
            return False
        matches += abs(total) > 2 * peak
    return matches > 0
