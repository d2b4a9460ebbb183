"""The calendar of a column of dates: weekday, season and time of day.

A date's cell counts from 1970, in a `unit` of so many seconds.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.marginal import Marginal

DAY = 86_400
HALF_HOUR = 1800
WEEKDAY = "weekday"
SEASON = "season"
TIME_OF_DAY = "time of day"
# A column must span this many days, or a part would only repeat its place in time.
LEAST_DAYS = {WEEKDAY: 13, SEASON: 660, TIME_OF_DAY: 2}
MAX_SLOTS = 1_000_000
# Rows follow a cycle if chance would spread them so unevenly with less probability.
CHANCE = 0.001
# The rows' worth of probability that a place in a cycle has if no row was there.
FLOOR_ROWS = 0.3


@stored("CalendarPart")
class Part:
    """The `WEEKDAY`, `SEASON` or `TIME_OF_DAY` of the dates in one column."""

    column: int
    unit: int
    name: str

    @property
    def members(self) -> list[int]:
        """The columns that it follows from."""
        return [self.column]

    def of(self, cells: Array) -> Array:
        """From (N, d) cells, the (N,) days since Monday or since January, or else minutes."""
        return self.of_dates(cells[:, self.column])

    def of_dates(self, dates: Array) -> Array:
        """The same, from cells of its column in any shape."""
        seconds = np.nan_to_num(dates) * self.unit
        return np.where(np.isnan(dates), np.nan, _PARTS[self.name](seconds))


def parts_of(column: int, dates: Array, unit: int) -> list[Part]:
    """The parts that vary among these (N,) dates, and that come round more than once."""
    known = dates[~np.isnan(dates)]
    days = np.ptp(known) * unit / DAY if len(known) else 0
    parts = [Part(column, unit, name) for name, least in LEAST_DAYS.items() if days >= least]
    return [part for part in parts if np.ptp(part.of_dates(known))]


def by_calendar(marginal: Marginal, dates: Array, unit: int) -> Marginal:
    """The marginal of (N,) dates, with each cycle's places as common as among those.

    The range is cut into slots of a day or half an hour. Each slot's probability is multiplied by
    observed / expected rows of its weekday, and likewise for the other cycles, unless a χ² test
    finds them even. A `unit` of 0 is that of plain numbers.
    """
    dates = dates[~np.isnan(dates)]
    if not unit or not len(dates):
        return marginal
    slot = 1 if unit == DAY else max(HALF_HOUR / unit, 1)
    half = marginal.step / 2
    reach = slot * MAX_SLOTS / 2
    low, high = marginal.knots[[0, -1]].clip(np.median(dates) - reach, np.median(dates) + reach)
    borders = np.setdiff1d(
        np.arange(low // slot + 1, high // slot + 1) * slot - half, marginal.knots
    )
    borders = borders[(low < borders) & (borders < high)]
    knots = np.sort(np.r_[marginal.knots, borders])
    places = np.searchsorted(marginal.knots, borders)
    seen, floored = (
        np.diff(np.insert(cdf, places, np.interp(borders, marginal.knots, cdf)))
        for cdf in (marginal.seen, marginal.floored)
    )
    is_point = np.diff(knots) == 0
    is_slot = ~is_point & (low <= knots[:-1]) & (knots[1:] <= high)
    spread = dates[~np.isin(dates, knots[1:][is_point]) & (low <= dates) & (dates <= high)]
    if not len(spread) or not seen[is_slot].any():
        return marginal

    middles = (knots[:-1] / 2 + knots[1:] / 2 + half)[is_slot]
    is_even = True
    for cycle in (_weekday, _day_of_month, _month, _half_hour):
        of_slots = cycle(np.floor(middles) * unit).astype(int)
        observed = np.bincount(cycle(spread * unit).astype(int), minlength=DAY // HALF_HOUR)
        expected = np.bincount(of_slots, seen[is_slot], len(observed))
        expected *= len(spread) / expected.sum()
        if _are_uneven(observed[expected > 0], expected[expected > 0]):
            is_even = False
            seen[is_slot] *= (observed / expected.clip(1e-300))[of_slots]
            floored[is_slot] *= ((observed + FLOOR_ROWS) / (expected + FLOOR_ROWS))[of_slots]
    if is_even:
        return marginal
    seen, floored = (np.r_[0, own.cumsum()] for own in (seen, floored))
    return replace(marginal, knots=knots, seen=seen / seen[-1], floored=floored / floored[-1])


def _are_uneven(observed: Array, expected: Array) -> bool:
    statistic = ((observed - expected) ** 2 / expected).sum()
    return len(observed) > 1 and bool(chdtrc(len(observed) - 1, statistic) < CHANCE)


def _days(seconds: Array) -> Array:
    return (seconds // DAY).clip(-1e9, 1e9).astype(int).astype("datetime64[D]")


def _weekday(seconds: Array) -> Array:
    """1970 began on a Thursday."""
    return (seconds // DAY + 3) % 7


def _day_of_year(seconds: Array) -> Array:
    days = _days(seconds)
    return (days - days.astype("datetime64[Y]")).astype(float)


def _day_of_month(seconds: Array) -> Array:
    """The first is 1, and the last of any month is 0."""
    next_days = _days(seconds) + 1
    return (next_days - next_days.astype("datetime64[M]")).astype(float)


def _month(seconds: Array) -> Array:
    return _days(seconds).astype("datetime64[M]").astype(float) % 12


def _minute(seconds: Array) -> Array:
    return seconds % DAY // 60


def _half_hour(seconds: Array) -> Array:
    return seconds % DAY // HALF_HOUR


_PARTS: dict[str, Callable[[Array], Array]] = {
    WEEKDAY: _weekday,
    SEASON: _day_of_year,
    TIME_OF_DAY: _minute,
}
