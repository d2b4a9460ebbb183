"""The forecast of a series' level, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from gauss_cli.methods.masked.levels import QUANTILES, Kriging, Periods, Process, has_trend

LEVELS = (np.arange(QUANTILES) + 0.5) / QUANTILES


def test_white_noise_about_a_line_gives_the_textbook_prediction_interval(rng):
    times = np.linspace(0, 1, 30)
    values = 3 * times + rng.normal(size=30)
    line = stats.linregress(times, values)
    sd = np.sqrt(np.sum((values - line.intercept - line.slope * times) ** 2) / 28)
    scale = sd * np.sqrt(1 + 1 / 30 + (1.5 - 0.5) ** 2 / (30 * times.var()))
    expected = stats.t(28, line.intercept + 1.5 * line.slope, scale).ppf(LEVELS)
    fit = Kriging(Process(has_trend=True), Periods.of(times, values))
    assert fit.quantiles(np.array([1.5]))[:, 0] == pytest.approx(expected)


def test_a_pure_random_walk_is_forecast_from_its_last_value(rng):
    values = rng.normal(size=41).cumsum()
    scale = np.sqrt(10 * np.mean(np.diff(values) ** 2))
    fit = Kriging(Process(level_variance=1e9), Periods.of(np.arange(41.0), values))
    expected = stats.t(40, values[-1], scale).ppf(LEVELS)
    assert fit.quantiles(np.array([50 / 40]))[:, 0] == pytest.approx(expected, abs=1e-4)


def test_walks_seldom_have_a_trend_and_lines_do(rng):
    years = np.arange(500) / 100
    assert sum(has_trend(years, rng.normal(size=500).cumsum()) for _ in range(20)) <= 3
    assert all(has_trend(years, years + rng.normal(size=500)) for _ in range(5))
    assert not has_trend(years, 10 * np.minimum(years, 3) + rng.normal(size=500))
