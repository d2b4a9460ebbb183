"""Descriptions of the relations that a model found in a table. Columns are given by index."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SumRelation:
    """The `added` columns minus the `subtracted` ones are 0, or stay within `limits`.

    Attributes:
        exact_fraction: The fraction of the training rows in which the difference is exactly 0.
        unit: If the columns are dates, the seconds that a difference of 1 stands for. Else 0.
    """

    added: list[int]
    subtracted: list[int]
    exact_fraction: float
    limits: tuple[float, float]
    unit: int


@dataclass(frozen=True)
class Slope:
    """A regression coefficient: per unit of a numeric `column`, or per day of a date."""

    column: int
    value: float
    is_per_day: bool


@dataclass(frozen=True)
class TrendRelation:
    """A linear regression of the `dependent` column.

    Each of the `effects` is a categorical column with None, or a date column with the name of a
    calendar feature.
    """

    dependent: int
    slopes: list[Slope]
    effects: list[tuple[int, str | None]]


@dataclass(frozen=True)
class OrderRelation:
    """The `lower` column exceeds the `upper` one in no training row."""

    lower: int
    upper: int


LearnedRelation = SumRelation | TrendRelation | OrderRelation
