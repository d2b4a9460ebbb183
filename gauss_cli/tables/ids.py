"""Detects identifier columns. An `id` is not modelled, so none of its values is stored."""

import re
from collections import Counter

import numpy as np

from gauss_cli.core.numerics import Array

FEW_CATEGORIES = 20
ROWS_FOR_A_CATEGORY = 10
FEW_ROWS = 5
MIN_NUMBERED_ROWS = 10
YEARS = (1500, 2200)
# The label of a bin, as pandas and R write it: (1000.0, 2500.0] or [1000,2500).
_BIN = r"(\([^,]+,[^,]+\]|\[[^,]+,[^,]+\))$"
# An e-mail address, or anything else with seven digits that is not such a label.
PERSONAL = re.compile(rf"[^\s@]@[^\s@]+\.[^\s@]|^(?!{_BIN})(\D*\d){{7}}")
# The last word of a name, as in id, patient_id, patientId or Phone No.
ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|ssn|mrn|iban|passport|(tele)?phone|account)([\W_]*(no|nr|number))?\W*$)"
    r"|[a-z]I[Dd]$"
)
# Such a name marks a database key, whose numbers may be short.
KEY_NAME = re.compile(r"(?i:(^|[^a-z])(id|mrn|no|nr|number)\W*$)|[a-z]I[Dd]$")
ID_DIGITS = 6


def is_text_id(counts: Counter[str]) -> bool:
    """Whether a text column with these value counts is mostly rare values or personal data."""
    total = counts.total()
    in_rare_values = sum(count for count in counts.values() if count < ROWS_FOR_A_CATEGORY)
    if len(counts) > FEW_CATEGORIES and 2 * in_rare_values > total:
        return True
    personal = sum(count for cell, count in counts.items() if PERSONAL.search(cell))
    return 2 * personal > total or len(counts) == total >= FEW_ROWS


def is_numeric_id(name: str, counts: Counter[str]) -> bool:
    """Whether a column is named like an identifier, and its whole numbers look like one.

    The name alone proves nothing: `has_phone` holds 0 and 1, and `Savings account` holds amounts.
    """
    if not (ID_NAME.search(name) and all(re.fullmatch(r"[-+]?\d+(\.0*)?", c) for c in counts)):
        return False
    lengths = Counter(len(cell.partition(".")[0].lstrip("+-0")) for cell in counts)
    long_ones = sum(count for length, count in lengths.items() if length >= ID_DIGITS)
    has_many_values = len(counts) > FEW_ROWS or len(counts) == counts.total() > 0
    return 2 * long_ones >= len(counts) > 0 or (has_many_values and bool(KEY_NAME.search(name)))


def groups_rows(counts: Counter[str]) -> bool:
    """Whether an identifier recurs, yet has enough values for grouped cross-validation."""
    return FEW_CATEGORIES <= len(counts) < counts.total()


def is_row_number(values: Array) -> bool:
    """Whether (N,) numbers are row numbers: consecutive in any order, or in order with skips."""
    if not _are_many_whole_numbers(values):
        return False
    if YEARS[0] <= values.min() and values.max() <= YEARS[1]:
        return False
    is_thinned_count = is_monotonic(values) and np.median(np.abs(np.diff(values))) <= 2
    return bool(is_thinned_count or (np.diff(np.sort(values)) == 1).all())


def is_monotonic(values: Array) -> bool:
    """Whether (N,) whole numbers strictly increase or strictly decrease down the table."""
    if not _are_many_whole_numbers(values):
        return False
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _are_many_whole_numbers(values: Array) -> bool:
    # The first rows settle it for nearly every column.
    are_whole = all((part == np.rint(part)).all() for part in (values[:99], values))
    return len(values) >= MIN_NUMBERED_ROWS and are_whole
