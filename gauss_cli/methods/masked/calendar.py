"""Calendar features of a date column: weekday, season and time of day.

A date is stored as the time since 1970, in a `unit` of so many seconds.
"""

import numpy as np

from gauss_cli.core.calendar import DAY, YEAR, day_of_year, minute, weekday
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array

WEEKDAY = "weekday"
SEASON = "season"
TIME_OF_DAY = "time of day"
# A column must span this many days, or the feature would only restate the date itself.
LEAST_DAYS = {WEEKDAY: 13, SEASON: 660, TIME_OF_DAY: 2}
# With fewer distinct dates, the weekday would only tell them apart.
MIN_DATES_FOR_WEEKDAY = 10
# A date that is further from the median, such as 9999-12-31, doesn't add to the span.
MAX_YEARS_AWAY = 500
PARTS = {WEEKDAY: weekday, SEASON: day_of_year, TIME_OF_DAY: minute}


@stored("CalendarPart")
class CalendarPart:
    """One calendar feature of a date column: its `WEEKDAY`, `SEASON` or `TIME_OF_DAY`."""

    column: int
    unit: int
    name: str

    @property
    def source_columns(self) -> list[int]:
        """The indices of the table columns that this feature is computed from."""
        return [self.column]

    def of(self, cells: Array) -> Array:
        """Each row's day of the week, day of the year or minute of the day, (N,)."""
        return self.of_dates(cells[:, self.column])

    def of_dates(self, dates: Array) -> Array:
        """The feature of dates in any shape. A missing date gives NaN."""
        seconds = np.nan_to_num(dates) * self.unit
        return np.where(np.isnan(dates), np.nan, PARTS[self.name](seconds))


def parts_of(column: int, dates: Array, unit: int) -> list[CalendarPart]:
    """The calendar features that vary among (N,) dates, and whose cycle they cover about twice."""
    known = dates[~np.isnan(dates)]
    if not len(known):
        return []
    median = np.quantile(np.unique(known), 0.5, method="lower")
    known = known[np.abs(known - median) * unit <= MAX_YEARS_AWAY * YEAR]
    days = np.ptp(known) * unit / DAY
    parts = [
        CalendarPart(column, unit, name) for name, least in LEAST_DAYS.items() if days >= least
    ]
    if len(np.unique(known)) < MIN_DATES_FOR_WEEKDAY:
        parts = [part for part in parts if part.name != WEEKDAY]
    return [part for part in parts if np.ptp(part.of_dates(known))]
