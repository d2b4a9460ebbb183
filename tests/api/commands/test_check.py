"""`gauss check`: its figures against scikit-learn and scipy, and which columns it names."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats.contingency import association, crosstab
from sklearn.metrics import log_loss, r2_score

import gauss_cli
from gauss_cli.fitting import drift
from gauss_cli.report.check_figures import cramers_v
from gauss_cli.tables.categories import Category
from tests.helpers import ROOT, bent_classes, gauss, refusal, sales


def batch(rng, rows=500, fraction=0.15):
    shades = rng.choice(["dark", "pale", "red"], rows, p=[0.5, 0.5 - fraction, fraction])
    # Many codes occur once, so new rows always have unseen ones.
    codes = [f"c{number}" for number in rng.zipf(1.5, rows)]
    return sales(rng, rows).assign(size=rng.normal(size=rows), shade=shades, code=codes)


@pytest.fixture(scope="module")
def model():
    return gauss_cli.fit(batch(np.random.default_rng(1), 2000), steps=1, width=4, checks=False)


def checked(*flags, model="m.h5", rows="new.csv"):
    return json.loads(gauss("check", model, rows, "--json", *flags).stdout)


@pytest.mark.filterwarnings("ignore")
def test_check_reports_drifted_columns_with_few_false_alarms(model, rng):
    rows = batch(rng)
    for name in ["age", "price", "size"]:
        moved = rows.assign(**{name: rows[name] + rows[name].std() / 2})
        assert model.check(moved)["moved"] == [name]
    assert model.check(batch(rng, fraction=0.3))["moved"] == ["shade"]
    assert model.check(rows.assign(age=rows["age"].mask(rows.index < 20)))["moved"] == ["age"]
    assert model.check(rows.assign(town=rows["town"].replace("Bern", "Oslo")))["moved"] == ["town"]
    assert sum(bool(model.check(batch(rng))["moved"]) for _ in range(100)) <= 10


def test_the_drift_test_of_a_category_is_fishers_exact_test():
    change = drift.change_of(Category("c", ["a", "b"], [70, 30]), 100, np.array([20, 30, 0]), 50)
    one_sided = stats.fisher_exact([[70, 30], [20, 30]], alternative="greater").pvalue
    # Two sides of four events: the categories, an unseen one, and a missing value.
    assert change.p_value == pytest.approx(8 * one_sided)
    assert drift.holm_corrected(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_cramers_v_matches_scipy_on_many_rows(rng):
    first = rng.integers(3, size=50_000)
    second = (first + rng.integers(3, size=50_000)) % 4
    assert cramers_v(first, second) == pytest.approx(
        association(crosstab(first, second).count), abs=1e-3
    )


def test_check_agrees_with_score_and_predict(rng):
    frame = bent_classes(rng, 700)
    frame[:200].to_csv("t.csv", index=False)
    frame[200:].to_csv("new.csv", index=False)
    flags = ["--label=kind", "--drop=id", "--set=steps=50", "--set=relabel={ash: oak}"]
    gauss("fit", "t.csv", "m.h5", *flags)
    gauss("score", "m.h5", "new.csv", "s.csv")
    gauss("predict", "m.h5", "s.csv", "p.csv")
    out = pd.read_csv("p.csv").replace({"kind": {"ash": "oak"}})
    sureness = out[["p_birch", "p_oak"]].max(axis=1)
    hits = out["predicted"] == out["kind"]
    by_bin = (sureness - hits).groupby((10 * sureness).astype(int).clip(upper=9)).sum()
    assert checked() == {
        "rows": 500,
        "log_density": pytest.approx(out["log_density"].mean()),
        "false_alarms": pytest.approx((out["p_value"] <= 0.05).mean()),
        "error": pytest.approx(100 - 100 * hits.mean()),
        "log_loss": pytest.approx(log_loss(out["kind"], out[["p_birch", "p_oak"]])),
        "calibration_error": pytest.approx(by_bin.abs().sum() / 500),
        "moved": [],
        "moved_pairs": [],
    }
    frame[200:].drop(columns="kind").to_csv("new.csv", index=False)
    assert list(checked()) == ["rows", "log_density", "false_alarms", "moved", "moved_pairs"]
    frame[200:].query("kind == 'ash'").to_csv("new.csv", index=False)
    assert "kind" in checked()["moved"]


def test_check_reports_a_targets_error_and_writes_a_page(rng):
    name = "<b>$x$</b>"
    sales(rng, 300).rename(columns={"age": name}).to_csv("t.csv", index=False)
    rows = sales(rng, 300).rename(columns={"age": name})
    rows.assign(version=4).to_csv("new.csv", index=False)
    gauss("fit", "t.csv", "m.h5", "--target", "price", "--set", "steps=30")
    gauss("predict", "m.h5", "new.csv", "p.csv")
    assert checked()["r2"] == pytest.approx(
        r2_score(rows["price"], pd.read_csv("p.csv")["predicted"])
    )
    said = gauss("check", "m.h5", "new.csv", "--page", "c.html").stdout
    assert "drifted since training: version." in said
    page = Path("c.html").read_text()
    assert page.count("data:image/png") == 3
    assert "://" not in page
    assert name not in page
    assert "&lt;b&gt;$x$" in page
    assert ".html" in refusal("check", "m.h5", "new.csv", "--page", "new.csv")


def test_check_says_which_tests_an_older_model_file_lacks():
    folder = ROOT / "tests/format-2"
    result = gauss("check", folder / "model.h5", folder / "table.csv", "--json", "--page", "c.html")
    found = json.loads(result.stdout)
    assert found["false_alarms"] is None
    assert found["rows"] == 40
    assert "error" in found
    assert "no p-values" in result.stderr
    assert "fit again" in result.stderr
