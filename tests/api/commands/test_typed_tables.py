"""The commands on a table with a column of each type."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers import TOWNS, gauss, refusal, sales, table, text_of, write_config

pytestmark = pytest.mark.xdist_group("typed")
QUICK = ("--set", "steps=30", "--set", "checks=false")
FEATURES = ["age", "town", "country", "member", "refund", "price", "rating", "day", "version"]


@pytest.fixture(scope="module")
def fitted_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sales")
    with chdir(folder):
        for seed, name in enumerate(["sales.csv", "fresh.csv"]):
            sales(np.random.default_rng(seed)).to_csv(name, index=False)
        Path("fit.log").write_text(gauss("fit", "sales.csv", "m.h5").stderr)
    return folder


@pytest.fixture
def real(fitted_folder):
    shutil.copytree(fitted_folder, ".", dirs_exist_ok=True)
    return pd.read_csv("sales.csv")


@pytest.fixture
def small(rng):
    frame = sales(rng, 300)
    frame.to_csv("t.csv", index=False)
    return frame


def described(path="m.h5"):
    return json.loads(gauss("describe", path, "--json").stdout)


def types(path="m.h5"):
    return {column["name"]: column["type"] for column in described(path)["columns"]}


def samples(*flags, count=10_000):
    gauss("sample", "m.h5", "s.csv", "--count", count, *flags)
    return pd.read_csv("s.csv")


def test_fit_needs_no_flags_and_prints_the_types(real):
    kinds = ["id", "integer", "category", "category", "boolean", "number", "number", "integer"]
    assert types() == dict(zip(real, [*kinds, "date", "integer"], strict=True))
    printed = [tuple(line.split()[:2]) for line in Path("fit.log").read_text().splitlines()]
    assert set(types().items()) <= set(printed)
    assert described()["model"] == "masked"


def test_samples_resemble_the_training_table(real):
    drawn = samples()
    assert list(drawn) == FEATURES
    assert (drawn.dtypes == real[FEATURES].dtypes).all()
    for name in ["age", "refund", "price", "rating", "day", "version"]:
        assert drawn[name].dropna().between(real[name].min(), real[name].max()).all()
    assert (drawn["refund"].round(2) == drawn["refund"]).all()
    assert (drawn["refund"] == 0).mean() == pytest.approx((real["refund"] == 0).mean(), abs=0.02)
    assert (drawn["town"].map(TOWNS) != drawn["country"]).mean() < 0.002
    frequencies, real_frequencies = (
        rows["town"].value_counts(normalize=True) for rows in (drawn, real)
    )
    assert frequencies.to_dict() == pytest.approx(real_frequencies.to_dict(), rel=0.25)
    missing = drawn["rating"].isna().groupby(drawn["member"]).mean()
    assert missing.to_dict() == pytest.approx({True: 0.05, False: 0.4}, abs=0.04)


def test_apply_gaussianizes_new_rows_and_its_inverse_returns_every_cell(real):
    gauss("apply", "m.h5", "fresh.csv", "z.csv")
    z = pd.read_csv("z.csv")
    assert list(z) == list(real)
    assert np.abs(z[FEATURES].cov() - np.eye(9)).max(axis=None) < 0.15
    gauss("apply", "m.h5", "z.csv", "back.csv", "--inverse")
    assert Path("back.csv").read_text() == Path("fresh.csv").read_text()


def test_apply_warns_of_values_that_the_inverse_cannot_restore(real):
    real.head(3).assign(town="Oslo", age=30.5).to_csv("new.csv", index=False)
    assert "'age', 'town': the inverse won't" in gauss("apply", "m.h5", "new.csv", "z.csv").stderr


def test_missing_values_do_not_raise_a_rows_score(real):
    gauss("score", "m.h5", "fresh.csv", "d.npy")
    scores = np.load("d.npy")
    is_gap = pd.read_csv("fresh.csv")["rating"].isna()
    assert abs(scores[is_gap].mean() - scores[~is_gap].mean()) < 0.3


def test_explain_names_the_anomalous_cell_and_its_expected_value(real):
    rows = real[real["town"] == "Lyon"].head(3).reset_index(drop=True)
    rows.loc[0, "price"] = 5000
    rows.loc[1, "version"] = 4
    rows.loc[2, "town"] = "Lion"
    rows.to_csv("new.csv", index=False)
    gauss("score", "m.h5", "new.csv", "out.csv", "--explain")
    out = text_of("out.csv")
    assert list(out) == [*real, "log_density", "p_value", "odd_column", "expected", "surprise"]
    assert out["odd_column"].tolist() == ["price", "version", "town"]
    price, version, town = out["expected"]
    assert 5 < float(price) < 50
    assert version == "3"
    assert TOWNS[town] == "France"
    assert "must be a table" in refusal("score", "m.h5", "new.csv", "out.npy", "--explain")


def test_fill_changes_only_missing_values(real, rng):
    whole = text_of("fresh.csv").assign(price=lambda t: t["price"] + "0", note="007")
    is_hidden = (rng.random(whole.shape) < 0.1) & whole.columns.isin(FEATURES)
    gappy = whole.mask(is_hidden, "NA")
    gappy.to_csv("incomplete.csv", index=False)
    gauss("fill", "m.h5", "incomplete.csv", "filled.csv")
    filled = text_of("filled.csv")
    is_gap = gappy.isin(["NA", ""])
    assert ((filled == gappy) != is_gap).all(axis=None)
    assert (filled["town"].map(TOWNS) == filled["country"]).all()
    assert set(filled["rating"]) == set("12345")
    assert set(filled["member"]) == {"True", "False"}
    assert "is an input" in refusal("fill", "m.h5", "incomplete.csv", "incomplete.csv")


def test_sampled_imputations_vary_and_are_reproducible(real):
    for name, seed in [("a.csv", 1), ("b.csv", 1), ("c.csv", 2)]:
        gauss("fill", "m.h5", "sales.csv", name, "--draw", "--seed", seed)
    a, b, c = (pd.read_csv(f"{name}.csv")["rating"][real["rating"].isna()] for name in "abc")
    assert a.equals(b)
    assert not a.equals(c)
    assert a.value_counts(normalize=True).to_numpy() == pytest.approx([0.2] * 5, abs=0.08)


def test_parquet_keeps_its_types_through_fill_and_sample(real, rng):
    frame = sales(rng, 50).astype({"town": "category"})
    frame.loc[:4, ["town", "day", "price"]] = None
    frame.to_parquet("gappy.parquet")
    gauss("fill", "m.h5", "gappy.parquet", "filled.parquet")
    filled = pd.read_parquet("filled.parquet")
    assert filled.notna().all(axis=None)
    assert (filled["day"][5:] == frame["day"][5:]).all()
    assert "".join(filled[name].dtype.kind for name in FEATURES) == "iOObffiMi"
    gauss("sample", "m.h5", "s.parquet")
    assert pd.read_parquet("s.parquet")["member"].dtype == bool


def test_given_cells_hold_and_the_others_follow_them(real):
    drawn = samples("--given", "Country=austria", "--given", "member=TRUE")
    assert set(drawn["country"]) == {"Austria"}
    assert drawn["member"].all()
    assert drawn["town"].isin(["Graz", "Linz"]).mean() > 0.995
    assert drawn["age"].mean() == pytest.approx(real["age"][real["member"]].mean(), abs=2)
    assert samples("--given", "rating=")["member"].mean() < 0.2
    assert set(samples("--given", "day=2024-02-29")["day"]) == {"2024-02-29"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("town=Lion", "Did you mean 'Lyon'?"),
        ("twon=Lyon", "no column 'twon'"),
        ("age=200", "18 to 79"),
        ("age=old", "Give a number"),
        ("rating=2.5", "Give a whole number"),
        ("price=9.123", "too many decimals"),
        ("age=", "no training row has a missing value"),
        ("town", "is not COLUMN=VALUE"),
        ("town=Lyon town=Nice", "two values"),
        ("town=Bern country=Austria", "together with"),
    ],
)
def test_an_unseen_or_impossible_given_value_is_refused(given, cause, real):
    assert cause in refusal("sample", "m.h5", "s.csv", *(f"--given={g}" for g in given.split()))
    assert not Path("s.csv").exists()


def test_a_target_is_predicted_with_an_interval(real):
    gauss("fit", "sales.csv", "m.h5", "--target", "price", "--set", "steps=300")
    for level, flags in [(0.9, []), (0.5, ["--level", 0.5])]:
        gauss("predict", "m.h5", "fresh.csv", "p.csv", *flags)
        out = pd.read_csv("p.csv")
        assert list(out) == [*real, "predicted", "lower", "upper"]
        is_covered = out["price"].between(out["lower"], out["upper"])
        assert is_covered.mean() == pytest.approx(level, abs=0.05)
    assert np.abs(out["predicted"] / np.exp(2.08 + out["age"] / 50) - 1).mean() < 0.1
    assert list(samples()) == FEATURES
    assert described()["target"] == "price"
    assert "must hold numbers" in refusal("fit", "sales.csv", "m.h5", "--target", "town")
    assert "not both" in refusal("fit", "sales.csv", "m.h5", "--target=age", "--label=town")


def test_a_label_can_be_predicted_imputed_checked_and_sampled(small):
    gauss("fit", "t.csv", "m.h5", "--label", "country", "--set", "steps=100")
    gauss("predict", "m.h5", "t.csv", "p.csv")
    assert (text_of("p.csv")["predicted"] == small["country"]).all()
    small.assign(country=None).to_csv("new.csv", index=False)
    gauss("fill", "m.h5", "new.csv", "f.csv")
    assert (text_of("f.csv")["country"] == small["country"]).all()
    small[small["town"] == "Graz"].assign(country="France").to_csv("new.csv", index=False)
    gauss("score", "m.h5", "new.csv", "e.csv", "--explain")
    assert set(text_of("e.csv")["odd_column"]) <= {"town", "country"}
    assert samples("--class", "Austria")["town"].isin(["Graz", "Linz"]).mean() > 0.99
    assert "with a target" in refusal("predict", "m.h5", "t.csv", "p.csv", "--level", 0.5)


def test_types_can_be_corrected(small):
    corrected = {"rating": "category", "age": "number", "town": "id", "day": "category"}
    flags = [f"--type={name}={kind}" for name, kind in corrected.items()]
    gauss("fit", "t.csv", "m.h5", *flags, *QUICK)
    assert corrected.items() <= types().items()
    assert "town" not in samples()
    for wrong, cause in [
        ("price=integer", "--type price=number"),
        ("town=boolean", "neither true nor false"),
        ("town=number", "not a finite number"),
        ("town=date", "no single date format"),
        ("town=categry", "Did you mean 'category'?"),
        ("twon=id", "no column 'twon'"),
    ]:
        assert cause in refusal("fit", "t.csv", "m.h5", "--type", wrong)


@pytest.mark.parametrize("spelling", ["%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%d %H:%M:%S"])
def test_dates_are_written_in_their_input_format(spelling, small):
    small.assign(day=small["day"].dt.strftime(spelling)).to_csv("t.csv", index=False)
    gauss("fit", "t.csv", "m.h5", *QUICK)
    drawn = pd.to_datetime(samples()["day"], format=spelling)
    assert drawn.between(small["day"].min(), small["day"].max()).all()


def test_new_rows_may_use_another_date_format(real):
    gauss("score", "m.h5", "sales.csv", "expected.npy")
    days = pd.to_datetime(real["day"])
    for spelling in ["%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"]:
        real.assign(day=days.dt.strftime(spelling)).to_csv("new.csv", index=False)
        gauss("score", "m.h5", "new.csv", "s.npy")
        assert np.load("s.npy") == pytest.approx(np.load("expected.npy"))
    early = days.dt.day <= 12
    real.assign(day=days.dt.strftime("%d/%m/%Y"))[early].to_csv("new.csv", index=False)
    assert "--type day=date:%d/%m/%Y" in refusal("score", "m.h5", "new.csv", "s.npy")
    gauss("score", "m.h5", "new.csv", "s.npy", "--type", "day=date:%d/%m/%Y")
    assert np.load("s.npy") == pytest.approx(np.load("expected.npy")[early])
    assert "can only give the format" in refusal(
        "score", "m.h5", "new.csv", "s.npy", "--type", "age=id"
    )


def test_an_ambiguous_date_gets_a_message(small):
    small.assign(day=["03/04/2024", "05/04/2024"] * 150).to_csv("t.csv", index=False)
    assert "--type day=date:%d/%m/%Y" in refusal("fit", "t.csv", "m.h5")
    gauss("fit", "t.csv", "m.h5", "--type", "day=date:%d/%m/%Y", *QUICK)
    assert set(samples("--given", "day=2024-04-05")["day"]) == {"05/04/2024"}


def test_a_number_column_with_a_stray_word_is_refused(small):
    small.astype({"age": str}).assign(age=[*small["age"][:-1], "forty"]).to_csv(
        "t.csv", index=False
    )
    assert "row 301, column 'age': 'forty'" in refusal("fit", "t.csv", "m.h5")


def test_coupling_samples_respect_the_column_types(small):
    flags = ["--categorical", "auto", "--categorical", "rating", "--missing", "impute"]
    flags += ["--model", "coupling"]
    said = gauss("fit", "t.csv", "m.h5", *flags, "--drop", "order", "--drop", "day", *QUICK).stderr
    assert described()["model"] == "coupling"
    assert said.count("--model masked") == 1
    assert types()["rating"] == types()["town"] == "category"
    drawn = samples()
    assert drawn["age"].dtype == int
    assert drawn["age"].between(18, 79).all()
    assert (drawn["refund"] >= 0).all()
    assert (drawn["refund"].round(2) == drawn["refund"]).all()


@pytest.mark.parametrize("model", ["coupling", "masked"])
def test_rows_that_break_a_sum_or_a_constant_score_lowest(model, rng):
    sums = pd.DataFrame(1 + rng.random((60, 3)), columns=list("abc")).round(3)
    sums = sums.assign(total=(sums["a"] + sums["b"]).round(3), version=3)
    sums.to_csv("t.csv", index=False)
    sums.loc[:4, "total"] += 5
    sums.loc[5:9, "version"] = 4
    sums.to_csv("broken.csv", index=False)
    gauss("fit", "t.csv", "m.h5", "--model", model, *QUICK)
    gauss("score", "m.h5", "broken.csv", "d.npy")
    assert set(np.load("d.npy").argsort()[:10]) == set(range(10))


def test_an_array_may_have_missing_values(rng):
    x = rng.normal(size=(500, 1)) + 0.1 * rng.normal(size=(500, 2))
    gappy = np.where(np.arange(1000).reshape(-1, 2) % 7, x, np.nan)
    np.save("x.npy", gappy)
    gauss("fit", "x.npy", "m.h5", "--set", "steps=200")
    gauss("fill", "m.h5", "x.npy", "filled.npy")
    errors = np.abs(np.load("filled.npy") - x)
    assert errors[np.isnan(gappy)].mean() < 0.2
    assert not errors[~np.isnan(gappy)].any()


def test_masked_can_be_used_in_experiments(small):
    data = {"path": "t.csv", "missing": "impute"}
    shared = {"splits": 1, "masked": {"steps": 100}}
    write_config(
        "d.yaml", experiment="density", table=data, models=["Gaussian", "masked"], **shared
    )
    gauss("run", "d.yaml")
    nats = table("results/d", "all").set_index("model")["nats"]
    assert nats["masked"] > nats["Gaussian"]
    gauss("fill", "results/d/split-000/fit-lp.h5", "t.csv", "f.csv", "--model", "masked")
    assert set(text_of("f.csv")["rating"]) == set("12345")

    keys = {"datasets": {"t": data | {"label": "member"}}, "transforms": ["masked"]} | shared
    gauss("run", write_config("c.yaml", experiment="classification", classifiers=["own"], **keys))
    assert table("results/c", "errors").set_index("transform")["error"]["masked"] < 45
    assert Path("results/c/report.html").exists()
