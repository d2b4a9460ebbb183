"""The commands that fit one model, and that use a saved one."""

from collections.abc import Callable
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any

import click

from gauss_cli.cli.flags import (
    FILE,
    array_key,
    as_pairs,
    as_sides,
    column_options,
    flag_messages,
    given_keys,
    image,
    inputs,
    model_file,
    model_input_output,
    model_name,
    new_rows_options,
    page,
    reading_options,
    seed,
    target,
)
from gauss_cli.cli.parameters import as_json
from gauss_cli.core.errors import say


@click.command()
@inputs
@model_file
@click.option(
    "--label", metavar="COLUMN", help="The class column. Without it there are no classes."
)
@click.option("--target", metavar="COLUMN", help="A column of numbers to predict.")
@click.option(
    "--model",
    metavar="NAME",
    help="Default: masked with --type or --target, for text, dates or gaps that no flag speaks "
    "of, and for discrete numbers without a label. GMM for images and with --shape. Otherwise "
    "coupling.",
)
@column_options
@click.option(
    "--shape",
    metavar="H,W[,BANDS]",
    callback=as_sides,
    help="The rows are patches of this shape, as in 8,8,3 or 8x8x3.",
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
def fit(**flags: Any) -> None:
    """Fit one model to a table, an array or images, and save it.

    It finds each column's type, and prints it. With --label the model classifies, and with
    --target it predicts a number. A column goes by its name or, in a table without a header, by
    its position from 0. A fit to a table checks itself on held-out rows, and says what they
    showed. --set checks=false skips that: it is faster, but leaves no calibration and no p-values.

    Images are files or globs. --set takes the keys of `images` and `patches` for them. By default
    a million grey patches of 8×8 are drawn, or fewer from few pixels or with bands.

    \b
    Examples:
      gauss fit train.csv model.h5 --label kind --drop id
      gauss fit shop.csv model.h5 --target price --type zip=category
      gauss fit 'photos/*.jpg' prior.h5 --set images.bands=keep
      gauss fit patches.npy model.h5 --model causal --set steps=500
    """
    from gauss_cli.api.commands.fit_file import fit_file

    _write(fit_file, {"overrides": []} | given_keys(flags), flags["model_file"])


@click.command()
@model_input_output
@click.option("--inverse", is_flag=True, help="Go back from Gaussianized rows to the data.")
@click.option(
    "--gaussian",
    is_flag=True,
    help="For a model of patches: make every output N(0, 1), DC too, whatever p is.",
)
@image
@new_rows_options
def apply(inverse: bool, gaussian: bool, **flags: Any) -> None:
    """Send new data through a fitted transform.

    MODEL.h5 is a file of `gauss fit`, or a split's fit-lp.h5 or elastic.h5. INPUT is a table, an
    array (.npy, .h5, .npz, .mat) or an image; OUTPUT is .csv, .tsv, .parquet, .npy or .h5. A
    table's features are matched by name, and its other columns pass through unchanged. An image is
    cut into tiles, which may be written as a .png too.

    \b
    Examples:
      gauss apply model.h5 new.csv gaussian.csv
      gauss apply results/quick/split-000/fit-lp.h5 patches.npy z.npy --model cICA
      gauss apply results/elastic/split-000/elastic.h5 z.csv back.csv --model iris/G --inverse
    """
    from gauss_cli.api.commands import use_model

    _stream(partial(use_model.apply, inverse=inverse, gaussian=gaussian), flags)


@click.command()
@model_input_output
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of rows that a target's interval should cover. Default: 0.9.",
)
@new_rows_options
def predict(level: float | None, **flags: Any) -> None:
    """Classify new rows, or predict their target.

    The table gains `predicted`, and a probability `p_CLASS` for each class. After --target it
    gains the mean as `predicted`, and an interval from `lower` to `upper`. An array as OUTPUT holds
    the probabilities alone, or those three numbers.

    \b
    Example:
      gauss predict model.h5 new.csv labelled.csv
    """
    from gauss_cli.api.commands import use_model

    _stream(partial(use_model.predict, level=level), flags)


@click.command()
@model_input_output
@image
@click.option(
    "--stride", type=click.IntRange(1), default=1, help="Pixels between an image's patches."
)
@click.option(
    "--by-contrast",
    is_flag=True,
    help="Map how many sds each patch of an image scores above training patches of like contrast.",
)
@click.option(
    "--explain",
    is_flag=True,
    help="Add `odd_column`, the cell that fits its row worst; `expected`, its likeliest value; "
    "and its `surprise`. It takes a masked model.",
)
@new_rows_options
def score(stride: int, explain: bool, by_contrast: bool, **flags: Any) -> None:
    """Give the log density of new rows, or of an image's patches.

    A table gains `log_density`, in nats and in the data's own units: the lowest are the outliers.
    Its `p_value` is the chance that a row like the training rows scores that low or lower. An
    array as OUTPUT holds the log density alone. An image gives a map, as an array or as a .png.

    \b
    Examples:
      gauss score model.h5 new.csv scored.csv
      gauss score results/quick/split-000/fit-lp.h5 photo.png map.png --model cICA
    """
    from gauss_cli.api.commands import use_model

    _stream(
        partial(use_model.score, stride=stride, explain=explain, by_contrast=by_contrast), flags
    )


@click.command()
@model_input_output
@click.option("--draw", is_flag=True, help="Draw each value, in place of the likeliest.")
@click.option(
    "--mask", metavar="IMAGE", type=FILE, help="Non-zero where an image's pixels are missing."
)
@seed
@new_rows_options
def fill(draw: bool, seed: int, mask: Path | None, **flags: Any) -> None:
    """Fill the gaps of a table, or the missing pixels of an image.

    A table takes a masked model: a gap gets the likeliest category, or the median, given the rest
    of its row. An image takes a GMM: without --mask, its NaN and no-data pixels are filled. All
    else stays as it is.

    \b
    Examples:
      gauss fill model.h5 gappy.csv filled.csv
      gauss fill prior.h5 photo.png mended.png --mask scratches.png
    """
    from gauss_cli.api.commands import use_model

    _stream(partial(use_model.fill, draw=draw, seed=seed, mask=mask), flags)


@click.command()
@model_input_output
@click.option(
    "--sigma",
    type=click.FloatRange(0, 1e305),
    help="The noise's sd, in the file's own units. By default it is estimated.",
)
@click.option(
    "--prior-only",
    is_flag=True,
    help="Leave out the rounds with similar patches, so as to judge the model alone.",
)
@array_key
def denoise(sigma: float | None, prior_only: bool, **flags: Any) -> None:
    """Take white noise off an image, with a GMM of patches.

    OUTPUT is .png, .tif, .jpg or .npy, with the input's size, depth and alpha. A grey model takes
    colour too.

    \b
    Example:
      gauss denoise prior.h5 noisy.png clean.png --sigma 25
    """
    from gauss_cli.api.commands import restore

    if sigma is not None and isnan(sigma):
        raise click.BadParameter("nan is no sd.", param_hint="--sigma")
    _stream(partial(restore.denoise, sigma=sigma, prior_only=prior_only), flags)


@click.command()
@model_file
@target
@model_name
@click.option("--count", type=click.IntRange(1, 10**9), default=100, help="Rows. Default: 100.")
@click.option("--class", "only_class", metavar="NAME", help="Draw from this class alone.")
@click.option(
    "--given",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=as_pairs(str.partition),
    help="Draw rows that have this value, from a masked model. Repeatable.",
)
@seed
def sample(**flags: Any) -> None:
    """Draw made-up rows from a model.

    A table has the training table's features, and its label or target. An array holds the
    features alone, and a .png shows patches. Samples carry no guarantee of privacy.

    \b
    Examples:
      gauss sample model.h5 made-up.csv --count 500
      gauss sample model.h5 made-up.csv --given country=Austria --given member=True
    """
    from gauss_cli.api.commands import use_model

    _write(use_model.sample, flags, flags["target"])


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
    from gauss_cli.api.commands import describe
    from gauss_cli.fitting import saved

    click.echo((describe.as_json if as_json else describe.as_text)(saved.read(model_file, model)))


@click.command()
@model_file
@inputs
@model_name
@page
@as_json
@image
@new_rows_options
def check(page: Path | None, as_json: bool, **flags: Any) -> None:
    """Give the bits per pixel of images, or judge a table's new rows.

    Images are files or globs, of 8 or 16 bits. Each gets the length of its lossless code under the
    model, beside PNG's. The page maps where the bits go.

    A table gets the model's figures on its rows, and the columns that moved since training. If the
    rows have the label or the target, the predictions are judged too. The page shows each column
    beside samples, the dependence between pairs, and the calibration.

    \b
    Examples:
      gauss check prior.h5 'new/*.png'
      gauss check model.h5 test.csv --page check.html
    """
    from gauss_cli.api.commands.check import check_files

    with flag_messages():
        click.echo(check_files(page=page, as_json=as_json, **given_keys(flags)))


@click.command()
@target
def example(target: Path) -> None:
    """Write a small table of made-up orders, to try the other commands on.

    \b
    Example:
      gauss example shop.csv
    """
    from gauss_cli.api.commands import example

    _write(example.write, {"target": target}, target)


FITTING = [fit, describe, check, example]
USES = [apply, score, predict, fill, denoise, sample]


def _stream(verb: Callable[[Any], str], flags: dict[str, Any]) -> None:
    from gauss_cli.api.commands.request import Request

    _write(lambda **given: verb(Request(**given)), given_keys(flags), flags["target"])


def _write(work: Callable[..., str], arguments: dict[str, Any], target: Path) -> None:
    with flag_messages():
        say(f"Wrote {work(**arguments)} to {target}")
