"""Reads delimited text, and splits it into rows chunk by chunk."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics.threads import prefetched
from gauss_cli.tables.formats import records
from gauss_cli.tables.formats.cells import LINE, Block, Cells, Row, sample_of
from gauss_cli.tables.formats.delimiter import find_delimiter
from gauss_cli.tables.formats.records import WHITESPACE
from gauss_cli.tables.formats.text_file import (
    MAX_LINE,
    TextFile,
    count_lines,
    lines_if_short,
    lines_of,
    next_chunk,
)

NAMED_DELIMITERS = {"tab": "\t", "whitespace": WHITESPACE}
# A quote that is not closed in this chunk. The next chunk may close it.
STILL_OPEN = re.compile(rb'"[^"]*(?:""[^"]*)*')


def open_text(file: TextFile, given: str | None, likely_delimiter: str | None) -> Cells:
    """Open a delimited text file. Unless the delimiter is `given`, it is detected.

    `likely_delimiter` is then tried in addition to the usual ones.
    """
    if given:
        delimiter = NAMED_DELIMITERS.get(given, given)
    else:
        with file.opened() as stream:
            delimiter = find_delimiter(sample_of(lines_of(stream), len), likely_delimiter)

    def rows() -> Iterator[Row]:
        with file.opened() as stream:
            # Only the first rows are read this way, so it reads a few lines at a time.
            for before, content in _pieces(stream, delimiter, _few_lines, _few_lines(stream)):
                yield from records.split(content, delimiter, 1).rows(before, delimiter)

    def chunks(first: int, width: int) -> Iterator[Block | list[Row]]:
        with file.opened() as stream:
            yield from _chunks(stream, delimiter, first, width)

    def count(first: int, width: int, most: int) -> int:
        with file.opened() as stream:
            lines = lines_if_short(stream.buffer, most)
        if lines is not None:
            return lines
        with file.opened() as stream:
            deque(islice(lines_of(stream), first - 1), maxlen=0)
            return count_lines(stream, most, shorter_than=width + 2, comment="#")

    return Cells(rows, chunks, count, delimiter)


def _few_lines(stream: IO[str]) -> str:
    return "".join(sample_of(lines_of(stream), len))


def _pieces(
    stream: IO[str], delimiter: str, read: Callable[[IO[str]], str], text: str
) -> Iterator[tuple[int, bytes]]:
    """Yield pieces of whole records, prepared for Arrow, each with the count of lines before it."""
    before = 0
    while text:
        content = records.for_arrow(text, delimiter)
        rest = records.from_bad_quote(content, delimiter)
        if not rest:
            yield before, content
            before += records.line_count(content)
            text = read(stream)
            continue
        may_close = STILL_OPEN.fullmatch(rest) and len(text) <= MAX_LINE
        more = next_chunk(stream) if may_close else ""
        if not more:
            row = before + records.line_count(content) - records.line_count(rest) + 1
            raise InputError(f"row {row} has a quote that is not closed. Close it, or remove it.")
        text += more


def _chunks(stream: IO[str], delimiter: str, first: int, width: int) -> Iterator[Block | list[Row]]:
    """Yield the lines up to `first`, and then the rest in chunks, which a thread parses ahead."""

    def split(piece: tuple[int, bytes]) -> Block | list[Row]:
        before, content = piece
        found = records.split(content, delimiter, width)
        columns = found.columns
        is_plain = before >= first and len(columns[0]) == records.line_count(content)
        if is_plain and not _has_comments(content, columns) and not _has_fillers(columns):
            return Block(before + 1 + np.arange(len(columns[0])), columns)
        return found.rows(before, delimiter)

    head = "".join(islice(lines_of(stream), first))
    return prefetched(split, _pieces(stream, delimiter, next_chunk, head))


def _has_comments(content: bytes, columns: list[pa.Array]) -> bool:
    return b"#" in content and pc.any(pc.match_substring(columns[0], "#")).as_py()


def _has_fillers(columns: list[pa.Array]) -> bool:
    suspects = pc.equal(pc.binary_length(pc.ascii_trim(columns[0], "-=_+|:* \t")), 0)
    for column in columns[1:] if pc.any(suspects).as_py() else ():
        suspects = pc.and_(suspects, pc.match_substring_regex(column, f"^{LINE.pattern}$"))
    return pc.any(suspects).as_py()
