"""With no flags, a table leaks no identifier, loses no value, and gives no impossible number."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gauss_cli
from tests.helpers import gauss, refusal, text_of

ROWS = 600
QUICK = ["--set", "steps=30", "--set", "checks=false"]


def fit(*flags, **columns):
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    return gauss("fit", "t.csv", "model.h5", *flags).stderr


def described():
    return json.loads(gauss("describe", "model.h5", "--json").stdout)


def types():
    return {column["name"]: column["type"] for column in described()["columns"]}


def sampled(count=2000):
    gauss("sample", "model.h5", "synthetic.csv", "--count", count)
    return text_of("synthetic.csv")


@pytest.mark.parametrize(
    ("name", "spelling", "people"),
    [
        ("mail", "person{}@example.org", 30),
        ("mail", "person{}@example.org", 3),
        ("contact", "(555) 010-{:04}", 5),
        ("surname", "Family{}son", 30),
        ("patient_id", "7734{}", 30),
        ("customerId", "7734{}", 5),
        ("Phone No.", "7734{}", 30),
    ],
)
def test_identifiers_appear_neither_in_samples_nor_in_the_model_file(name, spelling, people, rng):
    values = [spelling.format(number) for number in rng.integers(10, 10 + people, 120)]
    fit(*QUICK, **{name: values}, pulse=rng.normal(size=120), paid=rng.integers(0, 9, 120))
    assert types() == {name: "id", "pulse": "number", "paid": "integer"}
    assert list(sampled(10)) == ["pulse", "paid"]
    assert values[0].encode() not in Path("model.h5").read_bytes()


def test_validation_holds_out_a_patients_rows_together(rng):
    """A patient's weight gives away their class, but says nothing of a new patient's."""
    patient = np.repeat(np.arange(40), 8)
    columns = {
        "mail": [f"p{number}@example.org" for number in patient],
        "size": rng.normal(size=40)[patient],
        "weight": rng.normal(size=40)[patient],
        "kind": rng.permutation(40)[patient] % 2,
    }
    columns["mail"][5] = ""
    fit("--label", "kind", "--set", "steps=200", **columns)
    assert described()["rows"] == 320
    assert described()["held_out"]["error"] > 25


def test_a_rare_category_is_sampled_only_if_it_was_declared(rng):
    columns = {"job": ["nurse", "clerk"] * 48 + ["mayor"] * 4, "pay": rng.normal(size=100)}
    for model in ("masked", "coupling"):
        fit(*QUICK, "--model", model, **columns)
        assert set(sampled()["job"]) == {"nurse", "clerk"}
    fit(*QUICK, "--type", "job=category", **columns)
    assert "mayor" in set(sampled()["job"])


def test_a_column_of_only_rare_categories_is_never_sampled(rng):
    columns = {"job": list("abcdef") * 2, "pay": rng.normal(size=12)}
    fit(*QUICK, **columns)
    assert set(sampled(10)["job"]) == {""}
    fit(*QUICK, "--model", "coupling", **columns)
    assert "declare that column a category" in refusal("sample", "model.h5", "synthetic.csv")


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
def test_codes_keep_their_leading_zeros_and_all_digits(file, rng):
    codes = ["02139", "00501", "10001"]
    order = 10**17 + rng.integers(0, 10**6, ROWS)
    frame = pd.DataFrame({"zip": np.sort(rng.choice(codes, ROWS))[::-1], "order": order})
    frame = frame.assign(size=rng.normal(size=ROWS).round(2))
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    gauss("fit", file, "model.h5", *QUICK)
    assert set(sampled()["zip"]) == set(codes)
    gauss("apply", "model.h5", file, "z.csv")
    gauss("apply", "model.h5", "z.csv", "back.csv", "--inverse")
    assert text_of("back.csv")[["zip", "order"]].equals(text_of("t.csv")[["zip", "order"]])


def test_one_stray_leading_zero_makes_no_code_and_years_are_not_row_numbers(rng):
    fit(*QUICK, hours=["05", *rng.integers(1, 99, 59)], year=np.arange(1960, 2020))
    assert types() == {"hours": "integer", "year": "integer"}


@pytest.mark.parametrize(("values", "mark"), [(["ZA", "BW", "AO"], "NA"), (["0", "0", "+"], "-")])
def test_a_marker_among_similar_codes_is_a_category_even_if_numbers_use_it(values, mark, rng):
    fit(*QUICK, word=np.resize([*values, mark], ROWS), size=[mark, *rng.normal(size=ROWS - 1)])
    gauss("fill", "model.h5", "t.csv", "filled.csv")
    assert mark in set(text_of("filled.csv")["word"])


def test_typed_formats_do_not_treat_text_as_missing(rng):
    regions = pd.Categorical(rng.choice(["NA", "Europe", "null", None], ROWS))
    frame = pd.DataFrame({"region": regions, "size": rng.normal(size=ROWS)})
    frame.to_parquet("t.parquet")
    gauss("fit", "t.parquet", "model.h5", *QUICK)
    gauss("fill", "model.h5", "t.parquet", "filled.parquet")
    in_python = gauss_cli.fit(frame, steps=30, checks=False).fill(frame)
    for filled in (pd.read_parquet("filled.parquet"), in_python):
        assert filled["region"].notna().all()
        assert filled["region"].dtype == "category"
        assert filled["region"][regions.notna()].tolist() == regions.dropna().tolist()


def test_totals_rows_are_excluded_but_a_category_named_total_is_kept(rng):
    items = rng.integers(1, 50, 40)
    shops = [*rng.choice(["north", "south"], 40), "Total"]
    takings = np.r_[3 * items, 3 * items.sum()]
    said = fit(*QUICK, "--target", "takings", shop=shops, items=[*items, ""], takings=takings)
    assert "row 42 is a total or mean of other rows, and was left out" in said
    assert described()["rows"] == 40
    fit(*QUICK, brand=["Total", *["Shell"] * 9] * 4, litres=items)
    assert described()["rows"] == 40


def test_row_numbers_do_not_give_away_a_sorted_label(rng):
    kind = np.repeat(["cat", "dog"], ROWS // 2)
    size = rng.normal(size=ROWS) + 0.5 * (kind == "dog")
    fit("--label", "kind", "--set", "steps=50", number=np.arange(ROWS), size=size, kind=kind)
    assert types()["number"] == "id"
    assert described()["held_out"]["error"] == pytest.approx(40, abs=6)


@pytest.mark.parametrize("flags", [[], ["--model", "coupling"]])
def test_samples_keep_discrete_values_their_frequencies_and_the_decimals(flags, rng):
    cylinders = rng.choice([4, 6, 8], ROWS, p=[0.5, 0.2, 0.3])
    power = 20 * cylinders + rng.normal(0, 10, ROWS).round(2)
    repairs = np.where(rng.random(ROWS) < 0.6, 0, rng.lognormal(2.5, 0.5, ROWS).round(2))
    flags = [*flags, "--set", "steps=200", "--set", "checks=false"]
    fit(*flags, cylinders=cylinders, power=power, repairs=repairs)
    assert described()["model"] == ("coupling" if "coupling" in flags else "masked")
    synthetic = sampled()
    frequencies = synthetic["cylinders"].astype(int).value_counts(normalize=True).to_dict()
    assert frequencies == pytest.approx({n: np.mean(cylinders == n) for n in (4, 6, 8)}, abs=0.04)
    assert np.mean(synthetic["repairs"].astype(float) == 0) == pytest.approx(0.6, abs=0.05)
    assert synthetic["power"].str.fullmatch(r"\d+(\.\d\d?)?").all()


def test_samples_of_three_repeated_rows_are_those_rows(rng):
    rows = pd.DataFrame(rng.normal(size=(3, 4)).round(2), columns=list("abcd"))
    fit(*QUICK, "--model", "coupling", **pd.concat([rows] * 20, ignore_index=True))
    assert set(map(tuple, sampled(200).astype(float).to_numpy())) == set(
        map(tuple, rows.to_numpy())
    )


def test_a_rows_transform_does_not_depend_on_its_position(rng):
    fit(*QUICK, town=rng.choice(["Lyon", "Graz"], ROWS), size=rng.normal(size=ROWS).round(6))
    order = pd.read_csv("t.csv").sort_values("size")
    order.to_csv("sorted.csv", index=False)
    gauss("apply", "model.h5", "t.csv", "z.npy")
    gauss("apply", "model.h5", "sorted.csv", "sorted.npy")
    assert np.load("sorted.npy") == pytest.approx(np.load("z.npy")[order.index])


def test_identical_rows_get_independent_noise(rng):
    frame = pd.DataFrame(rng.choice(["a", "b"], (4000, 2)), columns=["x", "y"])
    z = np.asarray(gauss_cli.fit(frame, steps=30, checks=False).transform(frame))
    assert np.cov(z.T) == pytest.approx(np.eye(2), abs=0.06)


@pytest.mark.parametrize("model", ["masked", "coupling"])
def test_an_unseen_category_and_a_non_integer_count_score_low(model, rng):
    town = rng.choice(["Lyon", "Graz"], ROWS)
    spread = rng.lognormal(0, 4, ROWS)
    fit("--model", model, "--set", "steps=50", town=town, n=rng.integers(1, 5, ROWS), x=spread)
    Path("new.csv").write_text("town,n,x\nOslo,2,0.001\nLyon,2,1\nLyon,2.5,1\nLyon,3,1\n")
    gauss("score", "model.h5", "new.csv", "scored.csv")
    scored = pd.read_csv("scored.csv")
    assert scored["p_value"][0] < 0.01
    assert scored["log_density"][2] < scored["log_density"][[1, 3]].min()
