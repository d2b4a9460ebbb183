"""A sheet of an Excel workbook as rows of text."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from gauss_cli.errors import InputError, listing, reading, setting, suggestion
from gauss_cli.io.tables.cells import BLOCK_CELLS, UNSAVED_FORMULA, Cells, Row, is_filler, is_number
from gauss_cli.options import TableLayout


def open_workbook(path: Path, layout: TableLayout, likely_sheet: str | None) -> Cells:
    """`likely_sheet` is read if the workbook has it, unless the layout names one."""
    with reading("an Excel workbook"), path.open("rb") as stream:
        names = [sheet.title for sheet in openpyxl.load_workbook(stream, read_only=True).worksheets]
    if layout.sheet and layout.sheet not in names:
        raise InputError(f"has no sheet {layout.sheet!r}. {suggestion(layout.sheet, names)}")
    sheet = layout.sheet or (likely_sheet if likely_sheet in names else None)
    # Numbers are spelt with the marks that apply to the numbers stored as text.
    decimal = layout.decimal or ("," if layout.thousands == "." else ".")
    rows = partial(_rows, path, sheet or _only_table(path, names), decimal)

    def chunks(first: int, width: int) -> Iterator[list[Row]]:
        remaining = rows()
        while chunk := list(islice(remaining, BLOCK_CELLS // width + 1)):
            yield chunk

    return Cells(rows, chunks)


def _only_table(path: Path, names: list[str]) -> str:
    tables = [
        name
        for name in names
        if sum(any(map(is_number, row)) for _, row in islice(_rows(path, name, "."), 50)) > 3
    ]
    if len(tables) > 1:
        raise InputError(
            f"has tables on the sheets {listing(tables)}. Choose one with {setting('sheet')}."
        )
    return (tables or names)[0]


def _rows(path: Path, sheet: str, decimal: str) -> Iterator[Row]:
    with reading("an Excel workbook"):
        # Formulas are read only as far as a cell without a value makes it necessary.
        formulas = _stored_rows(path, sheet, computed=False)
        for number, row in _stored_rows(path, sheet, computed=True):
            cells = [_text(cell.value, decimal) for cell in row]
            if any(map(_may_be_uncomputed, row)):
                written = next(own for n, own in formulas if n == number)
                for j, (cell, source) in enumerate(zip(row, written, strict=True)):
                    if _may_be_uncomputed(cell) and source.data_type == "f":
                        cells[j] = UNSAVED_FORMULA
            if not is_filler(cells):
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
