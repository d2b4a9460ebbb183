"""Mutual information on dependent rows: time series, groups, copies, lags and transfer entropy."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from gauss_cli import mutual_information
from gauss_cli.core.errors import GaussWarning


def autoregression(noise, *coefficients):
    return lfilter([1], [1, *(-c for c in coefficients)], noise)


@pytest.mark.parametrize("coefficients", [[0.9], [0.99], [1], [1.6, -0.95]])
def test_independent_series_are_seldom_significant(coefficients, rng):
    pairs = autoregression(rng.normal(size=(30, 2, 800)), *coefficients)
    results = [mutual_information(x, y) for x, y in pairs]
    assert np.median([found.bits for found in results]) < 0.02
    assert sum(found.p_value <= 0.05 for found in results) <= 4


def test_the_effective_sample_size_matches_bartletts_formula(rng):
    a, b = rng.normal(size=(2, 20_000))
    found = mutual_information(autoregression(a, 0.8), autoregression(a + b, 0.8))
    assert found.dependence == "series"
    assert found.independent_rows == pytest.approx(20_000 * (1 - 0.64) / (1 + 0.64), rel=0.3)
    assert found.bits == pytest.approx(0.5, abs=0.05)


def test_trends_are_judged_by_their_changes(rng):
    x, y = (0.3 + rng.normal(size=(2, 500))).cumsum(axis=1)
    unrelated = mutual_information(x, y)
    assert (unrelated.low, unrelated.high) == (0, np.inf)
    assert mutual_information(x, x + y).p_value < 1e-6


def test_a_subsample_of_a_long_series_keeps_its_time_order(rng):
    with pytest.warns(GaussWarning, match="at most 50,000 rows"):
        found = mutual_information(*autoregression(rng.normal(size=(2, 80_000)), 0.995))
    assert found.independent_rows < 1000
    assert found.low == 0


def test_shuffled_rows_are_put_in_the_order_of_their_index(rng):
    days = pd.date_range("2020-01-01", periods=600)
    series = pd.DataFrame(autoregression(rng.normal(size=(2, 600)), 0.95).T, days)
    shuffled = series.sample(frac=1, random_state=0)
    with pytest.warns(GaussWarning, match="order of the time column"):
        found = mutual_information(shuffled[0], shuffled[1])
    assert found == mutual_information(series[0], series[1])


@pytest.mark.parametrize("count", [2, 5, 25])
def test_differences_between_groups_are_seldom_significant(count, rng):
    group = rng.integers(0, count, 400)
    pairs = rng.normal(size=(20, 2, count))[:, :, group] + rng.normal(0, 0.3, (20, 2, 400))
    assert sum(mutual_information(x, y, group=group).p_value <= 0.05 for x, y in pairs) <= 3


def test_a_single_group_is_the_same_as_none(rng):
    x, y = rng.normal(size=(2, 200)).cumsum(axis=0)
    assert mutual_information(x, y, group=["a"] * 200) == mutual_information(x, y)


def test_copies_count_once(rng):
    found = mutual_information(*rng.normal(size=(2, 100))[:, rng.permutation(500) % 100])
    assert (found.dependence, found.independent_rows, found.low) == ("copies", 100, 0)


def test_a_point_mass_is_not_taken_for_copies(rng):
    is_zero = rng.random(1000) < 0.5
    found = mutual_information(*np.where(is_zero, 0, rng.lognormal(size=(2, 1000))))
    assert found.dependence == "none"
    assert found.bits == pytest.approx(1, abs=0.1)


def test_a_positive_lag_takes_x_from_the_past(rng):
    x, noise = rng.normal(size=(2, 2000))
    y = np.roll(x, 3) + noise
    assert mutual_information(x, y, lag=3).bits == pytest.approx(0.5, abs=0.07)
    assert mutual_information(y, x, lag=-3).bits == pytest.approx(0.5, abs=0.07)
    assert mutual_information(y, x, lag=3).bits < 0.01


def test_a_lag_stays_within_its_group(rng):
    x, noise = rng.normal(size=(2, 1000))
    group = np.arange(1000) % 50
    found = mutual_information(x, np.roll(x, 2 * 50) + noise, group=group, lag=2)
    assert found.rows == 900
    assert found.bits == pytest.approx(0.5, abs=0.1)
    with pytest.raises(ValueError, match="a lag of 20 leaves 0 pairs"):
        mutual_information(x, noise, group=group, lag=20)


@pytest.mark.parametrize("step", ["D", "MS", "15min"])
def test_a_lag_counts_time_steps_and_not_rows(step, rng):
    x, noise = rng.normal(size=(2, 1500))
    times = pd.date_range("1900-01-01", periods=1500, freq=step)
    is_kept = rng.random(1500) < 0.98
    found = mutual_information(
        pd.Series(x, times)[is_kept], (np.roll(x, 20) + noise)[is_kept], lag=20
    )
    assert found.bits == pytest.approx(0.5, abs=0.08)


def test_a_lag_on_uneven_or_repeated_times_is_refused(rng):
    x, y = rng.normal(size=(2, 200))
    start = pd.Timestamp("2024-01-01")
    uneven = start + pd.to_timedelta((60 + rng.exponential(3600, 200)).cumsum().round(), "s")
    with pytest.raises(ValueError, match="uneven steps"):
        mutual_information(pd.Series(x, uneven), y, lag=1)
    with pytest.raises(ValueError, match="repeated values"):
        mutual_information(pd.Series(x, uneven[:100].repeat(2)), y, lag=1)


def test_transfer_entropy_has_a_direction(rng):
    x, noise = rng.normal(size=(2, 3000))
    y = autoregression(np.roll(x, 1) + noise, 0.7)
    forward = mutual_information(x, y, lag=1, transfer=True)
    assert (forward.bits, forward.history) == (pytest.approx(0.5, abs=0.06), 1)
    assert mutual_information(y, x, lag=1, transfer=True).low == 0
    with pytest.raises(ValueError, match="a lag of 1 or more"):
        mutual_information(x, y, transfer=True)


def test_an_echo_of_a_series_past_transfers_nothing(rng):
    y = autoregression(rng.normal(size=2000), 1.5, -0.8)
    found = mutual_information(np.roll(y, 1) + rng.normal(size=2000), y, lag=1, transfer=True)
    assert (found.history, found.low) == (2, 0)
