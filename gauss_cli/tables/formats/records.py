"""Splits delimited text into cells. Arrow parses it, once its quoting is known to be valid."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gauss_cli.core import limits
from gauss_cli.core.errors import warn
from gauss_cli.tables.formats.cells import Row
from gauss_cli.tables.formats.text_file import line_feeds

WHITESPACE = " "
# Arrow takes one ASCII character as a delimiter. This one stands in for any other.
STAND_IN = "\x1f"
QUOTED = r'"[^"]*(?:""[^"]*)*"'
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Records:
    """Parsed records: those of the table's width as `columns`, and the `others` by their index."""

    columns: list[pa.Array]
    others: dict[int, list[str]]

    def rows(self, before: int, delimiter: str) -> list[Row]:
        """All records in order, each with its last line's number. `before` lines precede them."""
        regular = zip(*(column.to_pylist() for column in self.columns), strict=True)
        rows = []
        last = before
        for index in range(len(self.columns[0]) + len(self.others)):
            cells = self.others[index] if index in self.others else list(next(regular))
            first = last + 1
            last = first + len(LINE_END.findall(" ".join(cells)))
            if last > first and any(cell.count(delimiter) >= len(cells) - 1 for cell in cells):
                warn(
                    f"rows {first} to {last} are read as one, since a quote spans them. If they "
                    "are separate rows, remove the quotes."
                )
            rows.append((last, cells))
        return rows


@cache
def quoted_cell(delimiter: str) -> re.Pattern[str]:
    """A pattern for a quoted cell, with any spaces before it. The cell is its one group."""
    if delimiter == WHITESPACE:
        return re.compile(rf"(?<![^ \t\r\n])({QUOTED})")
    return re.compile(rf"(?<![^{re.escape(delimiter)}\r\n]) *({QUOTED})")


def for_arrow(text: str, delimiter: str) -> bytes:
    """Prepare whole lines for Arrow: a one-byte delimiter, and no space before a quote."""
    if not text.endswith(("\n", "\r")):
        text += "\n"
    # Searching for one character is much faster than for two.
    has_padded_quote = '"' in text and " " in text and ' "' in text
    if delimiter != WHITESPACE and delimiter.isascii() and not has_padded_quote:
        return text.encode()
    # The even parts lie outside the quotes. The line feed lets the first line start like any other.
    parts = quoted_cell(delimiter).split("\n" + text)
    for i in range(0, len(parts), 2):
        if delimiter == WHITESPACE:
            parts[i] = re.sub(r" ?([\r\n]) ?", r"\1", re.sub(r"[ \t]+", " ", parts[i]))
        else:
            parts[i] = parts[i].replace(delimiter, _mark(delimiter))
    return "".join(parts)[1:].encode()


def _mark(delimiter: str) -> str:
    return delimiter if delimiter.isascii() else STAND_IN


def from_bad_quote(content: bytes, delimiter: str) -> bytes:
    """The content from its first invalid quote on, or b"" if the quoting is valid.

    Arrow would let such a quote swallow rows. Text may follow a closing quote only if the cell is
    on one line.
    """
    if b'"' not in content:
        return b""
    ends = rf"\x{ord(_mark(delimiter)):02x}\r\n"
    plain = rf'[^"{ends}][^{ends}]*'
    cell = rf'{QUOTED}|(?:"(?:[^"\r\n]|"")*")?{plain}'
    sound = rf"^(?:(?:{cell})?[{ends}])*"
    whole = pa.scalar(content, pa.binary())
    if pc.match_substring_regex(whole, f"{sound}$").as_py():
        return b""
    return pc.replace_substring_regex(whole, sound, "", max_replacements=1).as_py()


def line_count(content: bytes) -> int:
    """The number of line endings in the content: LF, CR or CRLF."""
    if b"\r" not in content:
        return line_feeds(content)
    return line_feeds(content) + content.count(b"\r") - content.count(b"\r\n")


def split(content: bytes, delimiter: str, width: int) -> Records:
    """Parse the output of `for_arrow` into records, most of which should have `width` cells."""
    # Arrow parses one width at a time, so the records of each other width are parsed again.
    by_width: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(record: pyarrow.csv.InvalidRow) -> str:
        by_width[record.actual_columns][record.number - 1] = record.text
        return "skip"

    def parsed(lines: bytes, count: int) -> list[pa.Array]:
        limits.check(count, limits.TABLE_COLUMNS, "columns", "Is the table transposed?")
        names = list(map(str, range(count)))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(lines),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(lines) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=_mark(delimiter),
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        return [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        ]

    columns = parsed(content, width)
    others: dict[int, list[str]] = {}
    for count, texts in by_width.items():
        parsed_columns = parsed("".join(f"{text}\n" for text in texts.values()).encode(), count)
        cells = zip(*(column.to_pylist() for column in parsed_columns), strict=True)
        others.update(zip(texts, map(list, cells), strict=True))
    return Records(columns, others)
