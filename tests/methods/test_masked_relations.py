"""The relations and the calendar of `masked`, against the rules that made the rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from gauss_cli.core.calendar import DAY
from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.methods.masked.bins import number_bins
from gauss_cli.methods.masked.calendar import SEASON, TIME_OF_DAY, WEEKDAY, CalendarPart
from gauss_cli.methods.masked.fit import fit
from gauss_cli.methods.masked.spec import MaskedOptions
from gauss_cli.methods.masked.structure import Structure
from gauss_cli.report.fitted.relations import relation_text


def described(model, names):
    return [relation_text(relation, names) for relation in model.relations()]


def rows_of(*columns, decimals=None, has_outcome=False, categories=(), units=None):
    d = len(columns)
    kinds = [j in categories for j in range(d)]
    cells = np.column_stack(columns).astype(float)
    return TypedRows(cells, kinds, [decimals] * d, has_outcome, units=units or {})


def masked(rows):
    return fit(rows, np.random.default_rng(1), MaskedOptions(steps=100, width=32)).model


def lines(rows):
    model = fit(rows, np.random.default_rng(1), MaskedOptions(steps=1, width=2)).model
    return described(model, list("abcdefgh"))


@pytest.mark.parametrize("count", [20, 100, 3000])
def test_independent_columns_have_no_relation(count, rng):
    for _ in range(10):
        rows = rows_of(
            rng.integers(4, size=count),
            rng.integers(18_000, 20_000, count),
            rng.poisson(1, count),
            rng.poisson(2, count),
            rng.uniform(0, 10, count).round(),
            (rng.lognormal(3, 2, count) * (rng.random(count) < 0.3)).round(),
            rng.normal(size=count).round(),
            rng.lognormal(2, 1.5, count).round(),
            decimals=0,
            has_outcome=True,
            categories=[0],
            units={1: DAY},
        )
        found = Structure.fit(rows)
        assert (found.remainders, found.orders, found.trend) == ((), (), None)


def test_a_long_sum_is_found_despite_missing_values_errors_and_an_outlier(rng):
    terms = rng.integers(100, size=(5, 1000)).astype(float)
    total = terms[:4].sum(axis=0) - terms[4]
    total[:29] += rng.integers(1, 50, 29)
    total[29] = 90_000
    terms[0, 800:] = np.nan
    rows = rows_of(*terms, total, decimals=0)
    assert lines(rows)[0] == "f + e = a + b + c + d in 96% of the rows"


def test_a_sum_of_floats_is_exact_and_keeps_the_map_invertible(rng):
    a, b = rng.normal(size=(2, 500))
    model = masked(rows_of(a, b, a + b))
    assert described(model, "abc") == ["c = a + b"]
    drawn = model.sample(1000, rng)
    assert drawn[:, 2] == pytest.approx(drawn[:, 0] + drawn[:, 1])
    fresh = np.vstack([drawn, [0, 0, 0.1], [np.nan, 1, 2], [1, 2, np.nan]])
    np.testing.assert_allclose(model.inverse(model.forward(fresh)), fresh, atol=1e-8)


def test_the_probabilities_of_rows_with_a_residual_sum_to_1(rng):
    start = rng.integers(40, size=800)
    model = masked(rows_of(start, start + rng.integers(1, 4, 800), decimals=0))
    assert described(model, "ab") == ["b - a is 1 to 3"]
    grid = np.array(list(product(range(-20, 70), repeat=2)), float)
    assert np.exp(model.log_density(grid)).sum() == pytest.approx(1, abs=0.01)
    assert model.log_density(np.array([[20.0, 22]])) == pytest.approx(-np.log(120), abs=0.5)


def test_inequalities_with_common_columns_all_hold_in_samples_and_imputations(rng):
    opening, closing = rng.uniform(20, 80, (2, 600))
    low = np.minimum(opening, closing) - rng.exponential(10, 600)
    high = np.maximum(opening, closing) + rng.exponential(10, 600)
    rows = rows_of(*np.round([opening, high, low, closing], 1), decimals=1)
    model = masked(rows)
    assert {"a <= b", "d <= b", "c <= a", "c <= d"} <= set(described(model, "abcd"))
    gappy = np.where(rng.random((600, 4)) < 0.4, np.nan, rows.cells)
    for cells in (model.sample(5000, rng), model.fill(gappy), model.fill(gappy, rng)):
        assert (cells[:, [0, 3]] <= cells[:, [1]]).all()
        assert (cells[:, [0, 3]] >= cells[:, [2]]).all()


def test_a_chain_of_dates_is_filled_from_whichever_is_known(rng):
    ordered = rng.integers(18_000, 20_000, 600)
    shipped = ordered + rng.integers(1, 4, 600)
    dates = [ordered, shipped, shipped + rng.integers(2, 7, 600)]
    model = masked(rows_of(*dates, decimals=0, units=dict.fromkeys(range(3), DAY)))
    filled = model.fill(np.where(np.eye(3), 25_000, np.nan))
    assert np.diff(filled) == pytest.approx(np.tile([2, 4], (3, 1)), abs=1)


def test_a_unit_conversion_holds_beyond_the_training_range(rng):
    celsius = rng.uniform(-10, 30, 500).round(1)
    model = masked(rows_of(celsius, (1.8 * celsius + 32).round(1), decimals=1))
    filled = model.fill(np.array([[100, np.nan], [np.nan, -40]]))
    assert filled == pytest.approx(np.array([[100, 212], [-40, -40]]), abs=0.2)


def test_a_trend_is_least_squares_on_the_columns_that_matter(rng):
    kind = rng.integers(3, size=500)
    x, other = rng.normal(size=(2, 500))
    y = 3 * x + np.array([0, 5, -2])[kind] + rng.normal(size=500)
    rows = rows_of(kind, x, 1e-9 * other, y, has_outcome=True, categories=[0])
    relation = Structure.fit(rows).trend.relation
    design = np.column_stack([x, np.eye(3)[kind]])
    assert relation.of(rows.cells) == pytest.approx(
        y - LinearRegression().fit(design, y).predict(design)
    )


def test_a_weak_trend_is_followed_too_and_its_interval_widens(rng):
    x = rng.uniform(0, 10, 1000)
    y = x + rng.normal(0, 4, 1000)
    model = masked(rows_of(x, y, has_outcome=True))
    assert not model.structure.remainders
    mean, lower, upper = model.predict_target(np.array([[10.0], [20], [40]]), 0.9).T
    assert np.diff(mean) == pytest.approx(np.polyfit(x, y, 1)[0] * np.array([10, 20]), rel=0.01)
    assert (np.diff(upper - lower) > 0).all()


def test_calendar_features_match_pandas(rng):
    seconds = rng.integers(-3 * 10**9, 3 * 10**9, 500)
    dates = pd.to_datetime(seconds, unit="s")
    truths = {
        WEEKDAY: dates.day_of_week,
        SEASON: dates.day_of_year - 1,
        TIME_OF_DAY: 60 * dates.hour + dates.minute,
    }
    for name, truth in truths.items():
        assert CalendarPart(0, 1, name).of_dates(seconds.astype(float)).tolist() == truth.tolist()


@pytest.mark.parametrize(
    "holds",
    [
        lambda days: days.day_of_week < 5,
        lambda days: days.is_month_start,
        lambda days: days.is_month_end,
        lambda days: days.month.isin([6, 7, 8]),
    ],
)
def test_sampled_dates_follow_the_calendar_within_a_bin(holds, rng):
    days = pd.date_range("1990-01-01", "2020-12-31", unit="s")
    cells = rng.choice(days[holds(days)].astype(int) / DAY, 200, replace=False)
    column = number_bins(cells, 0, 8, np.zeros(0), DAY)
    drawn = column.values_at_levels(np.tile(column.probabilities[:-1], (5000, 1)), rng.random(5000))
    assert holds(pd.to_datetime(drawn, unit="D")).all()
    assert not np.isin(drawn, cells).all()
