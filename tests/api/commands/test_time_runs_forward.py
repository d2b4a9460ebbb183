"""A model that was fitted to the past is right about the rows that come next."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import gauss_cli
from tests.helpers import gauss, refusal

YEARS = pd.date_range("2020-01-01", "2024-12-31")
CUT = 1096


def covered(model, later, target):
    lower, upper = model.predict_interval(later.drop(columns=target)).T
    return later[target].between(lower, upper).mean()


@pytest.fixture(scope="module")
def weather():
    rng = np.random.default_rng(0)
    warmth = 12 - 14 * np.cos(2 * np.pi * (YEARS.day_of_year - 15) / 365)
    warmth += rng.normal(0, 2, len(YEARS))
    dew = warmth - 6 + rng.normal(0, 2, len(YEARS))
    table = pd.DataFrame({"day": YEARS, "warmth": warmth.round(1), "dew": dew.round(1)})
    return gauss_cli.fit(table[:CUT], steps=300), table[CUT:].reset_index(drop=True)


@pytest.mark.xdist_group("weather")
class TestWeather:
    def test_later_days_are_judged_given_their_dates(self, weather):
        model, later = weather
        later = later.copy()
        later.loc[later.day == "2023-07-20", ["warmth", "dew"]] = [-2.0, -8.0]
        assert 0.03 <= np.mean(model.p_values(later) <= 0.05) <= 0.08
        frost = model.score_samples(later).argmin()
        assert later.day[frost] == pd.Timestamp("2023-07-20")
        assert "day" not in set(model.explain(later).odd_column)

    @pytest.mark.parametrize("day", ["1970-01-01", "2204-01-01", "9999-12-31"])
    def test_a_date_far_from_the_training_period_is_an_anomaly(self, weather, day):
        row = pd.DataFrame({"day": [day], "warmth": -2.0, "dew": -8.0})
        assert weather[0].p_values(row)[0] < 0.002

    def test_check_expects_the_season_but_finds_a_real_change(self, weather):
        model, later = weather
        for rows in (later, later[later.day.dt.month == 8]):
            found = model.check(rows)
            assert (found["moved"], found["moved_pairs"]) == ([], [])
        assert model.check(later.assign(dew=later.dew + 5))["moved"] == ["dew"]
        shuffled = later.assign(dew=later.dew.sample(frac=1, random_state=0).to_numpy())
        assert model.check(shuffled)["moved_pairs"] == [["warmth", "dew"]]

    def test_a_later_day_can_be_given(self, weather):
        weather[0].save("model.h5")
        gauss("sample", "model.h5", "july.csv", "--given", "day=2023-07-20", "--count", 500)
        july = pd.read_csv("july.csv")
        assert set(pd.to_datetime(july.day)) == {pd.Timestamp("2023-07-20")}
        assert july.warmth.mean() == pytest.approx(26, abs=1.5)
        assert july.warmth.std() == pytest.approx(2, abs=0.5)
        assert "2020-01-01 to" in refusal(
            "sample", "model.h5", "no.csv", "--given", "day=2204-01-01"
        )

    def test_later_rows_are_transformed_and_restored(self, weather):
        model, later = weather
        z = model.transform(later)
        assert z[:, 1:].std(axis=0) == pytest.approx(1, abs=0.1)
        assert (model.inverse_transform(z) == later).all(axis=None)


def test_a_trend_in_any_column_goes_on(rng):
    days = np.arange(900)
    sales = (100 + 0.1 * days + rng.normal(0, 3, 900)).round(1)
    table = pd.DataFrame({"day": YEARS[:900], "sales": sales, "rain": rng.normal(size=900)})
    model = gauss_cli.fit(table[:600], steps=100)
    later = table[600:]
    assert 0.02 <= np.mean(model.p_values(later) <= 0.05) <= 0.08
    assert model.check(later)["moved"] == []
    filled = model.fill(later.assign(sales=np.nan)).sales
    assert filled.to_numpy() == pytest.approx(100 + 0.1 * days[600:], abs=2)
    drawn = model.sample(200, given={"day": str(YEARS[899].date())}, as_frame=True)
    assert drawn.sales.mean() == pytest.approx(189.9, abs=2)


def test_a_warm_week_of_one_year_is_not_expected_of_the_next(rng):
    days = pd.date_range("2000", periods=6000)
    series = lfilter([1], [1, -0.9], rng.normal(size=(2, len(days)))).round(2)
    table = pd.DataFrame({"day": days, "a": series[0], "b": series[1]})
    model = gauss_cli.fit(table[:900])
    assert 0.03 <= np.mean(model.p_values(table[900:]) <= 0.05) <= 0.08


def test_a_later_sunday_is_an_anomaly_among_working_days(rng):
    table = pd.DataFrame(
        {"day": pd.bdate_range("2022-01-03", periods=400), "x": rng.normal(size=400)}
    )
    model = gauss_cli.fit(table, steps=25)
    rows = pd.DataFrame({"day": ["2024-06-02", "2024-06-03"], "x": 0.0})
    sunday, monday = model.p_values(rows)
    assert sunday < 0.01 < 0.2 < monday
    assert model.explain(rows).odd_column.tolist() == ["day", "x"]


def test_dates_of_birth_do_not_run_forward(rng):
    born = pd.Timestamp("1945-01-01") + pd.to_timedelta(rng.integers(60 * 365, size=400), "D")
    model = gauss_cli.fit(pd.DataFrame({"born": born, "x": rng.normal(size=400)}), steps=25)
    assert model.p_values(pd.DataFrame({"born": ["2020-01-01"], "x": 0.0}))[0] < 0.01


def test_one_placeholder_date_does_not_end_the_time(rng):
    table = pd.DataFrame({"day": YEARS[:600].astype(str), "x": rng.normal(size=600)})
    table.loc[7, "day"] = "2099-12-31"
    model = gauss_cli.fit(table[:400], steps=25)
    assert np.mean(model.p_values(table[400:]) <= 0.05) <= 0.08


def test_a_random_walk_gets_no_trend_and_is_checked_on_its_latest_rows():
    level = np.random.default_rng(1).normal(size=600).cumsum().round(2)
    pd.DataFrame({"day": YEARS[:600], "level": level}).to_csv("walk.csv", index=False)
    said = gauss("fit", "walk.csv", "model.h5", "--target", "level", "--set", "steps=100").stderr
    assert "follows" not in said
    assert "Checked on the latest 120 rows" in said
    held_out = json.loads(gauss("describe", "model.h5", "--json").stdout)["held_out"]
    assert held_out["latest_rms_error"] > 2 * held_out["rms_error"]

    # A walk's best forecast is its last value, with an sd of √steps.
    steps = np.array([25, 100, 400])
    model = gauss_cli.load("model.h5")
    later = pd.DataFrame({"day": YEARS[599 + steps]})
    assert (np.abs(model.predict(later) - level[-1]) < 0.6 * np.sqrt(steps)).all()
    sds = np.ptp(model.predict_interval(later), axis=1) / (2 * 1.645)
    assert sds == pytest.approx(np.sqrt(steps), rel=0.35)
    drawn = model.sample(1000, given={"day": str(YEARS[699].date())}, as_frame=True).level
    assert drawn.std() == pytest.approx(sds[1], rel=0.1)


def test_exponential_growth_is_forecast_as_such(rng):
    truth = 10 * np.exp(np.arange(600) / 150)
    table = pd.DataFrame({"day": YEARS[:600], "users": truth * rng.lognormal(0, 0.05, 600)})
    model = gauss_cli.fit(table[:400], target="users", steps=50, checks=False)
    assert model.predict(table[400:][["day"]]) == pytest.approx(truth[400:], rel=0.05)
    assert covered(model, table[400:], "users") > 0.8


def test_each_series_of_a_panel_continues_from_its_own_last_level(rng):
    days = np.repeat(np.arange(300), 2)
    is_rising = np.tile([True, False], 300)
    sales = 100 + np.where(is_rising, 1, -1) * np.minimum(days, 150) / 3 + rng.normal(0, 2, 600)
    table = pd.DataFrame(
        {"day": YEARS[days], "shop": np.where(is_rising, "a", "b"), "sales": sales}
    )
    model = gauss_cli.fit(table[:500], target="sales", steps=200, checks=False)
    assert model.predict(table[-2:][["day", "shop"]]) == pytest.approx([150, 50], abs=5)


@pytest.mark.parametrize(
    ("name", "target"), [("flights", "passengers"), ("seaice", "Extent"), ("dowjones", "Price")]
)
def test_intervals_cover_the_last_third_of_real_series(name, target, third_party):
    table = pd.read_csv(third_party / f"everyday/{name}.csv")
    cut = 2 * len(table) // 3
    model = gauss_cli.fit(table[:cut], target=target, checks=False)
    assert covered(model, table[cut:], target) >= 0.75
