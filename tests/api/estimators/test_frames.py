"""What the shell has, from Python: `fit`, `save` and raw data frames."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import gauss_cli
from gauss_cli import CouplingGaussianizer, GaussianizingClassifier, load
from gauss_cli.core.errors import GaussWarning
from tests.helpers import ROOT, bent_classes, gauss

QUICK = {"steps": 60, "layers": 2}


@pytest.fixture
def frame(rng):
    frame = bent_classes(rng, 200)
    frame["shade"] = np.where((frame["kind"] == "ash") ^ (rng.random(200) < 0.1), "dark", "light")
    frame.loc[::9, "f0"] = np.nan
    return frame


def test_a_model_saved_from_python_gives_the_same_results_in_commands(frame):
    model = gauss_cli.fit(frame, "coupling", "kind", drop="id", **QUICK)
    model.save("m.h5")
    new = frame[["shade", "id", "f1", "f0"]].assign(shade=["mauve", *frame["shade"][1:]])
    new.to_csv("new.csv", index=False)
    for verb, method in [
        ("apply", "transform"),
        ("score", "score_samples"),
        ("predict", "predict_proba"),
    ]:
        gauss(verb, "m.h5", "new.csv", "out.npy")
        assert getattr(model, method)(new) == pytest.approx(np.load("out.npy"))
    gauss("sample", "m.h5", "s.csv", "--count", 30, "--seed", 4)
    pd.testing.assert_frame_equal(model.sample(30, 4, as_frame=True), pd.read_csv("s.csv"))
    assert (model.predict(frame) == frame["kind"]).mean() > 0.9
    with pytest.raises(ValueError, match="X: has no column 'f1'"):
        model.transform(new.drop(columns="f1"))


def test_one_hot_encoded_arrays_and_frames_are_accepted(frame):
    frame = frame.dropna()
    model = gauss_cli.fit(frame, "O", "kind", drop="id")
    coded = model.transform(frame)
    assert coded.shape == (len(frame), 3)
    assert set(coded[:, 2]) == {0, 1}
    named = pd.DataFrame(coded, columns=model.get_feature_names_out())
    assert (model.predict_proba(named) == model.predict_proba(frame)).all()
    with pytest.warns(UserWarning, match="valid feature names"):
        assert (model.predict_proba(coded) == model.predict_proba(frame)).all()


@pytest.mark.parametrize("labels", [[10, 2], [0.5, 1.5], [False, True], ["1", "2"], ["b", "A"]])
def test_labels_keep_their_type(labels, frame):
    frame["kind"] = np.array(labels)[(frame["kind"] == "ash").to_numpy(int)]
    gauss_cli.fit(frame, "O", "kind", drop="id").save("m.h5")
    predicted = load("m.h5").predict(frame)
    assert predicted.dtype.kind == np.array(labels).dtype.kind
    assert (predicted == frame["kind"]).mean() > 0.85


def test_an_older_files_integer_labels_are_integers_and_its_score_is_a_density():
    folder = ROOT / "tests/format-2/fit/labelled"
    model = load(folder / "model.h5")
    expected = pd.read_csv(folder / "predict.csv")
    assert model.predict(expected).tolist() == expected["predicted"].tolist()
    assert model.score(expected) == pytest.approx(
        pd.read_csv(folder / "score.csv")["log_density"].mean()
    )


def test_numbers_mixed_with_missing_markers_or_booleans_are_numeric(frame):
    x = frame[["f0", "f1"]].assign(flag=frame["shade"] == "dark").dropna()
    model = CouplingGaussianizer(**QUICK).fit(x)
    assert model.feature_names_in_.tolist() == ["f0", "f1", "flag"]
    gappy = x.astype({"f0": object})
    gappy.iloc[0, 0] = "?"
    filled = x.assign(f0=[x["f0"].median(), *x["f0"][1:]])
    assert model.transform(gappy) == pytest.approx(model.transform(filled))


def test_columns_of_an_unnamed_frame_are_matched_by_position(frame):
    bare = frame.set_axis(range(5), axis=1)
    model = gauss_cli.fit(bare, "O", label=3, drop=0)
    assert (model.predict(bare) == bare[3]).mean() > 0.9
    assert set(model.sample(50, as_frame=True)[3]) == {"dark", "light"}


def test_the_classifier_accepts_text_missing_values_and_a_seed(frame):
    x = frame.drop(columns=["id", "kind"])
    y = frame["kind"]
    rule = GaussianizingClassifier(CouplingGaussianizer(**QUICK), random_state=3)
    assert cross_val_score(rule, x, y, cv=2, error_score="raise").mean() > 0.88
    transformer = CouplingGaussianizer(random_state=3, **QUICK).fit(x, y)
    assert (rule.fit(x, y).predict_proba(x) == transformer.predict_proba(x)).all()


@pytest.mark.parametrize("whole", [True, False])
def test_a_continuous_y_is_not_treated_as_labels(whole):
    x, y = load_diabetes(return_X_y=True)
    pipeline = make_pipeline(CouplingGaussianizer(jitter=0.3, **QUICK), Ridge())
    assert pipeline.fit(x, y if whole else y + 0.5).score(x, y) > 0.45
    assert not hasattr(pipeline[0], "classes_")


def test_error_messages_name_python_keywords(frame):
    with pytest.raises(ValueError, match="`missing='impute'`"):
        gauss_cli.fit(frame, label="kind", drop="id", missing="refuse")
    with pytest.raises(ValueError, match="stpes is not a key"):
        gauss_cli.fit(frame, stpes=3)
    with pytest.warns(GaussWarning, match="23 empty cells"):
        gauss_cli.fit(frame, "O", "kind", drop="id")


def test_a_model_of_an_experiment_is_saved_with_its_preprocessing(finished):
    original = "results/patches/split-000/fit-lp.h5"
    load(original, "cICA").save("m.h5")
    gauss("score", original, "images/scene0.png", "a.npy", "--model", "cICA")
    gauss("score", "m.h5", "images/scene0.png", "b.npy")
    assert Path("a.npy").read_bytes() == Path("b.npy").read_bytes()
