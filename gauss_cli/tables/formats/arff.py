"""Reads Weka's ARFF. Nominal attributes are categories, dates are text, and rows may be sparse."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import IO

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError
from gauss_cli.tables.formats.cells import BLOCK_CELLS, Block
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.formats.text_file import TextFile, count_lines, lines_of

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
COMMENT = re.compile(rf"({QUOTED})|(?:^|\s)%.*")
ATTRIBUTE = re.compile(
    rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{.*\}}|numeric|real|int|string|date)", re.I
)
# A value may have several words without the quotes that the format asks for.
BETWEEN_COMMAS = re.compile(rf"(?:^|,)((?:\s*(?:\d+\s+)?(?:{QUOTED}))?[^,]*)")
NUMERIC = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# A nominal attribute's values, or the name of another type.
Kind = list[str] | str


def open_arff(file: TextFile) -> Sheet:
    """Open an ARFF file. The header is read now, and the rows later, block by block."""
    with file.opened() as stream:
        names, kinds = _attributes(_lines(stream))

    def read(_: set[int]) -> Iterator[Block]:
        with file.opened() as stream:
            lines = _lines(stream)
            _attributes(lines)
            while chunk := list(islice(lines, BLOCK_CELLS // len(kinds) + 1)):
                columns = zip(*(_record(*line, kinds) for line in chunk), strict=True)
                arrays = [pa.array(column, pa.string()) for column in columns]
                yield Block(np.array([n for n, _ in chunk]), arrays)

    def count(most: int) -> int:
        with file.opened() as stream:
            _attributes(_lines(stream))
            return count_lines(stream, most, shorter_than=3, comment="%")

    numeric = {j for j, kind in enumerate(kinds) if kind == "numeric"}
    nominal = {j: kind for j, kind in enumerate(kinds) if isinstance(kind, list)}
    text = set(range(len(kinds))) - numeric
    return Sheet(names, len(kinds), read, count, numeric, text, nominal=nominal, marks=())


def _lines(stream: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(stream), start=1):
        if line := (COMMENT.sub(r"\1", line) if "%" in line else line).strip():
            yield number, line


def _attributes(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[Kind]]:
    names = []
    kinds = list[Kind]()
    for number, line in takewhile(lambda row: not row[1].lower().startswith("@data"), lines):
        if found := ATTRIBUTE.match(line):
            names.append(_unquoted(found[1]))
            if found[2].startswith("{"):
                kinds.append(list(map(_unquoted, _values(found[2][1:-1]))))
            else:
                kinds.append("text" if found[2].lower() in ("string", "date") else "numeric")
        elif not line.lower().startswith("@relation"):
            raise InputError(
                f"row {number} is not an attribute of a supported type: {line[:60]!r}."
            )
    if not names:
        raise InputError("declares no attribute, so it is not valid ARFF.")
    return names, kinds


def _values(text: str) -> list[str]:
    """Split a data line into values: at commas or, if it has none, at spaces."""
    if "," not in re.sub(QUOTED, "", text):
        return re.findall(rf"{QUOTED}|\S+", text)
    return [value.strip() for value in BETWEEN_COMMAS.findall(text)]


def _unquoted(value: str) -> str:
    if value[:1] not in "'\"" or not re.fullmatch(QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _record(number: int, line: str, kinds: list[Kind]) -> list[str | None]:
    def fault(cause: str) -> InputError:
        return InputError(f"row {number} {cause}: {line[:60]!r}.")

    if line.endswith("}") and re.search(r",\s*\{[\d.\s]+\}$", line):
        raise fault("has a weight, which gauss can't use. Remove it")
    values = _values(line)
    if line.startswith("{"):
        # A value that a sparse row omits is 0, or its attribute's first nominal value.
        values = [kind[0] if isinstance(kind, list) else "0" for kind in kinds]
        for entry in filter(str.strip, BETWEEN_COMMAS.findall(line.strip("{}"))):
            found = re.fullmatch(r"\s*(\d+)\s+(.+?)\s*", entry)
            if not found or int(found[1]) >= len(kinds):
                raise fault("is not a valid sparse row")
            values[int(found[1])] = found[2]
    if len(values) != len(kinds):
        raise fault("has more or fewer values than there are attributes")
    record = []
    for value, kind in zip(values, kinds, strict=True):
        cell = None if value in ("?", "") else _unquoted(value)
        if cell is not None and isinstance(kind, list) and cell not in kind:
            raise fault("has a value that its attribute doesn't declare")
        if cell and kind == "numeric" and not NUMERIC.fullmatch(cell):
            raise fault("has text in a numeric attribute")
        record.append(None if kind == "numeric" and str(cell).lower() == "nan" else cell)
    return record
