"""Finds the columns in which time runs forward, so that a new row's later date is no anomaly."""

import numpy as np

from gauss_cli.core.calendar import YEAR
from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN

# Dates that are scattered over more years than this, in no order, are such as dates of birth.
# It is also the shortest time for which later dates stay plausible.
MAX_SCATTERED_YEARS = 20
# Whole numbers in this range are years, if they form a series.
YEARS = (1800, 2100)
MIN_ORDERED_FRACTION = 0.9
# Working days have even steps in four cases out of five.
MIN_EVEN_FRACTION = 0.75
# Months differ in length by this much.
STEP_TOLERANCE = 0.15
# A date after a gap of this many interquartile ranges, or years, is a placeholder or a typo.
MIN_GAP = 3


@stored("TimeColumn")
class TimeColumn:
    """A column of dates or years, which new rows are expected to continue.

    Attributes:
        year: The length of a year in the column's unit.
        median: The median training value.
        end: The last training value, apart from any far-off ones such as 9999-12-31.
        far_off: The first of those far-off values, or infinity.
        horizon: The last value that is still plausible.
        stand_in: The bin that the network sees for a later value. It also sees its calendar.
        score_offset: What a later value adds to its row's score, in nats, so that the score has
           the same p-value as in the training period.
    """

    column: int
    year: float
    median: float
    end: float
    far_off: float
    horizon: float
    stand_in: int = HIDDEN
    score_offset: float = 0.0

    def is_later(self, cells: Array) -> Array:
        """Whether each of (N, d) rows is after the training period, (N,)."""
        times = cells[:, self.column]
        return (self.end < times) & (times < self.far_off)

    def is_plausibly_later(self, cells: Array) -> Array:
        """Whether each of (N, d) rows is after the training period, but within the horizon."""
        return self.is_later(cells) & (cells[:, self.column] <= self.horizon)


def find_time_columns(rows: TypedRows) -> tuple[TimeColumn, ...]:
    """The dates that run forward, or else the years. The rows must be in the table's order."""
    dates = []
    years = []
    for j in range(rows.cells.shape[1] - rows.has_outcome):
        values = rows.cells[~np.isnan(rows.cells[:, j]), j]
        if not len(values):
            continue
        if j in rows.units:
            year = YEAR / rows.units[j]
            spread = 2 * np.ptp(np.quantile(values, [0.25, 0.75]))
            if spread <= MAX_SCATTERED_YEARS * year or _is_series(values):
                dates.append(_time_column(j, values, year))
        elif rows.decimals[j] == 0 and _are_years(values) and _is_series(values):
            years.append(_time_column(j, values, 1.0))
    return tuple(dates or years)


def _are_years(values: Array) -> bool:
    return bool(YEARS[0] <= values.min() and values.max() <= YEARS[1])


def _is_series(values: Array) -> bool:
    """Whether (N,) times are sorted either way, or evenly spaced with equally many rows at each."""
    steps = np.diff(values)
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 1:
        return True
    if max(np.sum(steps > 0), np.sum(steps < 0)) >= MIN_ORDERED_FRACTION * np.sum(steps != 0):
        return True
    return _are_even(np.diff(distinct)) and _are_even(counts)


def _are_even(sizes: Array) -> bool:
    is_usual = np.abs(sizes / np.median(sizes) - 1) <= STEP_TOLERANCE
    return bool(is_usual.mean() >= MIN_EVEN_FRACTION)


def _time_column(j: int, values: Array, year: float) -> TimeColumn:
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75], method="lower").tolist()
    later = np.r_[np.unique(values[values >= median]), np.inf]
    last = np.argmax(np.diff(later) > MIN_GAP * max(high - low, year))
    end, far_off = later[last : last + 2].tolist()
    reach = max(2 * (high - low), MAX_SCATTERED_YEARS * year)
    return TimeColumn(j, year, median, end, far_off, end + reach)
