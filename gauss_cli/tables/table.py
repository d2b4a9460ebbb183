"""A whole table in memory: its features, its labels and its groups."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gauss_cli.core.errors import listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.tables import types
from gauss_cli.tables.form import Form
from gauss_cli.tables.formats.cells import loose

# These missing-value markers are never real values.
UNAMBIGUOUS_MARKERS = ("", "?")


@dataclass(frozen=True)
class Table:
    """A table in memory, with each feature as (N,) floats or strings.

    Attributes:
        labels: The class labels as strings, or a regression target as floats.
        groups: Each row's group for cross-validation.
        label_is_guess: Whether the label column was chosen only because it holds text.
        label_is_declared: Whether the file format lists the classes.
        missing_counts: How often each missing-value marker occurs in the rows that were kept.
        has_undeclared_values: Whether it has text or missing values that no setting covers.
        rows: The row numbers in the file.
    """

    features: list[Array]
    labels: Array | None
    groups: Array | None
    form: Form
    label_is_guess: bool = False
    label_is_declared: bool = False
    missing_counts: Counter[str] = field(default_factory=Counter)
    has_undeclared_values: bool = False
    rows: Array | None = None

    @classmethod
    def of_array(cls, x: Array, names: Sequence[str] = ()) -> "Table":
        """Build a table from (N, d) numbers, with NaN for missing values."""
        form = Form.of_numbers(x.shape[1], names)
        count = int(np.isnan(x).sum())
        features = list(x.astype(float, copy=False).T)
        return cls(
            features,
            None,
            None,
            form,
            missing_counts=+Counter({"": count}),
            has_undeclared_values=count > 0,
        )

    def warn_of_missing_values(self, are_kept: bool) -> None:
        """Warn that missing values were imputed or, if they `are_kept`, of ambiguous markers."""
        if self.missing_counts and not are_kept:
            warn(
                "Missing values were imputed from the training rows: "
                f"{described(self.missing_counts)}."
            )
        elif doubtful := Counter(
            {m: n for m, n in self.missing_counts.items() if m not in UNAMBIGUOUS_MARKERS}
        ):
            warn(
                f"These are read as missing values: {described(doubtful)}. If a marker is a real "
                f"value, set {setting('missing_marks')}."
            )

    def with_labels(self, labels: Array, name: str = "class") -> "Table":
        """This table with (N,) labels of any type as a last column."""
        form = replace(self._widened(name), label_is_text=isinstance(labels[0], str))
        strings = labels.astype(str).astype(object)
        return replace(self, labels=strings, form=form, label_is_declared=True)

    def with_target(self, values: Array, name: str) -> "Table":
        """This table with an (N,) regression target as a last column."""
        form = replace(self._widened(name), target_type=types.UNDECLARED)
        return replace(self, labels=values.astype(float), form=form)

    def _widened(self, name: str) -> Form:
        width = self.form.width
        taken = {
            loose(other) for other in [*self.form.names, *(other for _, other in self.form.ids)]
        }
        while loose(name) in taken:
            name = f"gauss_{name}"
        return replace(self.form, width=width + 1, label=name, label_position=width)

    def followed_by(self, other: "Table") -> "Table":
        """This table with another's rows appended."""

        def joined(ours: Array | None, theirs: Array | None) -> Array | None:
            return None if ours is None or theirs is None else np.concatenate([ours, theirs])

        pairs = zip(self.features, other.features, strict=True)
        return replace(
            self,
            features=[np.concatenate(pair) for pair in pairs],
            labels=joined(self.labels, other.labels),
            groups=joined(self.groups, other.groups),
            rows=joined(self.rows, other.rows),
        )


def described(marks: Counter[str]) -> str:
    """Describe the counts of missing-value markers, as in "3 empty cells, 1 cell marked 'NA'"."""
    phrases = []
    for mark, count in marks.most_common():
        cells = "cell" if count == 1 else "cells"
        phrases.append(f"{count} {cells} marked {mark!r}" if mark else f"{count} empty {cells}")
    return listing(phrases)
