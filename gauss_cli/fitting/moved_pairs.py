"""Which pairs of columns depend on each other in another way than in training.

Each column has a few events: a number is low or middling, and a category has one of its commonest
values. Two events make a 2×2 table, whose odds ratio a mere change in shares leaves alone. Zelen's
exact test compares the ratios in training and now, and Bonferroni's rule corrects for their number.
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
from gauss_cli.fitting.drift import FAMILY_WISE_LEVEL
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column

# So that every count fits 16 bits.
MAX_ROWS = 50_000
MAX_CATEGORIES = 5
# Of a pair's tables, so many that differ most get the exact test, if they differ by so many sds.
MAX_TESTED = 3
MIN_Z_SCORE = 2
# The one direction in which a 2×2 table can change and keep its margins.
SIGNS = np.array([[1, -1], [-1, 1]])


@stored("PairCounts")
class PairCounts:
    """The events of the training rows. Event i is `ends[i, 0]` < cell ≤ `ends[i, 1]`.

    Attributes:
        columns: Each event's column, (m,).
        counts: The rows with both of two events, with the first alone, the second alone and
            neither: (m, m, 2, 2). A row with a gap in either column is in none.
    """

    columns: Array
    ends: Array
    counts: Array


@dataclass(frozen=True)
class ChangedPair:
    """Of the rows with the first of the `events`, a share `now` has the second; it was `before`."""

    names: list[str]
    events: list[str]
    before: float
    now: float
    p_value: float


def count_pairs(columns: list[Column], cells: Array) -> PairCounts:
    """From the training rows' (N, d) cells. Only the first columns of a very wide table count."""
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
    """The (m, m, 2, 2) counts of (N, m) cells, a column for each event."""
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
    """The pairs that have changed beyond chance in new (N, d) cells, the surest first.

    A number that has `moved` by itself is cut at its new quantiles, so that a shift moves no pair.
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
                events=[_in_words(columns[column_indices[event]], ends[event]) for event in table],
                before=_conditional_frequency(before[table]),
                now=_conditional_frequency(now[table]),
                p_value=p_values[table],
            )
        )
    return sorted(found, key=lambda pair: pair.p_value)


def _odds_ratio_z_scores(before: Array, now: Array) -> Array:
    """How far the log odds ratios of (m, m, 2, 2) counts lie apart, in Woolf's standard errors."""
    smoothed = np.stack([before, now]) + 0.5
    log_odds = (SIGNS * np.log(smoothed)).sum(axis=(3, 4))
    return np.abs(log_odds[0] - log_odds[1]) / np.sqrt((1 / smoothed).sum(axis=(0, 3, 4)))


def _conditional_frequency(table: Array) -> float:
    return float(table[0, 0] / max(table[0].sum(), 1))


def zelen(first: Array, second: Array) -> float:
    """The chance of two 2×2 tables no likelier than these, if they have the same odds ratio.

    With all margins held, the tables are first + t S and second − t S, with weights 1 / Π count!.
    """
    counts = np.r_[first.ravel(), second.ravel()]
    signs = np.r_[SIGNS.ravel(), -SIGNS.ravel()]
    steps = np.arange(-counts[signs > 0].min(), counts[signs < 0].min() + 1)
    probabilities = softmax(-gammaln(counts + steps[:, None] * signs + 1).sum(axis=1))
    return float(probabilities[probabilities <= probabilities[steps == 0] * (1 + 1e-7)].sum())


def _in_words(column: Column, ends: Array) -> str:
    if isinstance(column, Category):
        return f"{column.name} = {column.categories[int(ends[1])]!r}"
    return f"a {'low' if ends[0] == -np.inf else 'middling'} {column.name}"
