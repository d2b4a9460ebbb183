"""Tests each pair of columns for a change in their dependence since training.

Each column defines a few events: a number is low or mid-range, or a category has one of its most
frequent values. Two events form a 2×2 table, whose odds ratio doesn't depend on the marginal
frequencies. Zelen's exact test compares the odds ratios in training and now, with a Bonferroni
correction.
"""

from collections.abc import Collection
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations, product

import numpy as np
from scipy.special import gammaln, softmax

from gauss_cli.core import limits
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.fitting.drift import FAMILY_WISE_LEVEL, Event
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column

# So that every count fits 16 bits.
MAX_ROWS = 50_000
MAX_CATEGORIES = 5
# Of a pair's tables, only the few with the largest z-scores above this get the exact test.
MAX_TESTED = 3
MIN_Z_SCORE = 2
# The one direction in which a 2×2 table can change and keep its margins.
SIGNS = np.array([[1, -1], [-1, 1]])


@stored("PairCounts")
class PairCounts:
    """Co-occurrence counts of events in training. Event i is `ends[i, 0]` < cell ≤ `ends[i, 1]`.

    Attributes:
        columns: Each event's column, (m,).
        counts: The rows with both of two events, only the first, only the second and neither:
           (m, m, 2, 2). A row with a missing value in either column is not counted.
    """

    columns: Array
    ends: Array
    counts: Array


@dataclass(frozen=True)
class ChangedPair:
    """Two columns whose dependence changed: P(second event | first) was `before`, and is `now`."""

    names: list[str]
    events: list[Event]
    before: float
    now: float
    p_value: float


def count_pairs(columns: list[Column], cells: Array) -> PairCounts:
    """Count the events' co-occurrences in (N, d) training cells, for the first 100 columns."""
    cells = thinned(cells, MAX_ROWS)
    events = [
        (j, *ends)
        for j, column in enumerate(columns[: limits.PAIRED_COLUMNS])
        for ends in _events_of(column, cells[:, j])
    ]
    column_indices, ends = np.hsplit(np.reshape(events, (-1, 3)), [1])
    column_indices = column_indices[:, 0].astype(int)
    return PairCounts(
        column_indices, ends, _counted(cells[:, column_indices], ends).astype(np.uint16)
    )


def _events_of(column: Column, cells: Array) -> list[tuple[float, float]]:
    if isinstance(column, Category):
        count = len(column.categories)
        return [(k - 1, k) for k in range(count - 1 if count <= 2 else min(count, MAX_CATEGORIES))]
    values = cells[~np.isnan(cells)]
    # A cut at the highest value would leave no row above it.
    highest = values[values < values.max(initial=-np.inf)].max(initial=-np.inf)
    if highest == -np.inf:
        return []
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75], method="lower").clip(max=highest)
    return [(-np.inf, median), *([(low, high)] if low < high else [])]


def _counted(cells: Array, ends: Array) -> Array:
    """The (m, m, 2, 2) contingency tables of (N, m) cells, which have a column per event."""
    happens = (ends[:, 0] < cells) & (cells <= ends[:, 1])
    indicators = np.hstack([happens, ~happens & ~np.isnan(cells)]).astype(np.float32)
    return (
        (indicators.T @ indicators)
        .reshape(2, len(ends), 2, len(ends))
        .transpose(1, 3, 0, 2)
        .astype(int)
    )


def moved_pairs(
    trained: PairCounts, columns: list[Column], cells: Array, moved: Collection[str]
) -> list[ChangedPair]:
    """The pairs whose dependence differs significantly in new (N, d) cells, by rising p-value.

    A numeric column that has drifted (is in `moved`) is cut at its new quantiles, so that a shift
    alone changes no pair.
    """
    kept = np.flatnonzero(trained.columns < cells.shape[1])
    column_indices = trained.columns[kept]
    events = {
        j: np.flatnonzero(column_indices == j).tolist() for j in np.unique(column_indices).tolist()
    }
    ends = trained.ends[kept]
    for j in (j for j in events if columns[j].name in moved):
        for event, new in zip(events[j], _events_of(columns[j], cells[:, j]), strict=False):
            ends[event] = new
    before = trained.counts[np.ix_(kept, kept)].astype(int)
    now = _counted(cells[:, column_indices], ends)

    sds = _odds_ratio_z_scores(before, now)
    tested = (column_indices[:, None] < column_indices).sum()
    found = []
    for a, b in combinations(events, 2):
        tables = [table for table in product(events[a], events[b]) if sds[table] > MIN_Z_SCORE]
        tables = nlargest(MAX_TESTED, tables, key=sds.__getitem__)
        p_values = {table: tested * zelen(before[table], now[table]) for table in tables}
        if min(p_values.values(), default=1) > FAMILY_WISE_LEVEL:
            continue
        table = min(p_values, key=p_values.__getitem__)
        found.append(
            ChangedPair(
                names=[columns[a].name, columns[b].name],
                events=[_event(columns[column_indices[event]], ends[event]) for event in table],
                before=_conditional_frequency(before[table]),
                now=_conditional_frequency(now[table]),
                p_value=p_values[table],
            )
        )
    return sorted(found, key=lambda pair: pair.p_value)


def _odds_ratio_z_scores(before: Array, now: Array) -> Array:
    """The z-scores of the differences in log odds ratio, by Woolf's standard errors, (m, m)."""
    smoothed = np.stack([before, now]) + 0.5
    log_odds = (SIGNS * np.log(smoothed)).sum(axis=(3, 4))
    return np.abs(log_odds[0] - log_odds[1]) / np.sqrt((1 / smoothed).sum(axis=(0, 3, 4)))


def _conditional_frequency(table: Array) -> float:
    return float(table[0, 0] / max(table[0].sum(), 1))


def zelen(first: Array, second: Array) -> float:
    """The p-value of Zelen's exact test that two 2×2 tables have the same odds ratio.

    With all margins fixed, the tables are first + t S and second − t S, with weights 1 / Π count!.
    """
    counts = np.r_[first.ravel(), second.ravel()]
    signs = np.r_[SIGNS.ravel(), -SIGNS.ravel()]
    steps = np.arange(-counts[signs > 0].min(), counts[signs < 0].min() + 1)
    probabilities = softmax(-gammaln(counts + steps[:, None] * signs + 1).sum(axis=1))
    return float(probabilities[probabilities <= probabilities[steps == 0] * (1 + 1e-7)].sum())


def _event(column: Column, ends: Array) -> Event:
    if isinstance(column, Category):
        return Event("category", column.categories[int(ends[1])])
    return Event("low" if ends[0] == -np.inf else "mid-range")
