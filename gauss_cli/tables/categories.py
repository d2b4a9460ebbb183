"""Categorical columns. A value is encoded as its category index, NaN if missing, or `UNSEEN`."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.tables.formats.sheet import category_name
from gauss_cli.tables.ids import PERSONAL

UNSEEN = -1
# The category that stands for every personal value in a column.
IDENTIFIER = "(identifier)"
TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], True)
TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0"], False)


@dataclass(frozen=True)
class Category:
    """A categorical column: its `categories`, most frequent first, and their training `counts`.

    Dummy encoding gives K categories K − 1 indicator columns. The most frequent is the reference
    level.
    """

    type: ClassVar = "category"

    name: str
    categories: list[str]
    counts: list[int]
    has_gaps: bool = False

    @classmethod
    def fit(cls, name: str, strings: Array) -> Self:
        """Find the categories of (N,) strings, in which a missing value is the empty string."""
        counts = Counter(strings[strings != ""].tolist()) or Counter([""])
        common = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(name, common, [counts[word] for word in common], bool((strings == "").any()))

    def with_format(self, kind: str) -> Self:
        """The column itself, since categories have no date format to change."""
        return self

    def tally(self, cells: Array) -> Array:
        """Count (N,) category indices: one count per category, and a last one for unseen values."""
        size = len(self.categories) + 1
        return np.bincount(cells[~np.isnan(cells)].astype(int) % size, minlength=size)

    @property
    def details(self) -> str:
        """The most frequent categories, as text for the column overview."""
        return listing(self.categories, max_items=5)

    @property
    def encoded_names(self) -> list[str]:
        """The name `column=category` of each indicator column."""
        return [f"{self.name}={category}" for category in self.categories[self._indicators]]

    def cells(self, values: Array) -> Array:
        """Convert (N,) strings to category indices, with a warning about unseen categories."""
        strings = values.tolist()
        indices = {word: self._index(word) for word in set(strings)}
        if unseen := sorted(repr(word) for word, index in indices.items() if index == UNSEEN):
            warn(
                f"column {self.name!r} has categories that were not seen in training: "
                f"{listing(unseen)}. They are treated as an average of the known ones."
            )
        return np.fromiter(map(indices.__getitem__, strings), float, len(strings))

    def parse(self, text: str) -> float:
        """The category index of a value that a user typed, or NaN if it is not a known category."""
        index = self._index(category_name(text))
        return np.nan if index == UNSEEN else index

    def encode(self, cells: Array) -> Array:
        """Dummy-encode (N,) category indices as (N, K − 1) indicators.

        A missing value becomes the most frequent category. An unseen category gets each indicator's
        training mean, which favours no class.
        """
        frequencies = np.array(self.counts) / sum(self.counts)
        known_then_unseen = np.vstack([np.eye(len(frequencies)), frequencies])
        return known_then_unseen[np.nan_to_num(cells).astype(int), self._indicators]

    def decode(self, encoded: Array) -> Array:
        """Convert (N, K − 1) indicators to category indices (N,), by the largest indicator."""
        with_commonest = np.column_stack([1 - encoded.sum(axis=1), encoded])[
            :, : len(self.categories)
        ]
        return with_commonest.argmax(axis=1).astype(float)

    def typed(self, cells: Array) -> pa.Array:
        """Convert category indices to an Arrow array of their values, with nulls where missing."""
        return self.formatted(cells)

    def formatted(self, cells: Array) -> pa.Array:
        """Convert category indices to text, spelled as in the training table."""
        return self._texts.take(_as_indices(cells))

    @property
    def _indicators(self) -> slice:
        """The categories that get an indicator.

        A single category keeps one, so a column remains.
        """
        return slice(1 if len(self.categories) > 1 else 0, None)

    @cached_property
    def _texts(self) -> pa.Array:
        return pa.array(self.categories, pa.string())

    @cached_property
    def _indices(self) -> tuple[dict[str, float], dict[str, float]]:
        """Category indices by exact text, and by case-folded text where that is unambiguous."""
        exact: dict[str, float] = {word: i for i, word in enumerate(self.categories)}
        spellings = Counter(map(self._folded, exact))
        folded = {self._folded(w): i for w, i in exact.items() if spellings[self._folded(w)] == 1}
        return exact | {"": np.nan}, folded

    def _index(self, word: str) -> float:
        exact, folded = self._indices
        if IDENTIFIER in exact and PERSONAL.search(word):
            return exact[IDENTIFIER]
        return exact[word] if word in exact else folded.get(self._folded(word), UNSEEN)

    @staticmethod
    def _folded(word: str) -> str:
        # A text file may have a ' before what looks like a formula.
        return unicodedata.normalize("NFKC", word).casefold().removeprefix("'")


class Boolean(Category):
    """A column of true and false values. Each keeps its most frequent spelling."""

    type: ClassVar = "boolean"

    @classmethod
    def fit(cls, name: str, strings: Array) -> Self:
        """Find the two categories of (N,) strings such as TRUE, no or 1."""
        spellings = Category.fit(name, strings)
        if invalid := [
            repr(word) for word in spellings.categories if word.lower() not in ["", *TRUTHS]
        ]:
            raise InputError(
                f"column {name!r} has cells that are neither true nor false: {listing(invalid)}. "
                f"Correct them, or set {setting('types', {name: Category.type})}."
            )
        most_frequent = {cls._folded(word): word for word in reversed(spellings.categories)}
        merged = {word: most_frequent[cls._folded(word)] for word in spellings.categories}
        return super().fit(name, np.array([merged.get(word, "") for word in strings], object))

    def typed(self, cells: Array) -> pa.Array:
        """Convert category indices to an Arrow array of booleans."""
        truths = [TRUTHS.get(word.lower()) for word in self.categories]
        return pa.array(truths, pa.bool_()).take(_as_indices(cells))

    @staticmethod
    def _folded(word: str) -> str:
        return str(TRUTHS.get(word.lower(), word))


@dataclass(frozen=True)
class Classes(Category):
    """A class label column. `labels` (C,) are the classes in their original type.

    `renamed` maps old labels to new ones, as the `relabel` setting gave them.
    """

    labels: Array = field(kw_only=True)
    renamed: dict[str, str] = field(kw_only=True)

    def _index(self, word: str) -> float:
        return super()._index(self.renamed.get(word, word))

    def typed(self, cells: Array) -> pa.Array:
        """Convert class indices to an Arrow array in the label's original type."""
        return pa.array(self.labels).take(_as_indices(cells))


def _as_indices(cells: Array) -> pa.Array:
    return pa.array(np.nan_to_num(cells).astype(int), mask=~(cells >= 0))
