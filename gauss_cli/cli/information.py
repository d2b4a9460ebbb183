"""The command that measures mutual information."""

from pathlib import Path

import click

from gauss_cli.cli.flags import (
    array_key,
    column_options,
    flag_messages,
    given_settings,
    layout_options,
    page,
    seed,
    source,
)
from gauss_cli.cli.parameters import as_json

Names = tuple[str, ...]


@click.command()
@source
@click.option("--between", "x", metavar="A,B", multiple=True, help="The columns of one side.")
@click.option("--and", "y", metavar="C,D", multiple=True, help="The columns of the other side.")
@click.option("--given", metavar="E,F", multiple=True, help="Columns to take as known.")
@page
@as_json
@column_options
@seed
@array_key
@layout_options
def information(
    source: Path,
    x: Names,
    y: Names,
    given: Names,
    page: Path | None,
    as_json: bool,
    seed: int,
    key: str | None,
    **flags: object,
) -> None:
    """Measure the bits that columns share, with a 95% interval.

    INPUT is a table or an array, which is read as `gauss fit` reads it. An array's columns go by
    number, from 0. Without --between and --and, it lists every pair of columns, the strongest
    first, and the page shows their matrix. Rows with a missing value in those columns are left out.

    \b
    Examples:
      gauss information shop.csv --page pairs.html
      gauss information shop.csv --between age,member --and price
      gauss information shop.csv --between town --and price --given country
    """
    if bool(x) != bool(y):
        raise click.UsageError("--between and --and go together.")
    if x and page:
        raise click.UsageError("--page shows all pairs, so it takes no --between and --and.")
    from gauss_cli.api.commands import information

    with flag_messages():
        if x:
            click.echo(
                information.between(
                    source, [x, y, given], as_json, seed, key, given_settings(flags)
                )
            )
        else:
            click.echo(
                information.all_pairs(
                    source, given, as_json, page, seed, key, given_settings(flags)
                )
            )
