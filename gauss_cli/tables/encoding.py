"""Encodes a table as the numeric rows that a model is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, in_every_split, listing, setting, warn
from gauss_cli.core.models.moments import MAX_SCATTER_VALUES, Moments, informative_features
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import UNSEEN
from gauss_cli.tables.columns import Number
from gauss_cli.tables.kinds import fit_column
from gauss_cli.tables.labels import class_indices, without_rare_classes
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.outliers import clip_extreme_outliers
from gauss_cli.tables.privacy import without_identifiers
from gauss_cli.tables.schema import EncodedSchema, Schema
from gauss_cli.tables.table import Table

# Takes the class indices (N,) and names, and returns masks of the training and the used rows.
Splitter = Callable[[Array, list[str]], tuple[Array, Array]]


@dataclass(frozen=True)
class EncodedRows:
    """Encoded rows (N, d) with their schema, and their class indices or targets (N,).

    Attributes:
        labels: The class indices or the target values, or 0 if there are neither.
        unknown: For each cell, 1 if it was missing and −1 if it was an unseen category.
        groups: Each row's group. The rows of a group are held out together.
        shape: The shape of a row as a patch, if the columns are pixels.
    """

    x: Array
    labels: Array
    classes: list[str]
    schema: Schema
    unknown: Array | None = None
    groups: Array | None = None
    shape: PatchShape | None = None

    @classmethod
    def from_tree(cls, tree: dict[str, Any], classes: list[str]) -> "EncodedRows":
        """Rebuild the rows from a data set in an experiment's file."""
        schema = Schema.from_tree(tree["schema"])
        return cls(
            tree["x"], tree["labels"], classes, schema, tree.get("unknown"), tree.get("groups")
        )

    def only(self, chosen: Array) -> "EncodedRows":
        """The rows where the (N,) mask is true."""
        if chosen.all():
            return self
        unknown, groups = (None if a is None else a[chosen] for a in (self.unknown, self.groups))
        x = self.x[chosen]
        labels = self.labels[chosen]
        return replace(self, x=x, labels=labels, unknown=unknown, groups=groups)

    def as_cells(self) -> "EncodedRows":
        """The same rows unencoded: with category indices, and with NaN for missing values."""
        cells = self.schema.decode(self.x)
        if self.unknown is not None:
            cells = np.select([self.unknown > 0, self.unknown < 0], [np.nan, UNSEEN], cells)
        return replace(self, x=cells, schema=self.schema.of_cells(), unknown=None)


def encode_table(
    table: Table,
    settings: TableReading,
    split: Splitter | None = None,
    kind: type[Schema] = EncodedSchema,
) -> tuple[EncodedRows, Array, Array]:
    """Fit a schema to a table's training rows, and encode all its used rows.

    Returns the rows, a mask of the training rows among them, and a mask of the used rows in the
    table. Without a `split`, all rows are training rows.
    """
    with in_every_split():
        labels, classes = class_indices(table, settings)
    is_train, used = split(labels, classes) if split else np.ones((2, len(labels)), bool)
    if classes and settings.rare_classes == "drop":
        used, labels, classes = without_rare_classes(used, is_train, labels, classes)
    count = np.count_nonzero(used & is_train)
    if count < limits.MIN_TABLE_ROWS:
        raise InputError(
            f"{count} sample(s) are too few: a fit needs at least {limits.MIN_TABLE_ROWS} rows."
        )
    table = clip_extreme_outliers(without_identifiers(table, settings), used & is_train)
    training = _only(table.features, used & is_train)
    imputes = settings.missing == "impute" or bool(table.missing_counts)
    schema = kind.fit(table.form, training, imputes)
    if table.form.target_type is not None:
        target = fit_column(str(table.form.label), table.form.target_type, labels)
        schema = replace(schema, target=cast(Number, target))
    x, cells = schema.encode(_only(table.features, used))
    rows = EncodedRows(x, labels[used], classes, schema, unknown=schema.imputed_mask(cells))
    if table.groups is not None:
        rows = replace(rows, groups=np.unique(table.groups, return_inverse=True)[1][used])
    _check(rows.only(is_train[used]))
    return rows, is_train[used], used


def _only(features: list[Array], chosen: Array) -> list[Array]:
    return features if chosen.all() else [values[chosen] for values in features]


def _check(rows: EncodedRows) -> None:
    """Refuse training rows that no model can use, and warn of any regularization they need."""
    classes = rows.classes
    if len(classes) == 1:
        raise InputError(f"there is only one class, {classes[0]!r}. Check {setting('label')}.")
    if too_small := [repr(name) for c, name in enumerate(classes) if (rows.labels == c).sum() < 2]:
        raise InputError(
            f"a class needs at least two training rows, and these have fewer: "
            f"{listing(too_small)}. Set {setting('rare_classes', 'drop')} to leave them out, "
            f"or merge them with {setting('relabel')}."
        )
    if isinstance(rows.schema, EncodedSchema):
        _check_numbers(rows)


def _check_numbers(rows: EncodedRows) -> None:
    classes = rows.classes
    names = rows.schema.encoded_names
    kept = informative_features(rows.x)
    if len(kept) == 0:
        raise InputError("every feature is constant.")
    if redundant := [repr(names[j]) for j in np.setdiff1d(range(len(names)), kept)]:
        warn(
            f"These features are constant or repeat others: {listing(redundant)}. "
            "The transforms pass them through unchanged, and densities and classifiers ignore them."
        )
    # With so few rows every class covariance is singular, and checking would be slow.
    if not classes or len(kept) > len(rows.x) or len(classes) * len(kept) ** 2 > MAX_SCATTER_VALUES:
        return
    moments = Moments(rows.x[:, kept], rows.labels)
    if moments.pooled_is_singular:
        warn(
            "Some direction has no variance within any class, so a small ridge was added to the "
            "pooled covariance."
        )
    if singular := [repr(classes[c]) for c in np.flatnonzero(moments.singular_classes()).tolist()]:
        warn(
            f"These classes have too few rows or a constant feature: {listing(singular)}. "
            "Their covariances were shrunk toward the pooled one."
        )
