"""Parses and formats times of day and durations.

A format has %H, or %-H for hours without a leading zero; %M, %S and %f; %p for AM or PM; and %D for
a duration's days. It may end in a UTC offset, to which times with other offsets are converted.
"""

import re
from collections.abc import Sequence
from statistics import mode

from gauss_cli.core.calendar import DAY
from gauss_cli.tables import dates

# Days, a time, or both: 5 days, 1 day, 2:30:00, 9:05 PM or 16:34:00+01. A negative offset needs
# seconds before it, since 9:00-10:00 is a range.
CLOCK = re.compile(
    r"(?=-?\d)(?:(?P<days>-?\d+) days?(?:$|,? \+?(?=\d))|(?P<minus>-))?"
    r"(?:(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d)(?P<fraction>\.\d+)?)?"
    r"(?P<noon>\s?[AP]M)?(?P<offset>(?(seconds)[-+]|\+)(?:0\d|1[0-4])(?::?[034][05])?|Z)?)?",
    re.IGNORECASE,
)
OFFSET = re.compile(r"([-+][\d:]+|Z)$", re.IGNORECASE)


def seconds_of(cell: str, spelling: str = "") -> float | None:
    """Parse a time or duration in any format to seconds, or None. 12:34 is hours and minutes."""
    found = CLOCK.fullmatch(cell)
    if not found:
        return None
    parts = found.groupdict("0")
    hours = int(parts["hours"])
    if found["noon"]:
        hours = hours % 12 + 12 * ("p" in parts["noon"].lower())
    seconds = int(parts["days"]) * DAY + 3600 * hours + 60 * int(parts["minutes"])
    total = seconds + int(parts["seconds"]) + float(parts["fraction"])
    if found["offset"] and (offset := _offset_of(spelling)):
        return (total + _offset_seconds(offset) - _offset_seconds(found["offset"])) % DAY
    return -total if found["minus"] else total


def infer_format(cells: Sequence[str], known: str = "") -> str:
    """The shortest format that can represent all of the cells that are times.

    A `known` format keeps its UTC offset. Otherwise the most frequent one is taken.
    """
    found = list(filter(None, map(CLOCK.fullmatch, cells)))
    has = {part for match in found for part, text in match.groupdict().items() if text}
    if has == {"days"}:
        return "%D days"
    spelling = "%D days " if "days" in has else ""
    spelling += "%-H:%M" if any(len(match["hours"] or "") == 1 for match in found) else "%H:%M"
    endings = {"seconds": ":%S", "fraction": ".%f", "noon": " %p"}
    spelling += "".join(ending for part, ending in endings.items() if part in has)
    offsets = [match["offset"] for match in found if match["offset"]]
    return spelling + (_offset_of(known) or mode(offsets) if offsets else "")


def _offset_of(spelling: str) -> str:
    found = OFFSET.search(spelling)
    return found[0] if found else ""


def _offset_seconds(offset: str) -> int:
    return dates.without_zone(f"0:00{offset}")[2]


def lacks_some_seconds(cells: Sequence[str]) -> bool:
    """Whether some times have two parts and others three, which makes 12:34 ambiguous."""
    matches = filter(None, map(CLOCK.fullmatch, cells))
    has_seconds = {bool(match["seconds"]) for match in matches if match["hours"]}
    return len(has_seconds) > 1


def formatted(seconds: float, spelling: str) -> str:
    """Format a number of seconds as a time of day or a duration."""
    sign = "-" if seconds < 0 and "%D" not in spelling else ""
    whole, microseconds = divmod(round(1e6 * (-seconds if sign else seconds)), 10**6)
    days, whole = divmod(whole, DAY) if "%D" in spelling else (0, whole)
    hours = whole // 3600
    noon = "AM" if hours % 24 < 12 else "PM"
    if "%p" in spelling:
        hours = hours % 12 or 12
    parts = {
        "%D": str(days),
        "%-H": str(hours),
        "%H": f"{hours:02}",
        "%M": f"{whole // 60 % 60:02}",
        "%S": f"{whole % 60:02}",
        "%f": f"{microseconds:06}",
        "%p": noon,
    }
    return sign + re.sub("%-?.", lambda mark: parts[mark[0]], spelling)
