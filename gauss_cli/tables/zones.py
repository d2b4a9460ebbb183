"""The offsets from UTC that a column of times had, so that new times get fitting ones."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from gauss_cli.core.calendar import DAY, half_hour, month
from gauss_cli.core.numerics import Array
from gauss_cli.tables import dates

# An offset's counts of local half hours, weekdays and months stand in one list, from these places.
STARTS = np.array([0, 48, 55])
COUNT_LENGTH = 67
# The shares that a half hour, a weekday and a month get if an offset never had them.
FLOORS = np.array([1e-12, 1e-8, 1e-4])
# An irrational step, which spreads any times evenly over the offsets' shares.
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Zones:
    """The `offsets` as they were written, the commonest first, with the `counts` of each.

    `name` is the zone that a typed format declared, such as Europe/Vienna.
    """

    offsets: list[str] = field(default_factory=list)
    counts: list[list[int]] = field(default_factory=list)
    name: str | None = None

    @classmethod
    def fit(cls, cells: Counter[str], spelling: str, name: str | None) -> "Zones":
        """From how often a column has each cell."""
        seconds: dict[str, list[float]] = defaultdict(list)
        for cell in cells:
            local, offset, _ = dates.without_zone(cell)
            if offset and (found := dates.seconds_of(local, spelling)) is not None:
                seconds[offset] += [found] * cells[cell]
        offsets = sorted(seconds, key=lambda offset: (-len(seconds[offset]), offset))
        indices = (_count_indices(np.array(seconds[offset])).ravel() for offset in offsets)
        return cls(
            offsets,
            [np.bincount(found, minlength=COUNT_LENGTH).tolist() for found in indices],
            name,
        )

    @property
    def offset_seconds(self) -> list[int]:
        """The offsets in seconds."""
        return [dates.without_zone(f"0:00{offset}")[2] for offset in self.offsets]

    @property
    def most_frequent_offset(self) -> int:
        """The seconds of the commonest offset, or 0."""
        return self.offset_seconds[0] if self.offsets else 0

    @property
    def for_arrow(self) -> str | None:
        """The one zone of a typed column."""
        if self.name or not self.offsets:
            return self.name
        hours, minutes = divmod(abs(self.most_frequent_offset) // 60, 60)
        return (
            f"{'-' if self.most_frequent_offset < 0 else '+'}{hours:02}:{minutes:02}"
            if self.most_frequent_offset
            else "UTC"
        )

    def chosen(self, seconds: Array) -> Array:
        """For (N,) moments, the places of offsets under which they are usual local times.

        An offset's weight is its rows, times the shares of them with that half hour, weekday and
        month. The choice by those weights depends on the moment alone.
        """
        weights = []
        for counts, offset in zip(np.array(self.counts), self.offset_seconds, strict=True):
            rows = counts.sum() / len(STARTS)
            weights.append(
                rows * (counts[_count_indices(seconds + offset)] / rows + FLOORS).prod(axis=1)
            )
        ends = np.cumsum(weights, axis=0)
        return (ends[:-1] <= seconds // 60 * GOLDEN % 1 * ends[-1]).sum(axis=0)


def _count_indices(seconds: Array) -> Array:
    """The (N, 3) places in the counts of these local times."""
    since_thursday = seconds // DAY % 7
    places = np.column_stack([half_hour(seconds), since_thursday, month(seconds)])
    return STARTS + places.astype(int)
