"""Encodes a label column as class indices."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.tables.formats.sheet import category_name
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.table import Table

# A number would lose the zeros of a code such as 007.
PADDED = re.compile(r"0\d")


def class_indices(table: Table, settings: TableReading) -> tuple[Array, list[str]]:
    """Each row's class index (N,), and the class names. Unlabelled rows are all class 0.

    For a regression target, its values are returned in place of the indices.
    """
    if table.labels is None:
        return np.zeros(len(table.features[0]), int), []
    if table.form.target_type is not None:
        return table.labels, []
    case = settings.label_case or ("keep" if table.label_is_declared else None)
    return encode_labels(relabelled(table.labels, settings.relabel), case)


def without_rare_classes(
    used: Array, is_train: Array, labels: Array, classes: list[str]
) -> tuple[Array, Array, list[str]]:
    """Drop the classes with under two training rows. Returns the mask, labels and class names."""
    is_common = np.bincount(labels[used & is_train], minlength=len(classes)) >= 2
    if not is_common.any():
        raise InputError(f"no class has two training rows. Check {setting('label')}.")
    if rare := [repr(classes[c]) for c in np.flatnonzero(~is_common)]:
        count = np.count_nonzero(used & ~is_common[labels])
        warn(
            f"Classes with fewer than two training rows were left out, {count} rows: "
            f"{listing(rare)}."
        )
    common = [classes[c] for c in np.flatnonzero(is_common)]
    return used & is_common[labels], (is_common.cumsum() - 1)[labels], common


def relabelled(labels: Array, mapping: Mapping[str, str]) -> Array:
    """Rename (N,) labels by `mapping`. Labels that get the same name merge into one class."""
    if not mapping:
        return labels
    names = {category_name(old): category_name(new) for old, new in mapping.items()}
    if unused := [repr(old) for old in sorted(names.keys() - set(labels))]:
        warn(f"{setting('relabel')} names labels that no row has: {listing(unused)}.")
    return np.array([names.get(label, label) for label in labels], dtype=object)


def encode_labels(labels: Array, case: Literal["keep", "ignore"] | None) -> tuple[Array, list[str]]:
    """The class index (N,) of each label, and the class names in sorted order."""
    spellings = defaultdict(list)
    for name in sorted(set(labels)):
        spellings[name if case == "keep" else _plain_spelling(name)].append(name)
    limits.check(len(spellings), limits.CLASSES, "classes", f"Check {setting('label')}.")
    for names in spellings.values():
        if len(names) > 1 and case is None:
            how = "letter case" if names[0].casefold() == names[1].casefold() else "their zeros"
            raise InputError(
                f"the labels {listing(map(repr, names))} differ only in {how}. Set "
                f"{setting('label_case')} to `ignore` if they are one class, or to `keep` if they "
                "are not."
            )
    groups = [spellings[key] for key in sorted(spellings, key=lambda key: (key.casefold(), key))]
    number = {name: i for i, names in enumerate(groups) for name in names}
    return np.array([number[name] for name in labels]), [names[0] for names in groups]


def typed_labels(classes: list[str], is_text: bool) -> Array:
    """The class names as booleans or numbers if they all parse as such, and else as strings."""
    if set(classes) == {"False", "True"}:
        return np.array(classes) == "True"
    for kind in () if is_text else (int, float):
        with suppress(ValueError):
            values = list(map(kind, classes))
            if len(set(values)) == len(classes) and not any(map(PADDED.match, classes)):
                return np.array(values)
    return np.array(classes)


def _plain_spelling(name: str) -> str:
    """A label with its case and trailing zeros normalized, to find near-duplicates like 1.10."""
    return repr(float(name)) if re.fullmatch(r"-?\d*\.\d+", name) else name.casefold()
