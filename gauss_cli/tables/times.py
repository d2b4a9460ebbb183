"""The columns that hold dates, times of day or durations. Each is a number with a spelling."""

from dataclasses import asdict, dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.calendar import DAY
from gauss_cli.core.numerics import Array
from gauss_cli.tables import clock, dates
from gauss_cli.tables.columns import Number
from gauss_cli.tables.spellings import seconds_of
from gauss_cli.tables.zones import Zones

UNITS = (DAY, 3600, 1800, 900, 600, 300, 60)


@dataclass(frozen=True)
class Duration(Number):
    """Its cells count a `unit` of seconds: the longest usual one that divides all its values."""

    type: ClassVar = "duration"

    spelling: str = dates.ISO_DAY
    unit: int = DAY

    @classmethod
    def of(cls, name: str, seconds: Array, spelling: str) -> Self:
        """From (N,) seconds, with NaN for gaps."""
        unit = next((unit for unit in UNITS if not (seconds % unit > 0).any()), 1)
        return cls(**asdict(Number.fit(name, seconds / unit)), spelling=spelling, unit=unit)

    def with_format(self, kind: str) -> Self:
        """With the spelling of a type such as `date:%d.%m.%Y`."""
        return replace(self, spelling=kind.partition(":")[2] or self.spelling)

    @property
    def details(self) -> str:
        """Its first and last values."""
        return " to ".join(self.formatted(np.array(self.range or [])).to_pylist())

    def cells(self, values: Array) -> Array:
        """From (N,) seconds."""
        return super().cells(values / self.unit)

    def parse(self, text: str) -> float:
        """The cell that a user typed, or NaN."""
        seconds = seconds_of(text, self.spelling)
        return np.nan if seconds is None else float(self.cells(np.array(seconds)))

    def typed(self, cells: Array) -> pa.Array:
        """Durations."""
        return self._microseconds(cells).cast(pa.duration("us"))

    def formatted(self, cells: Array) -> pa.Array:
        """In the training table's spelling."""
        distinct, places = np.unique(self._seconds(cells), return_inverse=True)
        texts: list[str | None] = [*self._texts(distinct[~np.isnan(distinct)]), None]
        return pa.array(texts, pa.string()).take(places)

    def _texts(self, seconds: Array) -> list[str]:
        return [clock.formatted(moment, self.spelling) for moment in seconds]

    def _seconds(self, cells: Array) -> Array:
        return (self.rounded(cells) * self.unit).clip(dates.FIRST, dates.LAST)

    def _microseconds(self, cells: Array) -> pa.Array:
        counts = pa.array((self._seconds(cells) * 1e6).round(), from_pandas=True)
        return counts.cast(pa.int64(), safe=False)


class Time(Duration):
    """A time of day, which is the duration since midnight."""

    type: ClassVar = "time"

    def typed(self, cells: Array) -> pa.Array:
        """Times."""
        return self._microseconds(cells).cast(pa.time64("us"))

    def _seconds(self, cells: Array) -> Array:
        return super()._seconds(cells) % DAY


@dataclass(frozen=True)
class Date(Duration):
    """A date, which is the duration since 1970 began, at the commonest offset of its `zones`."""

    type: ClassVar = "date"

    zones: Zones = field(default_factory=Zones)

    @classmethod
    def in_zones(cls, name: str, seconds: Array, spelling: str, zones: Zones) -> Self:
        """From (N,) seconds since 1970 in UTC, with NaN for gaps."""
        return replace(cls.of(name, seconds + zones.most_frequent_offset, spelling), zones=zones)

    def with_format(self, kind: str) -> Self:
        """Times without a zone are local ones."""
        column = super().with_format(kind)
        return column if "%z" in column.spelling else replace(column, zones=Zones())

    def parse(self, text: str) -> float:
        """The cell that a user typed, or NaN. Without a zone it is a local time."""
        column = self if dates.without_zone(text)[1] else replace(self, zones=Zones())
        return Duration.parse(column, text)

    @property
    def details(self) -> str:
        """Its first and last dates, with their years in full."""
        in_full = replace(self, spelling=self.spelling.replace("%y", "%Y"))
        return " to ".join(in_full.formatted(np.array(self.range or [])).to_pylist())

    @property
    def reference_year(self) -> float:
        """The middle of its training range."""
        return 1970 + float(np.mean(self.range or [0])) * self.unit / (365.25 * DAY)

    def cells(self, values: Array) -> Array:
        """From (N,) seconds since 1970 in UTC."""
        return (values + self.zones.most_frequent_offset) / self.unit

    def typed(self, cells: Array) -> pa.Array:
        """Dates, or timestamps with any zone."""
        zone = self.zones.for_arrow
        moments = self._microseconds(cells).cast(pa.timestamp("us", zone))
        return moments.cast(pa.date32()) if self.unit == DAY and not zone else moments

    def _texts(self, seconds: Array) -> list[str]:
        if not self.zones.offsets:
            return [dates.formatted(moment, self.spelling) for moment in seconds]
        offsets = self.zones.offsets
        offset_seconds = self.zones.offset_seconds
        pairs = zip(seconds, self.zones.chosen(seconds), strict=True)
        return [
            dates.formatted(moment + offset_seconds[i], self.spelling, offsets[i])
            for moment, i in pairs
        ]

    def _seconds(self, cells: Array) -> Array:
        return super()._seconds(cells) - self.zones.most_frequent_offset
