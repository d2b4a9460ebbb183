"""The time zone or the UTC offsets of a timestamp column, and its local time."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.core.calendar import DAY, half_hour, month
from gauss_cli.core.numerics import Array
from gauss_cli.tables import dates

# An offset's counts by local half hour, weekday and month share one list, from these indices.
STARTS = np.array([0, 48, 55])
COUNT_LENGTH = 67
# The probabilities given to a half hour, a weekday and a month that an offset never had.
FLOORS = np.array([1e-12, 1e-8, 1e-4])
# An irrational step, which turns any timestamps into evenly spread pseudo-random numbers.
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Zones:
    """The UTC `offsets` of a column as written, most frequent first, with `counts` of each.

    `name` is the zone that a typed format declared, such as Europe/Vienna. Local time is
    that zone's if the column `follows_zone`, and otherwise that of the most frequent offset.
    """

    offsets: list[str] = field(default_factory=list)
    counts: list[list[int]] = field(default_factory=list)
    name: str | None = None
    follows_zone: bool = False

    @classmethod
    def fit(cls, cells: Counter[str], spelling: str, name: str | None) -> "Zones":
        """Find the offsets from the counts of a column's distinct timestamps."""
        seconds: dict[str, list[float]] = defaultdict(list)
        for cell in cells:
            local, offset, _ = dates.without_zone(cell)
            if offset and (found := dates.seconds_of(local, spelling)) is not None:
                seconds[offset] += [found] * cells[cell]
        offsets = sorted(seconds, key=lambda offset: (-len(seconds[offset]), offset))
        indices = (_count_indices(np.array(seconds[offset])).ravel() for offset in offsets)
        zones = cls(
            offsets,
            [np.bincount(found, minlength=COUNT_LENGTH).tolist() for found in indices],
            name,
        )
        if not name or name.startswith(("+", "-")):
            return zones
        # When summer time ends, an hour repeats. Local time couldn't tell the two apart.
        in_zone = replace(zones, follows_zone=True)
        shifts = zip(offsets, zones.offset_seconds, strict=True)
        instants = np.array([local - shift for key, shift in shifts for local in seconds[key]])
        is_lossless = np.abs(in_zone.to_utc(in_zone.to_local(instants)) - instants) < 1
        return in_zone if is_lossless.all() else zones

    def to_local(self, seconds: Array) -> Array:
        """Convert seconds since 1970 from UTC to local time. NaN stays NaN."""
        if not self.follows_zone:
            return seconds + self.most_frequent_offset
        return _converted(seconds, self.name, pc.local_timestamp)

    def to_utc(self, seconds: Array) -> Array:
        """Convert seconds since 1970 from local time to UTC. A repeated hour is the first one."""
        if not self.follows_zone:
            return seconds - self.most_frequent_offset
        in_zone = partial(
            pc.assume_timezone, timezone=self.name, ambiguous="earliest", nonexistent="latest"
        )
        return _converted(seconds, None, in_zone)

    def offsets_at(self, seconds: Array) -> tuple[list[int], list[str]]:
        """The UTC offset with which each of (N,) instants is written: in seconds, and as text."""
        if self.follows_zone:
            shifts = (self.to_local(seconds) - seconds).round().astype(int).tolist()
            return shifts, [_offset_text(shift) for shift in shifts]
        shifts = self.offset_seconds
        chosen = self._chosen(seconds)
        return [shifts[i] for i in chosen], [self.offsets[i] for i in chosen]

    @property
    def offset_seconds(self) -> list[int]:
        """Each UTC offset in seconds."""
        return [dates.without_zone(f"0:00{offset}")[2] for offset in self.offsets]

    @property
    def most_frequent_offset(self) -> int:
        """The most frequent UTC offset in seconds, or 0 if there is none."""
        return self.offset_seconds[0] if self.offsets else 0

    @property
    def for_arrow(self) -> str | None:
        """The time zone for an Arrow column: the declared one, or the most frequent offset."""
        if self.name or not self.offsets:
            return self.name
        return _offset_text(self.most_frequent_offset) if self.most_frequent_offset else "UTC"

    def _chosen(self, seconds: Array) -> Array:
        """Choose for each of (N,) instants the index of an offset that gives a typical local time.

        An offset's weight is its row count, times the fractions of its rows with that half hour,
        weekday and month. The weighted choice is a deterministic function of the instant.
        """
        weights = []
        for counts, offset in zip(np.array(self.counts), self.offset_seconds, strict=True):
            rows = counts.sum() / len(STARTS)
            weights.append(
                rows * (counts[_count_indices(seconds + offset)] / rows + FLOORS).prod(axis=1)
            )
        ends = np.cumsum(weights, axis=0)
        return (ends[:-1] <= seconds // 60 * GOLDEN % 1 * ends[-1]).sum(axis=0)


def _converted(seconds: Array, zone: str | None, convert: Callable[[pa.Array], pa.Array]) -> Array:
    """Apply a conversion of Arrow timestamps in `zone` to seconds since 1970, of any shape."""
    whole = np.nan_to_num(seconds).astype(np.int64).ravel()
    converted = convert(pa.array(whole, pa.timestamp("s", zone))).cast(pa.int64()).to_numpy()
    return seconds + (converted - whole).reshape(np.shape(seconds))


def _offset_text(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def _count_indices(seconds: Array) -> Array:
    """The (N, 3) indices into an offset's counts for the half hour, weekday and month."""
    since_thursday = seconds // DAY % 7
    places = np.column_stack([half_hour(seconds), since_thursday, month(seconds)])
    return STARTS + places.astype(int)
