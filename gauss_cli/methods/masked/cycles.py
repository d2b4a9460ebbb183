"""Periodic patterns in a column, such as working days, office hours or round numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from gauss_cli.core import calendar
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.marginal import Marginal

DATE_CYCLES = (calendar.weekday, calendar.day_of_month, calendar.month, calendar.half_hour)
MAX_DATE_SLOTS = 1_000_000
MAX_NUMBER_SLOTS = 20_000
MAX_PHASES = 100
# The level of the χ² test for a periodic pattern.
SIGNIFICANCE_LEVEL = 0.001
# The pseudo-count of a phase at which training had no row.
FLOOR_ROWS = 0.3

# Maps values to their phases in a cycle, which are integers below MAX_PHASES.
Cycle = Callable[[Array], Array]


def with_periodic_weights(marginal: Marginal, values: Array, unit: int) -> Marginal:
    """Reweight a marginal, so that each phase of a cycle is as frequent as in the (N,) values.

    Dates, which have a `unit` in seconds, use the cycles of the calendar. Numbers use their last
    digits.
    """
    values = values[~np.isnan(values)]
    if unit:
        slot = max(calendar.HALF_HOUR / unit, 1)
        return _reweighted(marginal, values, slot, MAX_DATE_SLOTS, DATE_CYCLES, unit)
    if not marginal.step:
        return marginal
    cycles = (_last_digit, _last_two_digits)
    return _reweighted(marginal, values, marginal.step, MAX_NUMBER_SLOTS, cycles, 1 / marginal.step)


def _last_digit(steps: Array) -> Array:
    return np.abs(steps).round() % 10


def _last_two_digits(steps: Array) -> Array:
    return np.abs(steps).round() % 100


def _reweighted(
    marginal: Marginal,
    values: Array,
    slot: float,
    max_slots: int,
    cycles: Sequence[Cycle],
    scale: float,
) -> Marginal:
    """Cut the range around the median into slots, and reweight them by their phases.

    Each slot's probability is multiplied by the ratio of observed to expected rows at its phase,
    unless a χ² test finds the phases uniform. The cycles are applied to value · scale. Point masses
    stay as they are.
    """
    if marginal.is_discrete or not len(values):
        return marginal
    # A far-off value, such as 9999-12-31, must not stretch the slots over an empty range.
    median = np.quantile(np.unique(values), 0.5, method="lower")
    near = values[np.abs(values - median) <= slot * max_slots / 2]
    low = max(near.min() - marginal.step / 2, marginal.knots[0])
    high = min(near.max() + marginal.step / 2, marginal.knots[-1])
    knots, seen, floored = _in_slots(marginal, low, high, slot)
    is_point = np.diff(knots) == 0
    is_slot = ~is_point & (low <= knots[:-1]) & (knots[1:] <= high)
    spread = values[~np.isin(values, knots[1:][is_point]) & (low <= values) & (values <= high)]
    if not len(spread) or not seen[is_slot].any():
        return marginal

    middles = marginal.rounded(knots[:-1] / 2 + knots[1:] / 2)[is_slot]
    is_even = True
    for cycle in cycles:
        phases = cycle(middles * scale).astype(int)
        observed = np.bincount(cycle(spread * scale).astype(int), minlength=MAX_PHASES)
        expected = np.bincount(phases, seen[is_slot], MAX_PHASES)
        expected *= len(spread) / expected.sum()
        if _are_uneven(observed[expected > 0], expected[expected > 0]):
            is_even = False
            seen[is_slot] *= (observed / expected.clip(1e-300))[phases]
            floored[is_slot] *= ((observed + FLOOR_ROWS) / (expected + FLOOR_ROWS))[phases]
    if is_even:
        return marginal
    seen, floored = (np.r_[0, masses.cumsum()] for masses in (seen, floored))
    return replace(marginal, knots=knots, seen=seen / seen[-1], floored=floored / floored[-1])


def _in_slots(
    marginal: Marginal, low: float, high: float, slot: float
) -> tuple[Array, Array, Array]:
    """The knots with the slot boundaries added, and each piece's `seen` and `floored` mass."""
    borders = np.arange(low // slot + 1, high // slot + 2) * slot - marginal.step / 2
    borders = np.setdiff1d(borders[(low < borders) & (borders < high)], marginal.knots)
    places = np.searchsorted(marginal.knots, borders)
    seen, floored = (
        np.diff(np.insert(cdf, places, np.interp(borders, marginal.knots, cdf))).clip(0)
        for cdf in (marginal.seen, marginal.floored)
    )
    return np.insert(marginal.knots, places, borders), seen, floored


def _are_uneven(observed: Array, expected: Array) -> bool:
    statistic = ((observed - expected) ** 2 / expected).sum()
    return len(observed) > 1 and bool(chdtrc(len(observed) - 1, statistic) < SIGNIFICANCE_LEVEL)
