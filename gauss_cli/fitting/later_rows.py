"""Keeps `check` from reporting as drift what the model expects of rows after the training period.

July's rows differ from the whole year's, a trend leaves its training range, and a warm day follows
a warm day. So a change counts only if the rows also differ from those that the model draws for the
same dates, by a test that allows for their autocorrelation.
"""

from dataclasses import replace

import numpy as np
import scipy

from gauss_cli.core.models.protocols import Conditional
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.fitting import drift
from gauss_cli.fitting.dependence_drift import ChangedPair, count_pairs, moved_pairs
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column

DRAWS = 5000
# What a season or a trend predicts has about this many times the variance of a mean: there are
# twelve months, and a slope's error grows with the distance.
PREDICTION_FACTOR = 10
# However autocorrelated a series is, it counts as this many independent rows.
MIN_EFFECTIVE_ROWS = 20


class LaterRows:
    """A sample of new `cells` (N, d), some after the training period, beside the expected rows.

    Attributes:
        is_time: Which columns have times after the training period.
        expected: Rows (DRAWS, d) that are drawn given the new rows' times alone.
        inflations: The factor by which autocorrelation inflates the variance of each column's mean.
    """

    def __init__(
        self, model: Conditional, columns: list[Column], cells: Array, training_rows: int
    ) -> None:
        self.columns = columns[: cells.shape[1]]
        self.training_rows = training_rows
        self.is_time = np.count_nonzero(model.are_later(cells), axis=0) > 0
        self.cells = cells[np.argsort(cells[:, self.is_time.argmax()], kind="stable")]
        times = np.where(self.is_time, self.cells, np.nan)
        rows = np.arange(DRAWS) * len(cells) // DRAWS
        self.expected = model.fill(times[rows], np.random.default_rng(0))
        residuals = self.cells - model.fill(times, None)
        self.inflations = list(map(_variance_inflation, self.columns, residuals.T))

    def p_value(self, j: int, tally: Array, rows: int) -> float:
        """The p-value of column j's `tally`, had the training rows been like the expected ones."""
        column = self.columns[j]
        scale = self._effective_training_rows(j) / self.training_rows
        as_expected = replace(column, counts=_scaled(self._expected_counts(j), scale).tolist())
        new_scale = 1 / self.inflations[j]
        return drift.change_of(
            as_expected,
            round(scale * self.training_rows),
            _scaled(tally, new_scale),
            round(new_scale * rows),
        ).p_value

    def unexpected(self, pairs: list[ChangedPair], moved: list[str]) -> list[ChangedPair]:
        """Those changed `pairs` whose dependence isn't as expected either."""
        names = [column.name for column in self.columns]

        def is_unexpected(pair: ChangedPair) -> bool:
            both = [names.index(name) for name in pair.names]
            if self.is_time[both].any():
                return False
            columns = [self.columns[j] for j in both]
            expected = thinned(self.expected, min(map(self._effective_training_rows, both)))
            cells = thinned(
                self.cells, round(len(self.cells) / max(self.inflations[j] for j in both))
            )
            counts = count_pairs(columns, expected[:, both])
            return bool(moved_pairs(counts, columns, cells[:, both], moved))

        return list(filter(is_unexpected, pairs))

    def _expected_counts(self, j: int) -> Array:
        """The counts that column j would have had, had the training rows been as expected."""
        column = self.columns[j]
        counts = column.tally(self.expected[:, j])[: len(column.counts)]
        return counts * sum(column.counts) / DRAWS

    def _effective_training_rows(self, j: int) -> int:
        """The number of independent rows that the expectation of column j is worth."""
        column = self.columns[j]
        tally = column.tally(self.expected[:, j])
        rows = round(DRAWS * self.training_rows / max(sum(column.counts), 1))
        change = drift.change_of(column, self.training_rows, tally, rows)
        factor = PREDICTION_FACTOR if change.p_value <= drift.FAMILY_WISE_LEVEL else 1
        effective = round(self.training_rows / (factor * self.inflations[j]))
        return min(max(effective, MIN_EFFECTIVE_ROWS), self.training_rows)


def _variance_inflation(column: Column, residuals: Array) -> float:
    """(1 + ρ) / (1 − ρ), for the lag-1 rank correlation ρ of (N,) residuals in time order."""
    residuals = residuals[~np.isnan(residuals)]
    if isinstance(column, Category):
        residuals = residuals != 0
    if len(residuals) <= MIN_EFFECTIVE_ROWS or (residuals == residuals[0]).all():
        return 1.0
    ranks = scipy.stats.rankdata(residuals) - (len(residuals) + 1) / 2
    correlation = ranks[1:] @ ranks[:-1] / (ranks @ ranks)
    inflation = (1 + correlation) / (1 - correlation)
    return float(np.clip(inflation, 1, len(residuals) / MIN_EFFECTIVE_ROWS))


def _scaled(counts: Array, scale: float) -> Array:
    """Counts times a scale, rounded so that their cumulative sums stay right."""
    return np.diff(np.round(np.r_[0, counts.cumsum()] * scale)).astype(int)
