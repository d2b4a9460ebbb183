"""The flags that the commands on one model share, and how they turn into settings and back."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Any

import click

from gauss_cli.cli.parameters import together
from gauss_cli.core import progress
from gauss_cli.core.errors import settings_formatted_by

FILE = click.Path(path_type=Path)
model_file = click.argument("model_file", metavar="MODEL.h5", type=FILE)
source = click.argument("source", metavar="INPUT", type=FILE)
inputs = click.argument("inputs", metavar="INPUT...", type=FILE, nargs=-1, required=True)
target = click.argument("target", metavar="OUTPUT", type=FILE)
model_name = click.option(
    "--model", metavar="NAME", help="The model, such as cICA or iris/G, in a file that has several."
)
model_input_output = together(model_file, source, target, model_name)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, help="The random seed. Default: 0."
)
image = click.option(
    "--image", is_flag=True, help="Take an array file for one image, not for rows."
)
array_key = click.option(
    "--key", metavar="NAME", help="The array to read, in a file that has several."
)
page = click.option(
    "--page", metavar="FILE.html", type=FILE, help="Also write a page with figures."
)
layout_options = together(
    click.option(
        "--missing-marks",
        metavar="A,B",
        help="What marks a gap besides an empty cell, with commas between. May be empty.",
    ),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--delimiter", metavar="MARK", help="One character, tab or whitespace."),
    click.option("--decimal", metavar="MARK", help="The decimal mark."),
    click.option("--thousands", metavar="MARK", help="The mark that groups digits."),
    click.option("--encoding", metavar="NAME", help="The text's encoding. Default: UTF-8."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
reading_options = together(
    array_key,
    click.option(
        "--missing",
        type=click.Choice(["refuse", "drop", "impute"], case_sensitive=False),
        help="What to do with a row that lacks a value. Default: refuse, unless training imputed.",
    ),
    layout_options,
)


def as_pairs(split: Callable[[str, str], tuple[str, str, str]]) -> Callable[..., dict[str, str]]:
    """A callback that reads each NAME=VALUE of a flag. `split` chooses among several signs."""

    def read(_: click.Context, flag: click.Option, texts: tuple[str, ...]) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for name, sign, value in (split(text, "=") for text in texts):
            if not (name and sign):
                raise click.BadParameter(f"{name + sign + value!r} is not {flag.metavar}.")
            if pairs.setdefault(name, value) != value:
                raise click.BadParameter(f"{name!r} has two values.")
        return pairs

    return read


def as_sides(_: click.Context, __: click.Option, text: str | None) -> list[str] | str | None:
    """The numbers in 8,8,3 or 8x8x3 or [8, 8, 3], for the config's checks."""
    return text and re.split(r"[^\w.-]+|[xX]", text.strip("[]() "))


column_options = together(
    click.option(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        multiple=True,
        callback=as_pairs(str.rpartition),
        help="Correct a column's type: number, integer, category, boolean, id, time, duration, "
        "date, or a date's spelling such as date:%d.%m.%Y. Repeatable.",
    ),
    click.option("--drop", metavar="COLUMN", multiple=True, help="No feature. Repeatable."),
    click.option(
        "--categorical",
        metavar="COLUMN",
        multiple=True,
        help="A column of categories, or auto for every text column. Repeatable.",
    ),
)
new_rows_options = together(
    click.option(
        "--type",
        "types",
        metavar="COLUMN=date:SPELLING",
        multiple=True,
        callback=as_pairs(str.rpartition),
        help="The spelling of a column's dates, such as date:%d/%m/%Y, if unclear. Repeatable.",
    ),
    reading_options,
)


def given_keys(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, as a data set's keys."""
    given = {key: value for key, value in flags.items() if value not in (None, (), {})}
    if given.get("categorical") == ("auto",):
        given["categorical"] = "auto"
    if "missing_marks" in given:
        given["missing_marks"] = list(filter(None, given["missing_marks"].strip("[]").split(",")))
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


@contextmanager
def flag_messages() -> Iterator[None]:
    """Show the progress of the work inside, with this command's flags in its messages."""
    command = click.get_current_context().command
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def as_flag(key: str, value: object) -> str:
        flag = "--type" if key == "types" else f"--{key.replace('_', '-')}"
        if isinstance(value, dict):
            return " ".join(f"{flag} {quote(f'{name}={own}')}" for name, own in value.items())
        if flag == "--missing-marks" and value == []:
            return f"{flag} ''"
        if flag in flags and value != []:
            return flag if value is None else f"{flag} {value}"
        return f"--set {key}={'…' if value is None else value}" if "--set" in flags else key

    with progress.shown(), settings_formatted_by(as_flag):
        yield
