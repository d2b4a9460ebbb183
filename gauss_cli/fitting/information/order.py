"""Puts a table's rows in time order within their groups, and finds each row's predecessors."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gauss_cli.core.errors import InputError, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.information.columns import NamedColumn

# A numeric column with such a name is the time, if its values are evenly spaced.
TIME_NAME = re.compile(r"(?i)t|time([ _.(-].*)?|timestamp|date|year|week|day|step|frame|trial")
# A time step may differ from a whole number of steps by this much, as months do.
STEP_TOLERANCE = 0.15
MIN_REGULAR_FRACTION = 0.9


@dataclass(frozen=True)
class RowOrder:
    """The order in which a table's rows are used.

    Attributes:
        rows: The (N,) row indices, sorted by group and then by time.
        groups: The group of each of those rows, or None.
        time: Their times, or None if the file's order is taken as the time order.
    """

    rows: Array
    groups: Array | None = None
    time: NamedColumn | None = None

    @classmethod
    def of(
        cls, columns: list[NamedColumn], groups: Array | None, time: NamedColumn | None = None
    ) -> "RowOrder":
        """Order the rows by (N,) `groups` and by `time`, which defaults to one of the `columns`."""
        count = len(columns[0].values)
        codes = np.zeros(count, int) if groups is None else _in_order_of_appearance(groups)
        rows = np.argsort(codes, kind="stable")
        time = time or _find_time(columns, codes, rows)
        if time and not _is_stacked_series(time.values[rows]):
            by_time = np.lexsort([time.values, codes])
            if (by_time != rows).any():
                warn(f"the rows were put in the order of the time column {time.name!r}.")
            rows = by_time
        return cls(rows, None if groups is None else codes[rows], time and time.take(rows))

    def earlier(self, lag: int) -> Array:
        """For each ordered row, the index of the row `lag` steps earlier in its group, or −1."""
        ticks, segments = self._timeline
        found = ticks.searchsorted(ticks - lag).clip(max=len(ticks) - 1)
        return np.where((ticks[found] == ticks - lag) & (segments[found] == segments), found, -1)

    @cached_property
    def _timeline(self) -> tuple[Array, Array]:
        """Each row's time in whole steps, and its segment. No lag reaches across segments."""
        is_break = np.zeros(len(self.rows) - 1, bool)
        if self.groups is not None:
            is_break = np.diff(self.groups) != 0
        steps = np.ones(len(is_break))
        if self.time:
            differences = np.diff(self.time.values)
            is_break |= np.isnan(differences)
            steps = _whole_steps(differences, is_break)
            self._check_steps(self.time.name, differences[~is_break], steps[~is_break])
            is_break |= np.isnan(steps)
        return np.r_[0, np.where(is_break, 1, steps).cumsum()], np.r_[0, is_break.cumsum()]

    @staticmethod
    def _check_steps(name: str, differences: Array, steps: Array) -> None:
        if (differences <= 0).any():
            raise InputError(
                f"the time column {name!r} has repeated values, so a lag is ambiguous. If the "
                f"table holds several series, name their column with {setting('group')}."
            )
        if np.isfinite(steps).sum() < MIN_REGULAR_FRACTION * len(steps):
            raise InputError(
                f"the time column {name!r} has uneven steps, so a lag has no fixed length. "
                "Resample the series evenly, or leave that column out to count lags in rows."
            )


def _whole_steps(differences: Array, is_break: Array) -> Array:
    """Time differences as whole multiples of the median one, or NaN where they are not."""
    usable = differences[~is_break & (differences > 0)]
    steps = differences / (np.quantile(usable, 0.5, method="lower") if len(usable) else np.nan)
    whole = steps.round()
    return np.where((np.abs(steps - whole) <= STEP_TOLERANCE) & (whole > 0), whole, np.nan)


def _find_time(columns: list[NamedColumn], groups: Array, rows: Array) -> NamedColumn | None:
    """The date column that the rows follow most closely, or else a numeric column of times."""
    candidates = [
        column for column in columns if column.is_date and np.isnan(column.values).mean() < 0.5
    ]
    candidates = candidates or [c for c in columns if _is_numeric_time(c, groups)]
    return min(candidates, key=lambda column: _turns(column.values[rows]), default=None)


def _is_numeric_time(column: NamedColumn, groups: Array) -> bool:
    """Whether a column is named like a time and has even steps, unlike a reaction time."""
    if column.is_category or not TIME_NAME.fullmatch(column.name):
        return False
    rows = np.lexsort([column.values, groups])
    is_break = np.diff(groups[rows]) != 0
    steps = _whole_steps(np.diff(column.values[rows]), is_break)[~is_break]
    return bool(len(steps) and np.isfinite(steps).mean() >= MIN_REGULAR_FRACTION)


def _turns(values: Array) -> int:
    """The number of steps that go against the column's main direction."""
    steps = np.diff(values)
    return int(min(np.sum(steps < 0), np.sum(steps > 0)))


def _is_stacked_series(times: Array) -> bool:
    """Whether the rows are several series over the same times, one after another."""
    restarts = int(np.sum(np.diff(times) < 0))
    return 0 < restarts <= len(times) / 10 and len(np.unique(times)) < len(times)


def _in_order_of_appearance(groups: Array) -> Array:
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes]
