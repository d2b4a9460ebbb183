"""Searches a table for linear relations with small residuals, and for order constraints."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import number_bins
from gauss_cli.methods.masked.calendar import CalendarPart
from gauss_cli.methods.masked.relations import Relation
from gauss_cli.methods.masked.timeline import TimeColumn
from gauss_cli.methods.masked.trend import fitted, linear_part

SEARCHED_ROWS = 2000
MAX_RESIDUALS = 20
MAX_TERMS = 12
# A term joins a sum if it leaves less than this fraction of the sum of squares.
MAX_REMAINING_FRACTION = 0.99
# A residual must save this many nats per row, or NEARLY_ALL of its column's entropy.
NATS = 2.0
TARGET_NATS = 0.4
NEARLY_ALL = 0.8
# The total saving over all rows must be this large, to rule out chance.
EVIDENCE_NATS = 20
# The bonus for a positive residual, such as end − start, and the cost of each term in a sum.
SIMPLICITY_NATS = 0.1
# Entropies are measured at a resolution of this fraction of a column's range.
RESOLUTION = 1e-4
# A column that is not the target gets a trend only if less of its variance is unexplained.
UNEXPLAINED = 0.01
MAX_TREND_COLUMNS = 50
# A trend in time needs this fraction of its residual's variance, and may cost this many nats.
MIN_TREND_VARIANCE = 0.03
MAX_TREND_COST = 0.1
# An order counts only if shuffled columns would violate it in this fraction and number of rows.
OVERLAP = 0.05
OVERLAP_ROWS = 12
MAX_ORDERS = 100


@dataclass(frozen=True)
class ScoredRelation:
    """A candidate relation, with the score by which candidates are ranked."""

    relation: Relation
    score: float


def find_residuals(
    rows: TypedRows, parts: Sequence[CalendarPart], times: Sequence[TimeColumn]
) -> list[Relation]:
    """Greedily select the relations whose residuals the model will use, from shuffled rows.

    A column is the dependent column of at most one relation, and the dependencies have no cycle.
    """
    search = ResidualSearch(rows, parts, times)
    features = set(range(rows.cells.shape[1] - rows.has_outcome))
    # For each column, itself and the columns that depend on it.
    descendants = {j: {j} for j in range(rows.cells.shape[1])}
    candidates = {j: search.best(j, features - descendants[j]) for j in search.numbers}
    relations: list[Relation] = []
    while len(relations) < MAX_RESIDUALS and (found := list(filter(None, candidates.values()))):
        relation = max(found, key=lambda candidate: candidate.score).relation
        dependent = relation.dependent
        if descendants[dependent].isdisjoint(relation.source_columns[1:]):
            relations.append(relation)
            del candidates[dependent]
            for dependents in descendants.values():
                if not dependents.isdisjoint(relation.source_columns):
                    dependents |= descendants[dependent]
        else:
            candidates[dependent] = search.best(dependent, features - descendants[dependent])

    independent = features - {relation.dependent for relation in relations}
    if independent.isdisjoint(search.time_columns):
        return relations
    numbers = [j for j in search.numbers if j in independent and j not in rows.units]
    trends = (
        search.trend_in_time(j, independent - descendants[j])
        for j in numbers[:MAX_TREND_COLUMNS]
        if j not in search.time_columns
    )
    return [*relations, *islice(filter(None, trends), MAX_RESIDUALS - len(relations))]


class ResidualSearch:
    """Finds each column's best linear relation to the others, on a subsample of the rows."""

    def __init__(
        self, rows: TypedRows, parts: Sequence[CalendarPart], times: Sequence[TimeColumn]
    ) -> None:
        self.rows = rows
        self.parts = parts
        self.times = times
        self.time_columns = {time.column for time in times}
        self.some = replace(rows, cells=rows.cells[:SEARCHED_ROWS])
        self.numbers = _numbers(rows)
        self.inliers = np.full(self.some.cells.shape, np.nan)
        for j in self.numbers:
            self.inliers[:, j] = _centred_inliers(self.some.cells[:, j])
        self.are_known = (~np.isnan(self.inliers)).astype(float)
        self.centred = np.nan_to_num(self.inliers)
        self.squares = self.centred**2
        self.has_trend = self._nearly_linear()

    def best(self, dependent: int, allowed: Collection[int]) -> ScoredRelation | None:
        """The best relation of a column to `allowed` ones, or None if none saves enough entropy."""
        is_target = self.rows.has_outcome and dependent == self.rows.cells.shape[1] - 1
        min_nats = TARGET_NATS if is_target else NATS
        tried = self._sums(dependent, allowed)
        if is_target or dependent in self.has_trend:
            trend = linear_part(self.rows, dependent, sorted(allowed), self.parts, self.times)
            tried += [trend] if trend else []
        if dependent in self.time_columns:
            # A time may follow another date, but not a number that happens to grow with it.
            tried = [r for r in tried if not self.rows.units.keys().isdisjoint(r.columns[1:])]
        found = []
        for relation in tried:
            if saved := self._entropy_saved(relation, dependent, min_nats):
                # To replace a sum, a trend must save that much entropy again.
                bonus = min_nats + self._simplicity_bonus(relation) if relation.is_sum else 0
                found.append(ScoredRelation(relation, saved + bonus))
        if not found:
            return None
        best = max(found, key=lambda candidate: candidate.score)
        others = (
            bool(self._entropy_saved(best.relation, j, NATS)) for j in best.relation.columns[1:]
        )
        return replace(best, relation=replace(best.relation, narrows=(True, *others)))

    def trend_in_time(self, dependent: int, allowed: Collection[int]) -> Relation | None:
        """A column's regression on the time and the categories, if it has a sizeable trend.

        Its residual need not save entropy, since later rows would otherwise leave the range.
        """
        terms = [j for j in sorted(allowed) if j in self.time_columns or self.rows.is_category[j]]
        relation = linear_part(self.some, dependent, terms, self.parts, self.times)
        if relation is None or len(relation.columns) == 1:
            return None
        relation = fitted(relation, self.rows.cells)
        cells = self.some.cells[~np.isnan(relation.of(self.some.cells))]
        trend = cells[:, relation.columns[1:]] @ relation.slopes[1:]
        if len(cells) < 2 or trend.var() < MIN_TREND_VARIANCE * relation.of(cells).var():
            return None
        # Subtracting a trend would blur the point masses of counts or ratings.
        before, after = self._entropies(cells[:, dependent], relation.of(cells), dependent)
        return replace(relation, narrows=(True,)) if after < before + MAX_TREND_COST else None

    def _sums(self, dependent: int, allowed: Collection[int]) -> list[Relation]:
        """The sums along a greedy search that adds or removes one ±1 term at a time."""
        sizes = _unit_ratios(self.rows, dependent)
        sizes[[j not in allowed for j in range(len(sizes))]] = 0
        slopes = np.zeros(len(sizes))
        sums = []
        for _ in range(MAX_TERMS):
            terms = np.flatnonzero(slopes)
            residuals = self.inliers[:, dependent] + self.inliers[:, terms] @ slopes[terms]
            is_known = ~np.isnan(residuals)
            residuals = np.nan_to_num(residuals)
            products = sizes * (residuals @ self.centred)
            changes = sizes**2 * (is_known @ self.squares) - 2 * np.abs(products)
            totals = residuals**2 @ self.are_known
            remaining = 1 + changes.clip(max=0) / np.where(totals > 0, totals, 1)
            remaining[slopes * products < 0] = 1
            j = remaining.argmin()
            if not remaining[j] < MAX_REMAINING_FRACTION:
                break
            slopes[j] -= np.sign(products[j]) * sizes[j]
            terms = np.flatnonzero(slopes)
            relation = Relation(
                np.r_[dependent, terms], np.r_[1, slopes[terms]], self.rows.decimals[dependent]
            )
            sums.append(relation)
        return sums

    def _simplicity_bonus(self, relation: Relation) -> float:
        """A bonus in nats for positive residuals, few terms, and not mixing dates with numbers."""
        is_positive = np.nanmedian(relation.of(self.some.cells)) >= 0
        unlike = sum(
            not _are_alike(self.rows, j, relation.dependent) for j in relation.source_columns
        )
        return (
            SIMPLICITY_NATS * (int(is_positive) - len(relation.source_columns[1:])) - NATS * unlike
        )

    def _entropy_saved(self, relation: Relation, j: int, min_nats: float) -> float:
        """Entropy of column j minus entropy of the residual, in nats per row. 0 if small."""
        residuals = relation.of(self.some.cells) / abs(relation.slope(j))
        values = self.some.cells[~np.isnan(residuals), j]
        residuals = residuals[~np.isnan(residuals)]
        if len(values) < 2 or not np.ptp(values) or _spread(residuals) > _spread(values) / 2:
            return 0
        column_entropy, residual_entropy = self._entropies(values, residuals, j)
        saved = column_entropy - residual_entropy
        is_large = saved >= min(min_nats, NEARLY_ALL * column_entropy)
        return saved if is_large and saved * len(values) >= EVIDENCE_NATS else 0

    def _entropies(self, values: Array, residuals: Array, j: int) -> tuple[float, float]:
        """The entropies of column j's (N,) values and of their residuals, at one resolution."""
        decimals = self.rows.decimals[j]
        step = 0 if decimals is None else 10.0**-decimals
        width = max(step, RESOLUTION * np.ptp(values))
        rounded = residuals if decimals is None else residuals.round(decimals)
        return _cross_entropy(values, decimals, width), _cross_entropy(rounded, decimals, width)

    def _nearly_linear(self) -> list[int]:
        """The numeric columns that are almost linear in the others, by the inverse correlations."""
        if len(self.numbers) > min(MAX_TREND_COLUMNS, len(self.inliers) / 3):
            return []
        x = self.centred[:, self.numbers]
        x = x / np.linalg.norm(x, axis=0).clip(1e-300)
        unexplained = 1 / np.linalg.inv(x.T @ x + 1e-9 * np.eye(x.shape[1])).diagonal()
        return [
            j
            for j, fraction in zip(self.numbers, unexplained, strict=True)
            if fraction < UNEXPLAINED
        ]


def find_orders(rows: TypedRows) -> list[Relation]:
    """The pairs of numeric columns where one is never below the other, though they overlap."""
    numbers = _numbers(rows)
    some = rows.cells[:SEARCHED_ROWS]
    min_rows = OVERLAP_ROWS + 2 * np.log(max(len(numbers), 1))
    found = []
    for upper in numbers:
        sizes = _unit_ratios(rows, upper)
        lowers = np.array([j for j in numbers if j != upper and _are_alike(rows, j, upper)], int)
        # The rows are shuffled, so neighbouring rows are independent.
        differences = np.roll(some[:, [upper]], 1) - some[:, lowers] * sizes[lowers]
        violations = np.zeros(len(sizes))
        violations[lowers] = (differences < 0).sum(axis=0)
        lowers = lowers[violations[lowers] >= max(min_rows, OVERLAP * len(some))]
        # The first rows rule out nearly all pairs.
        for cells in (some[:100], rows.cells):
            lowers = lowers[~(cells[:, [upper]] < cells[:, lowers] * sizes[lowers]).any(axis=0)]
        for lower in lowers:
            slopes = np.array([1, -sizes[lower]])
            order = Relation(np.array([upper, lower]), slopes, None, limits=(0, np.inf))
            # Columns that are rarely both present satisfy any order by chance.
            together = np.mean(~np.isnan(order.of(some)))
            if violations[lower] * together >= min_rows:
                found.append(ScoredRelation(order, violations[lower]))
    found.sort(key=lambda candidate: -candidate.score)
    return [candidate.relation for candidate in found[:MAX_ORDERS]]


def _numbers(rows: TypedRows) -> list[int]:
    """The numeric columns with more than two values. Binary ones are left to the network."""
    some = rows.cells[:SEARCHED_ROWS]
    return [
        j
        for j, values in enumerate(some.T)
        if not rows.is_category[j] and len(np.unique(values[~np.isnan(values)])) > 2
    ]


def _are_alike(rows: TypedRows, first: int, second: int) -> bool:
    """Whether both columns are dates, or neither is."""
    return (first in rows.units) == (second in rows.units)


def _unit_ratios(rows: TypedRows, dependent: int) -> Array:
    """The factors (d,) that convert each column to the dependent column's unit of time, or 1."""
    sizes = np.ones(rows.cells.shape[1])
    if dependent in rows.units:
        sizes[list(rows.units)] = np.array(list(rows.units.values())) / rows.units[dependent]
    return sizes


def _centred_inliers(values: Array) -> Array:
    """Centre a column, with NaN for extreme outliers, which would dominate any sum of squares."""
    low, high = np.nanquantile(np.unique(values), [0.1, 0.9], method="nearest")
    is_inlier = np.abs(values - (low + high) / 2) <= 10 * (high - low)
    return np.where(is_inlier, values - values[is_inlier].mean(), np.nan)


def _spread(values: Array) -> float:
    """The mean absolute deviation from the median, with the largest 5% winsorized."""
    distances = np.abs(values - np.median(values))
    return float(distances.clip(max=np.quantile(distances, 0.95)).mean())


def _cross_entropy(values: Array, decimals: int | None, width: float) -> float:
    """A column's entropy at resolution `width`, in nats: fitted on half, scored on the rest."""
    seen = values[::2]
    bins = number_bins(seen, decimals, 16, np.zeros(0))
    held = values[1::2]
    probabilities = np.tile(bins.probabilities[:-1], (len(held), 1))
    nats = -(bins.log_density(held, probabilities, width) + np.log(width))
    # Capping each term keeps one extreme outlier from deciding.
    return float(nats.clip(max=np.log(len(values) / RESOLUTION)).mean())
