"""The command that measures information, in tables and in images."""

import re
from pathlib import Path

import click

from gauss_cli.cli.flags import (
    array_key,
    column_options,
    flag_messages,
    given_settings,
    image,
    inputs,
    layout_options,
    page,
    seed,
)
from gauss_cli.cli.parameters import as_json

Names = tuple[str, ...]


def as_lags(_: click.Context, __: click.Option, text: str | None) -> int | range | None:
    """A click callback that parses a lag such as 3, or a range such as 0..10."""
    if text is None:
        return None
    found = re.fullmatch(r"(-?\d{1,9})(?:\.\.(-?\d{1,9}))?", text.replace(" ", ""))
    if not found or (found[2] and int(found[1]) > int(found[2])):
        raise click.BadParameter("give a whole number such as 3, or a rising range such as 0..10.")
    return range(int(found[1]), int(found[2]) + 1) if found[2] else int(found[1])


@click.command()
@inputs
@click.option("--between", "x", metavar="A,B", multiple=True, help="The columns of one side.")
@click.option("--and", "y", metavar="C,D", multiple=True, help="The columns of the other side.")
@click.option("--target", metavar="COLUMN", help="Rank every other column against this one.")
@click.option("--given", metavar="E,F", multiple=True, help="The columns to condition on.")
@click.option(
    "--group",
    metavar="COLUMN",
    help="A column of subjects or sessions, whose rows depend on each other. Default: an id that "
    "repeats.",
)
@click.option(
    "--time", metavar="COLUMN", help="The column that orders the rows. Default: a column of dates."
)
@click.option(
    "--lag",
    metavar="N",
    callback=as_lags,
    help="Take the --between columns N time steps earlier. A range such as 0..10 gives a table.",
)
@click.option(
    "--transfer",
    is_flag=True,
    help="Also condition on the past of the --and columns, which gives the transfer entropy. The "
    "default lag is then 1.",
)
@image
@page
@as_json
@column_options
@seed
@array_key
@layout_options
def information(
    inputs: tuple[Path, ...],
    x: Names,
    y: Names,
    target: str | None,
    given: Names,
    time: str | None,
    lag: int | range | None,
    transfer: bool,
    image: bool,
    page: Path | None,
    as_json: bool,
    seed: int,
    key: str | None,
    **flags: object,
) -> None:
    """Estimate the mutual information between columns, or count the bits in images.

    INPUT is a table or an array. Name columns with commas, by a glob such as 'neuron*', or in an
    array by numbers from 0 and ranges such as 1-8. Without --between or --target, every pair of
    columns is listed, the strongest first. Rows with a missing value are left out.

    Images are files or globs, of 8 or 16 bits. Each gets the length of a lossless code that needs
    no fitted model, beside independent pixels, PNG and JPEG XL.

    \b
    Examples:
      gauss information shop.csv --page pairs.html
      gauss information shop.csv --target price
      gauss information trials.csv --between 'neuron*' --and stimulus
      gauss information study.csv --between dose --and pain --given age --group patient
      gauss information series.csv --between rain --and river --lag 1..10 --transfer
      gauss information photo.png 'scans/*.tif'
    """
    from gauss_cli.storage.sources import are_images

    if image or are_images(list(inputs)):
        if (
            x
            or y
            or target
            or given
            or time
            or lag is not None
            or transfer
            or given_settings(flags)
        ):
            raise click.UsageError("images take only --page, --json, --key and --image.")
        _count_bits(list(inputs), key, page, as_json)
        return
    lags = int(transfer) if lag is None else lag
    is_list = isinstance(lags, range) or not x
    if bool(x) != bool(y):
        raise click.UsageError("--between and --and go together.")
    if x and target:
        raise click.UsageError("--target ranks all columns, so it takes no --between and --and.")
    if isinstance(lags, range) and not x:
        raise click.UsageError("a range of lags needs --between and --and.")
    if page and not is_list:
        raise click.UsageError("--page shows all pairs, a --target or a range of lags.")
    from gauss_cli.api.commands import information

    query = information.Query(x, [target] if target else y, given, lags, transfer)
    with flag_messages():
        table = information.source_of(inputs[0], key, time, given_settings(flags))
        if is_list:
            click.echo(information.many_questions(table, query, as_json, page, seed))
        else:
            click.echo(information.one_question(table, query, as_json, seed))


def _count_bits(inputs: list[Path], key: str | None, page: Path | None, as_json: bool) -> None:
    from gauss_cli.api.commands.check import check_files

    with flag_messages():
        click.echo(check_files(None, None, inputs, page, as_json, {"key": key, "image": True}))
