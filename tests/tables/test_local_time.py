"""Time zones, and the ways in which programs write times and durations."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gauss_cli
from gauss_cli.tables import clock, dates
from tests.helpers import gauss, text_of

NEW_YORK = "America/New_York"
QUICK = {"steps": 20, "checks": False}


def test_working_days_in_a_zone_stay_at_local_midnight(rng):
    days = pd.bdate_range("2022-01-03", "2023-12-31", tz=NEW_YORK)
    sales = np.where(days.day_of_week == 0, 200, 100) + rng.normal(size=len(days))
    table = pd.DataFrame({"day": days, "sales": sales})
    gauss_cli.fit(table, target="sales", **QUICK).save("m.h5")
    gauss("sample", "m.h5", "all.parquet", "--count", 500)
    drawn = pd.read_parquet("all.parquet").day
    assert str(drawn.dt.tz) == NEW_YORK
    assert set(drawn) <= set(days)

    for day in ("2023-01-16", "2023-07-17"):
        gauss("sample", "m.h5", "one.parquet", "--given", f"day={day}")
        assert set(pd.read_parquet("one.parquet").day) == {pd.Timestamp(day, tz=NEW_YORK)}
    model = gauss_cli.load("m.h5")
    for new in (days, days.tz_convert("Asia/Tokyo"), days.tz_localize(None)):
        assert model.predict(pd.DataFrame({"day": new})) == pytest.approx(sales, abs=6)


def test_office_hours_in_a_zone_do_not_move_with_summer_time(rng):
    days = pd.Timestamp("2023") + pd.to_timedelta(rng.integers(365, size=400), "D")
    local = days + pd.to_timedelta(rng.integers(9 * 60, 17 * 60, 400), "min")
    model = gauss_cli.fit(pd.DataFrame({"seen": local.tz_localize(NEW_YORK)}), **QUICK)
    assert set(model.sample(500, as_frame=True).seen.dt.hour) == set(range(9, 17))


def test_the_hour_that_repeats_in_autumn_is_restored(rng):
    hours = pd.date_range("2023-11-01", periods=200, freq="h", tz=NEW_YORK)
    table = pd.DataFrame({"hour": hours, "load": rng.normal(size=200)})
    model = gauss_cli.fit(table, **QUICK)
    assert model.inverse_transform(model.transform(table)).hour.tolist() == hours.tolist()


@pytest.mark.parametrize(
    ("spell", "kind"),
    [
        (lambda k: f"{k + 1} days", "duration"),
        (lambda k: f"{k % 12 + 1}:{k % 60:02}\u202fPM", "time"),
        (lambda k: f"{k % 24:02}:{k % 60:02}:00+01", "time"),
        (lambda k: f"1/{k % 28 + 1}/2024 {k % 12 + 1}:{k % 60:02}\u202fPM", "date"),
        (lambda k: f"2024-01-{k % 28 + 1:02} {k % 24:02}:{k % 60:02}:00+01", "date"),
    ],
)
def test_times_as_programs_write_them_are_modelled_and_restored(spell, kind, rng):
    cells = list(map(spell, rng.permutation(100)))
    pd.DataFrame({"when": cells, "x": rng.normal(size=100)}).to_csv("t.csv", index=False)
    said = gauss("fit", "t.csv", "m.h5", "--set", "steps=20", "--set", "checks=false").stderr
    assert said.splitlines()[1].split()[:2] == ["when", kind]
    gauss("apply", "m.h5", "t.csv", "z.csv")
    gauss("apply", "m.h5", "z.csv", "back.csv", "--inverse")
    back = text_of("back.csv").when
    if kind == "date":
        assert list(map(pd.Timestamp, back)) == list(map(pd.Timestamp, cells))
    else:
        assert back.tolist() == [cell.replace("\u202f", " ") for cell in cells]


def test_a_time_with_another_offset_is_converted():
    assert clock.seconds_of("13:00:00+02", "%H:%M:%S+01") == 12 * 3600
    assert clock.seconds_of("13:00:00", "%H:%M:%S+01") == 13 * 3600
    assert clock.seconds_of("09:00-12:00") is None
    assert clock.seconds_of("5") is None


def test_an_open_end_neither_swells_the_model_nor_changes(rng):
    ends = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(3e7, size=300), "s")
    is_open = rng.random(300) < 0.2
    for name, cells in [
        ("closed", ends),
        ("open", np.where(is_open, "9999-12-31 23:59:59", ends.astype(str))),
    ]:
        gauss_cli.fit(pd.DataFrame({"ends": cells}), **QUICK).save(f"{name}.h5")
    assert Path("open.h5").stat().st_size < 1.1 * Path("closed.h5").stat().st_size
    gauss("sample", "open.h5", "drawn.csv")
    assert text_of("drawn.csv").ends.max() == "9999-12-31 23:59:59"
    assert dates.formatted(dates.LAST + 3600, dates.ISO_DAY) == "9999-12-31"
