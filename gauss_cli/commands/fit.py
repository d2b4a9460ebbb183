"""`gauss fit`: one model of one file's rows, saved in a file of its own."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, create_model

from gauss_cli.config import loading
from gauss_cli.config.data import check_patch_values
from gauss_cli.config.spelling import fold
from gauss_cli.data.labels import class_numbers, without_rare_classes
from gauss_cli.data.sampling import without_flat_rows
from gauss_cli.data.schema import Encoding
from gauss_cli.errors import InputError, RunError, about, collected_warnings, listing, setting, warn
from gauss_cli.fitting import fit_density
from gauss_cli.io import atomic, sources, store, writers
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.checkpoint import FileCheckpoint
from gauss_cli.io.store import Tree
from gauss_cli.io.tables.columns import Columns
from gauss_cli.io.tables.reading import LABEL_NAMES, Table, read_table
from gauss_cli.methods import registry
from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.models import transform as transforms
from gauss_cli.models.base import Fit, LabelledRows
from gauss_cli.models.linear.whitening import fit_table_whitening, fit_whitening
from gauss_cli.models.records import to_tree
from gauss_cli.numerics import ties
from gauss_cli.options import IcaOptions, Options, TableReading
from gauss_cli.saved import FIT_STAGE
from gauss_cli.version import library_versions


class FitKeys(TableReading):
    """What `--set` takes, besides a section for each of the model's groups of options."""

    remove_dc: bool | None = None
    ica: IcaOptions = Field(default_factory=IcaOptions)


def fit_file(
    source: Path,
    target: Path,
    name: str | None,
    flags: dict[str, Any],
    overrides: list[str],
    seed: int,
    key: str | None,
) -> str:
    """Fit the model `name` and write `target`. Returns a line on what was fitted."""
    entry, source = (
        registry.find(name or registry.DEFAULT_MODEL),
        sources.existing_file(str(source)),
    )
    keys = _checked_keys(entry, flags, overrides)
    writers.check_suffix(target, (".h5", ".hdf5"))
    target = atomic.named_output(target, [source])
    if keys.label is not None and not entry.learns_classes:
        able = listing(n for n, spec in registry.MODELS.items() if spec.learns_classes)
        raise InputError(
            f"{entry.name} learns no classes. Leave out {setting('label')}, or choose from: {able}."
        )
    settings = _dotted(keys.plain()) | {"seed": seed}
    stamp, digest = sources.stamp(source), sources.file_digest(source)
    checkpoint_path = target.with_name(f".{target.name}.checkpoint")
    training_key = store.fingerprint([entry.name, entry.revision, settings, key, digest])
    with collected_warnings() as messages, about(source):
        table = _read(source, keys, key)
        if sources.stamp(source) != stamp:
            raise RunError(
                f"{source} changed while it was being read. Run again once it is at rest."
            )
        fitter = _Fitter(entry, keys, seed, FileCheckpoint(checkpoint_path, training_key))
        tree = fitter.fit(table)
    for message in messages:
        warn(message)
    header = store.Header(
        stage=FIT_STAGE,
        revision=entry.revision,
        split=0,
        settings=settings,
        inputs={source.name: digest},
        warnings=[message.removeprefix(f"{source}: ") for message in messages],
        digest=store.digest(tree),
        libraries=library_versions(),
    )
    store.write(target, header, tree)
    checkpoint_path.unlink(missing_ok=True)
    facts = tree["about"]
    classes = f"in {len(facts['classes'])} classes" if facts["classes"] else "without labels"
    return f"{entry.name} on {facts['rows']:,} rows of {len(table.features)} features, {classes}"


def _checked_keys(entry: Spec, flags: dict[str, Any], overrides: list[str]) -> Any:
    """An option may be given with or without its section's name."""
    schema = _schema(tuple(entry.options.items()))
    homes = {key: name for name, group in entry.options.items() for key in group.model_fields}
    dotted = []
    for override in overrides:
        home = homes.get(fold(override.partition("=")[0]))
        dotted.append(f"{home}.{override}" if home else override)
    return loading.checked(schema, loading.with_overrides(flags, dotted, schema))


@cache
def _schema(sections: tuple[tuple[str, type[Options]], ...]) -> type[FitKeys]:
    fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in sections}
    return create_model("FitKeys", __base__=FitKeys, **fields)


def _dotted(values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        is_section = isinstance(value, dict) and name != "relabel"
        flat |= {f"{name}.{k}": v for k, v in value.items()} if is_section else {name: value}
    return flat


def _read(source: Path, keys: FitKeys, key: str | None) -> Table:
    suffix = source.suffix.lower()
    if suffix not in sources.ARRAY_SUFFIXES or (suffix == ".npz" and key is None):
        table = read_table(source, keys, labelled=keys.label is not None)
        likely = [name for name in table.columns.names if name.casefold() in LABEL_NAMES]
        if likely and keys.label is None:
            warn(
                f"column {likely[0]!r} is modelled as a feature. If it holds the classes, set "
                f"{setting('label')}."
            )
        return table
    if keys.label is not None or keys.drop or keys.categorical:
        raise InputError("an array holds numeric features alone. For labels, use a table or .npz.")
    stored = open_rows(source, key, "--key")
    check_patch_values(int(np.prod(stored.shape)))
    rows = np.concatenate(list(stored.row_blocks()))
    return Table(list(rows.T), None, None, Columns.of_array(rows.shape[1]))


class _Fitter:
    def __init__(self, entry: Spec, keys: FitKeys, seed: int, checkpoint: FileCheckpoint) -> None:
        self.entry, self.keys, self.checkpoint = entry, keys, checkpoint
        self.options = [getattr(keys, section) for section in entry.options]
        self.rng = np.random.default_rng(seed)

    def fit(self, table: Table) -> Tree:
        """The file's content."""
        labelled = self.keys.label is not None
        labels, classes = class_numbers(table, self.keys, labelled)
        used = np.ones(len(labels), bool)
        if self.keys.rare_classes == "drop":
            used, labels, classes = without_rare_classes(used, used, labels, classes)
        features, labels = [values[used] for values in table.features], labels[used]
        encoding = Encoding.fit(table.columns.names, features, self.keys.missing == "impute")
        x, _ = encoding.encode(features)
        source = {"columns": table.columns.to_tree(), "encoding": encoding.to_tree()}
        typical_size = 0.0
        removes_dc = self.keys.remove_dc
        if (self.entry.takes is Takes.SQUARE_PATCHES) if removes_dc is None else removes_dc:
            fit, typical_size = self._fit_patches(x, encoding)
            source = source if table.columns.named else {}
        elif not self.entry.learns_classes:
            fit = self._fit_density(x, encoding)
        else:
            if labelled:
                transforms.check_classes(x, labels, encoding.encoded_names, classes)
            else:
                transforms.check_features(x, encoding.encoded_names)
            training = LabelledRows(x, labels, encoding.is_indicator)
            fit = transforms.fit_transform(self.entry, training, self.rng, self.options)
        facts = {
            "model": self.entry.name,
            "rows": len(x),
            "width": x.shape[1],
            "classes": classes if labelled else [],
            "converged": fit.converged,
            "typical_size": typical_size,
        }
        return {"about": facts | fit.summary, "model": to_tree(fit.model), "source": source}

    def _fit_patches(self, x: np.ndarray, encoding: Encoding) -> tuple[Fit, float]:
        if self.entry.learns_classes or encoding.has_categories:
            raise InputError(
                f"{setting('remove_dc')} is for patches of numbers, and for the models of patches."
            )
        x = without_flat_rows(x)
        symmetric = fit_whitening(x, remove_dc=True)
        return self._on_basis(x, symmetric), symmetric.typical_size()

    def _fit_density(self, x: np.ndarray, encoding: Encoding) -> Fit:
        kept = transforms.check_features(x, encoding.encoded_names)
        rows = x[np.lexsort(x.T)][:, kept]
        rows = ties.spread(rows, ties.tie_gaps(rows), self.rng)
        fit = self._on_basis(rows, fit_table_whitening(rows))
        completion = transforms.completion_of(x, kept)
        return replace(fit, model=transforms.Transform(kept, None, fit.model, None, completion))

    def _on_basis(self, rows: np.ndarray, symmetric: Any) -> Fit:
        arguments = self.rng, self.options, self.keys.ica, self.checkpoint
        return fit_density(self.entry, rows, symmetric, *arguments)
