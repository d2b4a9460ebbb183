"""Parses and formats dates, as seconds since 1970 in UTC.

A format is a `strftime` pattern. With two-digit years it has an ending as in `%d/%m/%y from 1930`,
which gives the first of the hundred years that are meant.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np

from gauss_cli.core.calendar import DAY

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The first and the last second that Python can format, in seconds since 1970.
FIRST = -719_162 * DAY
LAST = 2_932_897 * DAY - 1
ISO_DAY = "%Y-%m-%d"
ARROW_TIMESTAMP = "%Y-%m-%d %H:%M:%S.%f"
COMPACT = "%Y%m%d"
FROM = " from "
# Two-digit years are placed around this year, if the data give no hint.
DEFAULT_REFERENCE_YEAR = 1990
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?([.,]\d+)?)?")
ZONE = re.compile(
    r"(.*:\d\d(?:[.,]\d+)?(?:\s?[AP]M)?)( ?(?:Z|UTC|GMT|([-+])(\d\d):?(\d\d)?))", re.I
)
EIGHT_DIGITS = r"(1[89]|2[01])\d\d[01]\d[0-3]\d(\.0)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LIKE_A_DATE = re.compile(
    r"(\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?, \d{{4}})([T ]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
# Numbers and codes can look like these, so a column is dates only if all its cells match.
_YEAR = r"(1[6-9]|2[01])\d\d"
MAY_BE_A_DATE = re.compile(
    rf"{EIGHT_DIGITS}|{_YEAR}[-/]\d\d|\d\d?[-/]{_YEAR}|{_MONTH}[- ]{_YEAR}", re.IGNORECASE
)
_ORDERS = ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"]
_DAYS = [order.replace("/", mark) for order in _ORDERS for mark in "/.-"]
_DAYS += ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M:%S.%f %p"]
_MONTHS = ["%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y"]
_FORMATS = [*map("".join, product(_DAYS, _TIMES)), *_MONTHS, COMPACT]


def without_zone(cell: str) -> tuple[str, str, int]:
    """Split a timestamp into its local time, its zone as written, and its UTC offset in seconds."""
    found = ZONE.fullmatch(cell)
    if not found:
        return cell, "", 0
    local, zone, sign, hours, minutes = found.groups("0")
    return local, zone, (-1 if sign == "-" else 1) * (3600 * int(hours) + 60 * int(minutes))


def seconds_of(cell: str, spelling: str) -> float | None:
    """Parse a date in this format or in ISO 8601 to seconds since 1970, or None."""
    local, _, offset = without_zone(cell)
    with suppress(ValueError):
        return (_moment(local, spelling).replace(tzinfo=UTC) - EPOCH).total_seconds() - offset
    return None


def _moment(local: str, spelling: str) -> datetime:
    if ISO.fullmatch(local) and not spelling.startswith("%Y-%d"):
        return datetime.fromisoformat(local)
    pattern, _, first_year = spelling.partition(FROM)
    pattern = re.sub(" ?(%z|%Z|(?<!%)Z)$", "", pattern)
    if pattern == COMPACT:
        local = local.removesuffix(".0")
    # A fraction of 0 is often left out, and strptime takes six digits at most.
    if not re.search(r":\d\d\.\d", local):
        pattern = pattern.replace(":%S.%f", ":%S")
    moment = datetime.strptime(re.sub(r"(\.\d{6})\d+", r"\1", local), pattern)
    if first_year:
        return moment.replace(year=int(first_year) + (moment.year - int(first_year)) % 100)
    return moment


def formatted(seconds: float, spelling: str, zone: str = "+0000") -> str:
    """Format a local time, given in seconds since 1970, with `zone` in place of any %z."""
    moment = EPOCH + timedelta(seconds=min(max(seconds, FIRST), LAST))
    pattern = spelling.partition(FROM)[0].replace("%z", zone)
    # Not every C library gives an early year its four digits.
    return moment.strftime(pattern.replace("%Y", f"{moment.year:04}"))


def matching_formats(cells: Sequence[str], preferred: str = "") -> list[str]:
    """The date formats that parse all the cells, one per distinct interpretation.

    If the `preferred` format parses them all, it is the only one returned.
    """
    longest, zone, _ = without_zone(max(cells, key=len))
    ending = "%z" if zone else ""
    iso = ISO.fullmatch(longest)
    if iso and not preferred.startswith("%Y-%d"):
        return [_iso_format(iso) + ending]
    if preferred and all(seconds_of(cell, preferred) is not None for cell in cells):
        return [preferred]
    meanings: dict[tuple[float | None, ...], str] = {}
    for spelling in (
        candidate for candidate in _FORMATS if seconds_of(longest, candidate) is not None
    ):
        meanings.setdefault(tuple(seconds_of(cell, spelling) for cell in cells), spelling + ending)
    return [spelling for meaning, spelling in meanings.items() if None not in meaning]


def with_century(spelling: str, cells: Sequence[str], reference_year: float | None = None) -> str:
    """Add the century to a format with two-digit years, as in `%d/%m/%y from 1930`.

    The hundred years are centred on `reference_year`. Without one, they are chosen so that the
    cells' years form one unbroken span.
    """
    if "%y" not in spelling or FROM in spelling:
        return spelling
    seconds = [moment for cell in cells if (moment := seconds_of(cell, spelling)) is not None]
    if reference_year is None and seconds:
        years = np.unique([(EPOCH + timedelta(seconds=moment)).year % 100 for moment in seconds])
        jumps = np.diff(years, append=years[0] + 100)
        middle = years[jumps.argmax()] - (100 - jumps.max()) / 2
        reference_year = DEFAULT_REFERENCE_YEAR - 50 + (middle - DEFAULT_REFERENCE_YEAR + 50) % 100
    return f"{spelling}{FROM}{int(reference_year or DEFAULT_REFERENCE_YEAR) - 49}"


def _iso_format(iso: re.Match[str]) -> str:
    between, seconds, fraction = iso.groups()
    spelling = ISO_DAY
    if between:
        spelling += f"{between}%H:%M"
    if seconds:
        spelling += ":%S"
    if fraction:
        spelling += ".%f"
    return spelling
