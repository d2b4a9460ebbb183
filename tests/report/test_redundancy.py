"""The report on patches: redundancy, comparisons between runs, captions and curves."""

from pathlib import Path

import numpy as np
import pytest

from tests.helpers import PATCHES, gauss, in_one_line, table, write_config

ROWS = 20_000
FEW = ["--set", "models=[cICA]", "--set", "sweep.p=[]", "--set", "splits=1", "--out", "o"]


@pytest.fixture
def drawn(monkeypatch):
    """The figures that a report draws."""
    figures = []

    def keep(figure):
        figures.append(figure)
        return b"png", b"pdf"

    monkeypatch.setattr("gauss_cli.report.drawing._rendered", keep)
    return figures


def correlation(side, at_one_pixel=0.95):
    places = np.indices((side, side)).reshape(2, -1).T
    return at_one_pixel ** np.linalg.norm(places[:, None] - places, axis=-1)


def save_field(name, rng, covariance, unit=1.0, offset=0.0):
    rows = rng.multivariate_normal(np.zeros(len(covariance)), covariance, ROWS)
    np.save(name, offset + unit * rows)


def field_config(train="train.npy", test="test.npy"):
    vectors = {"train": train, "test": test}
    keys = {"splits": 1, "models": ["Gaussian"], "sweep": {"p": []}}
    return write_config("field.yaml", experiment="patches", vectors=vectors, **keys)


@pytest.mark.parametrize(
    ("side", "unit", "offset"),
    [
        (2, 1, 0),
        (3, 1e-4, 0),
        (4, 1, 0),
        (4, 3e3, 1e4),
        (5, 1, 0),
        (6, 7, -3),
        (7, 1, 0),
        (8, 50, 0),
    ],
)
def test_the_redundancy_is_the_closed_form_in_any_units(side, unit, offset, rng):
    for name in ("train.npy", "test.npy"):
        save_field(name, rng, correlation(side), unit, offset)
    gauss("run", field_config(), "--out", "o")
    expected = -np.linalg.slogdet(correlation(side)).logabsdet / (2 * side**2 * np.log(2))
    found = table("o", "all").set_index("model")["redundancy"]
    assert found["Gaussian"] == pytest.approx(expected, abs=0.02)


def test_a_mismatched_model_loses_the_kl_divergence(rng):
    true = correlation(4)
    rough = true**1.5
    for name, covariance in [("train.npy", true), ("test.npy", true), ("rough.npy", rough)]:
        save_field(name, rng, covariance)
    gauss("run", field_config(), "--out", "right")
    gauss("run", field_config(train="rough.npy"), "--out", "wrong")
    gauss("report", "right", "wrong", "--out", "both")

    axes = np.linalg.svd(np.ones((1, 16))).Vh[1:]
    ratio = np.linalg.solve(axes @ rough @ axes.T, axes @ true @ axes.T)
    divergence = (np.trace(ratio) - 15 - np.linalg.slogdet(ratio).logabsdet) / 2
    (difference,) = table("both", "changes")["difference"]
    assert difference == pytest.approx(divergence / (15 * np.log(2)), abs=0.003)


def test_runs_with_other_test_rows_get_no_difference(rng):
    for name in ("train.npy", "test.npy", "other.npy"):
        save_field(name, rng, correlation(2))
    gauss("run", field_config(), "--out", "one")
    gauss("run", field_config(test="other.npy"), "--out", "two")
    text = gauss("report", "one", "two", "--out", "both").stdout
    assert "tested on other rows" in in_one_line(text)
    assert not Path("both/tables/changes.csv").exists()


def test_a_sweep_over_sizes_plots_the_redundancy(finished, drawn):
    gauss("run", PATCHES, *FEW, "--sweep", "patches.size=2,3")
    (panel,) = drawn[-1].axes
    rows = table("o", "all").query("model == 'cICA'")
    assert panel.get_ylabel() == "Redundancy (bits per pixel)"
    assert panel.lines[0].get_ydata().tolist() == pytest.approx(rows["redundancy"].tolist())


@pytest.mark.parametrize("size", [3, 15])
def test_published_figures_appear_only_for_the_papers_patch_size(size, finished):
    settings = ["--set", "compare_to=sinz-bethge-2008", "--set", f"patches.size={size}"]
    text = gauss("run", PATCHES, *FEW, *settings).stdout
    assert ("-3.6205 (0.0049)" in text) == (size == 15)
    assert ("Stand-in data" in text) == (size == 15)


def test_captions_name_the_training_and_the_test_images(finished):
    sets = ["--set", "images.paths=images/scene[012].png", "--set", "holdout=images"]
    text = gauss("run", PATCHES, *FEW, *sets, "--set", "images.test_paths=images/scene3.png").stdout
    expected = "Tested on scene3.png, and trained on scene0.png, scene1.png, scene2.png"
    assert expected in in_one_line(text)


@pytest.mark.parametrize(("length", "shape"), [(16, [1, 16]), (32, None)])
def test_the_filters_of_a_sound_are_curves(length, shape, rng, drawn):
    np.save("sound.npy", rng.laplace(size=(2000, length)).cumsum(axis=1))
    vectors = {"train": "sound.npy", "shape": shape}
    keys = {"splits": 1, "models": ["SYM"], "sweep": {"p": []}}
    gauss("run", write_config("sound.yaml", experiment="patches", vectors=vectors, **keys))
    panels = [panel for figure in drawn for panel in figure.axes]
    (sheet,) = (panel for panel in panels if panel.get_title("left") == "SYM: filters")
    assert not sheet.images
    assert np.shape(sheet.collections[-1].get_segments()) == (length - 1, length, 2)


def test_published_bsds300_figures_appear_only_for_its_patch_size(finished):
    settings = ["--set", "compare_to=bsds300", "--set", "patches.size=8"]
    text = gauss("run", PATCHES, *FEW, *settings, "--set", "models=[Gaussian]").stdout
    assert "Published" in text
    assert "159.80" in text
