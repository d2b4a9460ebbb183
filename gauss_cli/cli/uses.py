"""The commands that use a saved model on rows or images."""

from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gauss_cli.cli.flags import (
    FILE,
    array_key,
    as_pairs,
    as_size,
    flag_messages,
    given_settings,
    image,
    model_file,
    model_input_output,
    model_name,
    new_rows_options,
    optional_model_input_output,
    say_written,
    seed,
    target,
)

if TYPE_CHECKING:
    from gauss_cli.api.commands.request import Request
    from gauss_cli.images.restoration.noise.choice import Kind


@click.command()
@model_input_output
@click.option("--inverse", is_flag=True, help="Transform Gaussianized rows back to the data.")
@click.option(
    "--gaussian",
    is_flag=True,
    help="For a model of patches: make every output N(0, 1), including the patch mean.",
)
@image
@new_rows_options
def apply(
    model_file: Path,
    source: Path,
    target: Path,
    model: str | None,
    inverse: bool,
    gaussian: bool,
    **flags: object,
) -> None:
    """Gaussianize new data with a fitted model, or transform it back.

    MODEL.h5 is a file of `gauss fit`, or a split's fit-lp.h5 or elastic.h5. INPUT is a table, an
    array (.npy, .h5, .npz, .mat) or an image. OUTPUT is .csv, .tsv, .parquet, .npy or .h5. A
    table's features are matched by name, and its other columns pass through unchanged. A pixelwise
    model transforms an image to white noise of the same shape, and a model of patches cuts it into
    tiles. Both may also be written as a .png.

    \b
    Examples:
      gauss apply model.h5 new.csv gaussian.csv
      gauss apply bark.h5 photo.png z.npy
      gauss apply results/quick/split-000/fit-lp.h5 patches.npy z.npy --model cICA
      gauss apply results/elastic/split-000/elastic.h5 z.csv back.csv --model iris/G --inverse
    """
    from gauss_cli.api.commands import use_model
    from gauss_cli.api.commands.request import Request

    with flag_messages():
        request = Request(model_file, model, source, target, given_settings(flags))
        say_written(use_model.apply(request, inverse, gaussian), target)


@click.command()
@model_input_output
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The coverage of a target's prediction interval. Default: 0.9.",
)
@new_rows_options
def predict(
    model_file: Path,
    source: Path,
    target: Path,
    model: str | None,
    level: float | None,
    **flags: object,
) -> None:
    """Classify new rows, or predict their target.

    The output table gains the column `predicted`, and a probability `p_CLASS` for each class. For
    a model with a --target, it gains the conditional mean as `predicted`, and a prediction
    interval from `lower` to `upper`. An array as OUTPUT holds only the probabilities, or those
    three numbers.

    \b
    Example:
      gauss predict model.h5 new.csv labelled.csv
    """
    from gauss_cli.api.commands import use_model
    from gauss_cli.api.commands.request import Request

    with flag_messages():
        request = Request(model_file, model, source, target, given_settings(flags))
        say_written(use_model.predict(request, level), target)


@click.command()
@model_input_output
@image
@click.option(
    "--stride",
    type=click.IntRange(1),
    default=1,
    help="The step between an image's patches, in pixels.",
)
@click.option(
    "--by-contrast",
    is_flag=True,
    help="Map each patch's z-score among training patches of similar contrast.",
)
@click.option(
    "--explain",
    is_flag=True,
    help="Add the row's most anomalous column as `odd_column`, its most likely value as "
    "`expected`, and its `surprise` in nats. This needs a masked model.",
)
@new_rows_options
def score(
    model_file: Path,
    source: Path,
    target: Path,
    model: str | None,
    stride: int,
    explain: bool,
    by_contrast: bool,
    **flags: object,
) -> None:
    """Score new rows as anomalies, or map the log density of an image.

    The output table gains `log_density`, in nats and in the data's own units. The lowest values
    are the anomalies. It also gains `p_value`, the probability that a row like the training rows
    scores that low or lower. An array as OUTPUT holds only the log density. An image gives a map
    of its patches' log densities, or under a pixelwise model of its pixels' bits, as an array or as
    a .png.

    \b
    Examples:
      gauss score model.h5 new.csv scored.csv
      gauss score results/quick/split-000/fit-lp.h5 photo.png map.png --model cICA
    """
    from gauss_cli.api.commands import use_model
    from gauss_cli.api.commands.request import Request

    with flag_messages():
        request = Request(model_file, model, source, target, given_settings(flags))
        say_written(use_model.score(request, stride, explain, by_contrast), target)


@click.command()
@optional_model_input_output
@click.option(
    "--draw", is_flag=True, help="Draw each value at random, rather than the most likely."
)
@click.option(
    "--mask", metavar="IMAGE", type=FILE, help="An image that is non-zero where pixels are missing."
)
@seed
@new_rows_options
def fill(
    paths: tuple[Path, ...],
    model: str | None,
    draw: bool,
    seed: int,
    mask: Path | None,
    **flags: object,
) -> None:
    """Impute the missing values of a table, or inpaint an image.

    A table needs a masked model. Each missing value gets the most likely category, or the median,
    given the rest of its row. An image needs no model, but may be given a GMM. Without --mask, its
    NaN and no-data pixels are filled. Everything else stays as it is.

    \b
    Examples:
      gauss fill model.h5 incomplete.csv filled.csv
      gauss fill photo.png repaired.png --mask scratches.png
    """
    from gauss_cli.api.commands import use_model

    with flag_messages():
        request = _image_request(paths, model, flags)
        say_written(use_model.fill(request, draw, seed, mask), paths[-1])


@click.command()
@optional_model_input_output
@click.option(
    "--noise",
    type=click.Choice(["auto", "white", "photons", "camera"], case_sensitive=False),
    default="auto",
    help="The kind of noise. By default it is detected.",
)
@click.option(
    "--sigma",
    type=click.FloatRange(0, 1e305),
    help="The standard deviation of white noise, in the file's units. Default: estimated.",
)
@click.option(
    "--prior-only",
    is_flag=True,
    help="Skip the refinement by similar patches, so as to evaluate the model alone.",
)
@array_key
def denoise(
    paths: tuple[Path, ...],
    model: str | None,
    noise: "Kind",
    sigma: float | None,
    prior_only: bool,
    **flags: object,
) -> None:
    """Remove the noise from an image.

    It estimates the noise from the image: white noise, photon noise or a camera's. Without
    MODEL.h5, a GMM that comes with gauss is used. OUTPUT is .png, .tif, .jpg or .npy, with the
    input's size, bit depth and alpha.

    \b
    Examples:
      gauss denoise noisy.jpg clean.png
      gauss denoise prior.h5 counts.tif clean.tif --noise photons
    """
    from gauss_cli.api.commands import restore

    if sigma is not None and isnan(sigma):
        raise click.BadParameter("nan is not a standard deviation.", param_hint="--sigma")
    with flag_messages():
        request = _image_request(paths, model, flags)
        say_written(restore.denoise(request, noise, sigma, prior_only), paths[-1])


@click.command()
@model_file
@target
@model_name
@click.option("--count", type=click.IntRange(1, 10**9), help="The number of rows. Default: 100.")
@click.option(
    "--size",
    metavar="HxW",
    callback=as_size,
    help="The height and width of an image, for a pixelwise model. Default: 256x256.",
)
@click.option("--class", "only_class", metavar="NAME", help="Draw from this class alone.")
@click.option(
    "--given",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=as_pairs(str.partition),
    help="Condition the samples on this value, which may be a later date. It needs a masked model. "
    "Repeatable.",
)
@seed
def sample(
    model_file: Path,
    target: Path,
    model: str | None,
    count: int | None,
    size: tuple[int, int] | None,
    only_class: str | None,
    given: dict[str, str],
    seed: int,
) -> None:
    """Draw synthetic rows from a model, or a texture.

    A table as OUTPUT has the training table's features, and its label or target. An array holds
    only the features, and a .png shows patches. A pixelwise model draws one whole image. Samples
    carry no guarantee of privacy.

    \b
    Examples:
      gauss sample model.h5 synthetic.csv --count 500
      gauss sample model.h5 synthetic.csv --given country=Austria --given member=True
      gauss sample bark.h5 texture.png --size 256x256
    """
    from gauss_cli.api.commands import use_model

    with flag_messages():
        written = use_model.sample(model_file, target, count, seed, given, model, only_class, size)
        say_written(written, target)


COMMANDS = [apply, score, predict, fill, denoise, sample]


def _image_request(
    paths: tuple[Path, ...], model: str | None, flags: dict[str, object]
) -> "Request":
    """The request for the arguments [MODEL.h5] INPUT OUTPUT. The default is the built-in prior."""
    from gauss_cli.api import builtin_prior
    from gauss_cli.api.commands.request import Request

    if len(paths) not in (2, 3):
        raise click.UsageError("give INPUT and OUTPUT, after any MODEL.h5.")
    source, target = paths[-2:]
    model_file = paths[0] if len(paths) == 3 else builtin_prior.path_for(source)
    return Request(model_file, model, source, target, given_settings(flags))
