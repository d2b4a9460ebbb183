"""Reads one sheet of an Excel workbook as rows of text."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, reading, setting, suggestion
from gauss_cli.tables.formats.cells import BLOCK_CELLS, UNSAVED_FORMULA, Cells, Row, is_number
from gauss_cli.tables.options import TableLayout

MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"')
# Left, top, right and bottom, from 1.
Merge = tuple[int, int, int, int]


def open_workbook(path: Path, layout: TableLayout, likely_sheet: str | None) -> Cells:
    """Open a workbook's sheet: the one in `layout`, else `likely_sheet`, else its only table."""
    with reading("an Excel workbook"), path.open("rb") as stream:
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        limits.check(
            size, limits.TABLE_BYTES, "bytes, once unpacked,", "Save it as CSV or Parquet."
        )
        names = [sheet.title for sheet in openpyxl.load_workbook(stream, read_only=True).worksheets]
    if layout.sheet and layout.sheet not in names:
        raise InputError(f"has no sheet {layout.sheet!r}. {suggestion(layout.sheet, names)}")
    sheet = layout.sheet or (likely_sheet if likely_sheet in names else None)
    # Numbers are formatted with the same separators as the numbers that are stored as text.
    decimal = layout.decimal or ("," if layout.thousands == "." else ".")
    sheet = sheet or _only_table(path, names)
    merges, values = _scan(path, sheet)

    def rows() -> Iterator[Row]:
        return _unmerged(_rows(path, sheet, decimal), merges)

    def chunks(first: int, width: int) -> Iterator[list[Row]]:
        remaining = rows()
        while chunk := list(islice(remaining, BLOCK_CELLS // width + 1)):
            yield chunk

    return Cells(rows, chunks, lambda first, width, _: values // width - first + 1)


def _scan(path: Path, sheet: str) -> tuple[list[Merge], int]:
    """A sheet's merged ranges, and its number of values. openpyxl's stream gives neither."""
    merges = []
    values = 0
    with reading("an Excel workbook"), path.open("rb") as stream:
        member = openpyxl.load_workbook(stream, read_only=True)[sheet]._worksheet_path
        with zipfile.ZipFile(stream) as archive, archive.open(member) as xml:
            rest = b""
            while more := xml.read(2**22):
                tags, _, rest = (rest + more).rpartition(b">")
                values += tags.count(b"</v") + tags.count(b"</is")
                merges += MERGE.findall(tags) if b"mergeCell" in tags else []
                rest = rest[-1000:]
        return [range_boundaries(found.decode()) for found in merges], values


def _unmerged(rows: Iterator[Row], merges: list[Merge]) -> Iterator[Row]:
    """Copy each merged range's value into all its cells, unless it is a title alone in its row."""
    starting = defaultdict(list)
    covering = list[tuple[Merge, str]]()
    for merge in merges:
        starting[merge[1]].append(merge)
    for number, cells in rows:
        covering = [(merge, value) for merge, value in covering if merge[3] >= number]
        covering += [
            (merge, "".join(cells[merge[0] - 1 : merge[0]])) for merge in starting.get(number, ())
        ]
        filled = {j for j, cell in enumerate(cells) if cell.strip()}
        for (left, _, right, _), value in covering:
            if filled - {left - 1}:
                cells += [""] * (right - len(cells))
                cells[left - 1 : right] = [value] * (right - left + 1)
        yield number, cells


def _only_table(path: Path, names: list[str]) -> str:
    tables = [
        name
        for name in names
        if sum(any(map(is_number, row)) for _, row in islice(_rows(path, name, "."), 100)) > 3
    ]
    if len(tables) > 1:
        raise InputError(
            f"has tables on the sheets {listing(tables)}. Choose one with {setting('sheet')}."
        )
    if not names:
        raise InputError("has no sheet of cells.")
    return (tables or names)[0]


def _rows(path: Path, sheet: str, decimal: str) -> Iterator[Row]:
    with reading("an Excel workbook"):
        # Formulas are read only when a cell has no stored value.
        formulas = _stored_rows(path, sheet, computed=False)
        for number, row in _stored_rows(path, sheet, computed=True):
            cells = [_text(cell.value, decimal) for cell in row]
            if any(map(_may_be_uncomputed, row)):
                written = next(formula_row for n, formula_row in formulas if n == number)
                for j, (cell, source) in enumerate(zip(row, written, strict=True)):
                    if _may_be_uncomputed(cell) and source.data_type == "f":
                        cells[j] = UNSAVED_FORMULA
            yield number, cells


def _stored_rows(path: Path, sheet: str, computed: bool) -> Iterator[tuple[int, Any]]:
    with path.open("rb") as stream:
        worksheet = openpyxl.load_workbook(stream, read_only=True, data_only=computed)[sheet]
        # The size that a sheet declares is often wrong.
        worksheet.reset_dimensions()
        yield from enumerate(worksheet.iter_rows(), start=1)


def _may_be_uncomputed(cell: Any) -> bool:
    return cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"


def _text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value)
