"""Statistics over splits."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from gauss_cli.core.numerics import Array


def over_splits(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Group rows by `keys`, and give each other column's mean and, as COLUMN_sd, its sample sd."""
    groups = rows.groupby(keys, sort=False)
    means = groups.mean()
    sds = groups.std()
    columns: dict[str, pd.Series] = {}
    for name in means:
        columns |= {name: means[name], f"{name}_sd": sds[name]}
    return pd.DataFrame(columns | {"splits": groups.size()}).reset_index()


@dataclass(frozen=True)
class Paired:
    """A mean difference, the half-width of its 95% interval, and its two-sided t-test."""

    mean: float
    margin: float = np.nan
    t: float = np.nan
    p_value: float = np.nan

    @property
    def is_significant(self) -> bool:
        """Whether the 95% interval excludes 0."""
        return abs(self.mean) > self.margin

    def is_within(self, tolerance: float) -> bool:
        """Whether the whole 95% interval is within `tolerance` of 0, which shows equivalence."""
        return abs(self.mean) + self.margin <= tolerance

    def interval(self, digits: int) -> str:
        """The 95% interval as text, such as "-0.12 to +0.34"."""
        return f"{self.mean - self.margin:+z.{digits}f} to {self.mean + self.margin:+z.{digits}f}"


def paired(differences: Array, overlap: float = 0.0, groups: int | None = None) -> Paired:
    """A paired t-test of (J,) differences, with (1/J + overlap) s² as the variance of the mean.

    Nadeau & Bengio's correction for splits of one sample has overlap = test rows / training rows.
    With few `groups`, the degrees of freedom are limited by their number.
    """
    count = len(differences)
    mean = float(np.mean(differences))
    if count < 2 or np.isnan(overlap):
        return Paired(mean)
    error = float(np.sqrt((1 / count + overlap) * np.var(differences, ddof=1)))
    if error == 0:
        return Paired(mean, 0.0)
    t = mean / error
    degrees_of_freedom = min(count, groups or count) - 1
    return Paired(
        mean, stdtrit(degrees_of_freedom, 0.975) * error, t, 2 * stdtr(degrees_of_freedom, -abs(t))
    )


@dataclass(frozen=True)
class Evidence:
    """A metric's `values` for a paired test: one per split, or one per image with `weights`.

    If values are comparable only on the same test rows, `tested` has a digest of those for each
    split.
    """

    values: pd.Series
    overlap: float = 0.0
    groups: int | None = None
    weights: pd.Series | None = None
    tested: dict[int, str] = field(default_factory=dict)

    def compares_with(self, other: "Evidence") -> bool:
        """Whether the values that both have come from the same test rows."""
        if self.weights is not None:
            # An image's value is a mean over all splits.
            return self.tested == other.tested
        return all(other.tested.get(split, rows) == rows for split, rows in self.tested.items())

    def minus(self, other: "Evidence") -> Paired:
        """A paired t-test of the difference from `other`, over the splits or images in both.

        Over m images with normalized weights w, the variance of the mean is s² Σ w².
        """
        differences = (self.values - other.values).dropna()
        if differences.empty:
            return Paired(np.nan)
        if self.weights is None:
            return paired(differences.to_numpy(), self.overlap, self.groups)
        weights = (
            self.weights[differences.index] / self.weights[differences.index].sum()
        ).to_numpy()
        centred = differences.to_numpy() - differences.mean() + weights @ differences
        return paired(centred, overlap=weights @ weights - 1 / len(weights))
