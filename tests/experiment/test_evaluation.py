"""Splits, measures and verdicts that can be trusted."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from gauss_cli.methods.classifiers.peers import fit_logistic
from gauss_cli.storage import store
from tests.helpers import bent_classes, gauss, in_one_line, refusal, table, tasks, write_config


def config_for(frame, dataset=None, **keys):
    frame.to_csv("t.csv", index=False)
    datasets = {"t": {"path": "t.csv", "label": "kind", "drop": ["id"]} | (dataset or {})}
    keys = {"transforms": ["O"], "classifiers": ["L"], "datasets": datasets} | keys
    return write_config("c.yaml", experiment="classification", **keys)


def stored(config):
    gauss("elastic-gaussianize", config, "--out", "o")
    return [store.read(path, "datasets/0") for path in sorted(Path("o").glob("*/elastic.h5"))]


def test_folds_test_each_row_once_and_their_number_is_a_setting(rng):
    config = config_for(
        bent_classes(rng, 200), holdout="folds", classifiers=["L", "majority", "SVM"]
    )
    folds = stored(config)
    assert len(folds) == 5
    assert (sum(~fold["trains"] for fold in folds) == 1).all()
    assert all(np.bincount(f["labels"][~f["trains"]]).tolist() == [20, 20] for f in folds)
    reason = tasks(config, "--out", "o", "--set", "splits=6")["elastic-gaussianize", 0]["reason"]
    assert reason == "splits was 5, is now 6"

    gauss("run", config, "--out", "o")
    errors = table("o", "errors").set_index("classifier")
    expected = []
    for fold in folds:
        x = fold["x"]
        labels = fold["labels"]
        trains = fold["trains"]
        p = LinearDiscriminantAnalysis().fit(x[trains], labels[trains]).predict_proba(x[~trains])
        expected.append(metrics.roc_auc_score(labels[~trains], p[:, 1]))
    assert errors["auc"]["L"] == pytest.approx(np.mean(expected))
    assert errors["error"]["majority"] == 50
    assert np.isnan(errors["log_loss"]["SVM"])


@pytest.mark.parametrize("holdout", ["random", "folds", "second-half"])
def test_no_group_is_on_both_sides(holdout, rng):
    frame = bent_classes(rng, 240).assign(speaker=np.repeat(list("abcdefgh"), 30))
    for split in stored(config_for(frame, {"group": "speaker"}, holdout=holdout, splits=4)):
        sides = [set(frame["speaker"][side]) for side in (split["trains"], ~split["trains"])]
        assert not sides[0] & sides[1]
        assert len(sides[1]) == (2 if holdout == "folds" else 4)
        assert split["x"].shape[1] == 2
    too_many = config_for(frame, {"group": "speaker"}, holdout="folds", splits=9)
    assert "8 values, too few for 9 folds" in refusal("run", too_many)


def test_imputation_and_encoding_see_no_test_row(rng):
    frame = bent_classes(rng).assign(shade=np.resize(["dark", "light", "dark"], 120))
    frame.loc[::7, "f0"] = np.nan
    keys = {"missing": "impute", "categorical": "auto"}
    (first,) = stored(config_for(frame, keys, holdout="second-half"))
    tests = ~first["trains"]
    frame.loc[tests, "f0"] *= 1000
    frame.loc[tests, "shade"] = "mauve"
    (second,) = stored(config_for(frame, keys, holdout="second-half"))
    assert second["schema"] == first["schema"]
    assert (second["x"][~tests] == first["x"][~tests]).all()
    assert second["x"][::7, 0] == pytest.approx(frame["f0"][~tests].median())


def test_density_training_rows_and_imputed_values_ignore_the_test_rows(rng):
    values = np.r_[np.arange(60) % 6 * 10, rng.random(60)]
    pd.DataFrame({"a": values, "b": rng.normal(size=120)}).to_csv("t.csv", index=False)
    keys = {"table": {"path": "t.csv"}, "holdout": "second-half"}
    gauss("extract-patches", write_config("c.yaml", experiment="density", **keys))
    spread = store.read(Path("results/c/split-000/patches.h5"), "train")[:, 0]
    assert len(spread) == 60
    assert 4 < np.abs(spread - spread.round(-1)).max() <= 5


def test_max_train_keeps_the_class_proportions(rng):
    (split,) = stored(config_for(bent_classes(rng, 200), {"max_train": 30}, splits=1))
    assert np.bincount(split["labels"][split["trains"]]).tolist() == [15, 15]
    assert (~split["trains"]).sum() == 100


def test_lower_error_at_the_cost_of_a_rare_class_is_not_called_a_gain(rng):
    """Noise in place of the features makes every rule name the common class."""
    rare = np.arange(2000) % 25 == 0
    x = rng.standard_t(2, (2000, 2)) * np.where(rare, 0.15, 1)[:, None]
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(id=0, kind=np.where(rare, "rare", "common"))
    blind = {"estimator": "sklearn.kernel_approximation:RBFSampler"}
    blind["params"] = {"gamma": 1e9, "n_components": 1}
    keys = {"custom": {"blind": blind}, "transforms": ["O", "blind"], "classifiers": ["nL"]}
    text = in_one_line(gauss("run", config_for(frame, splits=10, **keys)).stdout)
    after = table("results/c", "errors").iloc[1]
    assert after["change"] < 0 < after["balanced_change"]
    assert "blind has a mixed effect on nL (the two measures disagree" in text
    assert "recall of the rare class 'rare' falls" in text
    assert "blind helps" not in text
    assert "common: 1,920, rare: 80" in text
    assert "majority baseline has 4.00% error" in text


def test_a_grid_is_compared_with_the_reduced_rows_that_it_got():
    keys = {"splits": 4, "transforms": ["O", "G"], "classifiers": ["nL"]}
    keys |= {"datasets": {"w": {"builtin": "warped-30d", "rows": 200}}}
    elastic = {"reduce": "lda", "alpha": 1e6}
    text = gauss(
        "run", write_config("c.yaml", experiment="classification", elastic=elastic, **keys)
    )
    before, after = table("results/c", "errors").itertuples()
    assert after.error < before.error - 5
    assert after.change == 0
    assert "G helps" not in text.stdout
    assert "change from the reduced rows" in text.stdout


def test_a_density_experiment_finds_the_total_correlation(rng):
    shape = 0.6 + 0.4 * np.eye(3)
    law = stats.multivariate_t(shape=shape, df=5)
    rows = law.rvs(12_000, random_state=rng) * [1, 1e-4, 1e5]
    pd.DataFrame(rows, columns=list("abc")).assign(fixed=1).to_csv("t.csv", index=False)
    keys = {"splits": 2, "table": {"path": "t.csv"}, "divisive": {"steps": 100}}
    keys |= {"coupling": {"steps": 100, "layers": 2, "jitter": 0.1}}
    text = gauss("run", write_config("c.yaml", experiment="density", **keys)).stdout
    best = table("results/c", "information").sort_values("entropy").iloc[0]
    assert best["entropy"] == pytest.approx((law.entropy() + np.log(10)) / np.log(2), abs=0.1)
    shared = (3 * stats.t(5).entropy() - law.entropy()) / np.log(2)
    assert best["total_correlation"] == pytest.approx(shared, abs=0.05)
    assert not re.search(r"\b(pix|patch|image|filter|gain)", text.lower())

    for model in ("cSYM", "coupling"):
        words = ["results/c/split-000/fit-lp.h5", "--model", model]
        gauss("score", *words, "t.csv", "s.npy")
        assert np.load("s.npy").mean() == pytest.approx(-law.entropy() - np.log(10), abs=0.15)
        gauss("sample", *words, "s.csv")
        assert (pd.read_csv("s.csv")["fixed"] == 1).all()


def test_a_model_worse_than_independence_shows_no_total_correlation(rng):
    pd.DataFrame(rng.exponential(size=(600, 3))).add_prefix("x").to_csv("t.csv", index=False)
    keys = {"splits": 2, "table": {"path": "t.csv"}, "models": ["Gaussian"]}
    text = gauss("run", write_config("c.yaml", experiment="density", **keys)).stdout
    assert table("results/c", "information")["total_correlation"].tolist() == [0]
    assert "none shows a total correlation" in " ".join(text.split())


def test_the_logistic_peer_is_as_good_as_scikit_learns_search(rng):
    x = rng.normal(size=(2100, 40))
    labels = (x[:, 0] + rng.logistic(size=2100) > 0).astype(int)
    costs = np.geomspace(1e-3, 1e3, 13)
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": costs}, scoring="neg_log_loss")
    rules = fit_logistic(x[:100], labels[:100], 0), search.fit(x[:100], labels[:100])
    ours, theirs = (log_loss(labels[100:], rule.predict_proba(x[100:])) for rule in rules)
    assert ours < theirs + 0.02
