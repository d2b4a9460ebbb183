"""The UTC offsets of a timestamp column, so that sampled times get plausible offsets."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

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

    `name` is the zone that a typed format declared, such as Europe/Vienna.
    """

    offsets: list[str] = field(default_factory=list)
    counts: list[list[int]] = field(default_factory=list)
    name: str | None = None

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
        return cls(
            offsets,
            [np.bincount(found, minlength=COUNT_LENGTH).tolist() for found in indices],
            name,
        )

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
        hours, minutes = divmod(abs(self.most_frequent_offset) // 60, 60)
        return (
            f"{'-' if self.most_frequent_offset < 0 else '+'}{hours:02}:{minutes:02}"
            if self.most_frequent_offset
            else "UTC"
        )

    def chosen(self, seconds: Array) -> Array:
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


def _count_indices(seconds: Array) -> Array:
    """The (N, 3) indices into an offset's counts for the half hour, weekday and month."""
    since_thursday = seconds // DAY % 7
    places = np.column_stack([half_hour(seconds), since_thursday, month(seconds)])
    return STARTS + places.astype(int)
