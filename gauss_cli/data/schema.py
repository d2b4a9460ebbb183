"""From features to rows of numbers and back: gaps filled, and categories as 0/1 columns."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gauss_cli import limits
from gauss_cli.errors import listing, setting, warn
from gauss_cli.numerics import Array


@dataclass(frozen=True)
class Encoding:
    """All that is learned from the training rows before any model is.

    A feature with K categories becomes K − 1 indicators, since K would always sum to 1. The
    commonest category has none.

    Attributes:
        names: The features' names.
        categories: For each feature its categories, the commonest first; empty for numbers.
        counts: How many training rows have each of those.
        medians: What fills a numeric feature's gaps.
        sds: Each numeric feature's sd, against which the scale of new rows is checked.
        imputes: Whether training filled gaps, so that commands do so too by default.
    """

    names: list[str]
    categories: list[list[str]]
    counts: list[list[int]]
    medians: list[float]
    sds: list[float]
    imputes: bool = False

    @classmethod
    def fit(cls, names: list[str], features: list[Array], imputes: bool = False) -> "Encoding":
        """From the training rows' features, each (N,) floats or words."""
        encoding = cls(names, [], [], [], [], imputes)
        for values in features:
            is_text = values.dtype == object
            counts = Counter(values[values != ""] if is_text else ())
            common = sorted(counts, key=lambda name: (-counts[name], name))
            numbers = np.zeros(0) if is_text else values[~np.isnan(values)]
            encoding.categories.append(common or ([""] if is_text else []))
            encoding.counts.append([counts[name] for name in common] or ([1] if is_text else []))
            encoding.medians.append(float(np.median(numbers)) if len(numbers) else 0.0)
            encoding.sds.append(float(np.sort(numbers).std()) if len(numbers) else 0.0)
        width = len(encoding.encoded_names)
        advice = f"List columns with very many categories under {setting('drop')}."
        limits.check(width, limits.TABLE_COLUMNS, "columns, with one for each category,", advice)
        limits.check(width * len(features[0]), limits.TABLE_CELLS, "cells, likewise,", advice)
        return encoding

    def to_tree(self) -> dict[str, Any]:
        """As the store takes it."""
        return asdict(self)

    @property
    def has_categories(self) -> bool:
        """Whether any feature is a category."""
        return any(self.categories)

    @property
    def names_by_feature(self) -> list[list[str]]:
        """The encoded columns of each feature: its own name, or `name=category` for each."""
        return [
            [f"{name}={category}" for category in categories[1:] or categories] or [name]
            for name, categories in zip(self.names, self.categories, strict=True)
        ]

    @property
    def encoded_names(self) -> list[str]:
        """The names of all encoded columns."""
        return [name for names in self.names_by_feature for name in names]

    @property
    def is_indicator(self) -> Array:
        """Which encoded columns belong to categories."""
        widths = list(map(len, self.names_by_feature))
        return np.repeat(list(map(bool, self.categories)), widths)

    def encode(self, features: list[Array]) -> tuple[Array, Array]:
        """Rows of numbers (N, d), and how many of each row's categories are unseen, (N,).

        A gap gets the median or the commonest category. An unseen category gets each indicator's
        training mean, which favours no class.
        """
        columns, unseen = [], np.zeros(len(features[0]), int)
        for j, values in enumerate(features):
            if not self.categories[j]:
                columns.append(np.where(np.isnan(values), self.medians[j], values))
                continue
            codes = self._codes(j, values)
            shares = np.array(self.counts[j]) / sum(self.counts[j])
            choices = np.vstack([np.eye(len(shares)), shares])
            columns.append(choices[codes, min(1, len(shares) - 1) :])
            unseen += codes < 0
        return np.column_stack(columns), unseen

    def decode(self, x: Array) -> list[Array]:
        """The features of (N, d) encoded rows. A category is the one with the largest indicator."""
        features = []
        for categories, part in zip(self.categories, self.split(x), strict=True):
            if categories:
                scores = np.column_stack([1 - part.sum(axis=1), part])[:, : len(categories)]
                features.append(np.array(categories, dtype=object)[scores.argmax(axis=1)])
            else:
                features.append(part[:, 0])
        return features

    def split(self, x: Array) -> list[Array]:
        """(N, d) encoded rows as one block of columns for each feature."""
        return np.hsplit(x, np.cumsum(list(map(len, self.names_by_feature)))[:-1])

    def _codes(self, j: int, words: Array) -> Array:
        """Each word's place among the categories, or −1. Letter case counts only if it must."""
        places = {name: i for i, name in enumerate(self.categories[j])} | {"": 0}
        spellings = Counter(name.casefold() for name in places)
        folded = {n.casefold(): i for n, i in places.items() if spellings[n.casefold()] == 1}
        codes = {word: places.get(word, folded.get(word.casefold(), -1)) for word in set(words)}
        if unseen := sorted(repr(word) for word, code in codes.items() if code < 0):
            warn(
                f"column {self.names[j]!r} has categories that no training row has: "
                f"{listing(unseen)}. They count as an average of the known ones."
            )
        return np.array([codes[word] for word in words], int)
