"""Patches that keep their colours or bands."""

from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import skimage.data
from scipy import stats

import gauss_cli
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.images.mosaic import mosaic
from gauss_cli.storage import store
from tests.helpers import gauss, refusal

SMALL = ["--set", "splits=1", "--set", "patches={size: 3, train: 3000, test: 500}"]


def coloured_rows(rng, count=4000):
    """2×3 Gaussian patches whose bands, and so whose means, correlate."""
    return (rng.normal(size=(count, 6, 3)) @ [[2, 1, 1], [0, 1, 0.5], [0, 0, 0.3]]).reshape(-1, 18)


@pytest.mark.figures
def test_colour_runs_and_its_models_read_images():
    gauss("run", "colour", *SMALL, "--out", "r")
    losses = pd.read_csv("r/tables/all.csv").set_index("model")["all"]
    assert losses["cICA"] < losses["ICA"] < losses["SYM"] < losses["PIX"]
    assert store.read(Path("r/split-000/whiten.h5"), "bases/ICA/matrix").shape == (24, 27)
    assert np.ptp(np.asarray(PIL.Image.open("r/figures/filters.png"))[..., :3], axis=2).max() > 100

    PIL.Image.fromarray(skimage.data.coffee()[:30, :60]).save("a.png")
    PIL.Image.fromarray(skimage.data.camera()[:30, :60]).save("grey.png")
    model = ["r/split-000/fit-lp.h5", "--model", "cICA"]
    gauss("score", *model, "a.png", "map.npy", "--by-contrast")
    assert np.load("map.npy").shape == (28, 58)
    gauss("apply", *model, "a.png", "z.npy")
    gauss("apply", *model, "z.npy", "back.png", "--inverse")
    back = np.asarray(PIL.Image.open("back.png"))
    assert np.corrcoef(back.ravel(), skimage.data.coffee()[:30, :60].ravel())[0, 1] > 0.99
    gauss("sample", *model, "made.png", "--count", 4)
    assert np.asarray(PIL.Image.open("made.png")).shape == (8, 8, 3)
    assert "has 1 band(s), but" in refusal("score", *model, "grey.png", "map.npy")


def test_keeping_and_averaging_bands_agree_on_one_band():
    PIL.Image.fromarray(skimage.data.camera()).save("a.png")
    for bands in ("keep", "mean"):
        images = f"images={{paths: [a.png], bands: {bands}}}"
        gauss("extract-patches", "colour", *SMALL, "--set", images, "--out", bands)
    kept, averaged = (
        store.read(Path(f"{name}/split-000/patches.h5"), "train") for name in ("keep", "mean")
    )
    assert (kept == averaged).all()


def test_bands_keep_their_ratios(rng):
    np.save("cube.npy", rng.normal(size=(60, 70, 1)) * [1, 2, 3, 4, 5])
    images = "images={paths: [cube.npy], bands: keep}"
    words = ["extract-patches", "colour", *SMALL, "--set", images]
    # Bands that are multiples of each other can't be whitened.
    assert "rank-deficient" in refusal(*words, "--out", "r")
    np.save("cube.npy", rng.normal(size=(60, 70, 5)) * [1, 2, 3, 4, 5])
    gauss(*words, "--out", "r")
    sds = store.read(Path("r/split-000/patches.h5"), "train").reshape(-1, 5).std(axis=0)
    assert sds == pytest.approx(np.arange(1, 6) / np.sqrt(11), rel=0.05)


def test_an_image_with_a_different_number_of_bands_is_named():
    said = refusal("run", "quick", "--set", "images.bands=keep")
    assert "chelsea: has 3 band(s), but grass has 1" in said


def test_dc_is_the_mean_of_each_band_and_is_outside_the_density(rng):
    rows = coloured_rows(rng)
    model = gauss_cli.fit(rows, "SYM", shape=(2, 3, 3))
    means = rows.reshape(-1, 6, 3).mean(axis=1)
    assert model.transform(rows)[:, :3] == pytest.approx(6**0.5 * (means - means.mean(0)), abs=1e-5)
    recoloured = rows + np.tile([5, -3, 1], 6)
    assert model.score_samples(recoloured) == pytest.approx(model.score_samples(rows), abs=1e-6)
    # Five patterns in space, each with a colour whose covariance has the determinant 0.6².
    truth = -15 * stats.norm.entropy() - 5 * np.log(0.6)
    assert model.score(rows) == pytest.approx(truth, abs=0.15)
    gauss_cli.check_model(model, rows[:50])


@pytest.mark.parametrize("model", ["cICA", "dnICA", "causal", "GMM"])
def test_gaussian_output_whitens_the_correlated_means_too(model, rng):
    np.save("x.npy", coloured_rows(rng).reshape(-1, 2, 3, 3))
    few_steps = ["--set", "steps=5"] * (model == "causal")
    gauss("fit", "x.npy", "m.h5", "--model", model, "--shape", "2x3x3", *few_steps)
    gauss("sample", "m.h5", "made.npy", "--count", 3000)
    made = np.load("made.npy").reshape(-1, 6, 3).mean(axis=1)
    assert np.corrcoef(made.T)[0, 1] == pytest.approx(0.5**0.5, abs=0.05)
    gauss("apply", "m.h5", "made.npy", "z.npy", "--gaussian")
    assert np.cov(np.load("z.npy").T) == pytest.approx(np.eye(18), abs=0.12)
    gauss("apply", "m.h5", "z.npy", "back.npy", "--gaussian", "--inverse")
    assert np.load("back.npy") == pytest.approx(np.load("made.npy"), abs=1e-6)


def test_rows_of_another_shape_are_refused(rng):
    np.save("x.npy", coloured_rows(rng).reshape(-1, 3, 2, 3))
    assert "bands must come last" in refusal("fit", "x.npy", "m.h5", "--shape", "2,3,3")
    np.save("x.npy", coloured_rows(rng))
    assert "a patch is 4×4" in refusal("fit", "x.npy", "m.h5", "--shape", "4,4")


@pytest.mark.figures
def test_vectors_with_a_shape_are_drawn(rng):
    np.save("x.npy", rng.laplace(size=(2000, 20)))
    Path("v.yaml").write_text(
        "{experiment: patches, splits: 1, models: [cSYM], sweep: {p: []}, "
        "vectors: {train: x.npy, shape: [2, 2, 5]}}"
    )
    gauss("run", "v.yaml")
    assert Path("results/v/figures/filters.png").exists()
    assert store.read(Path("results/v/split-000/whiten.h5"), "bases/SYM/matrix").shape == (15, 20)


def test_many_bands_are_drawn_as_a_map_beside_a_spectrum():
    patch = np.multiply.outer([[1, -1], [0, 0.5]], [1, 0.5, 0, -0.5])
    picture = mosaic(patch.reshape(1, -1), PatchShape(2, 2, 4), 1)
    assert picture[:24:12, :24:12].ravel() == pytest.approx([255, 0, 128, 191], abs=1)
    above, below = ((half[:, 24:48:6] < 128).sum(axis=0) for half in np.vsplit(picture[:24], 2))
    assert above - below == pytest.approx([12, 6, 0, -6], abs=1)
