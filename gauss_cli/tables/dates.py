"""Dates in cells: their spellings, and their seconds since 1970. A time zone is taken off."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = 86_400
# The seconds of the first and the last day that can be spelled.
FIRST = -719_162 * DAY
LAST = 2_932_896 * DAY
ISO_DAY = "%Y-%m-%d"
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[-+]\d\d:?\d\d)?)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LIKE_A_DATE = re.compile(
    r"(\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?, \d{{4}})([T ]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_ORDERS = ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d"]
_DAYS = [order.replace("/", mark) for order in _ORDERS for mark in "/.-"]
_DAYS += ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def seconds_of(cell: str, spelling: str) -> float | None:
    """The seconds since 1970 of a date in this spelling or in ISO's, or None."""
    with suppress(ValueError):
        is_iso = ISO.fullmatch(cell) and not spelling.startswith("%Y-%d")
        moment = datetime.fromisoformat(cell) if is_iso else datetime.strptime(cell, spelling)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds()
    return None


def spelled(seconds: float, spelling: str) -> str:
    """The inverse of `seconds_of`."""
    moment = EPOCH + timedelta(seconds=seconds)
    # Not every C library gives an early year its four digits.
    return moment.strftime(spelling.replace("%Y", f"{moment.year:04}"))


def spellings_of(cells: Sequence[str], preferred: str = "") -> list[str]:
    """The spellings that fit all the cells, one for each meaning. A `preferred` one decides."""
    if preferred and all(seconds_of(cell, preferred) is not None for cell in cells):
        return [preferred]
    longest = max(cells, key=len)
    if iso := ISO.fullmatch(longest):
        return [_iso_spelling(iso)]
    meanings: dict[tuple[float | None, ...], str] = {}
    for spelling in map("".join, product(_DAYS, _TIMES)):
        if seconds_of(longest, spelling) is not None:
            meanings.setdefault(tuple(seconds_of(cell, spelling) for cell in cells), spelling)
    return [spelling for meaning, spelling in meanings.items() if None not in meaning]


def _iso_spelling(iso: re.Match[str]) -> str:
    between, seconds, fraction, zone = iso.groups()
    spelling = ISO_DAY
    if between:
        spelling += f"{between}%H:%M"
    if seconds:
        spelling += ":%S"
    if fraction:
        spelling += ".%f"
    if zone:
        spelling += "Z" if zone == "Z" else "%z"
    return spelling
