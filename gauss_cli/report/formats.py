"""Formats tables as CSV, terminal text, Markdown and LaTeX, with users' text escaped."""

import io
import re
import textwrap

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gauss_cli.report.content import Exhibit, Line

TEXT_WIDTH = 100
# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA = re.compile(r"^(?=\s*[=+\-@])")
MARKDOWN_SPECIAL = re.compile(r"([\\`*_\[\]<>|$&~#])")
LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "-": "-{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "κ": r"$\kappa$",
        "σ": r"$\sigma$",
        "τ": r"$\tau$",
        "½": "1/2",
    }
)


def as_csv(frame: pd.DataFrame) -> str:
    """A data frame as CSV with ten significant digits, and with spreadsheet formulas escaped."""

    def inert(value: object) -> object:
        return FORMULA.sub("'", value) if isinstance(value, str) else value

    return (
        frame.map(inert)
        .rename(columns=inert)
        .to_csv(index=False, float_format="%.10g", lineterminator="\n")
    )


def code_spans(text: str) -> list[tuple[str, str]]:
    """Split text at backticks, into pairs of plain text and the code that follows it."""
    parts = [*re.split(r"`([^`]+)`", text), ""]
    return list(zip(parts[::2], parts[1::2], strict=True))


def as_text(table: Exhibit) -> str:
    """A table as aligned text for a terminal, with its title and caption."""
    grid = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for j, name in enumerate(table.header):
        grid.add_column(Text(name), justify="left" if j < table.labels else "right")
    for row in table.rows:
        if row.opens:
            grid.add_section()
        grid.add_row(
            Text(f"  {row.cells[0]}" if row.minor else row.cells[0]), *map(Text, row.cells[1:])
        )
    console = Console(file=io.StringIO(), width=10_000, color_system=None)
    with console.capture() as capture:
        console.print(grid)
    lines = [line.rstrip() for line in capture.get().splitlines()]
    return "\n".join([table.title, "", *lines, "", wrapped(table.caption), ""])


def wrapped(paragraph: str, bullet: str = "") -> str:
    """A paragraph in lines that fit a terminal."""
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    return textwrap.fill(paragraph, TEXT_WIDTH, break_on_hyphens=False, **indents)  # type: ignore[arg-type]


def as_markdown(table: Exhibit) -> str:
    """A table as Markdown, with a heading and its caption."""

    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    def cells(row: Line) -> list[str]:
        return [f"*{c}*" if row.minor and c else c for c in map(_markdown, row.cells)]

    rule = [":--" if j < table.labels else "--:" for j in range(len(table.header))]
    lines = map(line, [cells(Line(table.header)), rule, *map(cells, table.rows)])
    return "\n".join(
        [f"### {_markdown(table.title)}", "", *lines, "", _markdown(table.caption), ""]
    )


def _markdown(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\1", " ".join(text.split()))


def as_latex(table: Exhibit, label: str) -> str:
    """A table as a LaTeX float, with its title as the caption. It needs booktabs."""
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_latex(table.title)}.}}",
        rf"\label{{{label}}}",
        r"\smallskip",
        as_tabular(table) + r"\par\smallskip",
        rf"\parbox{{\linewidth}}{{{_latex(table.caption.replace('`', ''))}}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def as_tabular(table: Exhibit) -> str:
    """A table as a bare LaTeX `tabular`, for a float of the user's own."""

    def line(row: Line) -> str:
        labels = row.cells[: table.labels]
        numbers = row.cells[table.labels :]
        cells = [*map(_latex, labels), *(_latex(re.sub(r"-(?=\d)", "−", n)) for n in numbers)]
        text = " & ".join(cells) + r" \\"
        if row.minor:
            text = rf"\quad {text}"
        return f"\\midrule\n{text}" if row.opens else text

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(Line(table.header)), r"\midrule"]
    return "\n".join([*head, *map(line, table.rows), r"\bottomrule", r"\end{tabular}", ""])


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX)
