"""Atomic writes: if the process dies, either the old file or the complete new one remains."""

import errno
import io
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gauss_cli.core.errors import InputError
from gauss_cli.storage import locks

PARTIAL = ".partial"
# Locks may not work across machines, so another host's temporary file must also be this old.
ABANDONED_SECONDS = 3600
NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class _CheckedStream(io.BufferedRandom):
    """A file that hides its descriptor, so that every write goes through Python, which checks it.

    Given the descriptor, Pillow writes to it directly, and doesn't notice a short write.
    """

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path`, keeping its mode, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}{_host_suffix()}")
    try:
        with locks.holding(_lock_of(temporary)):
            with _CheckedStream(io.FileIO(temporary, "w+")) as stream:
                with suppress(OSError):
                    shutil.copymode(path, temporary)
                yield stream
                stream.flush()
                os.fsync(stream.raw.fileno())
            # Windows can't rename an open file.
            temporary.replace(path)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)
        _lock_of(temporary).unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    """Write a small file atomically."""
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def copy(source: Path, target: Path) -> None:
    """Copy `source` to `target` atomically."""
    with source.open("rb") as original, replacing(target) as stream:
        shutil.copyfileobj(original, stream)


def named_output(target: Path, inputs: Iterable[Path]) -> Path:
    """Check that an output path is writable and is not an input, and return it resolved.

    Temporary files that killed commands left in its folder are removed.
    """
    # This also sees through a folder that doesn't exist yet, as in new/../data.csv.
    place = Path(os.path.realpath(target.expanduser()))
    if place.exists() and any(map(place.samefile, inputs)):
        raise InputError(f"{target} is an input too. Give the output another name.")
    if os.path.lexists(place) and not place.is_file():
        raise InputError(
            f"{target} is not a regular file. It is a pipe, a device or a loop of links."
        )
    # A rename would replace a read-only file, and root may write anything, so check the mode.
    if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
        raise InputError(f"{target} is read-only. Give the output another name, or allow writing.")
    folder = next(parent for parent in place.parents if os.path.lexists(parent))
    try:
        # On Windows, `tempfile` would retry for hours in a folder that it may not write.
        probe = folder / f".{uuid.uuid4().hex[:8]}{_host_suffix()}"
        probe.touch(exist_ok=False)
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{target} can't be written in {folder}: {error.strerror}.") from error
    clear_abandoned(place.parent, places=[""])
    return place if place.suffix == target.suffix else target


def clear_abandoned(folder: Path, places: Iterable[str] = ("", "*/", "tables/*/")) -> None:
    """Delete temporary files whose writing process is dead, in the given subfolder patterns."""
    # A writer that died early may have left only its lock file.
    found = [path for place in places for path in folder.glob(f"{place}.*@*{PARTIAL}*")]
    for path in found:
        temporary = path.with_name(path.name.removesuffix(".lock"))
        with suppress(OSError):
            held = locks.is_held(_lock_of(temporary))
            age = time.time() - path.stat().st_mtime
            # A lock file is created a moment before it is acquired.
            is_dead = held is False and (temporary.exists() or age > 1)
            if (temporary.name.endswith(_host_suffix()) and is_dead) or (
                age > ABANDONED_SECONDS and not held and path == temporary
            ):
                temporary.unlink(missing_ok=True)
                _lock_of(temporary).unlink(missing_ok=True)


def _lock_of(temporary: Path) -> Path:
    return temporary.with_name(f"{temporary.name}.lock")


def _host_suffix() -> str:
    return f"@{socket.gethostname()}{PARTIAL}"
