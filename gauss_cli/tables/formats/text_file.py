"""A text file, plain or compressed: its lines, its chunks, and a quick count of its rows."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting
from gauss_cli.tables.options import UTF_8

FORMATS = "CSV, Parquet, .xlsx, ARFF or .npz"
CHUNK_CHARACTERS = 2**21
# No table has a line this long, and a compressed file could hold one of any length.
MAX_LINE = 2**24
UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _open_zipped(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"holds {len(names)} files, not one table: {listing(names)}.")
        return archive.open(names[0])


COMPRESSIONS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


@dataclass(frozen=True)
class TextFile:
    """A text file and its encoding. `training_encoding` is only used in error messages."""

    path: Path
    encoding: str
    training_encoding: str

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        """Open the file as text, decompressing it if needed. Line endings are left unchanged."""
        unpack = COMPRESSIONS.get(self.path.suffix.lower())
        try:
            with unpack(self.path) if unpack else self.path.open("rb") as stream:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
        except (UnicodeError, LookupError) as error:
            advice = f"{setting('encoding')} (Windows programs write cp1252 or utf-16)"
            if self.training_encoding not in (self.encoding, UTF_8):
                advice = f"{setting('encoding', self.training_encoding)}, as for the training table"
            raise InputError(
                f"is not {self.encoding.removesuffix('-sig')} text. A table must be {FORMATS}. "
                f"If it is text, save it as UTF-8, or set {advice}."
            ) from error
        except UNPACKING_ERRORS as error:
            raise InputError(f"can't be read to its end ({error}).") from error


def lines_of(stream: IO[str]) -> Iterator[str]:
    """Iterate over the remaining lines of a stream, refusing any that is too long."""
    for line in iter(partial(stream.readline, MAX_LINE + 1), ""):
        limits.check(len(line), MAX_LINE, "characters in one line", "Is this a table?")
        yield line


def lines_if_short(stream: IO[bytes], most: int) -> int | None:
    """Count a binary stream's lines, or return None if it exceeds `most` or the size limit."""
    lines = size = 0
    while content := stream.read(CHUNK_CHARACTERS // 8):
        lines = lines + line_feeds(content)
        size = size + len(content)
        if lines > most or size > limits.TABLE_BYTES:
            return None
    return lines


def count_lines(stream: IO[str], most: int, shorter_than: int, comment: str) -> int:
    """Count the remaining lines that are certainly data rows, stopping once past `most`."""
    count = size = quotes = 0
    while text := next_chunk(stream):
        content = np.frombuffer(text.encode(), np.uint8)
        size = size + len(content)
        limits.check(size, limits.TABLE_BYTES, "bytes or more", limits.SMALLER)
        ends, marks = (np.flatnonzero(content == ord(mark)) for mark in '\n"')
        starts = np.r_[0, ends + 1][:-1]
        is_closed = (quotes + np.searchsorted(marks, ends)) % 2 == 0
        count += np.sum(
            is_closed & (ends + 1 - starts >= shorter_than) & (content[starts] != ord(comment))
        )
        quotes += len(marks)
        if count > most:
            break
    return int(count)


def next_chunk(stream: IO[str]) -> str:
    """Read the next chunk of whole lines. It is empty at the end of the file."""
    return stream.read(CHUNK_CHARACTERS) + next(lines_of(stream), "")


def line_feeds(content: bytes) -> int:
    """Count the line feeds in bytes. numpy does so several times faster than Python."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
