"""The content of a report as plain text and data, independent of the output format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import isfinite, nan

import pandas as pd

from gauss_cli.methods.spec import Statistic
from gauss_cli.report.summary import Evidence


@dataclass(frozen=True)
class Line:
    """A table row. A `minor` one annotates the row above; one that `opens` a group gets a rule."""

    cells: list[str]
    minor: bool = False
    opens: bool = False


@dataclass(frozen=True)
class Exhibit:
    """A table for display. Its first `labels` columns are text, and the rest are numbers.

    Its caption is the clauses of `source`, which say what was run, and then the `notes` on how to
    read it. `subject` distinguishes it from the other tables of its section.
    """

    title: str
    source: list[str]
    notes: list[str]
    header: list[str]
    rows: list[Line]
    labels: int = 1
    subject: str = ""

    @property
    def caption(self) -> str:
        """The text under the table: what was run, and the notes."""
        source = "; ".join(self.source)
        return " ".join([f"{source}.", *self.notes] if source else self.notes)


@dataclass(frozen=True)
class Section:
    """A section of a report: tables/NAME.csv holds its `frame`, and NAME.md and .tex its `tables`.

    A section or a picture that `leads` stands at the top of the page.
    """

    name: str
    frame: pd.DataFrame
    tables: list[Exhibit]
    leads: bool = False

    def name_of(self, number: int) -> str:
        """A name for one of its tables, which is safe for a file and for a LaTeX label."""
        subject = self.tables[number].subject
        return f"{self.name}-{safe_name(subject, number)}" if subject else self.name


@dataclass(frozen=True)
class Picture:
    """A rendered figure, which is saved as figures/NAME.png and NAME.pdf."""

    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes
    is_narrow: bool
    leads: bool = False


@dataclass
class Content:
    """A whole report. `evidence` has the main metric of each result by split, for comparisons."""

    title: str
    findings: list[str]
    sections: list[Section]
    warnings: list[str]
    pictures: list[Picture] = field(default_factory=list)
    evidence: dict[tuple[str, ...], Evidence] = field(default_factory=dict)


def safe_name(text: str, number: int) -> str:
    """A user's text as part of a file's name. If it has to change, `number` keeps it distinct."""
    safe = re.sub(r"[^A-Za-z0-9-]+", "-", text)[:30]
    return safe if safe == text and safe.islower() else f"{safe}_{number}"


def number(value: float, digits: int, sign: str = "") -> str:
    """Format a number for a table, or "" if it is not finite."""
    return f"{value:{sign}z.{digits}f}" if isfinite(value) else ""


def with_sd(mean: float, sd: float, digits: int) -> str:
    """Format a mean with its sd in brackets, as in "1.23 (0.04)"."""
    return number(mean, digits) + (f" ({sd:.{digits}f})" if isfinite(sd) else "")


def with_interval(mean: float, margin: float, digits: int) -> str:
    """Format a signed mean with its margin of error, as in "+1.23 ± 0.04"."""
    return number(mean, digits, "+") + (f" ± {margin:.{digits}f}" if isfinite(margin) else "")


def in_words(items: list[str]) -> str:
    """Join items as in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def tabulated(
    title: str,
    source: list[str],
    notes: list[str],
    frame: pd.DataFrame,
    labels: dict[str, str],
    statistics: Sequence[Statistic],
) -> Exhibit:
    """Build a display table from a data frame, with `labels` columns and formatted `statistics`."""
    lines = []
    for row in frame.to_dict("records"):
        cells = [
            with_sd(row[each.key], row[f"{each.key}_sd"] if each.with_sd else nan, each.digits)
            for each in statistics
        ]
        if row.get("splits") == 0:
            cells[0] = "skipped"
        lines.append(Line([*(row[key] for key in labels.values()), *cells]))
    notes = notes + [s.note for s in statistics if s.note and frame[s.key].notna().any()]
    header = [*labels, *(each.header for each in statistics)]
    return without_empty_columns(Exhibit(title, source, notes, header, lines, len(labels)))


def with_rule_over(table: Exhibit, number: int) -> Exhibit:
    """The table with a horizontal rule above row `number`, unless that is the first row."""
    return replace(
        table, rows=[replace(row, opens=0 < i == number) for i, row in enumerate(table.rows)]
    )


def without_empty_columns(table: Exhibit) -> Exhibit:
    """The table without the columns of numbers that no row fills."""
    columns = range(len(table.header))
    kept = [j for j in columns if j < table.labels or any(row.cells[j] for row in table.rows)]
    rows = [Line([row.cells[j] for j in kept], row.minor, row.opens) for row in table.rows]
    return replace(table, header=[table.header[j] for j in kept], rows=rows)
