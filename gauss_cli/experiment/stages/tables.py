"""A config's tables, each split into training and test rows, and encoded as numbers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gauss_cli.config.experiments import ClassificationConfig, DensityConfig
from gauss_cli.core.errors import InputError, about, in_every_split, listing, warn
from gauss_cli.core.numerics import Array, splits
from gauss_cli.experiment.stages.task import Task
from gauss_cli.storage import sources
from gauss_cli.tables.builtin import BUNDLED, SYNTHETIC
from gauss_cli.tables.encoding import EncodedRows, encode_table
from gauss_cli.tables.options import Dataset
from gauss_cli.tables.reading import read_table, read_test_table
from gauss_cli.tables.table import Table


@dataclass(frozen=True)
class SplitTable:
    """A table's encoded rows, with an (N,) mask of the training rows."""

    rows: EncodedRows
    is_train: Array
    description: str
    label_is_guess: bool


def load_table(
    dataset: Dataset, config: DensityConfig | ClassificationConfig, task: Task, labelled: bool
) -> SplitTable:
    """Read, split and encode a data set. The split doesn't depend on the data set's name."""
    holdout = config.holdout
    folds = config.splits
    with in_every_split():
        table, training_file_rows = _read(dataset, task, labelled, config.has_typed_model)
    table = table if labelled else replace(table, labels=None)
    groups = None if table.groups is None else np.unique(table.groups, return_inverse=True)[1]

    def split(labels: Array, classes: list[str]) -> tuple[Array, Array]:
        # Rows are drawn in sorted order, so that the order in the file changes no split.
        keys = [
            np.unique(v, return_inverse=True)[1] if v.dtype == object else v for v in table.features
        ]
        in_order = np.lexsort([*keys, labels])
        everyone = np.ones(len(labels), bool)
        if holdout == "none":
            is_train = everyone
        elif dataset.test:
            is_train = np.arange(len(labels)) < training_file_rows
            _check_test_file(dataset, is_train, labels, classes, groups)
        else:
            # All folds come from one shuffle.
            rng = (replace(task, split=0) if holdout == "folds" else task).rng("split")
            order = (
                np.arange(len(labels)) if holdout == "second-half" else rng.permutation(in_order)
            )
            of_split = partial(_split, dataset, holdout, folds, labels, groups, order)
            is_train = of_split(task)
            if holdout == "folds" and classes and dataset.rare_classes == "drop":
                # A class that any fold can't train on trains in none, so all drop the same ones.
                for fold in range(folds):
                    other = of_split(replace(task, split=fold))
                    is_train &= (np.bincount(labels, other) >= 2)[labels]
        if not dataset.max_train:
            return is_train, everyone
        order = task.rng("training rows").permutation(in_order)
        return is_train, ~is_train | splits.subsampled_mask(
            dataset.max_train, is_train, labels, order
        )

    rows, is_train, _ = encode_table(table, dataset, split)
    if holdout != "none" and is_train.all():
        raise InputError("no class has enough rows to hold one out for testing.")
    return SplitTable(rows, is_train, _describe(dataset, table), table.label_is_guess)


def _split(
    dataset: Dataset,
    holdout: str,
    folds: int,
    labels: Array,
    groups: Array | None,
    order: Array,
    task: Task,
) -> Array:
    if groups is None:
        if holdout == "folds":
            return splits.fold_training_mask(labels, order, folds, task.split)
        return splits.stratified_training_mask(labels, order, dataset.train_fraction)
    if holdout == "folds":
        return splits.group_fold_training_mask(labels, groups, folds, task.split)
    if holdout == "second-half":
        group_order = np.array(list(dict.fromkeys(groups)))
    else:
        group_order = task.rng("groups").permutation(groups.max() + 1)
    return splits.grouped_training_mask(groups, group_order, dataset.train_fraction)


def _check_test_file(
    dataset: Dataset, is_train: Array, labels: Array, classes: list[str], groups: Array | None
) -> None:
    unseen = [repr(classes[c]) for c in np.setdiff1d(labels, labels[is_train])]
    if unseen and dataset.rare_classes != "drop":
        raise InputError(
            f"{dataset.test} has labels that no training row has: {listing(unseen)}. Map them to "
            "training labels with `relabel`, or leave them out with `rare_classes: drop`."
        )
    if groups is None:
        return
    shared = np.intersect1d(groups[is_train], groups[~is_train])
    if len(shared):
        raise InputError(f"{len(shared)} values of `group` are in both `path` and `test`.")


def _read(dataset: Dataset, task: Task, labelled: bool, finds_types: bool) -> tuple[Table, int]:
    """Read a table, with any test file's rows appended. Also returns its row count without them."""
    if dataset.builtin:
        table = _builtin(dataset.builtin, dataset.rows, task)
        return table, len(table.features[0])
    assert dataset.path
    with about(dataset.path):
        table = read_table(sources.existing_file(dataset.path), dataset, labelled, finds_types)
        table.warn_of_missing_values(are_kept=False)
        if table.label_is_guess:
            warn(f"Column {table.form.label!r} was taken as the label. If it isn't, set `label`.")
    if dataset.group is None:
        # An experiment splits its rows as its config says, whatever ids recur.
        table = replace(table, groups=None)
    training_file_rows = len(table.features[0])
    if dataset.test:
        with about(dataset.test):
            test = read_test_table(sources.existing_file(dataset.test), dataset, table.form)
            test.warn_of_missing_values(are_kept=False)
        table = table.followed_by(test)
    return table, training_file_rows


def _describe(dataset: Dataset, table: Table) -> str:
    if dataset.builtin:
        kind = "synthetic, drawn for each split" if dataset.is_synthetic else "scikit-learn's copy"
        return f"{dataset.builtin} ({kind})"
    assert dataset.path
    text = sources.existing_file(dataset.path).name
    if table.labels is not None:
        text += f" (label: {table.form.label})"
    if dataset.test:
        text += f", tested on {sources.existing_file(dataset.test).name}"
    return text


def _builtin(name: str, rows: int | None, task: Task) -> Table:
    if name in SYNTHETIC:
        draw, default_rows = SYNTHETIC[name]
        x, labels = draw(task.rng("draw", name), rows or default_rows)
        features = [f"x{j}" for j in range(x.shape[1])]
    else:
        bunch = BUNDLED[name]()
        x = bunch.data
        labels = bunch.target_names[bunch.target]
        features = [str(feature).removesuffix(" (cm)") for feature in bunch.feature_names]
    return Table.of_array(x, features).with_labels(labels)
