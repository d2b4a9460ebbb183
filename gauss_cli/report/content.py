"""What a report says, apart from any format. All its text is plain."""

from dataclasses import dataclass, field
from math import isfinite

import pandas as pd


@dataclass(frozen=True)
class Row:
    """A `minor` row comments on the one above. A row that `opens` a group has a rule over it."""

    cells: list[str]
    minor: bool = False
    opens: bool = False


@dataclass(frozen=True)
class Table:
    """A table to read. Its first `labels` columns are text, and the rest numbers."""

    title: str
    caption: str
    header: list[str]
    rows: list[Row]
    labels: int = 1


@dataclass(frozen=True)
class Section:
    """tables/NAME.csv holds the `frame`, and NAME.md and NAME.tex the `tables`."""

    name: str
    frame: pd.DataFrame
    tables: list[Table]


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes
    is_narrow: bool


@dataclass
class Content:
    title: str
    findings: list[str]
    sections: list[Section]
    warnings: list[str]
    pictures: list[Picture] = field(default_factory=list)


def number(value: float, digits: int, sign: str = "") -> str:
    return f"{value:{sign}z.{digits}f}" if isfinite(value) else ""


def with_sd(mean: float, sd: float, digits: int) -> str:
    return number(mean, digits) + (f" ({sd:.{digits}f})" if isfinite(sd) else "")


def with_interval(mean: float, margin: float, digits: int) -> str:
    return number(mean, digits, "+") + (f" ± {margin:.{digits}f}" if isfinite(margin) else "")


def in_words(items: list[str]) -> str:
    """a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def without_empty_columns(table: Table) -> Table:
    columns = range(len(table.header))
    kept = [j for j in columns if j < table.labels or any(row.cells[j] for row in table.rows)]
    rows = [Row([row.cells[j] for j in kept], row.minor, row.opens) for row in table.rows]
    return Table(table.title, table.caption, [table.header[j] for j in kept], rows, table.labels)
