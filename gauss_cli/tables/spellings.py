"""Detects the format of a column of dates, times of day or durations."""

import re
from collections import Counter
from functools import cache

from gauss_cli.core.calendar import DAY
from gauss_cli.core.errors import InputError, setting
from gauss_cli.tables import clock, dates

DATE = "date"
TIME = "time"
DURATION = "duration"
SPELLED = (DATE, TIME, DURATION)
# A format is detected from this many of a column's values.
MAX_CELLS = 2000


@cache
def is_date_format(spelling: str) -> bool:
    """Whether a format has calendar fields, rather than only those of a time or a duration."""
    return bool(set(re.findall("%-?(.)", spelling)) - set("DHMSfp"))


def seconds_of(cell: str, spelling: str) -> float | None:
    """Parse a date, time or duration in the given format to seconds, or None."""
    if is_date_format(spelling):
        return dates.seconds_of(cell, spelling)
    return clock.seconds_of(cell, spelling)


def found_type(name: str, counts: Counter[str]) -> str | None:
    """A type string such as `date:%d.%m.%Y` if a column holds dates or times, else None."""
    cells = list(counts)
    if _are_most(list(filter(dates.LIKE_A_DATE.fullmatch, cells)), counts):
        return type_with_format(name, counts, DATE)
    if cells and all(map(dates.MAY_BE_A_DATE.fullmatch, cells)) and dates.matching_formats(cells):
        return type_with_format(name, counts, DATE)
    clocks = list(filter(clock.CLOCK.fullmatch, cells))
    if not _are_most(clocks, counts):
        return None
    if clock.lacks_some_seconds(clocks):
        short = min((cell for cell in clocks if ":" in cell), key=len)
        raise InputError(
            f"column {name!r} has times of two parts and of three, so {short!r} may be hours or "
            f"minutes. Give all three parts, or set {setting('types', {name: DURATION})} for hours."
        )
    in_a_day = all(0 <= (clock.seconds_of(cell) or 0) < DAY for cell in clocks)
    spelling = clock.infer_format(clocks)
    return f"{TIME if in_a_day and '%D' not in spelling else DURATION}:{spelling}"


def type_with_format(name: str, counts: Counter[str], known: str, year: float | None = None) -> str:
    """The `known` type with the format of these cells. Its own format is kept if it fits.

    `year` is the mid-range year of the training dates. A cell that fits no format is reported
    later, when it is parsed.
    """
    kind, _, preferred = known.partition(":")
    if preferred and not counts:
        return known
    if kind != DATE:
        return f"{kind}:{clock.infer_format(list(counts), preferred)}"
    cells = _some(
        list(filter(dates.LIKE_A_DATE.fullmatch, counts)) or list(counts) or ["1970-01-01"]
    )
    spellings = dates.matching_formats(cells, preferred)
    if len(spellings) == 1:
        return with_century(f"{DATE}:{spellings[0]}", counts, year)
    if preferred and not spellings:
        return known
    choices = [setting("types", {name: f"{DATE}:{s}"}) for s in spellings or ["%d.%m.%Y"]]
    if spellings:
        raise InputError(
            f"column {name!r} has dates such as {cells[0]!r}, and none of them shows whether the "
            f"day or the month comes first. Set {' or '.join(choices)}."
        )
    raise InputError(
        f"column {name!r} has cells such as {cells[0]!r}, but no single date format fits them "
        f"all. Correct them, or give their format, as in {choices[0]}. If they are not dates, set "
        f"{setting('types', {name: 'category'})}."
    )


def with_century(kind: str, counts: Counter[str], year: float | None = None) -> str:
    """A date type string, with the century added if its years have two digits."""
    return f"{DATE}:{dates.with_century(kind.partition(':')[2], _some(list(counts)), year)}"


def _are_most(cells: list[str], counts: Counter[str]) -> bool:
    return 2 * sum(counts[cell] for cell in cells) > counts.total()


def _some(cells: list[str]) -> list[str]:
    return cells[:: len(cells) // MAX_CELLS + 1]
