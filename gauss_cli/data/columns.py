"""The types of columns. Each turns its cells into numbers for a model, and back."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gauss_cli.errors import listing, warn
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
