"""Columns of dates, times of day and durations. Each is a number with a text format."""

from dataclasses import asdict, dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.calendar import DAY, YEAR
from gauss_cli.core.numerics import Array
from gauss_cli.tables import clock, dates
from gauss_cli.tables.columns import Number
from gauss_cli.tables.spellings import seconds_of
from gauss_cli.tables.zones import Zones

UNITS = (DAY, 3600, 1800, 900, 600, 300, 60)


@dataclass(frozen=True)
class Duration(Number):
    """A column of durations, stored as multiples of `unit` seconds.

    The unit is the longest of UNITS that divides all its values. `spelling` is its text format.
    """

    type: ClassVar = "duration"

    spelling: str = dates.ISO_DAY
    unit: int = DAY

    @classmethod
    def of(cls, name: str, seconds: Array, spelling: str) -> Self:
        """Summarize a column of (N,) seconds, with NaN for missing values."""
        unit = next((unit for unit in UNITS if not (seconds % unit > 0).any()), 1)
        return cls(**asdict(Number.fit(name, seconds / unit)), spelling=spelling, unit=unit)

    def with_format(self, kind: str) -> Self:
        """This column with the format in a type string such as `date:%d.%m.%Y`."""
        return replace(self, spelling=kind.partition(":")[2] or self.spelling)

    @property
    def details(self) -> str:
        """The range of the training values, as text for the column overview."""
        return " to ".join(self.formatted(np.array(self.range or [])).to_pylist())

    def cells(self, values: Array) -> Array:
        """Convert (N,) seconds to cells, in the column's unit."""
        return super().cells(values / self.unit)

    def parse(self, text: str) -> float:
        """The cell for a time that a user typed, or NaN if it can't be parsed."""
        seconds = seconds_of(text, self.spelling)
        return np.nan if seconds is None else float(self.cells(np.array(seconds)))

    def typed(self, cells: Array) -> pa.Array:
        """Convert cells to an Arrow array of durations."""
        return self._microseconds(cells).cast(pa.duration("us"))

    def formatted(self, cells: Array) -> pa.Array:
        """Convert cells to text in the training table's format."""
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
    """A column of times of day, stored as durations since midnight."""

    type: ClassVar = "time"

    def typed(self, cells: Array) -> pa.Array:
        """Convert cells to an Arrow array of times of day."""
        return self._microseconds(cells).cast(pa.time64("us"))

    def _seconds(self, cells: Array) -> Array:
        return super()._seconds(cells) % DAY


@dataclass(frozen=True)
class Date(Duration):
    """A column of dates or timestamps, stored as local time since 1970.

    Its `zones` convert between local time and UTC.
    """

    type: ClassVar = "date"

    zones: Zones = field(default_factory=Zones)

    @classmethod
    def in_zones(cls, name: str, seconds: Array, spelling: str, zones: Zones) -> Self:
        """Summarize a column of (N,) seconds since 1970 in UTC, with NaN for missing values."""
        column = replace(cls.of(name, zones.to_local(seconds), spelling), zones=zones)
        is_midnight = column.unit == DAY and spelling == dates.ARROW_TIMESTAMP
        return replace(column, spelling=dates.ISO_DAY) if is_midnight else column

    def with_format(self, kind: str) -> Self:
        """This column with another date format. A format without a zone is read as local time."""
        column = super().with_format(kind)
        return column if "%z" in column.spelling else replace(column, zones=Zones())

    def parse(self, text: str) -> float:
        """The cell for a date that a user typed, or NaN. Without a zone it is a local time."""
        column = self if dates.without_zone(text)[1] else replace(self, zones=Zones())
        return Duration.parse(column, text)

    @property
    def details(self) -> str:
        """The first and last training dates, with four-digit years, for the column overview."""
        in_full = replace(self, spelling=self.spelling.replace("%y", "%Y"))
        return " to ".join(in_full.formatted(np.array(self.range or [])).to_pylist())

    @property
    def reference_year(self) -> float:
        """The year at the middle of the training range."""
        return 1970 + float(np.mean(self.range or [0])) * self.unit / YEAR

    def cells(self, values: Array) -> Array:
        """Convert (N,) seconds since 1970 in UTC to cells."""
        return self.zones.to_local(values) / self.unit

    def typed(self, cells: Array) -> pa.Array:
        """Convert cells to an Arrow array of dates, or of timestamps with their zone."""
        zone = self.zones.for_arrow
        moments = self._microseconds(cells).cast(pa.timestamp("us", zone))
        return moments.cast(pa.date32()) if self.unit == DAY and not zone else moments

    def _texts(self, seconds: Array) -> list[str]:
        if not self.zones.offsets:
            return [dates.formatted(moment, self.spelling) for moment in seconds]
        triples = zip(seconds, *self.zones.offsets_at(seconds), strict=True)
        return [
            dates.formatted(moment + shift, self.spelling, offset)
            for moment, shift, offset in triples
        ]

    def _seconds(self, cells: Array) -> Array:
        return self.zones.to_utc(super()._seconds(cells))
