"""`fit`, `predict`, `score` and `sample`."""

import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from gauss_cli import load
from gauss_cli.methods import registry
from gauss_cli.storage import store
from tests.helpers import bent_classes, gauss, refusal, table, text_of, write_config

QUICK = {"coupling": ["--set", "steps=80"]}
FIT = ["fit", "t.csv", "m.h5", "--label", "kind", "--drop", "id"]


def fit(*words, model="coupling"):
    return gauss(*words, "--model", model, *QUICK.get(model, []))


@pytest.fixture
def frame(rng):
    frame = bent_classes(rng, 200)
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize("model", registry.names("classification"))
def test_from_a_table_to_predictions(model, frame):
    fit(*FIT, model=model)
    frame[["f1", "id", "f0"]].to_csv("new.csv", index=False)
    gauss("predict", "m.h5", "new.csv", "out.csv")
    out = pd.read_csv("out.csv", dtype={"id": str})
    assert list(out) == ["f1", "id", "f0", "predicted", "p_ash", "p_birch"]
    assert out["id"].equals(frame["id"])
    assert (out["predicted"] == frame["kind"]).mean() > 0.85
    expected = load("m.h5").predict_proba(frame[["f0", "f1"]])
    assert out[["p_ash", "p_birch"]].to_numpy() == pytest.approx(expected)
    assert expected.sum(axis=1) == pytest.approx(1)


def test_scores_are_the_density_in_the_datas_units(frame):
    fit("fit", "t.csv", "m.h5", "--drop", "id", "--drop", "kind", model="Gaussian")
    gauss("score", "m.h5", "t.csv", "out.csv")
    gauss("score", "m.h5", "t.csv", "out.npy")
    x = frame[["f0", "f1"]].to_numpy()
    expected = stats.multivariate_normal(x.mean(axis=0), np.cov(x.T, ddof=0)).logpdf(x)
    assert np.load("out.npy") == pytest.approx(expected)
    assert pd.read_csv("out.csv")["log_density"].to_numpy() == pytest.approx(expected)
    assert (
        "has the column 'log_density' already" in gauss("score", "m.h5", "out.csv", "x.csv").stderr
    )
    assert list(text_of("x.csv"))[-2:] == ["gauss_log_density", "gauss_p_value"]


def test_samples_have_the_training_columns_and_follow_their_class(frame):
    fit(*FIT)
    gauss("sample", "m.h5", "a.csv", "--count", 600, "--seed", 1)
    gauss("sample", "m.h5", "b.csv", "--count", 600, "--seed", 1)
    gauss("sample", "m.h5", "ash.csv", "--class", "ash")
    drawn = pd.read_csv("a.csv")
    assert list(drawn) == ["f0", "f1", "kind"]
    assert drawn.equals(pd.read_csv("b.csv"))
    medians = [rows.groupby("kind")["f0"].median().to_numpy() for rows in (drawn, frame)]
    assert medians[0] == pytest.approx(medians[1], rel=0.2)
    assert set(pd.read_csv("ash.csv")["kind"]) == {"ash"}
    assert "Did you mean 'birch'" in refusal("sample", "m.h5", "c.csv", "--class", "birc")


@pytest.mark.parametrize("model", ["coupling", "flow", "cICA", "Gaussian"])
def test_without_labels_rows_go_to_unit_variance_and_back(model, frame):
    frame[["f0", "f1"]].assign(fixed=3).to_csv("u.csv", index=False)
    fit("fit", "u.csv", "m.h5", model=model)
    gauss("apply", "m.h5", "u.csv", "z.csv")
    gauss("apply", "m.h5", "z.csv", "back.csv", "--inverse")
    assert pd.read_csv("back.csv").to_numpy() == pytest.approx(pd.read_csv("u.csv").to_numpy())
    assert pd.read_csv("z.csv").std().to_numpy() == pytest.approx([1, 1, 0], abs=0.2)
    assert "has no classes" in refusal("predict", "m.h5", "u.csv", "p.csv")


def test_an_unsupported_command_names_the_models_that_support_it(frame):
    fit(*FIT, model="power")
    message = refusal("score", "m.h5", "t.csv", "out.csv")
    assert "power: this model has no density" in message
    assert "coupling" in message
    assert "can't be fitted with labels" in refusal(*FIT, "--model", "cICA")
    assert "Did you mean 'steps'" in refusal(*FIT, "--set", "coupling.stpes=3")
    for words in (["fill"], ["score", "--explain"]):
        assert "These models can: masked." in refusal(*words, "m.h5", "t.csv", "out.csv")
    assert "numeric target" in refusal("fit", "t.csv", "m.h5", "--target", "f0", "--model", "O")


@pytest.mark.parametrize("verb", ["apply", "predict", "score"])
def test_no_input_is_overwritten_and_an_output_keeps_its_mode(verb, frame):
    fit(*FIT, model="O")
    Path("link.csv").symlink_to("t.csv")
    before = Path("t.csv").read_bytes()
    for target in ("t.csv", "new/../t.csv", "link.csv", "m.h5"):
        assert "is an input too" in refusal(verb, "m.h5", "t.csv", target)
    assert "is an input too" in refusal("sample", "m.h5", "m.h5")
    assert Path("t.csv").read_bytes() == before
    assert not Path("new").exists()
    Path("out.csv").touch(0o600)
    gauss(verb, "m.h5", "t.csv", "out.csv")
    assert stat.S_IMODE(os.stat("out.csv").st_mode) == 0o600  # noqa: PTH116


def test_a_bare_carriage_return_is_quoted_and_a_row_of_dashes_is_refused(frame):
    fit(*FIT, model="O")
    Path("new.csv").write_bytes(b'f0,f1,remark\n1,2,"a\rb"\n3,4,c\n')
    gauss("apply", "m.h5", "new.csv", "z.csv")
    assert Path("z.csv").read_bytes() == b'f0,f1,remark\n1.0,2.0,"a\rb"\n3.0,4.0,c\n'
    Path("new.csv").write_text("f0,f1,remark\n1,2,a\n-,-,-\n3,4,c\n")
    assert "row 3, column 'f0' has no value" in refusal("apply", "m.h5", "new.csv", "z.csv")


def test_parquet_keeps_the_types_that_pass_through(frame):
    passing = {
        "count": pa.array([None, *range(199)], pa.int16()),
        "day": pa.array(pd.date_range("2024-01-01", periods=200)),
        "flag": pa.array(np.arange(200) % 3 == 0),
        "shade": pa.array(["dark", "light"] * 100).dictionary_encode(),
    }
    pq.write_table(pa.table({name: frame[name] for name in frame} | passing), "t.parquet")
    drops = [word for name in passing for word in ("--drop", name)]
    fit("fit", "t.parquet", *FIT[2:], *drops, model="O")
    gauss("predict", "m.h5", "t.parquet", "out.parquet")
    given = pq.read_table("t.parquet")
    out = pq.read_table("out.parquet")
    assert out.select(given.column_names).equals(given)
    fit(*FIT, model="O")
    gauss("predict", "m.h5", "t.csv", "out.csv")
    assert out["p_ash"].to_numpy() == pytest.approx(pd.read_csv("out.csv")["p_ash"])


def test_rows_in_different_units_get_a_warning(frame, finished):
    fit(*FIT, model="O")
    assert "scale" not in gauss("predict", "m.h5", "t.csv", "out.csv").stderr
    frame.assign(f1=1000 * frame["f1"]).to_csv("mm.csv", index=False)
    assert "'f1' may be on another scale" in gauss("predict", "m.h5", "mm.csv", "out.csv").stderr
    rows = store.read(Path("results/patches/split-000/patches.h5"), "test")
    for factor, is_told in [(1, False), (255, True), (1 / 255, True)]:
        np.save("x.npy", factor * rows)
        words = ["score", "results/patches/split-000/fit-lp.h5", "x.npy", "s.npy", "--model", "ICA"]
        assert ("another scale" in gauss(*words).stderr) == is_told


@pytest.fixture
def coloured(rng):
    """The class follows from the colour alone."""
    colour = rng.choice(["red", "green", "dark blue"], 300, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame({"a": rng.normal(size=300), "colour": colour, "b": rng.random(300)})
    frame = frame.assign(kind=np.where((colour == "green") ^ (rng.random(300) < 0.05), "y", "n"))
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize("model", ["O", "G", "accG", "flow", "coupling"])
def test_categories_work_with_every_command(model, coloured):
    fit("fit", "t.csv", "m.h5", "--label", "kind", "--categorical", "auto", model=model)
    gauss("apply", "m.h5", "t.csv", "z.csv")
    gauss("apply", "m.h5", "z.csv", "back.csv", "--inverse")
    assert list(text_of("z.csv")) == ["a", "colour=green", "colour=dark blue", "b", "kind"]
    pd.testing.assert_frame_equal(pd.read_csv("back.csv"), coloured, atol=1e-8)

    gauss("sample", "m.h5", "s.csv", "--count", 2000)
    frequencies = [
        rows["colour"].value_counts(normalize=True) for rows in (pd.read_csv("s.csv"), coloured)
    ]
    assert frequencies[0].to_dict() == pytest.approx(frequencies[1].to_dict(), abs=0.1)

    Path("new.csv").write_text("a,colour,b\n0,GREEN,0.5\n0,red,0.5\n0,mauve,0.5\n")
    assert "not seen in training: 'mauve'" in gauss("predict", "m.h5", "new.csv", "p.csv").stderr
    assert text_of("p.csv")["predicted"].tolist()[:2] == ["y", "n"]
    gauss("score", "m.h5", "new.csv", "d.npy")
    assert -25 < np.load("d.npy")[2] < np.load("d.npy")[:2].min() < 5


def test_categories_work_with_every_transform_and_classifier(coloured):
    keys = {
        "splits": 1,
        "datasets": {"t": {"path": "t.csv", "label": "kind", "categorical": "colour"}},
        "transforms": registry.names("classification"),
        "classifiers": ["L", "nL", "SVM", "own"],
        "peers": ["tuned-SVM", "boosting"],
        "coupling": {"steps": 80, "layers": 3},
        "masked": {"steps": 100},
    }
    gauss("run", write_config("c.yaml", experiment="classification", **keys))
    errors = table("results/c", "errors")
    # masked puts the categories on one line, where the middle one is hard to cut out.
    is_fair = (errors["transform"] != "masked") | (errors["classifier"] == "own")
    assert len(errors) == 34
    assert (errors["error"][is_fair] < 15).all()


def test_all_categorical_and_headerless_tables_can_be_fitted(coloured):
    coloured.assign(a=np.where(coloured["a"] > 0, "up", "down")).drop(columns="b").to_csv(
        "words.csv", index=False
    )
    fit("fit", "words.csv", "m.h5", "--label", "kind", "--categorical", "auto")
    gauss("predict", "m.h5", "words.csv", "p.csv")
    assert (text_of("p.csv")["predicted"] == coloured["kind"]).mean() > 0.9

    coloured.to_csv("bare.csv", index=False, header=False)
    fit("fit", "bare.csv", "m.h5", "--label", "3", "--categorical", "1", model="O")
    gauss("apply", "m.h5", "bare.csv", "z.csv")
    gauss("apply", "m.h5", "z.csv", "back.csv", "--inverse")
    assert Path("back.csv").read_text() == Path("bare.csv").read_text()


def test_missing_values_are_imputed_with_the_training_statistics(coloured):
    coloured.loc[:9, "a"] = np.nan
    coloured.loc[5:19, "colour"] = "?"
    coloured.to_csv("t.csv", index=False)
    words = ["fit", "t.csv", "m.h5", "--label", "kind", "--categorical", "auto"]
    assert "`--missing impute`" in refusal(*words, "--missing", "refuse")
    fit(*words, "--missing", "impute", model="O")
    Path("new.csv").write_text("a,colour,b\n,,0.25\n1,red,0.5\n")
    gauss("apply", "m.h5", "new.csv", "z.npy")
    assert np.load("z.npy")[0] == pytest.approx([coloured["a"].median(), 0, 0, 0.25])
