"""Classification experiments, from files to tables."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gauss_cli.storage import store
from tests.helpers import bent_classes, gauss, in_one_line, refusal, table, write_config

MINE = {"path": "t.csv", "label": "kind", "drop": ["id"]}


def config_for(frame, dataset=None, **keys):
    frame.to_csv("t.csv", index=False)
    keys = {"splits": 1, "datasets": {"mine": MINE | (dataset or {})}} | keys
    return write_config("c.yaml", experiment="classification", **keys)


def fitted(config):
    gauss("elastic-gaussianize", config, "--out", "out")
    return store.read(Path("out/split-000/elastic.h5"), "datasets/0")


def test_the_papers_experiment():
    text = gauss("run", "elastic", "--set", "splits=6", "--out", "out").stdout
    errors = (
        table("out", "errors")
        .set_index(["dataset", "classifier", "transform"])["error"]
        .sort_index()
    )
    nonlinear = errors["nonlinear", "nL"]
    assert max(nonlinear["G"], nonlinear["accG"]) <= 0.65 * nonlinear["O"]
    nodes = table("out", "grids").pivot(index="dataset", columns="transform", values="nodes")
    assert len(nodes) == 3
    assert (nodes["accG"] <= 0.6 * nodes["G"]).all()
    assert "On nonlinear, G helps L" in text
    assert "On iris, G's effect is inconclusive" in text
    assert text.count("\n  paper") == 9
    assert "no independent confirmation" in " ".join(text.split())


def test_the_first_half_of_iris_gives_the_papers_node_count():
    keys = {
        "holdout": "second-half",
        "datasets": {"iris": {"builtin": "iris"}},
        "transforms": ["G"],
    }
    gauss(
        "run",
        write_config("c.yaml", experiment="classification", elastic={"grid": "paper"}, **keys),
    )
    grids = table("results/c", "grids")
    assert grids["nodes"].tolist() == [2520]
    assert grids["nodes_sd"].isna().all()


def test_test_labels_change_no_transformed_point(rng):
    train = bent_classes(rng)
    test = bent_classes(rng)
    config = config_for(train, {"test": "test.csv"})
    test.to_csv("test.csv", index=False)
    first = fitted(config)
    test.assign(kind=rng.permutation(test["kind"])).to_csv("test.csv", index=False)
    second = fitted(config)
    assert (first["labels"] != second["labels"]).any()
    assert first["trains"].tolist() == [True] * 120 + [False] * 120
    for name in ("G", "accG", "coupling"):
        assert (first["transforms"][name]["z"] == second["transforms"][name]["z"]).all()
        assert (first["transforms"][name]["z"] != first["x"]).any()


def test_errors_ignore_row_order_and_units(rng):
    def errors(frame):
        config = config_for(frame, classifiers=["L", "nL", "P"])
        gauss("elastic-gaussianize", config, "--out", "out")
        gauss("classify", config, "--out", "out")
        return [
            r["error"] for r in store.read(Path("out/split-000/classify.h5"), "scores")["errors"]
        ]

    frame = bent_classes(rng)
    expected = errors(frame)
    assert errors(frame.sample(frac=1, random_state=rng)) == expected
    assert errors(frame.assign(f0=frame["f0"] * 1e6, f1=frame["f1"] * 1e-6)) == expected


def test_a_training_fraction_is_taken_from_each_class(rng):
    data = fitted(config_for(bent_classes(rng), {"train_fraction": 0.8}, transforms=["O"]))
    assert np.bincount(data["labels"][data["trains"]]).tolist() == [48, 48]


def test_intervals_use_the_nadeau_bengio_correction(rng):
    keys = {"splits": 5, "transforms": ["power"], "classifiers": ["nL"]}
    gauss("run", config_for(bent_classes(rng, 300), {"train_fraction": 0.6}, **keys))
    splits = [
        store.read(path, "scores")["errors"] for path in Path("results/c").glob("*/classify.h5")
    ]
    before, after = np.array([[row["error"] for row in rows] for rows in splits]).T
    (row,) = table("results/c", "errors").itertuples()
    assert (row.error, row.error_sd) == pytest.approx((after.mean(), after.std(ddof=1)))
    assert row.change == pytest.approx((after - before).mean())
    margin = stats.t.ppf(0.975, 4) * np.sqrt((1 / 5 + 120 / 180) * np.var(after - before, ddof=1))
    assert row.change_ci95 == pytest.approx(margin)
    assert margin > 0


def test_an_unsuitable_transform_is_skipped_and_the_others_run(rng):
    text = gauss("run", config_for(bent_classes(rng, features=8))).stdout
    errors = table("results/c", "errors").set_index("transform")
    assert errors.loc[["G", "accG"], "error"].isna().all()
    assert errors.loc[["G", "accG"], "skipped"].str.contains("8 dimensions.*`flow`").all()
    assert errors.loc[["O", "coupling"], "error"].notna().all()
    assert "G: skipped" in text
    assert "was skipped" in refusal(
        "apply", "results/c/split-000/elastic.h5", "t.csv", "z.csv", "--model", "G"
    )


@pytest.mark.parametrize(
    ("features", "elastic"), [(1, {}), (8, {"reduce": "pca"}), (8, {"reduce": "lda"})]
)
def test_one_feature_or_a_reduction_runs_to_the_report(features, elastic, rng):
    gauss("run", config_for(bent_classes(rng, features=features), elastic=elastic))
    errors = table("results/c", "errors")
    assert (errors[errors["classifier"] == "nL"]["error"] < 25).all()
    assert Path("results/c/figures/classes-mine.png").exists()


def test_unusable_classes_are_reported_by_name(rng):
    frame = bent_classes(rng)
    assert "mine: there is only one class, 'ash'" in refusal(
        "run", config_for(frame.assign(kind="ash"))
    )
    stray = frame.assign(kind=["yew", *frame["kind"][1:]])
    assert "these have fewer: 'yew'" in refusal("run", config_for(stray))
    stray.to_csv("test.csv", index=False)
    assert "no training row has: 'yew'" in refusal("run", config_for(frame, {"test": "test.csv"}))


def test_a_wide_interval_is_inconclusive_and_log_loss_is_judged_beside_lda_and_logistic(rng):
    keys = {"transforms": ["O", "power"], "classifiers": ["L", "nL"], "peers": ["logistic"]}
    text = in_one_line(gauss("run", config_for(bent_classes(rng, 60), splits=3, **keys)).stdout)
    assert re.search(
        r"In error, power \+ nL is inconclusive against L \(-[\d.]+ to \+[\d.]+ points", text
    )
    assert re.search(r"In log-loss, power \+ nL is .* L .* logistic", text)
    assert "equivalent to" not in text
    assert "no difference" not in text
