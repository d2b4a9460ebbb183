"""Nothing of the user's is overwritten, and a record says what was really read."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gauss_cli.experiment.stages import tables
from gauss_cli.storage import atomic
from tests.helpers import (
    GAUSS,
    PATCHES,
    TABLES,
    gauss,
    in_one_line,
    refusal,
    snapshot,
    states,
    table,
)

pytestmark = pytest.mark.usefixtures("finished")
QUICK = ["--set", "transforms=[O]", "--set", "classifiers=[L]", "--set", "splits=1"]


def users_file(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")


@pytest.mark.parametrize(
    "name",
    ["report.html", "report.txt", "tables/errors.csv", "tables/classes.md", "split-000/elastic.h5"],
)
def test_a_folder_is_refused_if_a_file_of_the_users_would_be_replaced(name):
    users_file(f"own/{name}")
    assert f"would replace its {name}" in refusal("run", TABLES, *QUICK, "--out", "own")
    assert Path("own", name).read_text() == "mine"


def test_unrelated_files_are_allowed_and_no_name_bypasses_the_overwrite_guard():
    for name in ("notes.txt", "tables/mine.csv", "figures/mine.png", "split-notes.txt"):
        users_file(f"own/{name}")
        users_file(f"other/{name}")
    gauss("run", TABLES, *QUICK, "--out", "own")
    assert Path("own/tables/mine.csv").read_text() == "mine"
    shutil.copy(PATCHES, "other/config.yaml")
    assert "would replace its config.yaml" in refusal("run", TABLES, "--out", "other")
    users_file("other/report.txt")
    assert "report.txt" in refusal("report", "own", "results/tables", "--out", "other")


def test_a_results_folder_is_recognised_without_its_hidden_notes():
    gauss("report", "results/tables", "results/tables", "--out", "both")
    for folder in ("both", "results/tables"):
        shutil.rmtree(Path(folder, ".gauss"))
    gauss("report", "results/tables")
    gauss("report", "results/tables", "results/tables", "--out", "both")
    assert states("results/tables")["report", None] == "done"


def test_a_hand_written_config_stays_as_it_is():
    Path("two").mkdir()
    shutil.copy(TABLES, "two/config.yaml")
    for seed in (1, 2):
        gauss("run", "two/config.yaml", "--out", "two", *QUICK, "--set", f"seed={seed}")
    assert Path("two/config.yaml").read_bytes() == Path(TABLES).read_bytes()


def test_replaced_results_are_announced_and_kept_but_additions_replace_nothing():
    folder = Path("results/tables")
    gauss("run", folder, "--set", "classifiers=[W, L, nL, SVM, P, own]")
    assert not (folder / "earlier").exists()
    before = snapshot(folder)
    log = in_one_line(gauss("run", folder, "--set", "seed=5", "--set", "transforms=[O]").stderr)
    assert "being replaced: seed was 0, is now 5" in log
    assert "earlier/1" in log
    assert [path.name for path in (folder / "earlier").iterdir()] == ["1"]
    for name in ("config.yaml", "report.html", "tables/errors.csv"):
        assert (folder / "earlier/1" / name).read_bytes() == before[name][0]
    assert len(table(folder, "errors")) == 6


def test_data_that_changes_during_a_task_is_never_recorded(monkeypatch):
    read_table = tables.read_table

    def read_another_file_for_a_moment(path, *arguments):
        original = path.read_bytes()
        path.write_bytes(original.replace(b"0.5", b"0.6"))
        found = read_table(path, *arguments)
        path.write_bytes(original)
        return found

    monkeypatch.setattr(tables, "read_table", read_another_file_for_a_moment)
    assert "the data changed" in gauss("run", TABLES, *QUICK, "--out", "o", status=1).stderr
    assert not list(Path("o").glob("*/*.h5"))


def test_data_that_changes_between_splits_gives_no_report(monkeypatch):
    replace = Path.replace

    def change_after_the_first_split(path, target):
        replace(path, target)
        if target == Path("o/split-000/classify.h5"):
            Path("samples.csv").write_text(Path("samples.csv").read_text().replace("0.5", "0.6"))

    monkeypatch.setattr(Path, "replace", change_after_the_first_split)
    words = [TABLES, *QUICK, "--set", "splits=2", "--out", "o"]
    assert "split 0 is stale (the content of" in refusal("run", *words, "--jobs", 1)
    assert states(*words)["classify", 1] == "done"


@pytest.mark.parametrize("has_notes", [True, False])
def test_a_read_only_folder_prints_its_report(has_notes, monkeypatch):
    expected = Path("results/tables/report.txt").read_text()
    if not has_notes:
        shutil.rmtree("results/tables/.gauss")

    # The tests may run as root, whom no mode stops.
    def deny(path, *arguments, **keywords):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(atomic, "replacing", deny)
    monkeypatch.setattr(Path, "touch", deny)
    assert gauss("report", "results/tables").stdout == expected


def test_a_terminal_in_cp1252_gets_the_report():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*GAUSS, "report", PATCHES], env=environment, capture_output=True)
    assert done.returncode == 0
    assert b"cICA" in done.stdout


def test_a_run_works_without_posix_only_functions():
    script = """
import importlib, pkgutil, signal, sys
import subprocess  # It decides for itself what the system has.
sys.modules["fcntl"] = None
del signal.SIGKILL
import gauss_cli
for module in pkgutil.walk_packages(gauss_cli.__path__, "gauss_cli."):
    importlib.import_module(module.name)
from gauss_cli.cli import main
main(["fit", "samples.csv", "m.h5", "--label", "kind", "--drop", "id", "--model", "O"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert Path("m.h5").exists(), done.stderr


def test_a_damaged_digest_cache_is_ignored(monkeypatch):
    monkeypatch.setattr("gauss_cli.experiment.runner.inputs.SETTLED_SECONDS", -1)
    words = [TABLES, *QUICK, "--out", "o"]
    gauss("elastic-gaussianize", *words)
    note = Path("o/.gauss/digests.json")
    (digest,) = json.loads(note.read_text())["digests"].values()
    note.write_text(note.read_text().replace(digest, digest[::-1]))
    assert states(*words)["elastic-gaussianize", 0] == "done"
