"""A table's typed columns. Each turns its cells into numbers for a model, and back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gauss_cli import limits
from gauss_cli.errors import listing, setting, warn
from gauss_cli.io.tables.form import Form
from gauss_cli.io.tables.layout import KnownLayout
from gauss_cli.numerics import Array


@dataclass(frozen=True)
class Number:
    """Its `median` fills its gaps, and the scale of new rows is checked against its `sd`."""

    type: ClassVar = "number"

    name: str
    median: float = 0.0
    sd: float = 0.0

    @classmethod
    def fit(cls, name: str, values: Array) -> "Number":
        """From (N,) floats, with NaN for gaps."""
        present = np.sort(values[~np.isnan(values)])
        return (
            cls(name, float(np.median(present)), float(present.std()))
            if len(present)
            else cls(name)
        )

    @property
    def details(self) -> str:
        """A few words on its training values."""
        return f"median {self.median:.4g}, sd {self.sd:.4g}"

    @property
    def coded_names(self) -> list[str]:
        """Its own."""
        return [self.name]

    def encode(self, values: Array) -> tuple[Array, Array]:
        """The values (N,) without gaps, none of which is unseen."""
        return np.where(np.isnan(values), self.median, values), np.zeros(len(values), bool)

    def decode(self, coded: Array) -> Array:
        """The (N,) values of an (N, 1) block."""
        return coded[:, 0]


@dataclass(frozen=True)
class Category:
    """Its `categories`, the commonest first, with their `counts` among the training rows.

    K categories become K − 1 indicators, since K would always sum to 1. The commonest has none.
    """

    type: ClassVar = "category"

    name: str
    categories: list[str]
    counts: list[int]

    @classmethod
    def fit(cls, name: str, words: Array) -> "Category":
        """From (N,) words, with an empty one for each gap."""
        counts = Counter(words[words != ""]) or Counter([""])
        common = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(name, common, [counts[word] for word in common])

    @property
    def details(self) -> str:
        """The commonest categories."""
        return listing(self.categories, most=5)

    @property
    def coded_names(self) -> list[str]:
        """`name=category` for each indicator."""
        return [f"{self.name}={category}" for category in self.categories[self._indicators]]

    def encode(self, words: Array) -> tuple[Array, Array]:
        """The indicators (N, K − 1), and which rows have a category that training never saw.

        A gap gets the commonest category. An unseen one gets each indicator's training mean, which
        favours no class.
        """
        places, shares = self._places(words), np.array(self.counts) / sum(self.counts)
        known_then_unseen = np.vstack([np.eye(len(shares)), shares])
        return known_then_unseen[places, self._indicators], places < 0

    def decode(self, coded: Array) -> Array:
        """The (N,) categories with the largest indicators."""
        with_commonest = np.column_stack([1 - coded.sum(axis=1), coded])[:, : len(self.categories)]
        return np.array(self.categories, dtype=object)[with_commonest.argmax(axis=1)]

    @property
    def _indicators(self) -> slice:
        """A lone category keeps its indicator, so that the column has a place."""
        return slice(1 if len(self.categories) > 1 else 0, None)

    def _places(self, words: Array) -> Array:
        """Each word's place among the categories, or −1. Letter case counts only if it must."""
        known = {word: i for i, word in enumerate(self.categories)} | {"": 0}
        spellings = Counter(word.casefold() for word in known)
        folded = {w.casefold(): i for w, i in known.items() if spellings[w.casefold()] == 1}
        places = {word: known.get(word, folded.get(word.casefold(), -1)) for word in set(words)}
        if unseen := sorted(repr(word) for word, place in places.items() if place < 0):
            warn(
                f"column {self.name!r} has categories that no training row has: "
                f"{listing(unseen)}. They count as an average of the known ones."
            )
        return np.array([places[word] for word in words], int)


Column = Number | Category
TYPES: dict[str, type[Column]] = {Number.type: Number, Category.type: Category}


@dataclass(frozen=True)
class Schema:
    """All that is learned from the training rows before any model is.

    `imputes` says that training filled gaps, so that commands do so too by default.
    """

    form: Form
    columns: list[Column]
    imputes: bool = False

    @classmethod
    def fit(cls, form: Form, features: list[Array], imputes: bool) -> "Schema":
        """From the training rows' features, each (N,) floats or words."""
        columns = [
            Category.fit(name, values) if name in form.categorical else Number.fit(name, values)
            for name, values in zip(form.names, features, strict=True)
        ]
        schema = cls(form, columns, imputes)
        advice = f"List columns with very many categories under {setting('drop')}."
        limits.check(
            schema.width, limits.TABLE_COLUMNS, "columns, with one for each category,", advice
        )
        limits.check(
            schema.width * len(features[0]), limits.TABLE_CELLS, "cells, likewise,", advice
        )
        return schema

    @classmethod
    def of_numbers(cls, width: int, names: Sequence[str] = ()) -> "Schema":
        """That of an array, of whose values nothing is known."""
        form = Form.of_numbers(width, names)
        return cls(form, [Number(name) for name in form.names])

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Schema":
        """The inverse of `to_tree`."""
        form = Form(**tree["form"] | {"layout": KnownLayout(**tree["form"].get("layout", {}))})
        columns = [TYPES[fields.pop("type")](**fields) for fields in map(dict, tree["columns"])]
        return cls(form, columns, tree["imputes"])

    def to_tree(self) -> dict[str, Any]:
        """As the store takes it."""
        return asdict(self) | {"columns": [{"type": c.type} | asdict(c) for c in self.columns]}

    @property
    def coded_names(self) -> list[str]:
        """The names of the columns that a model sees."""
        return [name for column in self.columns for name in column.coded_names]

    @property
    def widths(self) -> list[int]:
        """How many of those each feature has."""
        return [len(column.coded_names) for column in self.columns]

    @property
    def width(self) -> int:
        """How many there are in all."""
        return sum(self.widths)

    @property
    def is_indicator(self) -> Array:
        """Which of them belong to categories."""
        return np.repeat([isinstance(column, Category) for column in self.columns], self.widths)

    def after_coding(self) -> "Schema":
        """That of the rows that `apply` wrote, in which categories are numbers."""
        numbers = Schema.of_numbers(self.width, self.coded_names)
        form = (
            replace(numbers.form, layout=self.form.layout) if self.form.categorical else self.form
        )
        return replace(numbers, form=form)

    def encode(self, features: list[Array]) -> tuple[Array, Array]:
        """Rows of numbers (N, d), and how many of each row's categories are unseen, (N,)."""
        pairs = zip(self.columns, features, strict=True)
        blocks, unseen = zip(*(column.encode(values) for column, values in pairs), strict=True)
        return np.column_stack(blocks), np.sum(unseen, axis=0)

    def decode(self, x: Array) -> list[Array]:
        """The features of (N, d) coded rows."""
        blocks = np.hsplit(x, np.cumsum(self.widths)[:-1])
        return [column.decode(block) for column, block in zip(self.columns, blocks, strict=True)]
