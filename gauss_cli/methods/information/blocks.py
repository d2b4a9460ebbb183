"""Finds dependence between rows, and puts dependent rows into blocks that are held out together.

A model that has seen a row's neighbour in time, its copy or its subject's other rows can memorise
it. Such rows also carry less evidence than independent ones.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import stdtr, stdtrit

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.sorting import is_only_sorted
from gauss_cli.methods.information.variables import (
    Side,
    Variable,
    combinations_of,
    on_side,
    standardized,
)

# Below this design effect, rows are treated as independent.
MIN_DESIGN_EFFECT = 1.2
# A run of successive rows is this many design effects long, but there are at least MIN_RUNS runs.
RUN_LENGTH = 4
MIN_RUNS = 6
# With this many groups, the groups are the blocks, whether or not their rows resemble each other.
MANY_GROUPS = 12
MIN_BLOCKS = 3
MAX_TAPERED_LAGS = 100
# Series that are interleaved in one table show their autocorrelation only at later lags.
EARLY_LAGS = 12
# Only this many of a side's features, those with the most autocorrelation, are compared.
MAX_FEATURES = 8
MIN_COPIED_ROWS = 5


class Cause(StrEnum):
    """Why rows are not independent."""

    NONE = "none"
    SERIES = "series"
    GROUPS = "groups"
    COPIES = "copies"


@dataclass(frozen=True)
class Blocks:
    """A division of the rows into blocks that are nearly independent of each other.

    Attributes:
        labels: Each row's block (N,), numbered so that dealing them in turn gives even folds.
        design_effect: The number of rows that carry as much evidence as one independent row.
        groups: Each row's group (N,), if there are groups or copies.
        lost_fraction: The fraction of the degrees of freedom that a regression has used up.
    """

    labels: Array
    design_effect: float = 1.0
    cause: Cause = Cause.NONE
    groups: Array | None = None
    lost_fraction: float = 0.0

    @property
    def count(self) -> int:
        """The number of blocks."""
        return int(self.labels.max()) + 1

    @property
    def independent_rows(self) -> float:
        """The effective sample size: how many independent rows would carry as much evidence."""
        return len(self.labels) / self.design_effect

    def folds(self, count: int) -> Array:
        """Deal whole blocks to at most `count` folds. Returns each row's fold, (N,)."""
        return self.labels % count

    def standard_error(self, values: Array) -> float:
        """The cluster-robust standard error of the mean of (N,) values."""
        sums = np.bincount(self.labels, values - values.mean())
        variance = (sums**2).sum() * self.count / (self.count - 1) / (1 - self.lost_fraction)
        return float(np.sqrt(variance) / len(values))

    @property
    def degrees_of_freedom(self) -> float:
        """The degrees of freedom of `standard_error`. Uneven blocks have fewer."""
        return max(len(self.labels) ** 2 / float((np.bincount(self.labels) ** 2).sum()) - 1, 1)

    def margin(self, values: Array) -> float:
        """Half the width of the 95% t interval for the mean of (N,) values."""
        return float(stdtrit(self.degrees_of_freedom, 0.975) * self.standard_error(values))

    def p_value(self, log_ratios: Array) -> float:
        """The one-sided p-value of the hypothesis that (N,) log-likelihood ratios have mean 0.

        Under independence, their variance is about twice the size of their mean. The sample's can
        be far smaller if a rare combination of categories happens not to occur.
        """
        mean = log_ratios.mean()
        error = max(self.standard_error(log_ratios), np.sqrt(2 * abs(mean) / self.independent_rows))
        return float(stdtr(self.degrees_of_freedom, -mean / (error + 1e-12)))


def find_blocks(
    variables: list[Variable], groups: Array | None, rng: np.random.Generator
) -> Blocks:
    """Choose the blocks for rows that are in time order, within any (N,) `groups`."""
    rows = len(variables[0].levels)
    sides = [on_side(variables, side) for side in (Side.X, Side.Y)]
    x, y = map(_levels_and_spreads, sides)
    serial = float(serial_effects(x, y).max())
    if serial >= MIN_DESIGN_EFFECT and is_only_sorted(variables, *map(_levels, sides)):
        serial = 1.0
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        between = float(group_effects(x, y, groups).max())
        effect = max(serial, between)
        count = groups.max() + 1
        groups_differ = between >= max(2, serial / 2)
        if count >= MANY_GROUPS or (count >= MIN_BLOCKS and groups_differ):
            return Blocks(_by_size(groups, rng), effect, Cause.GROUPS, groups)
        # Two groups that differ are only two observations, however many rows they have.
        serial = rows / 2 if groups_differ else effect
    if serial >= MIN_DESIGN_EFFECT:
        cause = Cause.GROUPS if groups is not None and groups_differ else Cause.SERIES
        return Blocks(runs_of(rows, serial), serial, cause, groups)
    return Blocks(rng.permutation(rows), serial)


def runs_of(rows: int, design_effect: float) -> Array:
    """Divide a series into runs that are nearly independent. Returns each row's run, (N,)."""
    count = max(int(rows / (RUN_LENGTH * design_effect)), MIN_RUNS)
    return np.arange(rows) * count // rows


def find_copies(variables: list[Variable]) -> Array | None:
    """Number the sets of identical rows (N,), if they repeat more than their values can explain.

    The rows of a discrete table repeat by chance, and so do those on a point mass such as (0, 0).
    """
    copies = combinations_of(variables)
    sizes = np.bincount(copies)
    is_copied = (sizes > 1) & (sizes <= len(copies) / 20)
    numbers = [v for v in variables if not v.is_category and not v.is_date]
    is_continuous = any(
        v.count >= 0.9 * len(sizes) and ((v.values % 1).any() or np.ptp(v.values) > 10 * v.count)
        for v in numbers
    )
    if is_copied.sum() < MIN_COPIED_ROWS or not is_continuous:
        return None
    singles = len(sizes) + np.arange(len(copies))
    return np.unique(np.where(is_copied[copies], copies, singles), return_inverse=True)[1]


def with_copies(blocks: Blocks, copies: Array | None, rng: np.random.Generator) -> Blocks:
    """Make each set of (N,) `copies` a block, unless the rows are in larger blocks already."""
    if copies is None or blocks.cause is Cause.GROUPS:
        return blocks
    copies = np.unique(copies, return_inverse=True)[1]
    effect = float(np.bincount(copies)[copies].mean())
    # Adjacent copies look like a series, with a design effect no larger than that of the copies.
    if effect < MIN_DESIGN_EFFECT or blocks.design_effect > 1.5 * effect:
        return blocks
    return Blocks(_by_size(copies, rng), effect, Cause.COPIES, copies)


def serial_effects(x: Array, y: Array) -> Array:
    """Bartlett's factor τ = 1 + 2 Σₖ ρₓ(k) ρᵧ(k) for each pair of features, (a, b).

    x (N, a) and y (N, b) are standardized. Under independence, their correlation has the variance
    τ / N. The sum stops at its first term that isn't positive. That is too soon for oscillations,
    so a tapered sum over a fixed number of lags is used if it is larger.
    """
    of_x = _autocorrelations(x)
    of_y = _autocorrelations(y)
    taper = np.cos(np.linspace(0, np.pi / 2, min(len(x) // 10, MAX_TAPERED_LAGS))) ** 2
    sums = (of_x[: len(taper)].T * taper) @ of_y[: len(taper)]
    for i in np.flatnonzero(of_x[0]):
        products = of_x[:, [i]] * of_y
        leading = np.sum(products, axis=0, where=np.logical_and.accumulate(products > 0))
        sums[i] = np.maximum(sums[i], leading)
    return 1 + 2 * sums.clip(0)


def group_effects(x: Array, y: Array, groups: Array) -> Array:
    """Moulton's factor 1 + (m − 1) rₓ rᵧ for each pair of standardized features, (a, b).

    m is the mean size of a row's group, and r a feature's intraclass correlation.
    """
    sizes = np.bincount(groups)
    pairs = max(int(sizes @ (sizes - 1)), 1)
    of_x, of_y = (
        np.array([(np.bincount(groups, f) ** 2).sum() - f @ f for f in side.T]).clip(0) / pairs
        for side in (x, y)
    )
    return 1 + pairs / len(groups) * np.outer(of_x, of_y)


def _autocorrelations(features: Array) -> Array:
    """The autocorrelations (N / 2, k) from lag 1 on, or 0 if no early one is significant."""
    rows = len(features)
    correlations = np.zeros((rows // 2, features.shape[1]))
    length = next_fast_len(2 * rows, real=True)
    for j in np.flatnonzero(_memory(features) > 3 / np.sqrt(rows)):
        power = np.abs(rfft(features[:, j], length)) ** 2
        correlations[:, j] = irfft(power, length)[1 : rows // 2 + 1] / rows
    return correlations


def _memory(features: Array) -> Array:
    """Each standardized feature's largest absolute autocorrelation at an early lag, (k,)."""
    lags = range(1, min(EARLY_LAGS, len(features) // 3) + 1)
    sums = [np.einsum("nk,nk->k", features[lag:], features[:-lag]) for lag in lags]
    return np.abs(sums).max(axis=0) / len(features)


def _levels(variables: list[Variable]) -> Array:
    """A side's linear features, (N, k)."""
    return _slowest([variable.linear_features() for variable in variables])


def _levels_and_spreads(variables: list[Variable]) -> Array:
    """A side's linear features and their squares, (N, k), since a variance can drift too."""
    squares = [v.scores[:, None] ** 2 for v in variables if not v.is_unordered]
    return _slowest([_levels(variables), *squares])


def _slowest(blocks: list[Array]) -> Array:
    """Standardize some blocks of features, and keep those with the most autocorrelation."""
    features = standardized(np.hstack(blocks))
    return features[:, np.argsort(-_memory(features), kind="stable")[:MAX_FEATURES]]


def _by_size(groups: Array, rng: np.random.Generator) -> Array:
    """Renumber (N,) groups from the largest to the smallest, with ties in random order."""
    sizes = np.bincount(groups)
    return np.argsort(rng.random(len(sizes)) - sizes).argsort()[groups]
