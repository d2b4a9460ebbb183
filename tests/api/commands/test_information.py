"""`gauss information` on files."""

import json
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
    clear = [(pair["a"], pair["b"]) for pair in pairs if pair["low"] > 0]
    assert clear[:3] == [("town", "country"), ("age", "price"), ("age", "member")]
    assert set(clear[3:]) <= {("member", "price")}
    entropy = stats.entropy(shop["country"].value_counts(), base=2)
    assert pairs[0]["bits"] == pytest.approx(entropy, abs=0.03)


def test_the_page_escapes_names_and_marks_insignificant_pairs(rng):
    x, noise = rng.normal(size=(2, 200))
    rare = np.r_[noise[:10], np.full(190, np.nan)]
    frame = pd.DataFrame({"<b>$x^$": x, "a,b": noise, "copy": 2 * x, "rare": rare})
    frame.to_csv("odd.csv", index=False)
    lines = gauss("information", "odd.csv", "--page", "page.html").stdout.splitlines()[4:10]
    assert "at least" in lines[0]
    assert "can't be told from independence" in lines[1]
    assert "too few rows" in lines[-1]
    page = Path("page.html").read_text()
    assert "<b>$" not in page
    assert page.count("<img") == 1
    assert answer("odd.csv", "--between", "a,b", "--and", "copy")["low"] == 0


def test_array_columns_are_selected_by_index_and_long_arrays_are_subsampled(rng):
    np.save("z.npy", rng.normal(size=(60_000, 3)).cumsum(axis=1))
    result = gauss("information", "z.npy", "--between", 1, "--and", -1, "--json")
    found = json.loads(result.stdout)
    assert found["bits"] == pytest.approx(np.log2(3) / 2, abs=0.02)
    assert found["rows"] == 50_000
    assert "a random 50,000 of the 60,000 rows" in result.stderr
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
        ("--page shop.csv", ".html"),
    ],
)
def test_refusals_name_their_cause(words, cause, shop):
    assert cause in in_one_line(refusal("information", "shop.csv", *words.split()))


def test_too_few_rows_are_refused(shop):
    shop[["age", "price"]].head(12).to_csv("few.csv", index=False)
    assert "12 complete rows are too few" in refusal("information", "few.csv")
