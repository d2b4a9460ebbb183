"""A config's labelled data sets, each split into training and test rows."""

from dataclasses import dataclass

import numpy as np

from gauss_cli.classwise.datasets import BUNDLED, SYNTHETIC
from gauss_cli.config.schema import Dataset
from gauss_cli.errors import InputError, about, listing
from gauss_cli.io import sources
from gauss_cli.io.tables import Columns, Table, encode_labels, read_table
from gauss_cli.numerics import Array
from gauss_cli.stages.task import Task


@dataclass(frozen=True)
class Labelled:
    """Features (N, d), class numbers (N,), and which rows train (N,)."""

    x: Array
    labels: Array
    trains: Array
    classes: list[str]
    columns: Columns
    description: str


def load_labelled(dataset: Dataset, holdout: str, task: Task) -> Labelled:
    """A data set's name keys no stream, so equal tables get equal splits."""
    if dataset.builtin:
        table = _builtin(dataset.builtin, dataset.rows, task)
        kind = "synthetic, drawn for each split" if dataset.is_synthetic else "scikit-learn's copy"
        description = f"{dataset.builtin} ({kind})"
    else:
        assert dataset.path
        table = _read(dataset.path, dataset)
        description = f"{sources.existing_file(dataset.path).name} (label: {table.label_name})"
    x, names = table.x, table.labels
    if dataset.test:
        test = _read(dataset.test, dataset, like=table.columns)
        x, names = np.vstack([x, test.x]), np.concatenate([names, test.labels])
        description += f", tested on {sources.existing_file(dataset.test).name}"
    labels, classes = encode_labels(names, dataset.label_case)

    if holdout == "none":
        trains = np.ones(len(x), bool)
    elif dataset.test:
        trains = np.arange(len(x)) < len(table.x)
        if unseen := [repr(classes[c]) for c in np.setdiff1d(labels, labels[trains])]:
            raise InputError(
                f"{dataset.test} has labels that no training row has: {listing(unseen)}."
            )
    else:
        # Rows are drawn in sorted order, so that the order in the file changes no split.
        order = task.rng("split").permutation(np.lexsort([*x.T, labels]))
        order = order if holdout == "random" else np.arange(len(x))
        trains = _first_of_each_class(labels, order, dataset.train_fraction)
        if trains.all():
            raise InputError("no class has enough rows to spare one for testing.")
    return Labelled(x, labels, trains, classes, table.columns, description)


def _first_of_each_class(labels: Array, order: Array, fraction: float) -> Array:
    """Each class trains on two rows at least, and tests on one if it has a third."""
    trains = np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        members = order[labels[order] == label]
        count = int(fraction * len(members) + 0.5)
        trains[members[: max(min(count, len(members) - 1), 2)]] = True
    return trains


def _read(name: str, dataset: Dataset, like: Columns | None = None) -> Table:
    path = sources.existing_file(name)
    with about(name):
        return read_table(path, dataset, dataset.label, dataset.drop, dataset.missing, like)


def _builtin(name: str, rows: int | None, task: Task) -> Table:
    if name in SYNTHETIC:
        draw, default_rows = SYNTHETIC[name]
        x, labels = draw(task.rng("draw", name), rows or default_rows)
        features, labels = [f"x{j}" for j in range(x.shape[1])], labels.astype(str)
    else:
        bunch = BUNDLED[name]()
        x, labels = bunch.data, bunch.target_names[bunch.target]
        features = [str(feature).removesuffix(" (cm)") for feature in bunch.feature_names]
    d = len(features)
    columns = Columns(features, list(range(d)), d + 1, named=True)
    return Table(x, labels.astype(object), columns, "class")
