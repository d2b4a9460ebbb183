"""The calendar of a column of dates: weekday, season and time of day.

A date's cell counts from 1970, in a `unit` of so many seconds.
"""

import numpy as np

from gauss_cli.core.calendar import DAY, day_of_year, minute, weekday
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array

WEEKDAY = "weekday"
SEASON = "season"
TIME_OF_DAY = "time of day"
# A column must span this many days, or a part would only repeat its place in time.
LEAST_DAYS = {WEEKDAY: 13, SEASON: 660, TIME_OF_DAY: 2}
PARTS = {WEEKDAY: weekday, SEASON: day_of_year, TIME_OF_DAY: minute}


@stored("CalendarPart")
class CalendarPart:
    """The `WEEKDAY`, `SEASON` or `TIME_OF_DAY` of the dates in one column."""

    column: int
    unit: int
    name: str

    @property
    def source_columns(self) -> list[int]:
        """The columns that it follows from."""
        return [self.column]

    def of(self, cells: Array) -> Array:
        """From (N, d) cells, the (N,) days since Monday or since January, or else minutes."""
        return self.of_dates(cells[:, self.column])

    def of_dates(self, dates: Array) -> Array:
        """The same, from cells of its column in any shape."""
        seconds = np.nan_to_num(dates) * self.unit
        return np.where(np.isnan(dates), np.nan, PARTS[self.name](seconds))


def parts_of(column: int, dates: Array, unit: int) -> list[CalendarPart]:
    """The parts that vary among these (N,) dates, and that come round more than once."""
    known = dates[~np.isnan(dates)]
    days = np.ptp(known) * unit / DAY if len(known) else 0
    parts = [
        CalendarPart(column, unit, name) for name, least in LEAST_DAYS.items() if days >= least
    ]
    return [part for part in parts if np.ptp(part.of_dates(known))]
