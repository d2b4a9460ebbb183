"""Runs that are killed, damaged, starved of disk or raced."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

from gauss_cli.core.errors import DamagedFileError
from gauss_cli.core.numerics import cores
from gauss_cli.storage import atomic, store, trees
from tests.helpers import (
    PATCHES,
    ROOT,
    gauss,
    refusal,
    rewritten,
    snapshot,
    start,
    states,
    table,
    tasks,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("finished", "without_figures")
FOLDER = "results/patches"
ENDLESS = ["--set", "divisive.steps=1e9", "--set", "models=[dnICA]", "--out", "out"]


def assert_finishes_right(folder, *flags):
    gauss("run", PATCHES, "--out", folder, *flags)
    assert table(folder, "all").equals(table("expected", "all"))
    assert set(states(folder, "--verify").values()) == {"done"}


@pytest.fixture(autouse=True)
def expected(finished):
    shutil.copytree(FOLDER, "expected")


@pytest.fixture
def endless():
    """A run whose two workers are in fit-lp, and their process ids."""
    # A shell ignores Ctrl-C for its background jobs, and their children would inherit that.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = start("run", PATCHES, *ENDLESS, "--jobs", 2, preexec_fn=restore)
    try:
        wait_until(lambda: {states(PATCHES, *ENDLESS)["fit-lp", n] for n in (0, 1)} == {"running"})
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        if not children.exists():
            pytest.skip("the workers can't be listed here")
        yield process, list(map(int, children.read_text().split()))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def flip_a_byte(path, name):
    with h5py.File(path) as file:
        offset = file[name].id.get_chunk_info(0).byte_offset + 5
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("seed", range(4))
def test_sigkill_at_seeded_points(seed):
    rng = np.random.default_rng(seed)
    files = 2 * seed + rng.integers(1, 3)
    process = start("run", PATCHES, "--out", "out", "--jobs", 2)
    wait_until(lambda: len(list(Path("out").glob("*/*.h5"))) >= files)
    time.sleep(rng.uniform(0, 0.05))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    before = snapshot("out")
    assert_finishes_right("out")
    assert not rewritten(before, "out") & before.keys()


def test_partial_files_of_dead_writers_are_removed_and_others_kept():
    script = (
        "import sys, pathlib; from gauss_cli.storage.atomic import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as f:\n"
        "    f.write(b'half'); f.flush(); print(flush=True); input()"
    )
    target = Path(FOLDER, "split-000/whiten.h5")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, target], **pipes) as writer:
        writer.stdout.readline()
        (temporary,) = target.parent.glob("*.partial")
        elsewhere = temporary.with_name(".whiten.h5.1@another-node.partial")
        elsewhere.write_text("half")
        gauss("run", PATCHES)
        assert temporary.exists()
        writer.kill()
    assert_finishes_right(FOLDER)
    assert not temporary.exists()
    assert elsewhere.exists()
    os.utime(elsewhere, (0, time.time() - 2 * atomic.ABANDONED_SECONDS))
    gauss("run", PATCHES)
    assert not elsewhere.exists()


@pytest.mark.parametrize("fraction", [0, 0.5, 0.999])
def test_a_truncated_file_is_recomputed(fraction):
    path = Path(FOLDER, "split-001/whiten.h5")
    before = snapshot(FOLDER)
    os.truncate(path, int(fraction * path.stat().st_size))
    assert tasks(FOLDER)["whiten", 1]["reason"] == "its file is damaged"
    assert "damaged" in refusal("report", FOLDER)
    assert_finishes_right(FOLDER)
    assert rewritten(before, FOLDER) == {"split-001/whiten.h5"}


@pytest.mark.parametrize(
    "finder",
    [
        "status --verify",
        "run --verify",
        "a stage",
        pytest.param("the report", marks=pytest.mark.figures),
    ],
)
def test_a_corrupted_file_is_detected_and_recomputed(finder):
    before = snapshot(FOLDER)
    flip_a_byte(Path(FOLDER, "split-000/whiten.h5"), "bases/ICA/matrix")
    redone = {"split-000/whiten.h5"}
    if finder == "status --verify":
        assert tasks(FOLDER, "--verify")["whiten", 0]["reason"] == "its file is damaged"
    elif finder == "a stage":
        Path(FOLDER, "split-000/fit-lp.h5").unlink()
        redone.add("split-000/fit-lp.h5")
    elif finder == "the report":
        Path(FOLDER, "report.html").unlink()
    assert_finishes_right(FOLDER, *["--verify"] * (finder == "run --verify"))
    assert rewritten(before, FOLDER) == redone


def test_no_flipped_byte_changes_what_is_read(rng):
    source = Path(FOLDER, "split-000/sweep-p.h5")
    expected = store.read_header(source), trees.digest(store.read(source, "losses"))
    found = 0
    for offset in rng.permutation(source.stat().st_size)[:300]:
        content = bytearray(source.read_bytes())
        content[offset] ^= 4
        path = Path("flipped.h5")
        path.write_bytes(content)
        try:
            store.verify(path)
        except DamagedFileError:
            found += 1
        else:
            assert (store.read_header(path), trees.digest(store.read(path, "losses"))) == expected
    assert found > 50


@pytest.mark.parametrize("size_limit", [2000, 60_000])
def test_a_full_disk_loses_nothing(size_limit):
    before = snapshot(FOLDER)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    process = start("run", PATCHES, "--set", "seed=1", "--out", FOLDER, preexec_fn=fill_disk)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "File too large" in errors
    assert "Traceback" not in errors
    # The old tables are copied before any work, and there may be room for that.
    after = {
        name: data for name, data in snapshot(FOLDER).items() if not name.startswith("earlier/")
    }
    assert after == before
    assert_finishes_right(FOLDER)


def test_racing_runs_share_the_work():
    extras = [[], [], ["--split", 0], ["--split", 1]]
    runs = [start("run", PATCHES, "--out", "out", *extra) for extra in extras]
    logs = "".join(process.communicate()[1] for process in runs)
    assert [process.returncode for process in runs] == [0] * 4, logs
    assert logs.count(" s\n") == 8
    assert_finishes_right("out")


def test_racing_runs_with_other_settings_mix_nothing():
    runs = [start("run", PATCHES, "--out", "out", "--set", f"seed={seed}") for seed in (0, 1)]
    assert "Traceback" not in "".join(process.communicate()[1] for process in runs)
    assert_finishes_right("out")


def test_one_splits_failure_lets_the_others_finish():
    Path("out").mkdir()
    Path("out/split-000").write_text("in the way")
    result = gauss("run", PATCHES, "--out", "out", "--jobs", 1, status=1)
    assert "extract-patches failed in split 0" in result.stderr
    found = tasks("out")
    assert found["sweep-p", 1]["state"] == "done"
    assert found["whiten", 0]["state"] == "missing"
    failed = found["extract-patches", 0]
    assert failed["state"] == "failed"
    assert failed["reason"] in Path(failed["log"]).read_text()
    assert failed["log"] in gauss("status", "out").stdout
    assert json.loads(gauss("status", "out", "--json").stdout)["done"] is False
    Path("out/split-000").unlink()
    assert_finishes_right("out")


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "SIGKILL"])
def test_workers_end_with_their_run(endless, how):
    process, _ = endless
    if how == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.send_signal(signal.Signals[how])
    # The pipes close only once every worker has gone.
    _, errors = process.communicate(timeout=60)
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert states(PATCHES, *ENDLESS)["fit-lp", 0] == "missing"


def test_a_killed_worker_is_a_failure_with_a_reason(endless):
    process, workers = endless
    os.kill(workers[0], signal.SIGKILL)
    wait_until(lambda: "failed" in states(PATCHES, *ENDLESS).values())
    assert "running" in states(PATCHES, *ENDLESS).values()
    os.kill(workers[1], signal.SIGKILL)
    assert "ended with SIGKILL" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_cores_follow_the_allocation(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    for name in cores.ALLOCATIONS:
        monkeypatch.delenv(name, raising=False)
    assert cores.available_cores() == 16
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert cores.available_cores() == 3


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="there is no CPU affinity here")
def test_cores_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert cores.available_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_spawned_workers_give_the_same_tables(monkeypatch):
    monkeypatch.setattr("gauss_cli.experiment.runner.pool.START_METHOD", "spawn")
    assert_finishes_right("out")


def test_a_script_needs_no_main_guard_where_processes_are_spawned():
    Path("script.py").write_text(
        "import gauss_cli\n"
        "from gauss_cli.experiment.runner import pool\n"
        "pool.START_METHOD = 'spawn'\n"
        f"print('all' in gauss_cli.run({PATCHES!r}, splits=1))\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, "Traceback" in done.stderr) == ("True\n", False)


def test_a_damaged_hdf5_group_is_reported_as_damage():
    path = Path("model.h5")
    shutil.copy(ROOT / "tests/format-2/model.h5", path)
    with h5py.File(path) as file:
        child = next(iter(file["model"].values()))
        place = h5py.h5o.get_info(child.id).addr
    content = bytearray(path.read_bytes())
    content[place] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(DamagedFileError):
        store.read(path, "model")
