"""Where times stand in the calendar. Each function takes seconds since 1970, in any shape."""

from gauss_cli.core.numerics import Array

DAY = 86_400
HALF_HOUR = 1800


def weekday(seconds: Array) -> Array:
    """Days since Monday. 1970 began on a Thursday."""
    return (seconds // DAY + 3) % 7


def day_of_year(seconds: Array) -> Array:
    """Days since the first of January."""
    days = _days(seconds)
    return (days - days.astype("datetime64[Y]")).astype(float)


def day_of_month(seconds: Array) -> Array:
    """The first is 1, and the last of any month is 0."""
    next_days = _days(seconds) + 1
    return (next_days - next_days.astype("datetime64[M]")).astype(float)


def month(seconds: Array) -> Array:
    """Months since January."""
    return _days(seconds).astype("datetime64[M]").astype(float) % 12


def minute(seconds: Array) -> Array:
    """Minutes since midnight."""
    return seconds % DAY // 60


def half_hour(seconds: Array) -> Array:
    """Half hours since midnight."""
    return seconds % DAY // HALF_HOUR


def _days(seconds: Array) -> Array:
    return (seconds // DAY).clip(-1e9, 1e9).astype(int).astype("datetime64[D]")
