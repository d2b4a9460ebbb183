"""`gauss check` names the pairs whose dependence has changed."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

from gauss_cli.fitting.dependence_drift import count_pairs, moved_pairs, zelen
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Number
from tests.helpers import gauss, in_one_line, sales


def correlated(rng, correlation, rows):
    x, noise, other = rng.normal(size=(3, rows))
    y = correlation * x + np.sqrt(1 - correlation**2) * noise
    return pd.DataFrame({"x": x, "other": other, "y": y})


def checked(frame):
    frame.to_csv("new.csv", index=False)
    return json.loads(gauss("check", "model.h5", "new.csv", "--json").stdout)


def test_a_flipped_correlation_is_named_and_a_shift_is_not(rng):
    correlated(rng, 0.9, 1000).to_csv("train.csv", index=False)
    gauss("fit", "train.csv", "model.h5", "--model", "Gaussian")
    assert checked(correlated(rng, 0.9, 1000))["moved_pairs"] == []

    shifted = checked(correlated(rng, 0.9, 1000).eval("x = exp(x) + 1"))
    assert shifted["moved"] == ["x"]
    assert shifted["moved_pairs"] == []

    flipped = checked(correlated(rng, -0.9, 60))
    assert flipped["moved"] == []
    assert flipped["moved_pairs"] == [["x", "y"]]
    text = in_one_line(gauss("check", "model.h5", "new.csv").stdout)
    assert "The dependence between x and y has changed" in text


def test_dependence_drift_covers_categories_and_the_label(rng):
    sales(rng).to_csv("train.csv", index=False)
    gauss("fit", "train.csv", "model.h5", "--label", "member", "--set", "steps=20")
    new = sales(rng)
    new["country"] = rng.permutation(new["country"])
    new["member"] = rng.permutation(new["member"])
    found = checked(new)["moved_pairs"]
    assert found[:2] == [["town", "country"], ["age", "member"]]
    assert found[2:] in ([], [["price", "member"]])
    assert checked(new.drop(columns="member"))["moved_pairs"] == [["town", "country"]]


@pytest.mark.parametrize(("trained", "new"), [(200, 30), (5000, 50), (300, 3000)])
def test_false_alarms_stay_below_5_percent_over_all_pairs(trained, new, rng):
    def cells(rows):
        x = rng.normal(size=(rows, 6)).cumsum(axis=1)
        gappy = np.where(x[:, 2] > 1, np.nan, x[:, 3])
        kind = rng.choice(3, rows, p=[0.9, 0.08, 0.02])
        return np.c_[x, x[:, 0] ** 2, x[:, 1], x[:, 4].round(), gappy, x[:, 5] > 0, kind]

    columns = [Number(str(j)) for j in range(10)]
    columns += [Category("sign", ["-", "+"], [1, 1]), Category("kind", list("abc"), [1, 1, 1])]
    alarms = [
        bool(moved_pairs(count_pairs(columns, cells(trained)), columns, cells(new), ()))
        for _ in range(100)
    ]
    assert np.mean(alarms) <= 0.05


def test_zelens_test_against_a_count_of_all_tables():
    first = np.array([[7, 2], [1, 6]])
    second = np.array([[2, 5], [4, 3]])
    laws = [
        hypergeom(counts.sum(), counts[0].sum(), counts[:, 0].sum()) for counts in (first, second)
    ]
    chances = {
        a: laws[0].pmf(a) * laws[1].pmf(b) for a, b in product(range(10), repeat=2) if a + b == 9
    }
    expected = sum(c for c in chances.values() if c <= chances[7]) / sum(chances.values())
    assert zelen(first, second) == pytest.approx(expected)
