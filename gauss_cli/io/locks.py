"""Advisory file locks, which end with their process.

Some network file systems have none. No result depends on them: they only save repeated work.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def take(stream: BinaryIO) -> None:
    """Wait for the lock on an open file, and hold it until that is closed."""
    with suppress(OSError):
        fcntl.flock(stream, fcntl.LOCK_EX)


@contextmanager
def holding(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as stream:
        take(stream)
        yield


def is_held(path: Path) -> bool | None:
    """None where that can't be told."""
    try:
        with path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False
