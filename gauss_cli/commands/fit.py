"""`gauss fit`: one model of one file's rows, saved in a file of its own."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli import fitting, saved
from gauss_cli.config.data import check_patch_values
from gauss_cli.config.loading import fit_keys
from gauss_cli.errors import InputError, RunError, about, collected_warnings, setting, warn
from gauss_cli.io import atomic, sources, store, writers
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.checkpoint import FileCheckpoint
from gauss_cli.io.tables.reading import LABEL_NAMES, Table, read_table
from gauss_cli.methods import registry
from gauss_cli.numerics import Array
from gauss_cli.options import FitKeys


def fit_file(
    source: Path,
    model_file: Path,
    seed: int,
    overrides: list[str],
    model: str = registry.DEFAULT_MODEL,
    key: str | None = None,
    **flags: Any,
) -> str:
    """Fit a model and write it. Returns a line on what was fitted."""
    spec, source = registry.find(model), sources.existing_file(str(source))
    keys = fit_keys(spec, flags, overrides)
    writers.check_suffix(model_file, saved.SUFFIXES)
    target = atomic.named_output(model_file, [source])
    stamp, digest = sources.stamp(source), sources.file_digest(source)
    checkpoint = target.with_name(f".{target.name}.checkpoint")
    training_key = store.fingerprint([spec.name, spec.revision, keys.plain(), seed, key, digest])
    with about(source):
        with collected_warnings() as messages:
            data = _read(source, keys, key)
            if sources.stamp(source) != stamp:
                raise RunError(
                    f"{source} changed while it was being read. Run again once it is at rest."
                )
            fitted = fitting.fit(data, spec, keys, seed, FileCheckpoint(checkpoint, training_key))
        for message in messages:
            warn(message)
    saved.write(target, fitted, {source.name: digest}, messages)
    checkpoint.unlink(missing_ok=True)
    classes = f"in {len(fitted.classes)} classes" if fitted.classes else "without labels"
    return (
        f"{spec.name} on {fitted.rows:,} rows of {len(fitted.schema.columns)} features, {classes},"
    )


def _read(source: Path, keys: FitKeys, key: str | None) -> Table | Array:
    suffix = source.suffix.lower()
    if suffix not in sources.ARRAY_SUFFIXES or (suffix == ".npz" and key is None):
        table = read_table(source, keys, labelled=False)
        likely = [name for name in table.form.names if name.casefold() in LABEL_NAMES]
        if likely and keys.label is None:
            warn(
                f"column {likely[0]!r} is modelled as a feature. If it holds the classes, set "
                f"{setting('label')}."
            )
        return table
    if keys.label is not None or keys.drop or keys.categorical:
        raise InputError("an array holds numeric features alone. For labels, use a table or .npz.")
    stored = open_rows(source, key, "--key")
    check_patch_values(prod(stored.shape))
    return stored.all_rows(np.float64)
