"""Progress of long work on stderr: a bar on a terminal, and plain lines in a batch log.

The command turns it on with `shown`. The Python API is quiet.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic
from typing import Any, ClassVar, Self, TypeVar

from gauss_cli.core.errors import say

# Work that takes less time than this shows no progress.
QUIET_SECONDS = 5
SECONDS_BETWEEN_LINES = 20
SECONDS_BETWEEN_BARS = 0.2
Item = TypeVar("Item")
_subjects: list[str] = []


@contextmanager
def shown(subject: str = "") -> Iterator[None]:
    """Turn on progress reports within the block, with `subject` as the prefix of each line."""
    _subjects.append(subject)
    try:
        yield
    finally:
        _subjects.pop()


@contextmanager
def within(subject: str) -> Iterator[None]:
    """Add `subject` to the prefix of progress lines within the block, if they are turned on."""
    with shown(subject) if _subjects else nullcontext():
        yield


class Meter:
    """Reports the progress of an `activity`, as in "Training: 5%, about 2 min left".

    If the `total` amount of work is unknown, it reports a count: "Rows read: 4,096".
    """

    # A terminal has one bar. Other meters write lines above it, and so do those of workers.
    _bar_is_taken: ClassVar[bool] = False

    def __init__(self, activity: str, total: int | None = None) -> None:
        self._activity = activity
        self._total = total
        self._done = 0
        self._start = monotonic()
        self._due = self._start + QUIET_SECONDS
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
            Meter._bar_is_taken = False

    def advance(self, units: int = 1) -> None:
        """Count some work, and now and then say how much is done and how much is left."""
        self._done += units
        now = monotonic()
        if not _subjects or now < self._due:
            return
        status = f"{self._done:,}"
        if self._total:
            left = (now - self._start) / max(self._done, 1) * (self._total - self._done)
            status = f"{self._done / self._total:.0%}, about {_duration(left)} left"
        self._show(": ".join(filter(None, [*_subjects, self._activity, status])))
        self._due = now + (SECONDS_BETWEEN_BARS if self._bar else SECONDS_BETWEEN_LINES)

    def finished(self, event: str) -> None:
        """Count one finished task, and report `event` immediately."""
        self._done += 1
        self._show(f"[{self._done}/{self._total}] {event}")

    def _show(self, line: str) -> None:
        from multiprocessing import parent_process  # `--help` needn't import it.

        is_free = not Meter._bar_is_taken and parent_process() is None
        if is_free and sys.stderr.isatty():
            self._bar = _started_bar(self._total)
            Meter._bar_is_taken = True
        if self._bar:
            (row,) = self._bar.task_ids
            self._bar.update(row, completed=self._done, description=line, refresh=True)
        else:
            say(line)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def _started_bar(total: int | None) -> Any:
    from rich.console import Console  # Slow to import.
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        # Workers are forked, and must inherit neither a drawing thread nor its streams.
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
        transient=True,
    )
    bar.add_task("", total=total)
    bar.start()
    return bar


def metered(
    items: Iterable[Item],
    activity: str,
    total: int | None = None,
    size: Callable[[Item], int] | None = None,
) -> Iterator[Item]:
    """Yield the items and report progress. Each counts as one unit of work, or as its `size`."""
    with Meter(activity, total) as meter:
        for item in items:
            yield item
            meter.advance(size(item) if size else 1)
