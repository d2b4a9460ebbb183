"""Extreme tables, and awkward places for input and output."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gauss_cli
from gauss_cli.core import limits
from gauss_cli.experiment.runner.slurm import minutes_of
from gauss_cli.storage import atomic
from tests.helpers import bent_classes, gauss, refusal, write_config
from tests.tables.test_tables_as_they_come import CLEAN, ROWS, config, fit, save

QUICK = ["--label=kind", "--set=steps=100", "--set=checks=false"]


def test_two_rows_are_refused_and_three_give_finite_results():
    assert "too few" in refusal("fit", save(CLEAN[:2].drop(columns="kind")), "m.h5")
    gauss("fit", save(CLEAN[:3].drop(columns="kind")), "m.h5", "--set=steps=20")
    gauss("score", "m.h5", "t.csv", "s.npy")
    assert np.isfinite(np.load("s.npy")).all()


@pytest.mark.parametrize("cell", [1e20, -1e6, 1e300])
def test_an_extreme_outlier_is_reported_and_barely_affects_the_fit(cell, rng):
    frame = bent_classes(rng, 2400).drop(columns="id")
    accuracies = []
    for value in (frame["f1"][7], cell):
        frame.loc[7, "f1"] = value
        frame[:400].to_csv("t.csv", index=False)
        said = gauss("fit", "t.csv", "m.h5", *QUICK).stderr
        accuracies.append(
            np.mean(gauss_cli.load("m.h5").predict(frame[400:]) == frame["kind"][400:])
        )
        assert ("row 9, column 'f1'" in said) == (value == cell)
        assert "class" not in said.split("Wrote")[0]
    assert accuracies[1] > accuracies[0] - 0.01


@pytest.mark.parametrize("model", ["coupling", "masked"])
def test_an_extreme_scale_gives_the_unscaled_result_or_an_error(model):
    probabilities = []
    for scale in (1, 1e130, 1e-130, 1e160, 1e-170):
        frame = CLEAN.assign(**{name: CLEAN[name] * scale for name in "abc"})
        words = ["fit", save(frame, float_format=None), "m.h5", "--model", model, *QUICK]
        if abs(np.log10(scale)) > 150:
            assert "column 'a' is on a scale of" in refusal(*words)
        else:
            assert "Warning" not in gauss(*words).stderr
            probabilities.append(gauss_cli.load("m.h5").predict_proba(frame))
    assert np.abs(probabilities - probabilities[0]).max() < 0.05


@pytest.mark.parametrize("factor", [1e4, 1e-4])
@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_a_change_of_scale_is_detected_even_if_the_first_row_is_normal(factor, name):
    fit(save(CLEAN))
    frame = CLEAN.assign(b=CLEAN["b"] * np.where(ROWS, factor, 1))
    frame.to_csv("new.csv", index=False)
    frame.to_parquet("new.parquet")
    assert "'b' may be on another scale" in gauss("predict", "m.h5", name, "p.csv").stderr


def test_per_class_covariances_over_the_memory_limit_are_refused(rng):
    frame = (
        pd.DataFrame(rng.normal(size=(2000, 256))).add_prefix("x").assign(kind=np.arange(2000) // 2)
    )
    frame.to_parquet("t.parquet")
    assert "too many for a covariance each" in refusal(
        "fit", "t.parquet", "m.h5", "--label=kind", "--model=O"
    )
    gauss("fit", "t.parquet", "m.h5", "--label=kind", "--set=steps=1", "--set=layers=1")


def test_a_wide_table_with_duplicate_columns_gives_a_small_model(rng):
    x = rng.normal(size=(30, 600))
    x[:, 7], x[:, 9] = 3, 2 * x[:, 8] + 1
    model = gauss_cli.fit(x, checks=False)
    model.save("m.h5")
    drawn = gauss_cli.load("m.h5").sample(5, 0)
    assert Path("m.h5").stat().st_size < 10 * x.nbytes
    assert (drawn[:, 7] == 3).all()
    assert drawn[:, 9] == pytest.approx(2 * drawn[:, 8] + 1)


@pytest.mark.parametrize(
    ("shape", "model", "cause"),
    [
        ((30_000_000, 10), "coupling", "30,000,000 rows or more"),
        ((100, 65**2), "causal", "4,225 values per patch are over the limit of 4,096"),
        ((40_000_000, 64), "causal", "patch values"),
    ],
)
def test_an_oversized_array_is_refused_before_it_is_read(shape, model, cause, monkeypatch):
    monkeypatch.setattr("gauss_cli.storage.sources.file_digest", None)
    np.lib.format.open_memmap("x.npy", "w+", np.uint8, shape)
    assert cause in refusal("fit", "x.npy", "m.h5", "--model", model)


def test_table_limits_do_not_apply_to_patches(rng, monkeypatch):
    for limit in ("TABLE_ROWS", "TABLE_COLUMNS", "TABLE_CELLS"):
        monkeypatch.setattr(limits, limit, 5)
    np.save("x.npy", rng.normal(size=(100, 9)))
    gauss("fit", "x.npy", "m.h5", "--model=causal", "--set=steps=1")


def test_an_output_that_cannot_be_written_is_refused_before_the_fit(monkeypatch):
    save(CLEAN)
    monkeypatch.setattr("gauss_cli.api.commands.fit_file.fit_model", None)
    os.mkfifo("pipe.h5")
    Path("loop.h5").symlink_to("loop.h5")
    Path("loop.csv").symlink_to("loop.csv")
    assert "can't be written" in refusal("fit", "t.csv", "t.csv/m.h5")
    assert "pipe" in refusal("fit", "t.csv", "pipe.h5")
    assert Path("pipe.h5").is_fifo()
    assert "loop" in refusal("fit", "t.csv", "loop.h5")
    assert "No file" in refusal("fit", "loop.csv", "m.h5")
    assert "No result file" in refusal("predict", "loop.h5", "t.csv", "p.csv")
    assert "not a YAML file" in refusal("run", "loop.csv")


def test_the_next_command_removes_partial_files_of_a_killed_one():
    names = [
        f".m.h5.{n}{atomic._host_suffix()}{end}" for n, end in [(1, ""), (1, ".lock"), (2, ".lock")]
    ]
    for path in map(Path, names):
        path.touch()
        os.utime(path, (time.time() - 5,) * 2)
    with atomic.replacing(Path("other.csv")):
        fit(save(CLEAN))
    assert sorted(path.name for path in Path().iterdir()) == ["m.h5", "other.csv", "t.csv"]


@pytest.mark.parametrize("size", [0, 3000])
def test_a_damaged_model_file_gets_the_advice_to_fit_again(size):
    fit(save(CLEAN))
    Path("m.h5").write_bytes(Path("m.h5").read_bytes()[:size])
    assert "damaged. Fit the model again" in refusal("predict", "m.h5", "t.csv", "p.csv")


def test_status_and_report_accept_a_sweep_folder():
    save(CLEAN)
    compared = gauss("run", config(), "--sweep", "seed=1,2", "--out", "s").stdout
    assert gauss("report", "s").stdout == compared
    assert gauss("status", "s").stdout.count("report: done") == 2
    Path("s/seed-2/split-000/classify.h5").unlink()
    state = json.loads(gauss("status", "s", "--json").stdout)
    assert [state["done"], *(each["done"] for each in state["variants"])] == [False, True, False]
    assert "a key twice" in refusal("run", config(), "--sweep", "seed=1,2", "--sweep", "Seed=3,4")


def test_all_folds_drop_the_same_rare_classes():
    save(CLEAN.assign(kind=["yak", "yak", "emu", "emu", "emu", *CLEAN["kind"][5:]]))
    data = {"t": {"path": "t.csv", "label": "kind", "rare_classes": "drop"}}
    keys = {"holdout": "folds", "splits": 4, "datasets": data, "transforms": ["O"]}
    gauss("elastic-gaussianize", write_config("c.yaml", experiment="classification", **keys))
    paths = list(Path("results/c").glob("*/elastic.h5"))
    for path in paths:
        assert gauss_cli.load(path).classes_.tolist() == ["cat", "dog", "emu"]
    assert len(paths) == 4


def test_slurm_time_limits_may_be_given_in_minutes():
    times = ["90", "1:30", "12:00:00", "2-0", "1-2:03", "1-0:0:1"]
    assert list(map(minutes_of, times)) == [90, 2, 720, 2880, 1563, 1441]
