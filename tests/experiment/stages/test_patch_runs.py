"""Patches experiments, from files to tables."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

from gauss_cli.storage import store
from tests.helpers import gauss, refusal, scene, table, write_config
from tests.images.test_images import write_bristol

SMALL = {"experiment": "patches", "splits": 1, "models": ["ICA", "cICA"], "sweep": {"p": []}}


def image_config(pixels, size=3, **images):
    np.save("a.npy", pixels)
    patches = {"size": size, "train": 3000, "test": 500}
    return write_config("c.yaml", **SMALL, patches=patches, images={"paths": "a.npy", **images})


def extracted(config, name="train", split=0):
    gauss("extract-patches", config, "--out", "out")
    return store.read(Path(f"out/split-{split:03}/patches.h5"), name)


def vector_scores(rows, **vectors):
    np.save("rows.npy", rows)
    config = write_config("v.yaml", **SMALL, vectors={"train": "rows.npy", **vectors})
    for stage in ("extract-patches", "whiten", "fit-lp"):
        gauss(stage, config, "--out", "out")
    return {k: v["test"] for k, v in store.read(Path("out/split-000/fit-lp.h5"), "scores").items()}


def test_photos_give_the_papers_order():
    text = gauss("run", "quick", "--out", "out").stdout
    losses = table("out", "all").set_index("model")
    assert list(losses.index) == ["PIX", "HAD", "SYM", "ICA", "cHAD", "cSYM", "cICA"]
    assert (np.diff(losses["all"]) < 0).all()
    assert losses["diff_pix"].to_numpy() == pytest.approx(losses["all"] - losses["all"]["PIX"])
    assert losses["percent"]["cICA"] == 100
    assert "Data: scikit-image's photographs" in text


def test_patches_are_windows_of_the_log_of_the_cropped_band_mean(rng):
    pixels = scene(rng)[:, :, None] + np.dstack([scene(rng), scene(rng)]) / 4
    train = extracted(image_config(pixels, size=4, crop=10, intensity="log"))
    logs = np.log(pixels[27:37, 27:37].mean(axis=2))
    windows = sliding_window_view((logs - logs.mean()) / logs.std(), (4, 4)).reshape(49, 16)
    distances = np.abs(train[:, None] - windows).max(axis=2)
    assert train.dtype == np.float32
    assert distances.min(axis=1).max() < 1e-5
    assert stats.chisquare(np.bincount(distances.argmin(axis=1), minlength=49)).pvalue > 0.001


def test_whole_numbers_are_dithered_whatever_their_type(rng):
    pixels = np.rint(10 * scene(rng))
    as_floats = extracted(image_config(pixels, standardize=False))
    assert (as_floats == extracted(image_config(pixels.astype(int), standardize=False))).all()
    assert (as_floats % 1).mean() == pytest.approx(0.5, abs=0.02)
    assert not (extracted(image_config(pixels, standardize=False, dither=False)) % 1).any()


def test_flat_patches_are_drawn_again_and_reported(rng):
    pixels = np.rint(100 * scene(rng))
    pixels[:32] = 65535
    config = image_config(pixels, standardize=False)
    assert (np.ptp(extracted(config), axis=1) > 1).all()
    flat = extracted(config, "about")["flat"]
    assert flat == pytest.approx(3500 * 30 / 62, rel=0.06)
    assert f"drawn again: {flat:,} per split" in gauss("run", config, "--out", "out").stdout


@pytest.mark.parametrize("size", [3, 4])
@pytest.mark.parametrize("how", ["exclude", "masks"])
def test_patches_avoid_masked_pixels_but_reach_their_edge(how, size, rng):
    pixels = scene(rng, 24)
    mask = np.zeros((24, 24), "u1")
    pixels[5:9, 10:20] = np.nan
    mask[5:9, 10:20] = 255
    iio.imwrite("mask.png", mask)
    setting = {"exclude": {"a": [[5, 10, 4, 10]]}, "masks": {"*.npy": "mask.png"}}[how]
    train = extracted(image_config(pixels, size, crop=20, standardize=False, **{how: setting}))
    visible = pixels[2:22, 2:22]
    windows = sliding_window_view(visible, (size, size)).reshape(-1, size**2).astype("f4")
    assert set(map(bytes, train)) == set(map(bytes, windows[np.isfinite(windows).all(axis=1)]))


@pytest.mark.parametrize(
    ("value", "keys", "message"),
    [
        (
            0,
            {"intensity": "log"},
            "a.npy: 6 pixels are zero or negative, and have no log. Raise images.offset",
        ),
        (np.nan, {}, "a.npy: 6 pixels are NaN or infinite. Cover them with images.masks"),
        (1, {"crop": 100}, "64×64 pixels, too small for images.crop 100"),
        (1, {"exclude": {"b.npy": [[0, 0, 1, 1]]}}, "'b.npy' matches no image"),
        (1, {"exclude": {"a": [[0, 0, 64, 64]]}}, "no patch that is neither flat nor masked"),
    ],
)
def test_invalid_pixels_are_reported(value, keys, message, rng):
    pixels = scene(rng)
    pixels[30:32, 30:33] = value
    assert message in refusal("run", image_config(pixels, **keys))


def test_an_offset_or_a_crop_avoids_the_log_of_zero(rng):
    pixels = scene(rng)
    pixels[0] = 0
    for remedy in ({"offset": 1}, {"crop": 60}):
        assert np.isfinite(extracted(image_config(pixels, intensity="log", **remedy))).all()


def test_held_out_images_give_no_training_patch(rng):
    for number in range(8):
        np.save(f"s{number}.npy", 100 * number + rng.random((20, 20)))
    images = {"paths": "s*.npy", "standardize": False}
    keys = {
        "images": images,
        "holdout": "images",
        "patches": {"size": 3, "train": 600, "test": 200},
    }
    config = write_config("c.yaml", **SMALL | {"splits": 3}, **keys)
    held = set()
    for split in range(3):
        train, test = (extracted(config, part, split)[:, 0] // 100 for part in ("train", "test"))
        assert sorted(np.unique(np.r_[train, test], return_counts=True)[1]) == [100] * 8
        assert len(set(test)) == 2
        assert not set(train) & set(test)
        held.add(frozenset(test))
    assert len(held) > 1


def test_bristol_reads_its_layout_or_says_where_to_get_the_data(rng):
    message = refusal("run", "bristol")
    assert "psy223.psy.bris.ac.uk" in message
    assert "data/brelstaff/<scene>" in message
    assert not Path("results").exists()
    for name in ["ashton3", "fuschia", "moss", "plaza", "red1", "rwood", "valley", "yellow1"]:
        grey = np.clip(scene(rng, 256), 1, 255)
        write_bristol(Path("data/brelstaff", name), np.dstack([grey] * 31))
    small = ["--set", "splits=1", "--set", "patches={size: 3, train: 2000, test: 2000}"]
    text = " ".join(gauss("run", "bristol", *small).stdout.split())
    assert "Data: 8 Bristol-layout scenes" in text
    assert "Stand-in" not in text
    assert "grey card is not masked" in text
    assert "calibration is not applied" in text


def test_gaussian_vectors_have_the_entropy_of_a_gaussian(rng):
    scores = vector_scores(rng.normal(size=(20_000, 7)) * np.arange(1, 8), remove_dc=False)
    entropy = stats.norm.entropy() / np.log(2)
    assert scores == pytest.approx(dict.fromkeys(["ICA", "cICA", "PIX"], entropy), abs=0.05)
    assert scores["cICA"] == pytest.approx(entropy, abs=0.01)


def test_losses_ignore_units_types_flat_rows_and_removed_means(rng):
    rows = np.rint(300 * rng.laplace(size=(3000, 5)) @ rng.normal(size=(5, 5)))
    expected = vector_scores(rows)
    with_flat_rows = np.vstack([rows, np.full((40, 5), 9)])
    for same in (rows * 1e-6, rows * 1e6, rows.astype(int), with_flat_rows):
        assert vector_scores(same) == pytest.approx(expected, abs=1e-4)
    centred = rows - rows.mean(axis=1, keepdims=True)
    assert vector_scores(centred)["cICA"] == pytest.approx(expected["cICA"], abs=1e-4)
    assert "own mean removed" in refusal("run", "v.yaml", "--set", "vectors.remove_dc=false")


@pytest.mark.parametrize("columns", [1, 2])
def test_vectors_of_very_few_dimensions(columns, rng):
    np.save("rows.npy", rng.laplace(size=(400, columns)))
    vectors = {"train": "rows.npy", "remove_dc": columns == 2}
    models = ["HAD", "cICA", "cOPT-random", "dnICA"]
    gauss(
        "run",
        write_config("v.yaml", experiment="patches", splits=1, vectors=vectors, models=models),
    )
    assert table("results/v", "all")["all"].between(1.5, 2.3).all()


def test_invalid_vectors_are_reported(rng):
    rows = rng.normal(size=(100, 4))
    config = write_config("v.yaml", **SMALL, vectors={"train": "rows.npy"})
    np.save("rows.npy", rows.reshape(20, 20))
    assert "more training rows than dimensions" in refusal("run", config)
    rows[7, 2] = np.nan
    np.save("rows.npy", rows)
    assert "rows.npy: row 7, column 2 (from 0) is nan" in refusal("run", config)


def test_no_holdout_fits_on_everything_and_scores_nothing(rng):
    np.savez("rows.npz", a=rng.laplace(size=(300, 3)), b=rng.laplace(size=(200, 3)))
    vectors = {"train": "rows.npz", "train_key": "a", "test": "rows.npz", "test_key": "b"}
    config = write_config("v.yaml", experiment="patches", vectors=vectors, holdout="none")
    assert "Nothing was scored" in gauss("run", config, "--out", "out").stdout
    assert extracted(config).shape == (500, 3)
    assert table("out", "all")["all"].isna().all()
    assert [path.name for path in Path("out").glob("split-*")] == ["split-000"]


def test_an_iteration_limit_shows_in_the_log_the_file_and_the_report(rng):
    limit = ["--set", "ica={max_iterations: 1, tolerance: 1e-12}", "--out", "out"]
    result = gauss("run", image_config(scene(rng)), *limit)
    stored = store.read_header(Path("out/split-000/whiten.h5")).warnings[0]
    for text in (result.stderr, stored, Path("out/report.html").read_text()):
        assert "ICA stopped at its limit of 1 iterations" in text
