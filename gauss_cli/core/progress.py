"""Lines on how far long work has come. The command turns them on; the Python API is quiet."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic
from typing import TypeVar

from gauss_cli.core.errors import say

FIRST_SECONDS, LATER_SECONDS = 5, 20
Item = TypeVar("Item")
_subjects: list[str] = []


@contextmanager
def shown(subject: str = "") -> Iterator[None]:
    """Show the progress of the work inside, with `subject` before each line."""
    _subjects.append(subject)
    try:
        yield
    finally:
        _subjects.pop()


@contextmanager
def within(subject: str) -> Iterator[None]:
    """Name a part of the work in its lines, if they are shown."""
    with shown(subject) if _subjects else nullcontext():
        yield


def metered(
    items: Iterable[Item],
    unit: str,
    total: int | None = None,
    size: Callable[[Item], int] | None = None,
) -> Iterator[Item]:
    """The items, saying now and then how many units are done. Short work says nothing."""
    start, done = monotonic(), 0
    due = start + FIRST_SECONDS
    for item in items:
        yield item
        done += size(item) if size else 1
        if _subjects and (now := monotonic()) >= due:
            due, text = now + LATER_SECONDS, f"{done:,} {unit}"
            if total:
                left = (now - start) / done * (total - done)
                text = f"{done:,} of {total:,} {unit}, about {left:,.0f} s left"
            say(": ".join(filter(None, [*_subjects, text])))
