"""Writes that leave the old file or the whole new one, whenever the process dies."""

import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gauss_cli.io import locks

PARTIAL = ".partial"
# A lock may not reach other machines, so their temporary files must also have lain this long.
ABANDONED_SECONDS = 3600


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A temporary file beside `path`, which takes its place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{_own_suffix()}")
    try:
        with temporary.open("w+b") as stream:
            locks.take(stream)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def clear_abandoned(folder: Path) -> None:
    """Delete the temporary files under `folder` whose writers are dead."""
    for path in [*folder.glob(f".*{PARTIAL}"), *folder.glob(f"*/.*{PARTIAL}")]:
        with suppress(OSError):
            stat = path.stat()
            # An empty file may be one whose writer is about to lock it.
            lock_tells = path.name.endswith(_own_suffix()) and stat.st_size > 0
            held = locks.is_held(path)
            is_old = time.time() - stat.st_mtime > ABANDONED_SECONDS
            if (lock_tells and held is False) or (is_old and not held):
                path.unlink()


def _own_suffix() -> str:
    return f"@{socket.gethostname()}{PARTIAL}"
