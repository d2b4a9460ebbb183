"""Delimited text, plain or compressed, split into cells by strict parsers."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gauss_cli.core.errors import InputError, warn
from gauss_cli.tables.formats.cells import (
    LINE,
    Block,
    Cells,
    Row,
    is_filler,
    sample_of,
    stands_for_number,
)
from gauss_cli.tables.formats.text_file import (
    MAX_LINE,
    TextFile,
    count_lines,
    is_short,
    line_feeds,
    lines_of,
    next_chunk,
)

DELIMITERS = ("\t", ";", ",", "|", " ")
PADDED_QUOTE = re.compile(' +"')


def open_text(file: TextFile, given: str | None, likely_delimiter: str | None) -> Cells:
    """`likely_delimiter` is tried beside the usual ones, unless one is `given`."""
    delimiter = {"tab": "\t", "whitespace": " "}.get(given or "", given)
    if delimiter is None:
        with file.opened() as stream:
            sample = sample_of(lines_of(stream), len)
        delimiter = _find_delimiter(sample, likely_delimiter)

    def rows() -> Iterator[Row]:
        with file.opened() as stream:
            yield from _records(lines_of(stream), delimiter, 0)

    def chunks(first: int, width: int) -> Iterator[Block | list[Row]]:
        with file.opened() as stream:
            yield from _chunks(stream, delimiter, first, width)

    def count(first: int, width: int, most: int) -> int:
        with file.opened() as stream:
            if is_short(stream.buffer, most):
                return 0
        with file.opened() as stream:
            deque(islice(lines_of(stream), first - 1), maxlen=0)
            return count_lines(stream, most, shorter_than=width + 2, remark="#")

    return Cells(rows, chunks, count, delimiter)


def _next_record(reader: Iterator[list[str]]) -> list[str]:
    """The limit on a cell's length is the whole process's, so it is raised only for the moment."""
    usual = csv.field_size_limit(MAX_LINE)
    try:
        return next(reader)
    finally:
        csv.field_size_limit(usual)


def _split_line(line: str, delimiter: str) -> list[str]:
    """Leniently: spaces may stand around quotes."""
    return _next_record(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _records(lines: Iterable[str], delimiter: str, before: int) -> Iterator[Row]:
    """Every record, with the number of its last line. `before` lines of the file precede these."""
    latest = ""

    def watched() -> Iterator[str]:
        nonlocal latest
        for latest in lines:
            yield latest.replace("\t", " ").strip() + "\n" if delimiter == " " else latest

    reader = csv.reader(
        watched(), delimiter=delimiter, skipinitialspace=delimiter == " ", strict=True
    )
    while True:
        start = reader.line_num + 1
        try:
            cells = _next_record(reader)
        except StopIteration:
            return
        except csv.Error as error:
            is_text_after_quote = "expected after" in str(error) and not latest.count('"') % 2
            if reader.line_num > start or not is_text_after_quote:
                raise InputError(
                    f"row {before + start} has a quote that is not closed ({error}). Close it, or "
                    "remove it."
                ) from error
            # Text after a closing quote, such as a space, can swallow no other row.
            cells = _split_line(latest.strip(), delimiter)
        if reader.line_num == start and ' "' in latest and any(map(PADDED_QUOTE.match, cells)):
            cells = _split_line(latest, delimiter)
        if reader.line_num > start and any(c.count(delimiter) >= len(cells) - 1 for c in cells):
            warn(
                f"rows {before + start} to {before + reader.line_num} are read as one, since a "
                "quote spans them. If they are separate rows, remove the quotes."
            )
        yield before + reader.line_num, cells


def _chunks(stream: IO[str], delimiter: str, first: int, width: int) -> Iterator[Block | list[Row]]:
    """The lines up to `first`, then the others in chunks. A thread splits one chunk ahead."""
    done, text, columns = 0, "".join(islice(lines_of(stream), first)), None
    chunk: Block | list[Row]
    with ThreadPoolExecutor(1) as helper:
        while text:
            if columns:
                chunk = Block(done + 1 + np.arange(len(columns[0])), columns)
                done += len(columns[0])
            else:
                chunk = _split_strictly(text, stream, delimiter, done)
                done = chunk[-1][0]
            text = next_chunk(stream)
            splitting = helper.submit(_split_plain, text, delimiter, width)
            yield chunk
            columns = splitting.result()


def _split_strictly(text: str, rest: IO[str], delimiter: str, before: int) -> list[Row]:
    """The records that start in a text. The last may go on into the `rest` of the file."""
    lines, rows = io.StringIO(text, newline="").readlines(), []
    for number, cells in _records(chain(lines, lines_of(rest)), delimiter, before):
        rows.append((number, cells))
        if number >= before + len(lines):
            break
    return rows


def _split_plain(text: str, delimiter: str, width: int) -> list[pa.Array] | None:
    """The columns of some lines by Arrow's parser, unless one is in any way irregular."""
    if not text or delimiter == " " or not delimiter.isascii():
        return None
    content = text.encode()
    if b'"' in content and not _has_plain_quotes(content, delimiter):
        return None
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(content) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    if "#" in text and pc.any(pc.match_substring(columns[0], "#")).as_py():
        return None
    count = line_feeds(content) + (not text.endswith("\n"))
    return columns if len(table) == count and not _has_fillers(columns) else None


def _has_plain_quotes(content: bytes, delimiter: str) -> bool:
    """Whether each quote encloses a whole cell on one line. Arrow isn't strict about others."""
    codes = np.frombuffer(b"\n%b\n" % content, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # A doubled quote closes and opens again.
    outside = np.r_[codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]
    ends = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
    is_open_at_an_end = (np.searchsorted(quotes, ends) % 2).any()
    return (
        not is_open_at_an_end and np.isin(outside, list(f'"\r\n{delimiter}'.encode())).all().item()
    )


def _has_fillers(columns: list[pa.Array]) -> bool:
    suspects = pc.equal(pc.binary_length(pc.ascii_trim(columns[0], "-=_+|:* \t")), 0)
    for column in columns[1:] if pc.any(suspects).as_py() else ():
        suspects = pc.and_(suspects, pc.match_substring_regex(column, f"^{LINE.pattern}$"))
    return pc.any(suspects).as_py()


def _find_delimiter(lines: list[str], likely: str | None) -> str:
    """The delimiter under which the largest share of the cells are numbers."""

    even_rows: Counter[str] = Counter()

    def share_of_numbers(delimiter: str) -> float:
        # Each line is split alone, so that a faulty quote doesn't hide the delimiter.
        body = (line.strip(" ") if delimiter != " " else " ".join(line.split()) for line in lines)
        try:
            rows = [_split_line(line, delimiter) for line in body]
        except csv.Error:
            return 0
        rows = [cells for cells in rows if not is_filler(cells)]
        if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
            return 0
        even_rows[delimiter] = max(Counter(map(len, rows)).values())
        filled = [cell for cells in rows[len(rows) // 2 :] for cell in cells if cell.strip()]
        # A delimiter that splits the rows at all beats one that doesn't, even without numbers.
        return sum(map(stands_for_number, filled)) / len(filled) + 1e-6

    others = [*DELIMITERS[2:], *([likely] if likely else [])]
    shares = {delimiter: share_of_numbers(delimiter) for delimiter in [*DELIMITERS[:2], *others]}
    # Spaces inside text may cut out numbers too, but they seldom split the header to match.
    shares[" "] *= even_rows[" "] == max(even_rows.values(), default=0)
    # Decimal commas, or spaces inside text, split a tabbed or semicolon file into more numbers.
    for delimiter in DELIMITERS[:2]:
        if shares[delimiter] > 0.5 * max(shares.values()):
            return delimiter
    return max(others, key=shares.__getitem__)
