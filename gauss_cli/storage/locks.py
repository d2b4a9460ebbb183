"""Advisory file locks, which end with their process.

Some network file systems have none. No result depends on them: they only save repeated work.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


def _lock(path: Path) -> Any:
    """An operating-system file lock. A lock by file existence would outlive a killed process."""
    with warnings.catch_warnings(action="ignore"):
        import filelock  # Slow to import, and not needed for an up-to-date run.

    if issubclass(filelock.FileLock, filelock.SoftFileLock):
        raise NotImplementedError
    return filelock.FileLock(path, fallback_to_soft=False)


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Wait for the lock, and hold it inside the block."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = None
    with suppress(OSError, NotImplementedError):
        lock = _lock(path)
        lock.acquire()
    try:
        yield
    finally:
        if lock:
            lock.release()


def is_held(path: Path) -> bool | None:
    """Whether a live process holds the lock, or None if that can't be determined."""
    if not path.exists():
        return None
    try:
        with _lock(path).acquire(blocking=False):
            return False
    except TimeoutError:
        return True
    except (OSError, NotImplementedError):
        return None
