"""`gauss fit`: one model of a file's rows or of images, saved in a file of its own."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from gauss_cli.api.commands import fit_images
from gauss_cli.core import limits
from gauss_cli.core.errors import (
    InputError,
    RunError,
    about,
    collected_warnings,
    say,
    setting,
    warn,
)
from gauss_cli.core.models.patch_shape import shape_of_rows
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import saved
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.preparation import default_model, prepare_rows, takes_patches
from gauss_cli.fitting.settings import FitSettings, ImageFitSettings, fit_settings, reading_settings
from gauss_cli.methods import registry
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.report.fitted.columns import column_table
from gauss_cli.report.fitted.description import training_data
from gauss_cli.report.fitted.held_out import held_out_lines
from gauss_cli.report.fitted.relations import relation_list
from gauss_cli.storage import atomic, sources, trees, writers
from gauss_cli.storage.arrays import open_rows
from gauss_cli.storage.checkpoint import FileCheckpoint
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.formats.cells import loose
from gauss_cli.tables.reading import LABEL_NAMES, read_table
from gauss_cli.tables.table import Table

SHOWN_RELATIONS = 10
SHOWN_COLUMNS = 60


def fit_file(
    inputs: list[Path],
    model_file: Path,
    model: str | None,
    seed: int,
    key: str | None,
    flags: Mapping[str, object],
    overrides: Sequence[str],
) -> str:
    """Fit a model and save it. Returns a description of what was fitted.

    `flags` and the `--set` texts in `overrides` are validated as `FitSettings`.
    """
    spec = registry.find(model) if model else None
    writers.check_suffix(model_file, saved.SUFFIXES)
    settings: FitSettings
    if fit_images.are_images(inputs, overrides) or (spec and spec.takes is Takes.IMAGES):
        spec = spec or registry.MODELS[registry.PATCH_MODEL]
        settings = fit_images.settings_for(inputs, spec, key, flags, overrides)
        files = [file for image in sources.images_among(inputs) for file in sources.files_of(image)]
    else:
        files = [sources.existing_file(str(inputs[0]))]
        settings = (
            fit_settings(spec, flags, overrides) if spec else reading_settings(flags, overrides)
        )
    target = atomic.named_output(model_file, files)
    checkpoint = target.with_name(f".{target.name}.checkpoint")
    stamps = list(map(sources.stamp, files))

    # Messages about images name their own files. Stored warnings hold no table's path.
    with nullcontext() if isinstance(settings, ImageFitSettings) else about(files[0]):
        with collected_warnings() as messages:
            if isinstance(settings, ImageFitSettings):
                assert spec
                train = _image_training(spec, settings, seed)
            else:
                data = _read(files[0], settings, key, takes_patches(spec, settings))
                spec = spec or default_model(data, settings)
                settings = fit_settings(spec, flags, overrides)
                rows = prepare_rows(data, spec, settings)
                if isinstance(rows, EncodedRows):
                    _show_columns(rows, spec)
                del data
                train = partial(fit_model, rows, spec, settings, seed)

            # Only now, so that a file over a limit is refused without being read to its end.
            digests = list(map(sources.file_digest, files))
            _refuse_changed(files, stamps)
            training = trees.fingerprint(
                [spec.name, spec.revision, settings.plain(), seed, key, *digests]
            )
            fitted = train(FileCheckpoint(checkpoint, training))
        for message in messages:
            warn(message)

    saved.write(target, fitted, {f.name: d for f, d in zip(files, digests, strict=True)}, messages)
    checkpoint.unlink(missing_ok=True)
    if relations := relation_list(fitted, SHOWN_RELATIONS):
        say(relations)
    for line in held_out_lines(fitted):
        say(line)
    return f"{spec.name} on {training_data(fitted)},"


def _image_training(spec: Spec, settings: ImageFitSettings, seed: int) -> Callable[..., Fitted]:
    # Imported late, so that a fit to a table needn't load the image libraries.
    from gauss_cli.fitting.fit_images import image_training
    from gauss_cli.images.scenes import find_scenes

    return image_training(find_scenes(settings.images), spec, settings, seed)


def _refuse_changed(files: list[Path], stamps: list[str]) -> None:
    for file, stamp in zip(files, stamps, strict=True):
        if sources.stamp(file) != stamp:
            raise RunError(
                f"{file} changed while it was being read. Run again once it is complete."
            )


def _show_columns(rows: EncodedRows, spec: Spec) -> None:
    """Print the inferred column types before training, so that a wrong one costs no wait."""
    schema = rows.schema
    if schema.form.named or schema.form.types or schema.form.categorical:
        say(column_table(schema, SHOWN_COLUMNS))
    if not schema.keeps_missing and (schema.form.categorical or rows.unknown is not None):
        say(
            f"{spec.name} dummy-encodes categories and imputes missing values. "
            f"{setting('model', registry.TYPED_MODEL)} models them directly."
        )


def _read(source: Path, settings: FitSettings, key: str | None, are_patches: bool) -> Table | Array:
    if not sources.is_array(source, key):
        table = read_table(source, settings, labelled=False, finds_types=True)
        likely = [name for name in table.form.names if loose(name) in LABEL_NAMES]
        if likely and table.labels is None:
            warn(
                f"column {likely[0]!r} is modelled as a feature. If it holds the classes, set "
                f"{setting('label')}."
            )
        return table
    if (
        (settings.label, settings.target) != (None, None)
        or settings.drop
        or settings.categorical
        or settings.types
    ):
        raise InputError("an array holds numeric features alone. For labels, use a table or .npz.")
    stored = open_rows(source, key, "--key")
    # Once the rows are flat, bands that come first could no longer be refused.
    shape_of_rows(stored.shape[1:], settings.shape)
    (limits.check_patches if are_patches else limits.check_table)(
        stored.shape[0], prod(stored.shape[1:])
    )
    return stored.all_rows(
        np.float32 if are_patches else np.float64, allow_nan=settings.missing in (None, "impute")
    )
