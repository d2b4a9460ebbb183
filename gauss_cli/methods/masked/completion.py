"""Choosing the cells that rows lack, within their relations and their calendar."""

from collections.abc import Iterator, Sequence

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN
from gauss_cli.methods.masked.calendar import Part
from gauss_cli.methods.masked.shown import Reading, Shown

# A date is chosen among this many, by how well their weekday, season and hour fit the row.
CANDIDATES = 31


def turns(shown: Shown, order: Sequence[int], are_open: Array) -> Iterator[tuple[int, Array]]:
    """Columns, each with the (N,) rows in which its open cell is to be shown next.

    A cell that a remainder gives comes as soon as it can, so that no other choice contradicts it.
    """
    are_open = are_open.copy()
    related = [j for j in order if any(own.gives(j) for own in shown.structure.remainders)]
    while are_open.any():
        given = (
            (j, reading.rows)
            for j in related
            for reading in shown.readings(j, are_open[:, j])
            if reading.place != j
        )
        first = next(j for j in order if are_open[:, j].any())
        j, rows = next(given, (first, are_open[:, first].copy()))
        are_open[rows, j] = False
        yield j, rows


def chosen(
    shown: Shown, j: int, rows: Array | bool, levels: Array | None, with_gap: bool = False
) -> Array:
    """Column j's (N,) cells at these levels of their CDFs, or else the likeliest or the median."""
    cells = np.full(len(shown.cells), np.nan)
    for reading in shown.readings(j, rows):
        shares = shown.shares(reading, with_gap)
        if reading.own.is_category:
            own = (
                reading.own.likeliest(shares) if levels is None else reading.own.at(shares, levels)
            )
        else:
            own = _numbers(shown, j, reading, shares, 0.5 if levels is None else levels)
        cells[reading.rows] = own[reading.rows]
    return cells


def _numbers(shown: Shown, j: int, reading: Reading, shares: Array, levels: Array | float) -> Array:
    """The quantiles of the distribution that is cut off at the relations' bounds."""
    column = reading.column
    shares = shares[:, : column.gap]
    present = shares.sum(axis=1)
    is_gap = levels >= present
    levels = levels / present
    shares = shares / present[:, None]
    # A remainder may lead beyond the training range, and then the other terms follow it there.
    low, high = shown.bounds(j, by_ranges=reading.place == j)
    ends = np.sort(reading.values(np.array([low, high])), axis=0)
    start, end = column.levels_around(shares, *ends) if np.isfinite(ends).any() else (0, 1)

    def cells_at(levels: Array) -> Array:
        return reading.cells(column.at(shares, start + levels * (end - start))).clip(low, high)

    has_context = (shown.evidence.bins != HIDDEN).any()
    if not (reading.own.unit and has_context):
        return np.where(is_gap, np.nan, cells_at(levels))
    within = levels * CANDIDATES % 1
    dates = cells_at((np.arange(CANDIDATES)[:, None] + within) / CANDIDATES)
    weights = _calendar_weights(shown, j, reading, dates).cumsum(axis=0)
    picks = (weights[:-1] <= levels * weights[-1]).sum(axis=0)
    return np.where(is_gap, np.nan, dates[picks, np.arange(len(picks))])


def _calendar_weights(shown: Shown, j: int, reading: Reading, dates: Array) -> Array:
    """For (M, N) dates, Π P(part | what is shown) / P(part). One never seen has next to 0."""
    marginal = reading.own.marginal
    before, after = marginal.span(dates, marginal.seen, width=1.0)
    weights = np.where((after > before) | (marginal.beyond(dates)[1] > 0), 1, 1e-12)
    for place, part in shown.derived.items():
        if isinstance(part, Part) and part.column == j:
            column = shown.columns[place]
            ratios = shown.evidence.shares(place, with_gap=True) / column.shares
            weights *= ratios[np.arange(len(ratios)), column.of(part.of_dates(dates))]
    return weights
