"""`gauss information` on files."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gauss_cli import mutual_information
from tests.helpers import gauss, in_one_line, refusal, sales


@pytest.fixture
def shop(rng):
    frame = sales(rng, 600)
    frame.to_csv("shop.csv", index=False)
    return frame


def answer(*words):
    return json.loads(gauss("information", *words, "--json").stdout)


def test_the_command_matches_python_for_any_file_layout(shop):
    expected = mutual_information(shop[["age", "day"]], shop["price"], shop["town"])
    question = ["--between", "Age, day", "--and", "price", "--given", "town"]
    shop.to_csv("german.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    shop.to_parquet("shop.parquet")
    for file in ("shop.csv", "german.csv", "shop.parquet"):
        assert answer(file, *question) == vars(expected) | {"at_least": False}
    text = gauss("information", "shop.csv", *question).stdout
    assert f"I(age, day; price | town) = {expected.bits:.3f} bits" in text


def test_all_pairs_come_strongest_first(shop):
    result = gauss("information", "shop.csv", "--json")
    pairs = json.loads(result.stdout)["pairs"]
    assert "left out: order" in result.stderr
    assert len(pairs) == 9 * 8 // 2
    assert [pair["bits"] for pair in pairs] == sorted((p["bits"] for p in pairs), reverse=True)
    clear = [(pair["a"], pair["b"]) for pair in pairs if pair["q_value"] <= 0.001]
    assert clear[:3] == [("town", "country"), ("age", "price"), ("age", "member")]
    assert set(clear[3:]) <= {("member", "price")}
    p_values = [pair["p_value"] for pair in pairs]
    assert [p["q_value"] for p in pairs] == pytest.approx(stats.false_discovery_control(p_values))
    entropy = stats.entropy(shop["country"].value_counts(), base=2)
    assert pairs[0]["bits"] == pytest.approx(entropy, abs=0.03)


def test_the_page_escapes_names_and_marks_insignificant_pairs(rng):
    x, noise = rng.normal(size=(2, 200))
    rare = np.r_[noise[:10], np.full(190, np.nan)]
    frame = pd.DataFrame({"<b>$x^$": x, "a,b": noise, "copy": 2 * x, "rare": rare})
    frame.to_csv("names.csv", index=False)
    lines = gauss("information", "names.csv", "--page", "page.html").stdout.splitlines()[4:10]
    assert "at least" in lines[0]
    assert "not significant" in lines[1]
    assert "too few rows" in lines[-1]
    page = Path("page.html").read_text()
    assert "<b>$" not in page
    assert page.count("<img") == 1
    assert answer("names.csv", "--between", "a,b", "--and", "copy")["low"] == 0


def test_array_columns_are_selected_by_index_and_long_arrays_are_subsampled(rng):
    np.save("z.npy", rng.normal(size=(60_000, 3)).cumsum(axis=1))
    result = gauss("information", "z.npy", "--between", 1, "--and", -1, "--json")
    found = json.loads(result.stdout)
    assert found["bits"] == pytest.approx(np.log2(3) / 2, abs=0.02)
    assert found["rows"] == 50_000
    assert "at most 50,000 rows" in result.stderr
    (pair,) = answer("z.npy", "--given", 1)["pairs"]
    assert (pair["a"], pair["b"], pair["low"]) == ("0", "2", 0)


def test_a_copy_gets_a_lower_bound_and_a_constant_zero_bits(shop):
    shop.assign(cents=100 * shop["price"]).to_csv("shop.csv", index=False)
    copy = ["shop.csv", "--between", "price", "--and", "cents"]
    assert "is at least" in gauss("information", *copy).stdout
    assert answer(*copy)["high"] is None
    text = gauss("information", "shop.csv", "--between", "price", "--and", "version").stdout
    assert "= 0 bits" in text
    assert "one side is constant" in text


def test_bad_values_in_an_unused_column_are_ignored(shop):
    shop.assign(empty=np.nan).to_csv("shop.csv", index=False)
    assert answer("shop.csv", "--between", "age", "--and", "price")["rows"] == 600


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--between age,price --and PRICE", "'price' is named in two roles"),
        ("--between age --and price --given age", "'age' is named in two roles"),
        ("--between agee --and price", "Did you mean 'age'?"),
        ("--between order --and price", "'order' is an id"),
        ("--between age --and price --drop age", "'age' is dropped"),
        ("--between age", "go together"),
        ("--between age --and price --page p.html", "all pairs"),
        ("--between age --and price --lag 5..1", "rising range"),
        ("--lag 0..3", "needs --between"),
        ("--between age --and price --target day", "takes no --between"),
        ("--between zz* --and price", "no column 'zz*'"),
        ("--between age --and price --time town", "dates or numbers"),
        ("--between age --and price --group nobody", "no column 'nobody'"),
        ("--page shop.csv", ".html"),
    ],
)
def test_refusals_name_their_cause(words, cause, shop):
    assert cause in in_one_line(refusal("information", "shop.csv", *words.split()))


def test_too_few_rows_are_refused(shop):
    shop[["age", "price"]].head(12).to_csv("few.csv", index=False)
    assert "12 complete rows are too few" in refusal("information", "few.csv")


def test_a_pair_gets_the_same_answer_by_name_and_in_a_list(rng):
    days = pd.date_range("2021-01-01", periods=800)
    warmth = np.cos(days.day_of_year / 58.1) + rng.normal(0, 0.5, 800)
    pd.DataFrame({"day": days, "warmth": warmth}).to_csv("t.csv", index=False)
    (pair,) = answer("t.csv")["pairs"]
    by_name = answer("t.csv", "--between", "day", "--and", "warmth")
    assert pair["bits"] == pytest.approx(by_name["bits"], abs=0.02)


def test_target_ranks_the_other_columns(shop):
    pairs = answer("shop.csv", "--target", "PRICE", "--page", "page.html")["pairs"]
    assert {pair["b"] for pair in pairs} == {"price"}
    assert (len(pairs), pairs[0]["a"]) == (8, "age")
    assert "Information about the target" in Path("page.html").read_text()


def test_globs_and_ranges_select_columns(rng):
    x = rng.normal(size=(300, 5))
    x[:, 4] += x[:, 1] + x[:, 3]
    names = ["trial time", "Neuron 1", "Neuron 2", "Neuron 3", "neuron total"]
    pd.DataFrame(x, columns=names).to_csv("t.csv", index=False)
    np.save("t.npy", x)
    expected = pytest.approx(mutual_information(x[:, 1:4], x[:, 4]).bits)
    assert answer("t.csv", "--between", "neuron*", "--and", "neuron total")["bits"] == expected
    assert answer("t.npy", "--between", "1-3", "--and", 4)["bits"] == expected


def test_an_empty_column_is_refused_by_name(shop):
    shop.assign(empty=np.nan).to_csv("shop.csv", index=False)
    assert "'empty' is empty" in refusal(
        "information", "shop.csv", "--between", "age", "--and", "empty"
    )


def test_informative_missing_values_are_reported(rng):
    is_ill = rng.random(1000) < 0.5
    result = np.where(rng.random(1000) < np.where(is_ill, 0.1, 0.9), np.nan, rng.normal(size=1000))
    pd.DataFrame({"ill": is_ill, "result": result}).to_csv("t.csv", index=False)
    said = gauss("information", "t.csv", "--between", "ill", "--and", "result").stderr
    bits = float(re.search(r"whether 'result' is missing carries about ([\d.]+) bits", said)[1])
    assert bits == pytest.approx(1 - stats.entropy([0.1, 0.9], base=2), abs=0.08)


def test_a_range_of_lags_gives_a_table_and_a_curve(rng):
    x, noise = rng.normal(size=(2, 1000))
    pd.DataFrame({"a": x, "b": np.roll(x, 2) + noise}).to_csv("t.csv", index=False)
    words = ["t.csv", "--between", "a", "--and", "b", "--lag", "-1..4"]
    lags = answer(*words, "--page", "page.html")["lags"]
    assert [entry["lag"] for entry in lags if entry["q_value"] <= 0.01] == [2]
    assert "highest at lag 2" in Path("page.html").read_text()
    assert answer("t.csv", "--between", "b", "--and", "b", "--lag", 1)["rows"] == 999


@pytest.mark.parametrize("name", ["", "when", "t"])
def test_a_time_column_orders_shuffled_rows(name, rng):
    x, noise = rng.normal(size=(2, 500))
    times = (
        np.arange(500) / 10 if name == "t" else pd.date_range("2024-01-01", periods=500, freq="h")
    )
    series = pd.DataFrame({"a": x, "b": np.roll(x, 1) + noise}, pd.Index(times, name=name))
    series.sample(frac=1, random_state=0).to_csv("t.csv")
    found = answer("t.csv", "--between", "a", "--and", "b", "--lag", 1)
    assert found["bits"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(("name", "flags"), [("ward", ["--group", "ward"]), ("patient_id", [])])
def test_groups_come_from_the_flag_or_from_a_repeating_id(name, flags, rng):
    group = rng.permutation(500) % 25
    x, y = rng.normal(size=(2, 25))[:, group] + rng.normal(0, 0.3, (2, 500))
    pd.DataFrame({name: group, "x": x, "y": y}).to_csv("t.csv", index=False)
    (pair,) = answer("t.csv", *flags)["pairs"]
    assert pair["independent_rows"] < 40
    text = gauss("information", "t.csv", "--between", "x", "--and", "y", *flags).stdout
    assert "the rows come in groups" in text
