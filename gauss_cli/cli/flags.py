"""The flags that the commands on one model share, and their conversion to and from settings."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

import click

from gauss_cli.cli.parameters import together
from gauss_cli.core import progress
from gauss_cli.core.errors import say, settings_formatted_by

FILE = click.Path(path_type=Path)
model_file = click.argument("model_file", metavar="MODEL.h5", type=FILE)
source = click.argument("source", metavar="INPUT", type=FILE)
inputs = click.argument("inputs", metavar="INPUT...", type=FILE, nargs=-1, required=True)
target = click.argument("target", metavar="OUTPUT", type=FILE)
model_name = click.option(
    "--model",
    metavar="NAME",
    help="The model to use, such as cICA or iris/G, if the file has several.",
)
model_input_output = together(model_file, source, target, model_name)
optional_model_input_output = together(
    click.argument("paths", metavar="[MODEL.h5] INPUT OUTPUT", type=FILE, nargs=-1, required=True),
    model_name,
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, help="The random seed. Default: 0."
)
image = click.option(
    "--image", is_flag=True, help="Read an array file as one image, rather than as rows."
)
array_key = click.option(
    "--key", metavar="NAME", help="The array to read, in a file that has several."
)
page = click.option(
    "--page", metavar="FILE.html", type=FILE, help="Also write an HTML page with figures."
)
layout_options = together(
    click.option(
        "--missing-marks",
        metavar="A,B",
        help="The missing-value markers besides an empty cell, separated by commas. May be empty.",
    ),
    click.option("--header/--no-header", default=None, help="Whether the table has a header row."),
    click.option(
        "--delimiter", metavar="MARK", help="The delimiter: one character, tab or whitespace."
    ),
    click.option("--decimal", metavar="MARK", help="The decimal separator."),
    click.option("--thousands", metavar="MARK", help="The thousands separator."),
    click.option("--encoding", metavar="NAME", help="The text's encoding. Default: UTF-8."),
    click.option("--sheet", metavar="NAME", help="The sheet to read from a workbook."),
)
reading_options = together(
    array_key,
    click.option(
        "--missing",
        type=click.Choice(["refuse", "drop", "impute"], case_sensitive=False),
        help="What to do with a row that has a missing value. Default: impute if training did, "
        "and otherwise refuse.",
    ),
    layout_options,
)


def as_pairs(split: Callable[[str, str], tuple[str, str, str]]) -> Callable[..., dict[str, str]]:
    """A click callback that parses a flag's NAME=VALUE texts. `split` picks among several =."""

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
    """A click callback that splits a shape such as 8,8,3 or 8x8x3 into its numbers."""
    return text and re.split(r"[^\w.-]+|[xX]", text.strip("[]() "))


def as_size(_: click.Context, __: click.Option, text: str | None) -> tuple[int, int] | None:
    """A click callback that parses a height and width such as 256x512, or a square's one side."""
    if text is None:
        return None
    found = re.fullmatch(r"([1-9]\d{0,8})(?:[xX×,]([1-9]\d{0,8}))?", text.replace(" ", ""))
    if not found:
        raise click.BadParameter("give a height and a width in pixels, such as 256x512.")
    return int(found[1]), int(found[2] or found[1])


column_options = together(
    click.option(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        multiple=True,
        callback=as_pairs(str.rpartition),
        help="Declare a column's type: number, integer, category, boolean, id, time, duration, "
        "date, or a date format such as date:%d.%m.%Y. Repeatable.",
    ),
    click.option("--drop", metavar="COLUMN", multiple=True, help="Leave a column out. Repeatable."),
    click.option(
        "--categorical",
        metavar="COLUMN",
        multiple=True,
        help="A categorical column, or auto for every text column. Repeatable.",
    ),
)
new_rows_options = together(
    click.option(
        "--type",
        "types",
        metavar="COLUMN=date:FORMAT",
        multiple=True,
        callback=as_pairs(str.rpartition),
        help="The format of a date column, such as date:%d/%m/%Y, if it is ambiguous. Repeatable.",
    ),
    reading_options,
)


def given_settings(flags: Mapping[str, object]) -> dict[str, object]:
    """The flags that the user gave, with their values as a config would hold them."""
    given = {key: value for key, value in flags.items() if value not in (None, (), {})}
    if given.get("categorical") == ("auto",):
        given["categorical"] = "auto"
    if isinstance(markers := given.get("missing_marks"), str):
        given["missing_marks"] = list(filter(None, markers.strip("[]").split(",")))
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


@contextmanager
def flag_messages() -> Iterator[None]:
    """Within the block, show progress, and name settings in messages by this command's flags."""
    command = click.get_current_context().command
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def as_flag(key: str, value: object) -> str:
        flag = "--type" if key == "types" else f"--{key.replace('_', '-')}"
        if isinstance(value, dict):
            return " ".join(f"{flag} {quote(f'{name}={kind}')}" for name, kind in value.items())
        if flag == "--missing-marks" and value == []:
            return f"{flag} ''"
        if flag in flags and value != []:
            return flag if value is None else f"{flag} {value}"
        return f"--set {key}={'…' if value is None else value}" if "--set" in flags else key

    with progress.shown(), settings_formatted_by(as_flag):
        yield


def say_written(description: str, target: Path) -> None:
    """Report what a command wrote."""
    say(f"Wrote {description} to {target}")
