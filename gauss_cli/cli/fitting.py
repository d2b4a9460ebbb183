"""The commands that fit a model, and that describe or check a saved one."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gauss_cli.cli.flags import (
    as_sides,
    column_options,
    flag_messages,
    given_settings,
    image,
    inputs,
    model_file,
    model_name,
    new_rows_options,
    page,
    reading_options,
    say_written,
    seed,
    target,
)
from gauss_cli.cli.parameters import as_json

if TYPE_CHECKING:
    pass


@click.command()
@inputs
@model_file
@click.option("--label", metavar="COLUMN", help="The column of class labels, for a classifier.")
@click.option("--target", metavar="COLUMN", help="A numeric column to predict, for regression.")
@click.option(
    "--model",
    metavar="NAME",
    help="The model to fit. The default is GMM for images and with --shape. It is masked with "
    "--type or --target, for a table with text, dates or missing values (unless --categorical or "
    "--missing is given), and for discrete numbers without a label. Otherwise it is coupling.",
)
@column_options
@click.option(
    "--shape",
    metavar="H,W[,BANDS]",
    callback=as_sides,
    help="Read the rows as image patches of this shape, as in 8,8,3 or 8x8x3.",
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="An option of the model, or a data set's key such as rare_classes=drop. Repeatable.",
)
@seed
@reading_options
def fit(
    inputs: tuple[Path, ...],
    model_file: Path,
    model: str | None,
    overrides: tuple[str, ...],
    seed: int,
    key: str | None,
    **flags: object,
) -> None:
    """Fit one model to a table, an array or images, and save it.

    It infers each column's type, and prints it. With --label the model is a classifier, and with
    --target it predicts a number. Give a column by its name or, in a table without a header, by
    its position from 0. A fit to a table is validated on held-out rows, and the results are
    printed. --set checks=false skips that. It is faster, but the model then has no calibration and
    no p-values.

    Images are given as files or globs. For them, --set takes the config keys of `images` and
    `patches`. By default a million grey patches of 8×8 pixels are drawn, or fewer if the images
    are small or keep their bands. --model pixelwise learns whole images instead.

    \b
    Examples:
      gauss fit train.csv model.h5 --label kind --drop id
      gauss fit shop.csv model.h5 --target price --type zip=category
      gauss fit 'photos/*.jpg' prior.h5 --set images.bands=keep
      gauss fit patches.npy model.h5 --model causal --set steps=500
    """
    from gauss_cli.api.commands.fit_file import fit_file

    with flag_messages():
        settings = given_settings(flags)
        fitted = fit_file(list(inputs), model_file, model, seed, key, settings, overrides)
        say_written(fitted, model_file)


@click.command()
@model_file
@model_name
@as_json
def describe(model_file: Path, model: str | None, as_json: bool) -> None:
    """Show a saved model's columns and their types, its classes and its options.

    \b
    Example:
      gauss describe model.h5
    """
    from gauss_cli.fitting import saved
    from gauss_cli.report.fitted import description

    fitted = saved.read(model_file, model)
    click.echo(description.as_json(fitted) if as_json else description.as_text(fitted))


@click.command()
@model_file
@inputs
@model_name
@page
@as_json
@image
@new_rows_options
def check(
    model_file: Path,
    inputs: tuple[Path, ...],
    model: str | None,
    page: Path | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Count the bits per pixel of images, or evaluate a model on new rows.

    Images are files or globs, of 8 or 16 bits. Each gets the length of its lossless code under the
    model, beside its size as PNG and as JPEG XL. The page maps the bits of each pixel.

    For a table, it prints the model's metrics and the columns that have drifted since training. If
    the rows have the label or the target, the predictions are evaluated too. The page shows each
    column beside the model's samples, the dependence between pairs, and the calibration.

    \b
    Examples:
      gauss check prior.h5 'new/*.png'
      gauss check model.h5 test.csv --page check.html
    """
    from gauss_cli.api.commands.check import check_files

    with flag_messages():
        settings = given_settings(flags)
        click.echo(check_files(model_file, model, list(inputs), page, as_json, settings))


@click.command()
@target
def example(target: Path) -> None:
    """Write a small synthetic table of orders, to try the other commands on.

    \b
    Example:
      gauss example shop.csv
    """
    from gauss_cli.api.commands import example

    say_written(example.write(target), target)


COMMANDS = [fit, describe, check, example]
