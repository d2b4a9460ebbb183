"""Inputs that users bring with no flags: other data frames, prices, old dates and empty keys."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from threadpoolctl import ThreadpoolController

import gauss_cli
from gauss_cli.config import loading
from gauss_cli.core.numerics import cores, threads
from tests.helpers import gauss, refusal

QUICK = {"steps": 20, "checks": False}


def test_another_librarys_frame_is_matched_by_name_like_a_pandas_one(rng):
    frame = pd.DataFrame({"a": rng.normal(size=80), "b": rng.normal(100, size=80)})
    frame["kind"] = rng.choice(["x", "y"], 80)
    model = gauss_cli.fit(pa.table(frame), **QUICK)
    new = frame[["kind", "b", "a"]].mask(rng.random((80, 3)) < 0.1)
    expected = gauss_cli.fit(frame, **QUICK)
    pd.testing.assert_frame_equal(model.fill(pa.table(new)), expected.fill(new))
    assert np.array_equal(model.score_samples(pa.table(new)), expected.score_samples(new))


def test_a_target_that_is_never_negative_gets_no_negative_prediction_or_bound(rng):
    size = rng.uniform(1, 3, 300)
    frame = pd.DataFrame({"size": size, "price": 100 * size - 80 + rng.normal(0, 3, 300)})
    small = pd.DataFrame({"size": [0.1, 0.8]})
    model = gauss_cli.fit(frame, target="price", **QUICK)
    assert model.predict(small)[0] == 0
    assert np.min(model.predict_interval(small)) == 0
    profits = gauss_cli.fit(frame - [0, 100], target="price", **QUICK)
    assert profits.predict(small)[0] < -150


def test_months_of_the_eighteenth_century_are_dates(rng):
    months = pd.period_range("1749-01", periods=100, freq="M").astype(str)
    pd.DataFrame({"month": months, "spots": rng.normal(size=100)}).to_csv("a.csv", index=False)
    said = gauss("fit", "a.csv", "m.h5", "--set", "steps=20", "--set", "checks=false").stderr
    assert "1749-01 to 1757-04" in said


def test_a_note_with_no_value_is_as_if_absent():
    text = "experiment: patches\nimages: {builtin: photos}\n"
    Path("absent.yaml").write_text(text)
    Path("empty.yaml").write_text(text + "note:\n")
    assert loading.load("empty.yaml")[0] == loading.load("absent.yaml")[0]


def test_check_on_images_refuses_a_tables_flag():
    iio.imwrite("a.png", np.zeros((9, 9), "u1"))
    assert "`--decimal` is for tables" in refusal("check", "m.h5", "a.png", "--decimal", ",")


def test_the_labels_of_bins_are_categories_and_no_identifiers(rng):
    income = rng.uniform(0, 90_000, 200)
    frame = pd.DataFrame({"bin": pd.cut(income, 3).astype(str), "spent": rng.normal(size=200)})
    sample = gauss_cli.fit(frame, **QUICK).sample(200, random_state=0, as_frame=True)
    assert set(sample["bin"]) == set(frame["bin"])


def test_the_shell_and_python_give_repeated_rows_the_same_noise(rng):
    frame = pd.DataFrame(rng.integers(3, size=(150_000, 2)), columns=["a", "b"])
    model = gauss_cli.fit(frame[:200], **QUICK)
    model.save("m.h5")
    frame.to_parquet("rows.parquet", row_group_size=20_000)
    gauss("apply", "m.h5", "rows.parquet", "z.npy")
    z = model.transform(frame)
    assert np.allclose(np.load("z.npy"), z, atol=1e-5)
    assert len(np.unique(z[:, 0])) == len(z)


@pytest.mark.filterwarnings("ignore:y has")
@pytest.mark.parametrize("kind", ["CouplingGaussianizer", "MaskedGaussianizer"])
def test_a_pipeline_takes_counts_or_several_columns_as_y(kind, rng):
    x = rng.normal(size=(150, 2))
    counts = rng.poisson(np.exp(1 + 0.6 * x[:, 0]))
    assert np.bincount(counts)[-1] == 1
    for y in (counts, np.column_stack([counts, x[:, 1]]), np.column_stack([counts, counts])):
        pipeline = make_pipeline(getattr(gauss_cli, kind)(**QUICK), Ridge())
        assert pipeline.fit(x, y).score(x, y) > 0.4


def test_a_lone_label_is_refused_without_advice_about_a_config(rng):
    with pytest.raises(ValueError, match=r"'c'\. Leave them out of X and y"):
        gauss_cli.GaussianizingClassifier().fit(rng.normal(size=(41, 2)), [*"ab" * 20, "c"])


def test_the_feature_names_in_are_the_inputs_own(rng):
    frame = pd.DataFrame({"kind": rng.choice([*"xyz"], 60), "a": rng.normal(size=60)})
    frame.insert(1, "email", [f"user{k}@example.org" for k in range(60)])
    model = gauss_cli.CouplingGaussianizer(**QUICK).fit(frame)
    assert model.feature_names_in_.tolist() == ["kind", "email", "a"]
    assert model.n_features_in_ == 3
    joined = make_column_transformer((model, list(frame))).set_output(transform="pandas")
    assert joined.fit_transform(frame).shape == (60, 3)
    z = model.set_output(transform="pandas").transform(frame)
    assert model.inverse_transform(z)[:, -1] == pytest.approx(frame.a.to_numpy())


def test_threads_number_the_cores_without_a_blas_controller(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(cores, "available_cores", lambda: 6)
    for limit, expected in [("", 6), ("2", 2)]:
        monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", limit)
        with threads.one_blas_thread() as count:
            assert count == expected


@pytest.mark.parametrize(("array", "intensity"), [("z.npy", "linear"), ("z.h5", "log")])
def test_a_patch_models_inverse_has_the_images_own_brightness(array, intensity, rng):
    pixels = rng.integers(90, 130, (43, 50), np.uint8)
    iio.imwrite("dull.png", pixels)
    flags = ["--set", "patches.train=500", "--set", f"images.intensity={intensity}"]
    gauss("fit", "dull.png", "m.h5", "--model", "SYM", "--set", "patches.size=4", *flags)
    gauss("apply", "m.h5", "dull.png", array)
    gauss("apply", "m.h5", array, "back.png", "--inverse")
    assert np.array_equal(iio.imread("back.png"), pixels[:40, :48])
    if array == "z.npy":
        np.save("edited.npy", np.load(array))
        assert "stretched" in gauss("apply", "m.h5", "edited.npy", "b.png", "--inverse").stderr


def test_no_redundancy_is_claimed_for_white_noise(rng):
    np.save("noise.npy", rng.normal(size=(300, 300)))
    keys = "patches: {size: 3, train: 2000, test: 2000}\nsplits: 1\nmodels: [SYM]\nsweep: {p: []}"
    Path("c.yaml").write_text(f"experiment: patches\nimages: {{paths: [noise.npy]}}\n{keys}")
    assert "show no redundancy" in gauss("run", "c.yaml").stdout


def test_the_page_of_a_grids_check_shows_its_field(rng):
    frame = pd.DataFrame(rng.exponential(size=(80, 2)), columns=["a", "b"])
    frame.assign(kind=["x", "y"] * 40).to_csv("t.csv", index=False)
    gauss("fit", "t.csv", "m.h5", "--model", "G", "--label", "kind", "--set", "checks=false")
    gauss("check", "m.h5", "t.csv", "--page", "page.html")
    assert "Grid and displacement fields" in Path("page.html").read_text()
