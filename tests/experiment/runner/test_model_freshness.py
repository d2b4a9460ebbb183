"""A model is the unit of freshness."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.storage import store, trees
from tests.helpers import PATCHES, ROOT, TABLES, gauss, table, tasks

pytestmark = pytest.mark.usefixtures("without_figures")


@pytest.fixture
def computed(monkeypatch, tmp_path):
    """Returns the parts of split 0 that were computed since it was last called."""
    log = tmp_path / "computed.log"
    get = Parts.get

    def watch(self, name, *arguments):
        if name not in self.fresh:
            with log.open("a") as stream:
                stream.write(f"{name}\n")
        return get(self, name, *arguments)

    def since_last_call():
        names = set(log.read_text().splitlines()) if log.exists() else set()
        log.unlink(missing_ok=True)
        return names

    monkeypatch.setattr(Parts, "get", watch)
    return since_last_call


def assert_as_fresh(folder, names):
    gauss("run", folder, "--out", "fresh")
    for name in names:
        assert table(folder, name).equals(table("fresh", name))


def test_adding_or_removing_a_patch_model_refits_no_other(finished, computed):
    folder = "results/patches"
    reason = tasks(folder, "--set", "divisive.steps=9")["fit-lp", 0]["reason"]
    assert reason == "dnICA: divisive.steps was 50, is now 9"
    gauss("fit-lp", folder, "--set", "models=[cICA, dnICA]")
    assert computed() == set()
    more = ["--set", "models=[cICA, dnICA, Gaussian]"]
    assert tasks(folder, *more)["fit-lp", 0]["reason"] == "Gaussian: not computed yet"
    gauss("fit-lp", folder, *more)
    assert computed() == {"Gaussian"}
    gauss("run", PATCHES, "--out", folder, *more, "--set", "divisive.steps=9")
    assert computed() == {"dnICA"}
    assert_as_fresh(folder, ["all", "gain", "significance"])


def test_adding_or_removing_a_transform_classifier_or_data_set_refits_no_other(finished, computed):
    folder = "results/tables"
    fewer = ["--set", "transforms=[O, flow]", "--set", "classifiers=[L]"]
    for stage in ("elastic-gaussianize", "classify"):
        gauss(stage, folder, *fewer)
    assert computed() == set()
    more = ["--set", "datasets.iris={builtin: iris}", "--set", "classifiers=[L, own]"]
    gauss("run", TABLES, "--out", folder, *fewer, *more)
    found = computed()
    assert {name for name in found if "iris" not in name} == {"mine/O/own", "mine/flow/own"}
    assert {"iris/", "iris/flow", "iris/flow/L"} < found
    assert_as_fresh(folder, ["errors", "gaussianity"])


def test_a_folder_of_format_1_gains_models_without_refitting(computed):
    fixture = ROOT / "tests/format-1"
    shutil.copytree(fixture, ".", dirs_exist_ok=True)
    gauss("fit-lp", "patches", "--set", "models=[ICA, cSYM, cICA, cOPT, dnICA, Gaussian]")
    assert computed() == {"Gaussian"}
    old, new = (
        store.read(f / "patches/split-000/fit-lp.h5", "models/dnICA") for f in (fixture, Path())
    )
    assert trees.digest(old) == trees.digest(new)

    more = ["--set", "transforms=[O, G, accG, flow, power, quantile, coupling]"]
    gauss("run", "classification", *more, "--set", "coupling.steps=20")
    assert {name.split("/")[1] for name in computed()} == {"coupling"}
    expected = table(fixture / "classification", "errors")
    errors = table("classification", "errors")
    pd.testing.assert_frame_equal(errors[expected.columns][:30], expected)
    assert errors["balanced_error"].notna().tolist() == [False] * 30 + [True] * 5
    assert not Path("classification/earlier").exists()
