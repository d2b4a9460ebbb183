"""Writes that leave the old file or the whole new one, whenever the process dies."""

import errno
import os
import shutil
import socket
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gauss_cli.core.errors import InputError
from gauss_cli.storage import locks

PARTIAL = ".partial"
# A lock may not reach other machines, so their temporary files must also have lain this long.
ABANDONED_SECONDS = 3600
NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A temporary file beside `path`, which takes its place and its mode if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}{_host_suffix()}")
    try:
        with locks.holding(_lock_of(temporary)):
            with temporary.open("w+b") as stream:
                with suppress(OSError):
                    shutil.copymode(path, temporary)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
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
    """Replace a small file."""
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def copy(source: Path, target: Path) -> None:
    """Replace `target` by a copy of `source`."""
    with source.open("rb") as original, replacing(target) as stream:
        shutil.copyfileobj(original, stream)


def named_output(target: Path, inputs: Iterable[Path]) -> Path:
    """The real place of an output named on the command line, once it is known to be writable.

    It may be any file but an input. What killed commands left in its folder is removed.
    """
    # This also sees through a folder that doesn't exist yet, as in new/../data.csv.
    place = Path(os.path.realpath(target.expanduser()))
    if place.exists() and any(map(place.samefile, inputs)):
        raise InputError(f"{target} is an input too. Give the output another name.")
    if os.path.lexists(place) and not place.is_file():
        raise InputError(f"{target} is a pipe, a device or a loop of links, and no plain file.")
    # A rename would replace it all the same, and the system lets root write anything.
    if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
        raise InputError(f"{target} is read-only. Give the output another name, or allow writing.")
    folder = next(parent for parent in place.parents if os.path.lexists(parent))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{target} can't be written in {folder}: {error.strerror}.") from error
    clear_abandoned(place.parent, places=[""])
    return place if place.suffix == target.suffix else target


def clear_abandoned(folder: Path, places: Iterable[str] = ("", "*/", "tables/*/")) -> None:
    """Delete the temporary files whose writers are dead, in some places under `folder`."""
    # A writer that died early left its lock alone.
    found = [path for place in places for path in folder.glob(f"{place}.*@*{PARTIAL}*")]
    for path in found:
        temporary = path.with_name(path.name.removesuffix(".lock"))
        with suppress(OSError):
            held = locks.is_held(_lock_of(temporary))
            age = time.time() - path.stat().st_mtime
            # A lock is made a moment before it is taken.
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
