"""The types of columns. Each takes what was read to cells, and cells back to what users see.

A cell is one float: a number, a date's days or seconds, or a category's place. A gap is NaN, and a
category that training never saw is −1. Models other than `masked` get cells coded without gaps.
"""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array, summary
from gauss_cli.tables import dates
from gauss_cli.tables.formats.sheet import category_name

UNSEEN = -1
TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], True)
TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0"], False)


@dataclass(frozen=True)
class Number:
    """Its `median` fills its gaps, and the scale of new rows is checked against its `sd`.

    Samples keep to its training `range`, and to the `decimals` that all its values had, if any.
    Its `counts` are the training rows below, at and between its `marks`, which are quantiles.
    Its `atoms` are the values that have a probability of their own, with the CDF around each.
    Older files don't have those.
    """

    type: ClassVar = "number"

    name: str
    median: float = 0.0
    sd: float = 0.0
    range: list[float] | None = None
    decimals: int | None = None
    has_gaps: bool = False
    marks: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    atoms: list[list[float]] | None = None

    @classmethod
    def fit(cls, name: str, values: Array) -> Self:
        """From (N,) floats, with NaN for gaps."""
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(name, has_gaps=True)
        return cls(name, has_gaps=len(present) < len(values), **summary.summary_of(present))

    @property
    def usual_spread(self) -> float:
        """Its sd, or the range of its inner marks where a long tail makes that the smaller."""
        return min(self.sd, self.marks[-2] - self.marks[1]) if len(self.marks) > 3 else self.sd

    def tally(self, cells: Array) -> Array:
        """The `counts` of other (N,) cells, without their gaps."""
        return summary.tally(cells[~np.isnan(cells)], self.marks)

    @property
    def details(self) -> str:
        """A few words on its training values."""
        if self.range is None:
            return f"median {self.median:.4g}, sd {self.sd:.4g}"
        low, high = self.range
        spread = f"{low:.8g} to {high:.8g}, median {self.median:.8g}"
        return spread if low < high else f"only {low:.8g}"

    @property
    def coded_names(self) -> list[str]:
        """Its name, since a number stays one column."""
        return [self.name]

    def cells(self, values: Array) -> Array:
        """From the (N,) values that were read, of which a 0.30000000000000004 may mean 0.3."""
        if self.decimals is None:
            return values
        rounded = self.rounded(values)
        noise = summary.FLOAT_NOISE * max(map(abs, self.range or [0]))
        return np.where(np.abs(rounded - values) <= noise, rounded, values)

    def parse(self, text: str) -> float:
        """The cell that a user typed, or NaN if it is none."""
        try:
            return float(text)
        except ValueError:
            return np.nan

    def encode(self, cells: Array) -> Array:
        """The values (N,) without gaps."""
        return np.where(np.isnan(cells), self.median, cells)

    def decode(self, coded: Array) -> Array:
        """The (N,) cells of an (N, 1) block."""
        return coded[:, 0]

    def rounded(self, cells: Array) -> Array:
        """With the decimals of training."""
        return cells if self.decimals is None else cells.round(self.decimals) + 0.0

    def on_atoms(self, cells: Array, levels: Array) -> Array:
        """The (N,) cells, with an atom in place of each whose level of the CDF is that atom's."""
        for value, before, after in self.atoms or ():
            cells = np.where((before <= levels) & (levels < after), value, cells)
        return cells

    def admits(self, cells: Array) -> Array:
        """Which (N,) cells are in its range, and among its values if all of those are atoms."""
        values, befores, afters = np.reshape(self.atoms or [], (-1, 3)).T
        if np.isclose((afters - befores).sum(), 1):
            return np.isin(cells, values)
        low, high = self.range or (-np.inf, np.inf)
        return (low <= cells) & (cells <= high)

    def typed(self, cells: Array) -> pa.Array:
        """In a type that Parquet and data frames keep, with nulls for gaps."""
        return pa.array(cells, from_pandas=True)

    def spelled(self, cells: Array) -> pa.Array:
        """For a text file, as the training table had them."""
        return self.typed(cells)


class Integer(Number):
    """Whole numbers."""

    type: ClassVar = "integer"

    def typed(self, cells: Array) -> pa.Array:
        """int64."""
        return super().typed(cells.round().clip(-(2**62), 2**62)).cast(pa.int64(), safe=False)


@dataclass(frozen=True)
class Date(Number):
    """Its cells count from 1970 in a `unit` of seconds: days, if training had no times of day."""

    type: ClassVar = "date"

    spelling: str = dates.ISO_DAY
    unit: int = dates.DAY

    @classmethod
    def of(cls, name: str, seconds: Array, spelling: str) -> Self:
        """From (N,) seconds, with NaN for gaps."""
        unit = next((unit for unit in (dates.DAY, 60) if not (seconds % unit > 0).any()), 1)
        return cls(**asdict(Number.fit(name, seconds / unit)), spelling=spelling, unit=unit)

    @property
    def details(self) -> str:
        """Its first and last dates."""
        return " to ".join(self.spelled(np.array(self.range or [])).to_pylist())

    def cells(self, values: Array) -> Array:
        """From (N,) seconds."""
        return values / self.unit

    def parse(self, text: str) -> float:
        """The cell of a date in its own spelling or in ISO's, or NaN."""
        seconds = dates.seconds_of(text, self.spelling)
        return np.nan if seconds is None else seconds / self.unit

    def typed(self, cells: Array) -> pa.Array:
        """Dates, or timestamps."""
        microseconds = pa.array(self._seconds(cells) * 1e6 // 1, from_pandas=True)
        moments = microseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
        return moments.cast(pa.date32()) if self.unit == dates.DAY else moments

    def spelled(self, cells: Array) -> pa.Array:
        """In the training table's spelling."""
        distinct, places = np.unique(self._seconds(cells), return_inverse=True)
        texts = [None if np.isnan(s) else dates.spelled(s, self.spelling) for s in distinct]
        return pa.array(texts, pa.string()).take(places)

    def _seconds(self, cells: Array) -> Array:
        return (self.rounded(cells) * self.unit).clip(dates.FIRST, dates.LAST)


@dataclass(frozen=True)
class Category:
    """Its `categories`, the commonest first, with their `counts` among the training rows.

    K categories are coded as K − 1 indicators, since K would sum to 1. The commonest has none.
    """

    type: ClassVar = "category"

    name: str
    categories: list[str]
    counts: list[int]
    has_gaps: bool = False

    @classmethod
    def fit(cls, name: str, words: Array) -> Self:
        """From (N,) words, with an empty one for each gap."""
        counts = Counter(words[words != ""].tolist()) or Counter([""])
        common = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(name, common, [counts[word] for word in common], bool((words == "").any()))

    def tally(self, cells: Array) -> Array:
        """The `counts` of other (N,) cells without their gaps, and last that of unseen ones."""
        size = len(self.categories) + 1
        return np.bincount(cells[~np.isnan(cells)].astype(int) % size, minlength=size)

    @property
    def details(self) -> str:
        """The commonest categories."""
        return listing(self.categories, most=5)

    @property
    def coded_names(self) -> list[str]:
        """`name=category` for each indicator."""
        return [f"{self.name}={category}" for category in self.categories[self._indicators]]

    def cells(self, values: Array) -> Array:
        """From the (N,) words that were read."""
        words = values.tolist()
        places = {word: self._place(word) for word in set(words)}
        if unseen := sorted(repr(word) for word, place in places.items() if place == UNSEEN):
            warn(
                f"column {self.name!r} has categories that no training row has: "
                f"{listing(unseen)}. They count as an average of the known ones."
            )
        return np.fromiter(map(places.__getitem__, words), float, len(words))

    def parse(self, text: str) -> float:
        """The cell that a user typed, or NaN if it is none."""
        place = self._place(category_name(text))
        return np.nan if place == UNSEEN else place

    def encode(self, cells: Array) -> Array:
        """The indicators (N, K − 1).

        A gap gets the commonest category. An unseen one gets each indicator's training mean, which
        favours no class.
        """
        shares = np.array(self.counts) / sum(self.counts)
        known_then_unseen = np.vstack([np.eye(len(shares)), shares])
        return known_then_unseen[np.nan_to_num(cells).astype(int), self._indicators]

    def decode(self, coded: Array) -> Array:
        """The (N,) cells with the largest indicators."""
        with_commonest = np.column_stack([1 - coded.sum(axis=1), coded])[:, : len(self.categories)]
        return with_commonest.argmax(axis=1).astype(float)

    def typed(self, cells: Array) -> pa.Array:
        """In a type that Parquet and data frames keep, with nulls for gaps."""
        return self.spelled(cells)

    def spelled(self, cells: Array) -> pa.Array:
        """As the training table had them."""
        return self._texts.take(_as_places(cells))

    @property
    def _indicators(self) -> slice:
        """A lone category keeps its indicator, so that the column has a place."""
        return slice(1 if len(self.categories) > 1 else 0, None)

    @cached_property
    def _texts(self) -> pa.Array:
        return pa.array(self.categories, pa.string())

    @cached_property
    def _places(self) -> tuple[dict[str, float], dict[str, float]]:
        """By the exact word, and by its folded form where that leaves no doubt."""
        exact: dict[str, float] = {word: i for i, word in enumerate(self.categories)}
        spellings = Counter(map(self._folded, exact))
        folded = {self._folded(w): i for w, i in exact.items() if spellings[self._folded(w)] == 1}
        return exact | {"": np.nan}, folded

    def _place(self, word: str) -> float:
        exact, folded = self._places
        return exact[word] if word in exact else folded.get(self._folded(word), UNSEEN)

    @staticmethod
    def _folded(word: str) -> str:
        return word.casefold()


class Boolean(Category):
    """True and false, each under its commonest spelling."""

    type: ClassVar = "boolean"

    @classmethod
    def fit(cls, name: str, words: Array) -> Self:
        """From (N,) words such as TRUE, no or 1."""
        spellings = Category.fit(name, words)
        if odd := [
            repr(word) for word in spellings.categories if word.lower() not in ["", *TRUTHS]
        ]:
            raise InputError(
                f"column {name!r} has cells that are neither true nor false: {listing(odd)}. "
                f"Correct them, or set {setting('types', {name: Category.type})}."
            )
        commonest = {cls._folded(word): word for word in reversed(spellings.categories)}
        merged = {word: commonest[cls._folded(word)] for word in spellings.categories}
        return super().fit(name, np.array([merged.get(word, "") for word in words], object))

    def typed(self, cells: Array) -> pa.Array:
        """Truth values."""
        truths = [TRUTHS.get(word.lower()) for word in self.categories]
        return pa.array(truths, pa.bool_()).take(_as_places(cells))

    @staticmethod
    def _folded(word: str) -> str:
        return str(TRUTHS.get(word.lower(), word))


@dataclass(frozen=True)
class Classes(Category):
    """A label column. `labels` (C,) are its classes in their own type, after any were `renamed`."""

    labels: Array = field(kw_only=True)
    renamed: dict[str, str] = field(kw_only=True)

    def _place(self, word: str) -> float:
        return super()._place(self.renamed.get(word, word))

    def typed(self, cells: Array) -> pa.Array:
        """In the label's own type."""
        return pa.array(self.labels).take(_as_places(cells))


Column = Number | Category
TYPES: dict[str, type[Column]] = {k.type: k for k in (Number, Integer, Date, Category, Boolean)}


def fit_column(name: str, kind: str, values: Array) -> Column:
    """From the (N,) values that were read, and from what reading knew of their type."""
    kind, _, spelling = kind.partition(":")
    if spelling:
        return Date.of(name, values, spelling)
    if kind in (Category.type, Boolean.type):
        return TYPES[kind].fit(name, values)
    if kind == Integer.type and (values % 1 > 0).any():
        fractions = values[values % 1 > 0]
        raise InputError(
            f"column {name!r} is to hold integers, but has {fractions[0]:g}. Correct that, or set "
            f"{setting('types', {name: Number.type})}."
        )
    number = Number.fit(name, values)
    if kind == Number.type:
        return replace(number, decimals=number.decimals or None)
    return Integer(**asdict(number)) if kind or number.decimals == 0 else number


def _as_places(cells: Array) -> pa.Array:
    return pa.array(np.nan_to_num(cells).astype(int), mask=~(cells >= 0))
