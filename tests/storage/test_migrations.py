"""Each tests/format-N was written in that format. Every later version must open it, as it is."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from gauss_cli import MaskedGaussianizer, check_model, load
from gauss_cli.storage import store, trees
from tests.helpers import ROOT, gauss, refusal, snapshot, states, table

FIXTURE = ROOT / "tests/format-1"


@pytest.fixture(autouse=True)
def stored():
    shutil.copytree(FIXTURE, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("kind", ["patches", "classification"])
def test_format_1_files_verify_and_give_their_tables(kind):
    found = states(kind, "--verify")
    assert {state for (stage, _), state in found.items() if stage != "report"} == {"done"}
    gauss("report", kind)
    names = [path.stem for path in FIXTURE.glob(f"{kind}/tables/*.csv")]
    assert len(names) >= 3
    for name in names:
        expected = table(FIXTURE / kind, name)
        pd.testing.assert_frame_equal(table(kind, name)[expected.columns], expected)


@pytest.mark.parametrize("name", ["ICA", "cICA", "cOPT", "dnICA"])
def test_format_1_patch_models_give_their_stored_losses(name):
    path = Path("patches/split-000/fit-lp.h5")
    test = store.read(Path("patches/split-000/patches.h5"), "test")
    model = load(path, name)
    nats = store.read(path, f"models/{name}/filters")["log_scale"] - model.score(test) / 8
    assert nats / np.log(2) == pytest.approx(store.read(path, "scores")[name]["test"], abs=1e-5)
    assert model.inverse_transform(model.transform(test)) == pytest.approx(test, abs=1e-9)


@pytest.mark.parametrize("name", ["G", "accG", "flow", "power", "quantile"])
def test_format_1_transforms_give_their_stored_output(name):
    path = Path("classification/split-000/elastic.h5")
    data = store.read(path, "datasets/0")
    np.save("x.npy", data["x"])
    gauss("apply", path, "x.npy", "z.npy", "--model", f"moons/{name}")
    assert np.load("z.npy") == pytest.approx(data["transforms"][name]["z"], abs=1e-8)


def test_format_1_transforms_gain_classes_and_a_density():
    model = load("classification/split-000/elastic.h5", "flow")
    data = store.read(Path("classification/split-000/elastic.h5"), "datasets/0")
    assert np.mean(model.model_.log_posterior(data["x"]).argmax(axis=1) == data["labels"]) > 0.9
    assert "integral" in check_model(model, data["x"])


@pytest.mark.parametrize("kind", ["patches", "classification", "density"])
def test_format_2_gives_its_tables(kind):
    shutil.copytree(ROOT / "tests/format-2" / kind, "two")
    expected = {path.stem: table("two", path.stem) for path in Path("two/tables").iterdir()}
    gauss("report", "two")
    for name, frame in expected.items():
        if "total_correlation" in frame:
            # Format 2 showed a negative bound.
            frame["total_correlation"] = frame["total_correlation"].clip(lower=0)
        pd.testing.assert_frame_equal(table("two", name)[frame.columns], frame, check_dtype=False)


def test_format_2_gives_its_predictions_and_scores():
    folder = ROOT / "tests/format-2"
    gauss("predict", folder / "model.h5", folder / "table.csv", "p.csv")
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), pd.read_csv(folder / "predicted.csv"))
    model = load(folder / "patches/split-000/fit-lp.h5", "causal")
    test = store.read(folder / "patches/split-000/patches.h5", "test")
    assert model.score(test) == pytest.approx(table(folder / "patches", "all")["nats"][1], abs=1e-4)


@pytest.mark.parametrize("name", ["cSYM", "coupling"])
def test_format_2s_density_models_serve_new_rows(name):
    folder = ROOT / "tests/format-2"
    model = load(folder / "density/split-000/fit-lp.h5", name)
    frame = pd.read_csv(folder / "table.csv")
    back = model.inverse_transform(model.transform(frame))
    assert back[:, 1] == pytest.approx(frame["f1"].fillna(back[0, 1]).to_numpy())
    assert set(model.sample(50, as_frame=True)["shade"]) == set(frame["shade"].dropna())


@pytest.mark.parametrize(
    ("kind", "setting"),
    [("density", "coupling.steps=11"), ("classification", "transforms=[O, coupling, power]")],
)
def test_a_format_2_folder_accepts_new_results(kind, setting):
    shutil.copytree(ROOT / "tests/format-2" / kind, "two")
    shutil.copy(ROOT / "tests/format-2/table.csv", ".")
    # Its coupling was never checked on held-out rows.
    assert "coupling: " in gauss("status", "two").stdout
    assert "parts copied" in gauss("run", "two", "--set", setting).stderr
    file = "fit-lp.h5" if kind == "density" else "elastic.h5"
    gauss("score", f"two/split-000/{file}", "table.csv", "s.npy", "--model", "coupling")
    assert np.isfinite(np.load("s.npy")).all()


def test_a_newer_format_is_refused_and_left_alone():
    path = "classification/split-000/elastic.h5"
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = trees.FORMAT_VERSION + 1
    before = snapshot("classification")
    for words in (
        ["run", "classification", "--force"],
        ["status", "classification"],
        ["apply", path, "x.npy", "z.npy", "--model", "G"],
    ):
        assert "Upgrade gauss" in refusal(*words)
    assert snapshot("classification") == before


def assert_same_rows_come_back(folder, stored):
    """The noise of `masked` is no longer keyed by a row's number, but old output still inverts."""
    model = folder / "model.h5"
    gauss("apply", model, folder / "new.csv", "z.csv")
    gauss("apply", model, "z.csv", "new.csv", "--inverse")
    gauss("apply", model, stored, "old.csv", "--inverse")
    layout = {"sep": ";", "decimal": ","} if ";" in stored.read_text() else {}
    pd.testing.assert_frame_equal(
        pd.read_csv("old.csv", **layout), pd.read_csv("new.csv", **layout)
    )


@pytest.mark.parametrize(
    "folder",
    sorted(ROOT.glob("tests/format-*/fit/*")),
    ids=lambda path: "-".join(path.parts[-3::2]),
)
def test_old_model_files_give_the_same_results_in_every_command(folder):
    expected = [path for path in folder.glob("*.csv") if path.stem != "new"]
    assert len(expected) >= 2
    is_before_format_4 = folder.parts[-3] < "format-4"
    for path in expected:
        text = path.read_text()
        words = [folder / "new.csv", "out.csv"]
        if path.stem == "sample":
            words = ["out.csv", "--count", 5]
        if "odd_column" in text:
            words.append("--explain")
        if (
            path.stem == "apply"
            and is_before_format_4
            and isinstance(load(folder / "model.h5"), MaskedGaussianizer)
        ):
            assert_same_rows_come_back(folder, path)
            continue
        gauss(path.stem, folder / "model.h5", *words)
        layout = {"sep": ";", "decimal": ","} if ";" in text else {}
        if folder.name in ("causal", "prior") and path.stem != "score":
            layout["header"] = None
        # Samples have since gained their training table's decimal commas.
        marks = {"sep": ";", "decimal": ","} if ";" in Path("out.csv").read_text() else {}
        found = pd.read_csv("out.csv", **layout | marks)
        pd.testing.assert_frame_equal(found, pd.read_csv(path, **layout))


@pytest.mark.parametrize("version", [3, 4])
def test_an_old_prior_denoises_nearly_as_it_did(version):
    folder = ROOT / f"tests/format-{version}"
    gauss("denoise", folder / "fit/prior/model.h5", folder / "scene.png", "d.npy", "--sigma", 5)
    differences = np.load("d.npy").astype(int) - np.load(folder / "denoised.npy")
    # The prior is the same, but it is now applied to fewer patches.
    assert differences.std() < 1


@pytest.mark.parametrize("kind", ["patches", "classification", "density"])
@pytest.mark.parametrize("version", [3, 4])
def test_formats_3_and_4_give_their_tables_and_models(version, kind):
    original = ROOT / f"tests/format-{version}"
    shutil.copytree(original / kind, "old")
    gauss("report", "old")
    for path in (original / kind / "tables").iterdir():
        expected = pd.read_csv(path)
        pd.testing.assert_frame_equal(table("old", path.stem)[expected.columns], expected)

    if kind == "classification":
        path = Path("old/split-000/elastic.h5")
        data = store.read(path, "datasets/0")
        for name, fit in data["transforms"].items():
            z = load(path, name).transform(pd.read_csv(original / "table.csv"))
            assert z == pytest.approx(fit["z"], abs=1e-8)
    if kind == "patches":
        test = store.read(Path("old/split-000/patches.h5"), "test")
        for row in table("old", "all").query("model != 'PIX'").itertuples():
            model = load("old/split-000/fit-lp.h5", row.model)
            assert model.score(test) == pytest.approx(row.nats, abs=1e-4)
            assert row.redundancy > 0


@pytest.mark.parametrize(
    "stored",
    sorted(ROOT.glob("tests/format-4/fit/*/check.json")),
    ids=lambda path: path.parent.name,
)
def test_format_4_models_give_their_stored_checks(stored):
    expected = json.loads(stored.read_text())
    data = stored.parents[2] / "other.png" if "images" in expected else stored.parent / "new.csv"
    found = json.loads(gauss("check", stored.parent / "model.h5", data, "--json").stdout)
    for key in expected.keys() - {"images", "png_bits_per_pixel"}:
        assert found[key] == pytest.approx(expected[key], abs=1e-4)


def test_a_custom_model_with_a_built_ins_name_opens_but_is_not_computed_again():
    shutil.copytree(ROOT / "tests/format-3/classification", "three")
    shutil.copy(ROOT / "tests/format-3/table.csv", ".")
    assert "logistic" in gauss("run", "three").stdout
    assert "'logistic' is a built-in's name" in refusal("run", "three", "--set", "splits=2")
