"""Writes that leave the old file or the whole new one, whenever the process dies."""

import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gauss_cli.errors import InputError
from gauss_cli.io import locks

PARTIAL = ".partial"
# A lock may not reach other machines, so their temporary files must also have lain this long.
ABANDONED_SECONDS = 3600


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A temporary file beside `path`, which takes its place and its mode if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}{_own_suffix()}")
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
    """The real place of an output named on the command line. It may be anything but an input."""
    # Resolving also sees through a folder that doesn't exist yet, as in new/../data.csv.
    place = target.expanduser().resolve()
    if place.exists() and any(map(place.samefile, inputs)):
        raise InputError(f"{target} is an input too. Give the output another name.")
    return place if place.suffix == target.suffix else target


def clear_abandoned(folder: Path) -> None:
    """Delete the temporary files under `folder` whose writers are dead."""
    patterns = [f"{place}.*@*{PARTIAL}" for place in ("", "*/", "tables/*/")]
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        with suppress(OSError):
            held = locks.is_held(_lock_of(path))
            is_old = time.time() - path.stat().st_mtime > ABANDONED_SECONDS
            if (path.name.endswith(_own_suffix()) and held is False) or (is_old and not held):
                path.unlink()
                _lock_of(path).unlink(missing_ok=True)


def _lock_of(temporary: Path) -> Path:
    return temporary.with_name(f"{temporary.name}.lock")


def _own_suffix() -> str:
    return f"@{socket.gethostname()}{PARTIAL}"
