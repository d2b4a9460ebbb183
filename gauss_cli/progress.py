"""Lines on how far long work has come. The command turns them on; the Python API is quiet."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from gauss_cli.errors import say

FIRST_SECONDS, LATER_SECONDS = 5, 20
_subjects: list[str] = []


@contextmanager
def shown(subject: str = "") -> Iterator[None]:
    """Show the progress of the work inside, with `subject` before each line."""
    _subjects.append(subject)
    try:
        yield
    finally:
        _subjects.pop()


class Meter:
    """Says now and then how much of the work is done. Short work says nothing."""

    def __init__(self, label: str, unit: str, total: int | None = None, done: int = 0) -> None:
        self._label, self._unit, self._total = label, unit, total
        self._done = self._done_at_start = done
        self._start = monotonic()
        self._next = self._start + FIRST_SECONDS

    def advance(self, count: int = 1) -> None:
        """Note that `count` more units are done."""
        self._done += count
        if not _subjects or (now := monotonic()) < self._next:
            return
        self._next = now + LATER_SECONDS
        text = f"{self._done:,} {self._unit}"
        if self._total:
            pace = (now - self._start) / (self._done - self._done_at_start)
            left = pace * (self._total - self._done)
            text = f"{self._done:,} of {self._total:,} {self._unit}, about {left:,.0f} s left"
        say(": ".join(filter(None, [*_subjects, self._label, text])))
