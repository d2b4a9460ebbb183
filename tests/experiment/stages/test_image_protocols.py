"""The keys that benchmarks need, and images as input to a saved model."""

import json
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import PIL.Image
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

from gauss_cli import load
from gauss_cli.images import sampling
from tests.experiment.stages.test_patch_runs import SMALL, extracted, image_config
from tests.helpers import gauss, refusal, scene, states, table, write_config


def test_luma_is_pillows(rng):
    pixels = rng.integers(0, 256, (200, 200, 3), dtype="u1")
    assert (sampling.luma(pixels)[:, :, 0] == PIL.Image.fromarray(pixels).convert("L")).all()


@pytest.mark.parametrize("dither", [True, "gaps"])
def test_dither_fills_the_intervals_between_levels_evenly(dither, rng):
    pixels = 1000 + 20 * rng.integers(0, 30, (100, 100))
    values = extracted(image_config(pixels, dither=dither, standardize=False))[:, 0]
    assert stats.kstest(values, stats.uniform(990, 600).cdf).pvalue > 0.001
    assert stats.kstest(values % 20, stats.uniform(0, 20).cdf).pvalue > 0.001


def test_unit_dither_on_sparse_levels_gets_a_warning(rng):
    config = image_config(20 * rng.integers(0, 30, (100, 100)), dither="patches")
    assert "leaves a lattice" in gauss("extract-patches", config).stderr


def test_dither_is_drawn_per_patch_and_flat_patches_can_be_kept(rng):
    pixels = rng.integers(0, 256, (8, 8))
    pixels[:4] = 255
    config = image_config(pixels, dither="patches", scale=256, standardize=False)
    Path(config).write_text(
        Path(config).read_text().replace("patches:\n", "patches:\n  flat: keep\n")
    )
    rows = 256 * extracted(config).astype(float)
    assert len(np.unique(rows, axis=0)) == 3000
    assert (rows >= 255).all(axis=1).mean() == pytest.approx(2 / 6, abs=0.03)
    assert stats.kstest(rows.ravel() % 1, "uniform").pvalue > 0.001


def test_test_and_validation_images_never_train(rng):
    for number in range(12):
        np.save(f"{'s' if number < 10 else 't'}{number}.npy", 100 * number + rng.random((20, 20)))
    images = {"paths": "s*.npy", "test_paths": "t*.npy", "validate_every": 5, "standardize": False}
    keys = SMALL | {"images": images, "patches": {"size": 3, "train": 800, "test": 200}}
    for holdout, expected in [("images", {10, 11}), ("validation", {4, 9})]:
        config = write_config("c.yaml", **keys, holdout=holdout)
        train, test = (set(extracted(config, part)[:, 0] // 100) for part in ("train", "test"))
        assert train == {0, 1, 2, 3, 5, 6, 7, 8}
        assert test == expected
    assert "would be used for training too" in refusal(
        "run", config, "--set", "images.test_paths=s3.npy"
    )


def test_the_bsds300_score_is_the_density_without_the_last_pixel(rng):
    config = image_config(scene(rng), size=4)
    settings = ["--set", "compare_to=bsds300", "--set", "models=[Gaussian]", "--out", "out"]
    text = gauss("run", config, *settings).stdout
    train, test = (extracted(config, part).astype(float) for part in ("train", "test"))
    train, test = ((rows - rows.mean(axis=1, keepdims=True))[:, :-1] for rows in (train, test))
    expected = stats.multivariate_normal(train.mean(axis=0), np.cov(train.T, ddof=0)).logpdf(test)
    assert table("out", "benchmark")["nats"][0] == pytest.approx(expected.mean(), abs=1e-3)
    assert "Published" not in text, "Those figures are of 8×8 patches."
    assert "HAD" not in text


@pytest.fixture
def model(rng):
    """A model of standardized log intensities, and those of a new image."""
    settings = ["--set", "models=[cICA, causal]", "--set", "causal={steps: 30, width: 8}"]
    config = image_config(scene(rng), intensity="log", dither=False)
    for stage in ("extract-patches", "whiten", "fit-lp"):
        gauss(stage, config, *settings, "--out", "out")
    pixels = np.rint(300 * scene(rng, 20)).astype("u2")[:, :14]
    iio.imwrite("new.png", pixels)
    return "out/split-000/fit-lp.h5", stats.zscore(np.log(pixels.astype(float)), axis=None)


@pytest.mark.parametrize("name", ["cICA", "causal"])
def test_an_image_gets_a_map_of_log_density_and_tiles_that_invert(model, name):
    path, values = model
    gauss("score", path, "new.png", "map.npy", "--model", name)
    gauss("score", path, "new.png", "map.png", "--model", name, "--stride", 2)
    windows = sliding_window_view(values, (3, 3))
    expected = load(path, name).score_samples(windows.reshape(-1, 9)).reshape(18, 12)
    assert np.load("map.npy") == pytest.approx(expected, abs=0.01)
    beside_the_bar = iio.imread("map.png")[:9, :6]
    assert stats.spearmanr(beside_the_bar, expected[::2, ::2], axis=None).statistic > 0.99

    assert "fill no whole tile" in gauss("apply", path, "new.png", "z.npy", "--model", name).stderr
    gauss("apply", path, "z.npy", "back.npy", "--model", name, "--inverse")
    assert np.load("back.npy") == pytest.approx(windows[::3, ::3].reshape(6, 4, 9), abs=1e-5)
    gauss("apply", path, "z.npy", "back.png", "--model", name, "--inverse")
    assert np.corrcoef(iio.imread("back.png").ravel(), values[:18, :12].ravel())[0, 1] > 0.98


def test_stored_patches_whose_default_dither_left_a_lattice_are_stale(rng):
    config = image_config(20 * rng.integers(0, 30, (100, 100)))
    gauss("extract-patches", config, "--out", "o")
    assert states(config, "--out", "o")["extract-patches", 0] == "done"
    with h5py.File("o/split-000/patches.h5", "r+") as file:
        file.attrs["warnings"] = json.dumps(["Noise leaves a lattice. Set `images.dither: gaps`."])
    assert states(config, "--out", "o")["extract-patches", 0] == "stale"
