"""The commands that fit one model, and that use a saved one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gauss_cli import progress
from gauss_cli.errors import about, say, settings_worded_by

if TYPE_CHECKING:
    from gauss_cli.commands.new_rows import Reading
    from gauss_cli.saved import Saved

FILE = click.Path(path_type=Path)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


model_file = click.argument("model_file", metavar="MODEL.h5", type=FILE)
source = click.argument("source", metavar="INPUT", type=FILE)
target = click.argument("target", metavar="OUTPUT", type=FILE)
model_name = click.option(
    "--model", metavar="NAME", help="The model, such as cICA or iris/G, in a file that has several."
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, help="The random seed. Default: 0."
)
image = click.option(
    "--image", is_flag=True, help="Take an array file for one image, not for rows."
)
reading_options = _together(
    click.option("--key", metavar="NAME", help="The array to read, in a file that has several."),
    click.option(
        "--missing",
        type=click.Choice(["refuse", "drop", "impute"], case_sensitive=False),
        help="What to do with a row that lacks a value. Default: refuse, unless training imputed.",
    ),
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


@click.command()
@source
@model_file
@click.option(
    "--label", metavar="COLUMN", help="The class column. Without it there are no classes."
)
@click.option("--model", metavar="NAME", help="Default: coupling.")
@click.option("--drop", metavar="COLUMN", multiple=True, help="No feature. Repeatable.")
@click.option(
    "--categorical",
    metavar="COLUMN",
    multiple=True,
    help="A column of categories, or auto for every text column. Repeatable.",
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
    source: Path,
    model_file: Path,
    model: str | None,
    overrides: tuple[str, ...],
    seed: int,
    key: str | None,
    **flags: Any,
) -> None:
    """Fit one model to a table or an array, and save it.

    With --label the model classifies, and makes each class Gaussian. Without, it takes the rows to
    N(0, I). A column goes by its name or, in a table without a header, by its position from 0.

    \b
    Examples:
      gauss fit train.csv model.h5 --label kind --drop id
      gauss fit data.parquet model.h5 --categorical auto --missing impute
      gauss fit patches.npy model.h5 --model causal --set steps=500
    """
    from gauss_cli.commands.fit import fit_file

    given = _given(flags)
    if given.get("categorical") == ["auto"]:
        given["categorical"] = "auto"
    with _speaking_of_flags():
        summary = fit_file(source, model_file, model, given, list(overrides), seed, key)
    say(f"Wrote {summary}, to {model_file}")


@click.command()
@model_file
@source
@target
@model_name
@click.option("--inverse", is_flag=True, help="Go back from Gaussianized rows to the data.")
@image
@reading_options
def apply(
    model_file: Path,
    source: Path,
    target: Path,
    model: str | None,
    inverse: bool,
    image: bool,
    **flags: Any,
) -> None:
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
    from gauss_cli.commands import verbs

    saved, reading = _saved(model_file, model, "invert" if inverse else "apply"), _reading(flags)
    if not saved.columns:
        from gauss_cli.commands import pictures

        if not inverse and (image or _is_image(source)):
            with _streaming(model_file, source, target, pictures.SUFFIXES) as paths:
                return _wrote(pictures.apply_to_image(saved, *paths, reading.key), target)
        with about(source):
            has_tiles = (
                inverse and source.is_file() and pictures.holds_tiles(saved, source, reading.key)
            )
        if has_tiles:
            with _streaming(model_file, source, target, pictures.SUFFIXES) as paths:
                return _wrote(pictures.invert_tiles(saved, *paths, reading.key), target)
    with _streaming(model_file, source, target) as paths:
        count = verbs.apply(saved, *paths, reading, inverse)
    return _wrote(f"{count:,} rows", target)


@click.command()
@model_file
@source
@target
@model_name
@reading_options
def predict(model_file: Path, source: Path, target: Path, model: str | None, **flags: Any) -> None:
    """Classify new rows.

    The table gains `predicted`, and a probability `p_CLASS` for each class. An array as OUTPUT
    holds the probabilities alone.

    \b
    Example:
      gauss predict model.h5 new.csv labelled.csv
    """
    from gauss_cli.commands import verbs

    saved = _saved(model_file, model, "predict")
    with _streaming(model_file, source, target) as paths:
        count = verbs.predict(saved, *paths, _reading(flags))
    _wrote(f"{count:,} rows", target)


@click.command()
@model_file
@source
@target
@model_name
@image
@click.option(
    "--stride", type=click.IntRange(1), default=1, help="Pixels between an image's patches."
)
@reading_options
def score(
    model_file: Path,
    source: Path,
    target: Path,
    model: str | None,
    image: bool,
    stride: int,
    **flags: Any,
) -> None:
    """Give the log density of new rows, or of an image's patches.

    A table gains `log_density`, in nats and in the data's own units: the lowest are the outliers.
    An array as OUTPUT holds just that. An image gives a map, as an array or as a .png.

    \b
    Examples:
      gauss score model.h5 new.csv scored.csv
      gauss score results/quick/split-000/fit-lp.h5 photo.png map.png --model cICA
    """
    from gauss_cli.commands import verbs

    saved, reading = _saved(model_file, model, "score"), _reading(flags)
    if image or _is_image(source):
        from gauss_cli.commands import pictures

        with _streaming(model_file, source, target, pictures.SUFFIXES) as paths:
            return _wrote(pictures.score_image(saved, *paths, reading.key, stride), target)
    with _streaming(model_file, source, target) as paths:
        count = verbs.score(saved, *paths, reading)
    return _wrote(f"{count:,} rows", target)


@click.command()
@model_file
@target
@model_name
@click.option("--count", type=click.IntRange(1, 10**9), default=100, help="Rows. Default: 100.")
@click.option("--class", "only_class", metavar="NAME", help="Draw from this class alone.")
@seed
def sample(
    model_file: Path, target: Path, model: str | None, count: int, only_class: str | None, seed: int
) -> None:
    """Draw made-up rows from a model.

    A table has the training table's features and label. An array holds the features alone.

    \b
    Example:
      gauss sample model.h5 made-up.csv --count 500
    """
    from gauss_cli.commands import verbs
    from gauss_cli.io import atomic, writers

    saved = _saved(model_file, model, "sample")
    writers.check_suffix(target)
    with progress.shown():
        verbs.sample(saved, atomic.named_output(target, [model_file]), count, seed, only_class)
    _wrote(f"{count:,} rows", target)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, as a data set's keys."""
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    if "missing_marks" in given:
        given["missing_marks"] = list(filter(None, given["missing_marks"].strip("[]").split(",")))
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


def _reading(flags: dict[str, Any]) -> "Reading":
    from gauss_cli.commands.new_rows import Reading
    from gauss_cli.config.loading import checked
    from gauss_cli.options import TableLayout

    given = _given(flags)
    key, missing = given.pop("key", None), given.pop("missing", None)
    return Reading(checked(TableLayout, given), key, missing)


def _saved(path: Path, name: str | None, ability: str) -> "Saved":
    from gauss_cli.saved import read_saved

    saved = read_saved(path, name)
    saved.require(ability)
    return saved


def _is_image(path: Path) -> bool:
    from gauss_cli.io import sources

    return path.is_dir() or path.suffix.lower() in sources.IMAGE_SUFFIXES - sources.ARRAY_SUFFIXES


@contextmanager
def _streaming(
    model_file: Path, source: Path, target: Path, suffixes: tuple[str, ...] | None = None
) -> Iterator[tuple[Path, Path]]:
    """The checked paths of the input and the output. `suffixes` are given for an image."""
    from gauss_cli.io import atomic, sources, writers

    if not (suffixes and source.is_dir()):
        source = sources.existing_file(str(source))
    writers.check_suffix(target, suffixes or writers.SUFFIXES)
    target = atomic.named_output(target, [model_file, *sources.files_of(source)])
    with _speaking_of_flags(), about(source):
        yield source, target


@contextmanager
def _speaking_of_flags() -> Iterator[None]:
    """Show progress, and let messages name this command's flags for a config's keys."""
    command = click.get_current_context().command
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def as_flag(key: str, value: object) -> str:
        flag = f"--{key.replace('_', '-')}"
        if flag == "--missing-marks" and value == []:
            return f"{flag} ''"
        if flag in flags and value != []:
            return flag if value is None else f"{flag} {value}"
        return f"--set {key}={'…' if value is None else value}" if "--set" in flags else key

    with progress.shown(), settings_worded_by(as_flag):
        yield


def _wrote(what: str, target: Path) -> None:
    say(f"Wrote {what} to {target}")
