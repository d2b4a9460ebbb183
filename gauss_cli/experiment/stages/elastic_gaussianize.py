"""The stage elastic-gaussianize: fits each transform to each data set, and applies it."""

from functools import cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy import sparse

from gauss_cli.config.experiments import ClassificationConfig
from gauss_cli.core.errors import InputError, UnsuitableError, about, warn
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.numerics import Array
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.recipes import part_name, rows_part
from gauss_cli.experiment.stages.settings import model_settings
from gauss_cli.experiment.stages.tables import load_table
from gauss_cli.experiment.stages.task import Task
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.methods import custom
from gauss_cli.storage import store
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.encoding import EncodedRows


def compute(config: ClassificationConfig, task: Task, parts: Parts) -> Tree:
    """The content of elastic.h5. Groups are numbered, since a data set's name may be any text."""
    earlier = _EarlierFiles()
    load = partial(_load, config, task)
    # All tables are read first, so that a fault in the last doesn't wait for a long fit.
    tables = {n: parts.get(rows_part(n), earlier.rows, load, n) for n in sorted(config.datasets)}
    datasets = {}
    fits = []
    for number, (name, table) in enumerate(tables.items()):
        transforms = {}
        fit = partial(_fit, config, task, table)
        for transform in sorted(config.transforms):
            fitted = parts.get(part_name(name, transform), earlier.transform, fit, name, transform)
            fits.append({"dataset": name, "transform": transform} | fitted["summary"])
            if fitted["group"]:
                transforms[transform] = fitted["group"]
        datasets[str(number)] = table["rows"] | {"transforms": transforms}
    facts = [table["facts"] for table in tables.values()]
    return {"datasets": datasets, "index": {"datasets": facts, "fits": fits}}


class _EarlierFiles:
    """Reads up-to-date parts back from existing files, in the form in which they are computed."""

    def __init__(self) -> None:
        self._index = cache(partial(store.read, name="index"))
        self._group = cache(store.read)

    def rows(self, path: Path, name: str) -> Tree:
        facts, group = self._dataset(name, path)
        return {"facts": facts, "rows": {k: v for k, v in group.items() if k != "transforms"}}

    def transform(self, path: Path, name: str, transform: str) -> Tree:
        fits = {(fit["dataset"], fit["transform"]): fit for fit in self._index(path)["fits"]}
        group = self._dataset(name, path)[1]["transforms"].get(transform)
        return {"summary": fits[name, transform], "group": group}

    def _dataset(self, name: str, path: Path) -> tuple[Tree, Tree]:
        datasets = self._index(path)["datasets"]
        number = [facts["name"] for facts in datasets].index(name)
        return datasets[number], self._group(path, f"datasets/{number}")


def _load(config: ClassificationConfig, task: Task, name: str) -> Tree:
    with about(name):
        data = load_table(config.datasets[name], config, task, labelled=True)
    rows = data.rows
    form = data.rows.schema.form
    facts = {
        "name": name,
        "data": data.description,
        "classes": rows.classes,
        "features": len(form.names),
        "train": data.is_train.sum(),
        "test": (~data.is_train).sum(),
        "guessed_label": form.label if data.label_is_guess else None,
    }
    stored: Tree = {"x": rows.x, "labels": rows.labels, "trains": data.is_train}
    if rows.unknown is not None:
        stored["unknown"] = rows.unknown
    if rows.groups is not None:
        facts["groups"] = len(np.unique(rows.groups))
        stored["groups"] = rows.groups
    return {"facts": facts, "rows": stored | {"schema": rows.schema.to_tree()}}


def _fit(config: ClassificationConfig, task: Task, table: Tree, dataset: str, name: str) -> Tree:
    """Fit one transform. Returns it with all the transformed rows, and a summary of the fit."""
    stored = table["rows"]
    classes = table["facts"]["classes"]
    start = perf_counter()
    rows = EncodedRows.from_tree(stored, classes)
    training = rows.only(stored["trains"])
    with about(part_name(dataset, name)):
        if name in config.custom:
            arguments = config.custom[name], "transforms", task.rng(name)
            z = _dense(custom.fitted(*arguments, training.x, training.labels).transform(rows.x))
            return {"group": {"z": z}, "summary": {"seconds": perf_counter() - start}}
        spec = config.spec(name)
        try:
            fitted = fit_model(training, spec, model_settings(config, spec), task.rng(name))
        except UnsuitableError as error:
            warn(f"skipped: {error}")
            return {"group": None, "summary": {"skipped": str(error)}}
    summary = fitted.summary | {"seconds": perf_counter() - start, "converged": fitted.converged}
    assert isinstance(fitted, FittedToTable)
    z = fitted.mapped(rows)
    return {
        "group": {"model": to_tree(fitted.model), "z": z} | fitted.kept_trees(),
        "summary": summary,
    }


def _dense(output: Array) -> Array:
    z = np.asarray(output.toarray() if sparse.issparse(output) else output, float)  # type: ignore[attr-defined]
    if z.ndim != 2 or not np.isfinite(z).all():
        raise InputError("its output is not a table of finite numbers.")
    return z
