"""Tests each column of new rows for drift since training.

Each column defines several events: a missing value, a category, or a value up to a training
quantile. Fisher's exact test compares an event's frequency in the two samples. Bonferroni's method
corrects for the events of a column, and Holm's for the columns.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column
from gauss_cli.tables.formats.sheet import as_text

# The family-wise error rate: the probability of reporting any drift when there is none.
FAMILY_WISE_LEVEL = 0.05


@dataclass(frozen=True)
class Event:
    """Something that is true of a column in some rows. `value` is a category or a threshold."""

    kind: Literal["missing", "category", "unseen category", "below", "up to", "low", "mid-range"]
    value: str = ""


@dataclass(frozen=True)
class Change:
    """A column's most significantly changed event, with its frequency in training and now."""

    event: Event
    before: float
    now: float
    p_value: float


def change_of(column: Column, training_rows: int, tally: Array, rows: int) -> Change:
    """The most significant change in a column, given its `tally` over `rows` new rows."""
    counts = np.array(column.counts, int)
    if isinstance(column, Category):
        # By Good–Turing, unseen categories should be as frequent as training's singletons were.
        before = np.r_[counts, (counts == 1).sum()]
        now = tally
    else:
        before = counts.cumsum()[:-1]
        now = tally.cumsum()[:-1]
    totals = [
        np.r_[np.full(len(now), n), all_]
        for n, all_ in [(counts.sum(), training_rows), (tally.sum(), rows)]
    ]
    before = np.r_[before, training_rows - counts.sum()]
    now = np.r_[now, rows - tally.sum()]
    null_distribution = scipy.stats.hypergeom(totals[0] + totals[1], before + now, totals[1])
    p_values = np.nan_to_num(
        2 * np.minimum(null_distribution.cdf(now), null_distribution.sf(now - 1)), nan=1
    )
    fractions = before / totals[0].clip(1), now / totals[1].clip(1)
    # If several p-values underflow, the largest change is reported.
    best = int(np.lexsort([-np.abs(fractions[0] - fractions[1]), p_values])[0])
    event = Event("missing") if best == len(now) - 1 else _event(column, best)
    return Change(event, fractions[0][best], fractions[1][best], min(p_values[best] * len(now), 1))


def _event(column: Column, index: int) -> Event:
    if isinstance(column, Category):
        is_known = index < len(column.categories)
        return Event("category", column.categories[index]) if is_known else Event("unseen category")
    quantile = as_text(column.formatted(np.array([column.marks[index // 2]])))[0].as_py()
    return Event("up to" if index % 2 else "below", quantile)


def holm_corrected(p_values: Array) -> Array:
    """Adjust (d,) p-values for multiple testing, by Holm's method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)
