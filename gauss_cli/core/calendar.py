"""Calendar fields of timestamps. Each function takes seconds since 1970, in any shape."""

import numpy as np

from gauss_cli.core.numerics import Array

DAY = 86_400
YEAR = 365.25 * DAY
HALF_HOUR = 1800


def weekday(seconds: Array) -> Array:
    """The day of the week, with Monday as 0. 1 January 1970 was a Thursday."""
    return (seconds // DAY + 3) % 7


def day_of_year(seconds: Array) -> Array:
    """The day of the year, with 1 January as 0."""
    days = _days(seconds)
    return (days - days.astype("datetime64[Y]")).astype(float)


def day_of_month(seconds: Array) -> Array:
    """The day of the month, from 1. The last day of any month is 0, so that month ends agree."""
    next_days = _days(seconds) + np.timedelta64(1, "D")
    return (next_days - next_days.astype("datetime64[M]")).astype(float)


def month(seconds: Array) -> Array:
    """The month of the year, with January as 0."""
    return _days(seconds).astype("datetime64[M]").astype(float) % 12


def minute(seconds: Array) -> Array:
    """The number of whole minutes since midnight."""
    return seconds % DAY // 60


def half_hour(seconds: Array) -> Array:
    """The number of whole half hours since midnight."""
    return seconds % DAY // HALF_HOUR


def _days(seconds: Array) -> Array:
    return (seconds // DAY).clip(-1e9, 1e9).astype(int).astype("datetime64[D]")
