"""What reruns, what doesn't, and what `status` says of it."""

import shutil
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import pandas as pd
import pytest
import yaml

from gauss_cli.experiment.runner import inputs
from gauss_cli.experiment.stages.catalog import STAGES
from gauss_cli.storage import store
from tests.helpers import (
    PATCHES,
    TABLES,
    gauss,
    in_one_line,
    refusal,
    rewritten,
    shell,
    snapshot,
    states,
    table,
    tasks,
)

pytestmark = pytest.mark.usefixtures("finished")
FOLDER = "results/patches"
ALL = {"extract-patches", "whiten", "fit-lp", "sweep-p"}


def in_both_splits(*files):
    return {f"split-00{split}/{file}" for split in (0, 1) for file in files}


@pytest.mark.parametrize("name", ["patches", "tables"])
def test_a_second_run_only_prints_the_tables_even_after_a_move(name):
    shutil.move(f"results/{name}", "moved")
    before = snapshot("moved")
    assert gauss("run", "moved").stdout == Path("moved/report.txt").read_text()
    assert gauss("run", f"{name}.yaml", "--out", "moved", "--dry-run").stdout == "Nothing is due.\n"
    assert snapshot("moved") == before


@pytest.mark.parametrize(
    ("config", "stages", "compared"),
    [
        (
            PATCHES,
            ["extract-patches", "whiten", "fit-lp", "sweep-p"],
            ["all", "significance", "gain"],
        ),
        (TABLES, ["elastic-gaussianize", "classify"], ["errors", "gaussianity"]),
    ],
)
def test_stages_one_by_one_give_the_tables_of_run(config, stages, compared):
    for stage in stages:
        before = snapshot("steps")
        gauss(stage, config, "--out", "steps", "--jobs", 1)
        assert snapshot("steps").keys() - before.keys() == in_both_splits(STAGES[stage].file)
    gauss("report", config, "--out", "steps")
    for name in compared:
        assert table("steps", name).equals(table(f"results/{Path(config).stem}", name))


@pytest.mark.parametrize(
    ("folder", "setting", "stale"),
    [
        ("patches", "seed=1", ALL),
        ("patches", "patches.size=5", ALL),
        ("patches", "ica.p=1", {"whiten", "fit-lp", "sweep-p"}),
        ("patches", "lp.components=3", {"fit-lp", "sweep-p"}),
        ("patches", "lp.p=1", {"fit-lp"}),
        ("patches", "divisive.steps=9", {"fit-lp"}),
        ("patches", "sweep.p=[1, 3]", {"sweep-p"}),
        ("patches", "sweep.p=[2, 1]", set()),
        ("patches", "note=hello", set()),
        ("patches", "images.paths=./images/scene?.png", set()),
        ("tables", "classifiers=[L]", {"classify"}),
        ("tables", "elastic.alpha=1", {"elastic-gaussianize", "classify"}),
        ("tables", "datasets.more={builtin: iris}", {"elastic-gaussianize", "classify"}),
    ],
)
def test_a_setting_makes_stale_what_depends_on_it(folder, setting, stale):
    found = states(f"results/{folder}", "--set", setting)
    assert {stage for (stage, _), state in found.items() if state != "done"} == stale | {"report"}


def test_slurm_settings_and_time_stamps_make_nothing_stale():
    Path("images/scene0.png").touch()
    assert set(states(PATCHES, "--set", "slurm={time: 5, cores: 8}").values()) == {"done"}


def test_options_of_a_model_that_is_not_run_make_nothing_stale():
    gauss("fit-lp", FOLDER, "--set", "models=[cICA]")
    assert (
        states(FOLDER, "--set", "models=[cICA]", "--set", "divisive.steps=9")["fit-lp", 0] == "done"
    )


def test_changing_the_models_reruns_one_stage_and_changes_no_loss():
    before = snapshot(FOLDER)
    losses = table(FOLDER, "all").set_index("model")["all"]
    gauss("run", FOLDER, "--set", "models=[dnICA, cOPT-random]")
    assert rewritten(before, FOLDER) == in_both_splits("fit-lp.h5")
    assert table(FOLDER, "all")["all"].tolist() == losses[["PIX", "cOPT-random", "dnICA"]].tolist()
    assert not Path(FOLDER, "tables/significance.csv").exists()


def test_more_splits_compute_only_the_new_ones():
    before = snapshot("results/tables")
    gauss("run", "results/tables", "--set", "splits=3")
    assert rewritten(before, "results/tables") == {"split-002/elastic.h5", "split-002/classify.h5"}
    assert set(table("results/tables", "errors")["splits"]) == {3}


def test_a_changed_file_is_named_even_with_its_old_size_and_time(monkeypatch):
    monkeypatch.setattr("gauss_cli.experiment.runner.inputs.SETTLED_SECONDS", -1)
    assert set(states(TABLES).values()) == {"done"}
    shutil.copy2("samples.csv", "old.csv")
    Path("samples.csv").write_text(Path("old.csv").read_text().replace("0.5", "0.6"))
    shutil.copystat("old.csv", "samples.csv")
    reason = tasks(TABLES)["elastic-gaussianize", 0]["reason"]
    assert reason == "the content of datasets.mine.path changed"


def test_an_unchanged_intermediate_file_keeps_later_stages_fresh():
    before = snapshot(FOLDER)
    Path(FOLDER, "split-001/patches.h5").unlink()
    gauss("run", PATCHES)
    assert rewritten(before, FOLDER) == {"split-001/patches.h5"}


def test_a_new_method_revision_makes_its_stage_stale(monkeypatch):
    monkeypatch.setitem(STAGES, "sweep-p", replace(STAGES["sweep-p"], revision=99))
    assert "another revision" in tasks(PATCHES)["sweep-p", 0]["reason"]


def test_a_fresh_stage_is_touched_and_a_forced_one_computed():
    path = Path(FOLDER, "split-001/whiten.h5")
    before = snapshot(FOLDER)
    inode = path.stat().st_ino
    gauss("whiten", PATCHES, "--split", 1)
    assert rewritten(before, FOLDER) == {"split-001/whiten.h5"}
    assert path.stat().st_ino == inode
    gauss("whiten", PATCHES, "--split", 1, "--force")
    assert path.stat().st_ino != inode
    assert set(states(PATCHES).values()) == {"done"}


def test_a_stage_with_a_stale_input_gives_the_command_to_run():
    message = refusal("fit-lp", FOLDER, "--set", "ica.p=1")
    assert "whiten of split 0 is stale (ica.p was 0.8, is now 1.0)" in message
    assert "gauss whiten results/patches --set ica.p=1" in message
    assert "gauss extract-patches patches.yaml --out new" in refusal(
        "whiten", PATCHES, "--out", "new"
    )
    assert "is not a stage of this config" in refusal("classify", PATCHES)
    assert "from 0 to 1" in refusal("run", PATCHES, "--split", 2)


def test_a_report_refuses_mixed_or_missing_splits_and_labels_a_partial_one():
    gauss("run", "results/tables", "--set", "seed=5", "--split", 1)
    assert "split 0 is stale (seed was 0, is now 5)" in refusal("report", "results/tables")
    text = gauss("report", "results/tables", "--partial").stdout
    for report in (text, Path("results/tables/tables/errors.tex").read_text()):
        assert "PARTIAL: 1 of 2 splits (1)" in " ".join(report.split())
    assert table("results/tables", "errors")["error_sd"].isna().all()
    assert states("results/tables")["report", None] == "stale"


def test_a_report_needs_neither_the_sweep_nor_the_data():
    shutil.rmtree("images")
    Path(FOLDER, "split-000/sweep-p.h5").unlink()
    assert "no sweep over p" in gauss("report", FOLDER).stdout
    assert not Path(FOLDER, "figures/sweep.png").exists()


def test_a_deleted_table_is_written_again():
    expected = table("results/tables", "errors")
    Path("results/tables/tables/errors.csv").unlink()
    gauss("run", TABLES)
    assert table("results/tables", "errors").equals(expected)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: Path("images/scene2.png").write_text("oops"), "scene2.png: can't be read"),
        (
            lambda: iio.imwrite("images/scene2.png", iio.imread("images/scene2.png")[:2]),
            "too small",
        ),
        (lambda: shutil.rmtree("images"), "No image is at images/*.png"),
        (
            lambda: Path(PATCHES).write_text("experiment: patches\nimage: {}"),
            "Did you mean 'images'",
        ),
    ],
)
def test_bad_input_leaves_earlier_results_as_they_were(fault, message):
    before = snapshot(FOLDER)
    fault()
    assert message in refusal("run", PATCHES, "--set", "seed=3", "--out", FOLDER)
    assert snapshot(FOLDER) == before


def test_a_users_own_config_is_not_replaced():
    shutil.copy(PATCHES, "config.yaml")
    assert "would replace its config.yaml" in refusal("run", TABLES, "--out", ".")


def test_files_record_their_provenance():
    first, second = (
        store.read_header(Path(FOLDER, "split-001", n)) for n in ("patches.h5", "whiten.h5")
    )
    assert (second.stage, second.split, second.settings["ica.p"]) == ("whiten", 1, 0.8)
    assert second.inputs == {"extract-patches": first.digest}
    assert list(first.inputs) == ["images.paths"]


@pytest.mark.parametrize("command", ["run", "report"])
def test_make_is_up_to_date_for_any_table_of_the_report(command):
    target = f"{FOLDER}/tables/all.csv"
    Path("Makefile").write_text(f"{target}: patches.yaml\n\tgauss {command} patches.yaml\n")
    Path("patches.yaml").touch()
    assert "gauss" in shell("make")
    assert "up to date" in shell("make")


def test_setting_a_section_reports_the_keys_that_it_removes():
    said = gauss("run", "patches.yaml", "--dry-run", "--set", "patches={size: 3}").stderr
    assert "removes train, test" in in_one_line(said)
    whole = "patches={size: 3, train: 500, TEST: 500}"
    assert "removes" not in gauss("run", "patches.yaml", "--dry-run", "--set", whole).stderr


def test_a_sweep_over_a_key_and_then_its_section_is_refused():
    sweeps = ["--sweep", "patches.size=3,4", "--sweep", "Patches={train: 500},{train: 600}"]
    said = refusal("run", "patches.yaml", *sweeps)
    assert "--sweep Patches would replace the value of --sweep patches.size" in said


def test_a_directive_for_another_cluster_is_refused():
    assert "SLURM_CLUSTERS" in refusal(
        "run", "patches.yaml", "--set", "slurm.directives.clusters=b"
    )


@pytest.mark.parametrize("suffix", ["tif", "parquet"])
def test_results_of_an_earlier_reader_are_stale_and_still_open(suffix, rng, monkeypatch):
    if suffix == "tif":
        iio.imwrite("scene.tif", iio.imread("images/scene0.png"))
        keys = yaml.safe_load(Path("patches.yaml").read_text()) | {
            "images": {"paths": ["scene.tif"]},
            "models": ["Gaussian"],
            "splits": 1,
        }
    else:
        frame = pd.DataFrame({"a": rng.normal(size=60), "class": pd.Categorical([1, 2] * 30)})
        frame.to_parquet("t.parquet")
        keys = yaml.safe_load(Path("tables.yaml").read_text()) | {
            "datasets": {"t": {"path": "t.parquet"}},
            "transforms": ["O"],
            "splits": 1,
        }
    Path("old.yaml").write_text(yaml.safe_dump(keys))
    with monkeypatch.context() as earlier:
        earlier.setattr(inputs, "IMAGE_READERS_REVISION", "2")
        earlier.setattr(inputs, "_has_types", lambda dataset: False)
        gauss("run", "old.yaml", "--jobs", 1)
    assert "may have misread" in in_one_line(gauss("status", "old.yaml").stdout)
    gauss("report", "old.yaml")
