"""Detects the delimiter of a text file from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass

from gauss_cli.tables.formats import records
from gauss_cli.tables.formats.cells import is_blank_or_rule, is_meant_as_number
from gauss_cli.tables.formats.records import WHITESPACE

DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)
BETWEEN_DIGITS = re.compile(r"\d,\d")


@dataclass(frozen=True)
class Split:
    """What one delimiter makes of the lines.

    Attributes:
        even_rows: How many rows have the most frequent number of cells.
        cells: The filled cells of the lower half of the rows, which is below any title.
    """

    even_rows: int
    cells: list[str]

    @property
    def fraction_of_numbers(self) -> float:
        """The fraction of the cells that are numbers."""
        return sum(map(is_meant_as_number, self.cells)) / len(self.cells)

    @property
    def has_commas_only_in_numbers(self) -> bool:
        """Whether every comma can be a decimal mark or a thousands separator."""
        with_commas = (cell for cell in self.cells if "," in cell)
        return all(BETWEEN_DIGITS.search(cell) and is_meant_as_number(cell) for cell in with_commas)


def find_delimiter(lines: list[str], likely: str | None) -> str:
    """The delimiter that splits the most lines evenly, the header too. Numbers decide a tie.

    `likely` is tried in addition to the usual delimiters.
    """
    candidates = [*DELIMITERS, likely] if likely else DELIMITERS
    splits = {each: split for each in candidates if (split := _split(lines, each))}
    if any(splits[each].has_commas_only_in_numbers for each in splits.keys() - {",", WHITESPACE}):
        splits.pop(",", None)

    # Spaces split titles and text too, so their evenness counts against no other delimiter.
    most = max((splits[each].even_rows for each in splits.keys() - {WHITESPACE}), default=0)
    fractions = {
        each: split.fraction_of_numbers for each, split in splits.items() if split.even_rows >= most
    }
    # Commas or spaces inside text split a tabbed or semicolon file into more numbers.
    for each in ("\t", ";"):
        if each in fractions and fractions[each] >= 0.5 * max(fractions.values()):
            return each
    return max(fractions, key=fractions.__getitem__, default=",")


def _split(lines: list[str], delimiter: str) -> Split | None:
    """Split the lines, or return None if most of them would stay whole."""
    rows = [_rough_cells(line, delimiter) for line in lines]
    rows = [cells for cells in rows if not is_blank_or_rule(cells)]
    if not rows:
        return None
    [(width, even_rows)] = Counter(map(len, rows)).most_common(1)
    filled = [cell for cells in rows[len(rows) // 2 :] for cell in cells if cell.strip()]
    return Split(even_rows, filled) if width > 1 else None


def _rough_cells(line: str, delimiter: str) -> list[str]:
    """Split a line approximately, well enough to count cells even if its quoting is invalid."""
    bare = records.quoted_cell(delimiter).sub(
        lambda cell: cell[1][1:-1].replace(delimiter, ""), line
    )
    return bare.split() if delimiter == WHITESPACE else bare.rstrip("\r\n").split(delimiter)
