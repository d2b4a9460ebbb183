"""Draws or imputes unknown cells, subject to the table's constraints and calendar."""

from collections.abc import Iterator, Sequence

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN
from gauss_cli.methods.masked.calendar import CalendarPart
from gauss_cli.methods.masked.partial_rows import ColumnView, PartialRows

# A date is chosen among this many candidates, by how well their calendar fits the row.
CANDIDATES = 31


def imputation_order(
    partial: PartialRows, order: Sequence[int], is_pending: Array
) -> Iterator[tuple[int, Array]]:
    """Yield each column to impute next, with the (N,) mask of the rows to impute it in.

    A cell that a residual determines comes as early as possible, so that no other choice
    contradicts it.
    """
    is_pending = is_pending.copy()
    related = [
        j for j in order if any(relation.determines(j) for relation in partial.structure.remainders)
    ]
    while is_pending.any():
        determined = (
            (j, view.rows)
            for j in related
            for view in partial.views(j, is_pending[:, j])
            if view.place != j
        )
        first = next(j for j in order if is_pending[:, j].any())
        j, rows = next(determined, (first, is_pending[:, first].copy()))
        is_pending[rows, j] = False
        yield j, rows


def choose_values(
    partial: PartialRows,
    j: int,
    rows: Array | bool,
    levels: Array | None,
    with_missing: bool = False,
) -> Array:
    """Values (N,) for column j: its conditional quantiles at `levels`.

    Without levels, it is the conditional median, or the most likely category.
    """
    cells = np.full(len(partial.cells), np.nan)
    for view in partial.views(j, rows):
        probabilities = partial.probabilities(view, with_missing)
        if view.table_column.is_category:
            values = (
                view.table_column.mode(probabilities)
                if levels is None
                else view.table_column.values_at_levels(probabilities, levels)
            )
        else:
            values = _numbers(partial, j, view, probabilities, 0.5 if levels is None else levels)
        cells[view.rows] = values[view.rows]
    return cells


def _numbers(
    partial: PartialRows, j: int, view: ColumnView, probabilities: Array, levels: Array | float
) -> Array:
    """Conditional quantiles of a numeric column, truncated to satisfy the sums and orders."""
    column = view.column
    probabilities = probabilities[:, : column.missing_bin]
    present = probabilities.sum(axis=1)
    is_missing = levels >= present
    levels = levels / present
    probabilities = probabilities / present[:, None]
    # A residual may lead outside the training range, and then the other terms must follow.
    low, high = partial.bounds(j, use_ranges=view.place == j)
    ends = np.sort(view.values(np.array([low, high])), axis=0)
    start, end = column.cdf_around(probabilities, *ends) if np.isfinite(ends).any() else (0, 1)

    # A trend can lead below 0, which a price or a count can't reach.
    if view.table_column.range[0] >= 0 and not view.table_column.unit and partial.structure.times:
        low = low.clip(min=np.minimum(high, 0))

    def cells_at(levels: Array) -> Array:
        cells = view.cells(column.values_at_levels(probabilities, start + levels * (end - start)))
        cells = partial.forecast(j, view, view.means(probabilities), cells, levels)
        return view.table_column.marginal.rounded(cells).clip(low, high)

    has_context = (partial.bins != HIDDEN).any()
    if not (view.table_column.unit and has_context):
        return np.where(is_missing, np.nan, cells_at(levels))
    within = levels * CANDIDATES % 1
    dates = cells_at((np.arange(CANDIDATES)[:, None] + within) / CANDIDATES)
    weights = _calendar_weights(partial, j, view, dates).cumsum(axis=0)
    picks = (weights[:-1] <= levels * weights[-1]).sum(axis=0)
    return np.where(is_missing, np.nan, dates[picks, np.arange(len(picks))])


def _calendar_weights(partial: PartialRows, j: int, view: ColumnView, dates: Array) -> Array:
    """Weights of (M, N) candidate dates: Π P(feature | known cells) / P(feature).

    The product is over the calendar features. A date that training rules out gets almost 0.
    """
    marginal = view.table_column.marginal
    before, after = marginal.span(dates, marginal.seen, width=1.0)
    weights = np.where((after > before) | (marginal.beyond(dates)[1] > 0), 1, 1e-12)
    for place, part in partial.derived.items():
        if isinstance(part, CalendarPart) and part.column == j:
            column = partial.columns[place]
            ratios = partial.evidence.probabilities(place, with_missing=True) / column.probabilities
            weights *= ratios[np.arange(len(ratios)), column.of(part.of_dates(dates))]
    return weights
