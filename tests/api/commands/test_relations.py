"""With no flags, sums, orders, trends and the calendar hold in every answer."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gauss_cli
from tests.helpers import gauss, refusal, text_of

ROWS = 600
QUICK = ["--set", "steps=50"]


def days(rng, first, span):
    return pd.Timestamp(first) + pd.to_timedelta(rng.integers(span, size=ROWS), "D")


def fit(frame, *flags):
    frame.to_csv("t.csv", index=False)
    return gauss("fit", "t.csv", "model.h5", *flags).stderr


def answer(command, frame, *flags):
    frame.to_csv("new.csv", index=False)
    gauss(command, "model.h5", "new.csv", "out.csv", *flags)
    return pd.read_csv("out.csv")


def sampled(*flags):
    gauss("sample", "model.h5", "synthetic.csv", "--count", 2000, *flags)
    return text_of("synthetic.csv")


@pytest.fixture
def bills(rng):
    came = days(rng, "2022-01-01", 1000)
    left = came + pd.to_timedelta(rng.integers(1, 8, ROWS), "D")
    fare = rng.lognormal(2.5, 0.5, ROWS).round(2)
    tip = (fare * rng.uniform(0, 0.3, ROWS)).round(2)
    total = (fare + tip).round(2)
    return pd.DataFrame({"came": came, "left": left, "fare": fare, "tip": tip, "total": total})


def assert_are_bills(frame):
    stays = pd.to_datetime(frame.left) - pd.to_datetime(frame.came)
    assert stays.dt.days.between(1, 7).all()
    fare, tip, total = frame[["fare", "tip", "total"]].astype(float).to_numpy().T
    assert total == pytest.approx(fare + tip)
    assert tip.min() >= 0


def test_fit_and_describe_print_the_relations(bills):
    relations = ["total = fare + tip", "left - came is 1 to 7 days"]
    for said in (fit(bills, *QUICK), gauss("describe", "model.h5").stdout):
        assert "\n  ".join(["Relations in the training rows:", *relations]) in said
    assert json.loads(gauss("describe", "model.h5", "--json").stdout)["relations"] == relations


def test_a_sum_and_a_date_difference_hold_in_samples_and_imputations(bills, rng):
    fit(bills, *QUICK)
    assert_are_bills(sampled())
    for given in ("total=20", "tip=2", "left=2023-05-05"):
        assert_are_bills(sampled("--given", given))
    assert "almost nothing like" in refusal(
        "sample",
        "model.h5",
        "no.csv",
        "--given",
        "fare=10",
        "--given",
        "tip=2",
        "--given",
        "total=13",
    )
    gappy = bills.mask(rng.random(bills.shape) < 0.4)
    assert_are_bills(answer("fill", gappy))
    assert_are_bills(answer("fill", gappy, "--draw"))


def test_rows_with_a_wrong_sum_score_lowest_and_one_of_its_cells_is_named(bills):
    fit(bills, *QUICK)
    broken = bills.assign(total=(bills.total + 0.2 * (bills.index < 40)).round(2))
    lowest = answer("score", broken, "--explain").nsmallest(40, "log_density")
    assert set(lowest.index) == set(range(40))
    assert set(lowest.odd_column) <= {"fare", "tip", "total"}


def test_apply_writes_one_column_per_feature_and_inverts_rows_that_break_a_sum(bills):
    fit(bills, *QUICK)
    bills.loc[:9, "total"] = 5.0
    mapped = answer("apply", bills)
    assert list(mapped) == list(bills)
    assert mapped[10:].std().to_numpy() == pytest.approx(1, abs=0.15)
    assert answer("apply", mapped, "--inverse").astype(str).equals(bills.astype(str))


def test_a_linear_trend_is_extrapolated(rng):
    x = rng.uniform(0, 100, ROWS).round(2)
    fit(pd.DataFrame({"x": x, "y": (2 * x + rng.normal(0, 2, ROWS)).round(2)}), "--target", "y")
    predicted = answer("predict", pd.DataFrame({"x": [50, 110, 150, 200]}))
    assert predicted.predicted.tolist() == pytest.approx([100, 220, 300, 400], rel=0.02)
    assert (predicted.upper - predicted.lower).is_monotonic_increasing


def test_a_prediction_follows_the_weekday(rng):
    day = days(rng, "2022-01-01", 900)
    sales = np.where(day.day_of_week < 5, 100, 200) + rng.normal(0, 5, ROWS)
    fit(pd.DataFrame({"day": day, "sales": sales}), "--target", "sales")
    week = answer("predict", pd.DataFrame({"day": pd.date_range("2024-07-01", periods=7)}))
    assert week.predicted.tolist() == pytest.approx([100] * 5 + [200] * 2, abs=4)


def test_samples_keep_to_working_days_and_to_the_hours_of_a_given_shift(rng):
    is_late = rng.random(ROWS) < 0.3
    minutes = pd.to_timedelta(rng.integers(240, size=ROWS) + np.where(is_late, 900, 510), "min")
    seen = rng.choice(pd.bdate_range("2022-01-01", "2024-12-31"), ROWS) + minutes
    fit(pd.DataFrame({"seen": seen, "shift": np.where(is_late, "late", "early")}))
    times = pd.to_datetime(sampled().seen).dt
    assert set(times.day_of_week) == set(range(5))
    assert set(times.hour) == {8, 9, 10, 11, 12, 15, 16, 17, 18}
    assert (pd.to_datetime(sampled("--given", "shift=late").seen).dt.hour >= 15).mean() > 0.95
    sunday = answer("score", pd.DataFrame({"seen": ["2023-01-01 10:00:00"], "shift": "early"}))
    assert sunday.p_value[0] < 0.01


def test_eight_digits_that_are_all_dates_are_dates(rng):
    day = days(rng, "2023-01-01", 700).strftime("%Y%m%d").astype(int)
    frame = pd.DataFrame({"day": day, "amount": 20230100 + rng.integers(99, size=ROWS)})
    fit(frame, *QUICK)
    drawn = sampled()
    assert pd.to_datetime(drawn.day, format="%Y%m%d").between("2023", "2025").all()
    assert (drawn.amount.str[-2:] > "31").any()
    model = gauss_cli.load("model.h5")
    filled = model.fill(frame.assign(day=frame.day.mask(frame.index < 5))).day
    assert (
        pd.to_datetime(filled.astype(int).astype(str), format="%Y%m%d")
        .between("2023", "2025")
        .all()
    )


def test_times_keep_their_local_time_and_utc_offset(rng):
    local = days(rng, "2024-01-01", 300) + pd.to_timedelta(rng.integers(540, 1020, ROWS), "min")
    seen = local.strftime("%Y-%m-%dT%H:%M:00") + rng.choice(["+09:00", "-05:00"], ROWS)
    frame = pd.DataFrame({"seen": seen, "size": rng.normal(size=ROWS)})
    fit(frame, *QUICK)
    drawn = sampled().seen
    assert set(drawn.str[11:13].astype(int)) == set(range(9, 17))
    frequencies = drawn.str[19:].value_counts(normalize=True).to_dict()
    assert frequencies == pytest.approx({"+09:00": 0.5, "-05:00": 0.5}, abs=0.1)
    assert answer("apply", answer("apply", frame), "--inverse").seen.tolist() == seen.tolist()


@pytest.mark.parametrize(
    ("name", "target", "first"), [("flights", "passengers", 1959), ("seaice", "Extent", 2015)]
)
def test_later_years_are_predicted_as_by_least_squares(name, target, first, third_party):
    table = pd.read_csv(third_party / f"everyday/{name}.csv")
    if name == "flights":
        time = table.year
        month = table.month
    else:
        day = pd.to_datetime(table.Date).dt
        time = day.year + (day.day_of_year - 1) / 366
        month = day.month
    design = np.column_stack([time, pd.get_dummies(month)]).astype(float)
    is_late = (time >= first).to_numpy()
    truth = table[target][is_late]
    plain = design[is_late] @ np.linalg.lstsq(design[~is_late], table[target][~is_late])[0]
    fit(table[~is_late], "--target", target, "--set", "checks=false")
    ours = answer("predict", table[is_late].drop(columns=target)).set_index(truth.index)
    assert np.linalg.norm(ours.predicted - truth) <= 1.1 * np.linalg.norm(plain - truth)
    assert truth.between(ours.lower, ours.upper).mean() >= 0.7


def test_taxi_rides_end_after_they_start(third_party):
    rides = pd.read_csv(third_party / "everyday/taxis.csv").sample(2000, random_state=0)

    def seconds(frame):
        return (pd.to_datetime(frame.dropoff) - pd.to_datetime(frame.pickup)).dt.total_seconds()

    fit(rides[:900], "--set", "steps=150")
    drawn = seconds(sampled())
    assert drawn.min() >= 0
    quartiles = [0.25, 0.5, 0.75]
    real = seconds(rides).quantile(quartiles).to_numpy()
    assert drawn.quantile(quartiles).to_numpy() == pytest.approx(real, rel=0.2)
    new = rides[900:]
    both = pd.concat([new, new.assign(pickup=new.dropoff, dropoff=new.pickup)])
    assert roc_auc_score(np.arange(len(both)) < len(new), answer("score", both).log_density) >= 0.99


def test_a_feature_that_is_mostly_zero_gives_finite_intervals(third_party):
    rides = pd.read_csv(third_party / "everyday/taxis.csv").sort_values("pickup")[:3000]
    model = gauss_cli.fit(rides, target="fare", steps=5, checks=False)
    assert np.isfinite(model.predict_interval(rides[:50].assign(tolls=30.0))).all()
