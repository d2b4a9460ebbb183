"""The command that sends new data through a fitted model."""

from pathlib import Path
from typing import Any

import click

from gauss_cli.errors import say

FILE = click.Path(path_type=Path)


@click.command()
@click.argument("model_file", metavar="MODEL.h5", type=FILE)
@click.argument("source", metavar="INPUT", type=FILE)
@click.argument("target", metavar="OUTPUT", type=FILE)
@click.option("--model", metavar="NAME", help="The model's name, such as cICA or iris/G.")
@click.option("--inverse", is_flag=True, help="Go back from Gaussianized rows to the data.")
@click.option("--key", metavar="NAME", help="The array to read, in a file that has several.")
@click.option(
    "--missing",
    type=click.Choice(["refuse", "drop"], case_sensitive=False),
    default="refuse",
    help="What to do with a table's row that lacks a value. Default: refuse.",
)
@click.option("--header/--no-header", default=None, help="Whether a row names the columns.")
@click.option("--delimiter", metavar="MARK", help="One character, tab or whitespace.")
@click.option("--decimal", metavar="MARK", help="The decimal mark.")
@click.option("--thousands", metavar="MARK", help="The mark that groups digits.")
@click.option("--encoding", metavar="NAME", help="The text's encoding. Default: UTF-8.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
def apply(
    model_file: Path,
    source: Path,
    target: Path,
    model: str | None,
    inverse: bool,
    key: str | None,
    missing: str,
    **layout: Any,
) -> None:
    """Send new data through a fitted transform.

    MODEL.h5 is a split's fit-lp.h5 or elastic.h5. INPUT is an array (.npy, .h5, .npz, .mat) or a
    table; OUTPUT is .npy, .h5, .csv or .tsv. A table's features are matched by name, and its other
    columns pass through unchanged.

    \b
    Examples:
      gauss apply results/quick/split-000/fit-lp.h5 patches.npy z.npy --model cICA
      gauss apply results/elastic/split-000/elastic.h5 z.csv back.csv --model iris/G --inverse
    """
    from gauss_cli.api.apply import apply_model
    from gauss_cli.config.loading import checked
    from gauss_cli.options import TableLayout

    table_layout = checked(TableLayout, {k: v for k, v in layout.items() if v is not None})
    count = apply_model(
        model_file,
        model,
        source,
        target,
        inverse=inverse,
        key=key,
        layout=table_layout,
        drop_missing=missing == "drop",
    )
    say(f"Wrote {count:,} rows to {target}")
