import shlex
from pathlib import Path

import pytest

from gauss_cli.experiment.runner.jobs import Job
from gauss_cli.storage import store
from tests.experiment.runner import slurm_cluster
from tests.experiment.runner.slurm_cluster import slurm
from tests.helpers import (
    GAUSS,
    PATCHES,
    TABLES,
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

pytestmark = [
    pytest.mark.skipif(not slurm_cluster.CAN_START, reason="needs root, and Slurm's daemons"),
    pytest.mark.usefixtures("cluster", "finished"),
    pytest.mark.xdist_group("slurm"),
]
SUBMIT = ["--executor", "slurm", "--out", "out dir"]
# Jobs wait at this gate, so that a test can act while they are live.
GATE = ["--set", "slurm.setup=['until [ -e open ]; do sleep 0.1; done']"]


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as monkeypatch, slurm_cluster.cluster(monkeypatch):
        yield


def queue():
    return slurm("squeue", "--noheader", "--array", "--format=%i").split()


def test_jobs_outlive_their_submitter_and_match_a_local_run():
    resources = "slurm={time: 0:07:00, memory: 900M, cores: 2, throttle: 1, partition: main}"
    submitter = start("run", PATCHES, *SUBMIT, "--set", resources, *GATE)
    assert "Submitted split 0, 1" in submitter.communicate()[1]
    assert submitter.returncode == 0
    jobs = sorted(queue())
    assert len(jobs) == 3
    assert set(states("out dir").values()) == {"queued"}
    described = slurm("scontrol", "show", "job", jobs[1])
    for setting in [
        "TimeLimit=00:07:00",
        "MinMemoryNode=900M",
        "CPUs/Task=2",
        "ArrayTaskThrottle=1",
    ]:
        assert setting in described

    assert "Nothing was submitted" in gauss("run", PATCHES, *SUBMIT).stderr
    Path(PATCHES).write_text(Path(PATCHES).read_text() + "seed: 9\n")
    assert "live Slurm jobs with other settings" in refusal("run", PATCHES, *SUBMIT)
    assert "live Slurm jobs with other settings" in refusal("run", PATCHES, "--out", "out dir")
    assert sorted(queue()) == jobs

    Path("open").touch()
    wait_until(lambda: not queue())
    assert set(states("out dir").values()) == {"done"}
    for split in ("split-000", "split-001"):
        ours, local = (
            store.read(Path(f, split, "patches.h5"), "train")
            for f in ("out dir", "results/patches")
        )
        assert ours.tobytes() == local.tobytes()
    expected = table("results/patches", "all")["all"].tolist()
    assert table("out dir", "all")["all"].tolist() == pytest.approx(expected, abs=0.002)
    assert "all is done" in gauss("run", "out dir", "--executor", "slurm").stderr


def test_failed_and_cancelled_jobs_show_and_a_second_submission_does_the_rest():
    Path("out dir").mkdir()
    Path("out dir/split-000").write_text("in the way")
    three = [TABLES, "--set", "splits=3", *SUBMIT]
    gauss("run", *three, *GATE)
    slurm("scancel", next(job for job in queue() if job.endswith("_2")))
    Path("open").touch()
    wait_until(lambda: not queue())

    found = tasks("out dir")
    failed = found["elastic-gaussianize", 0]
    cancelled = found["elastic-gaussianize", 2]
    assert failed["state"] == cancelled["state"] == found["report", None]["state"] == "failed"
    assert "File exists" in Path(failed["log"]).read_text()
    assert "was cancelled" in cancelled["reason"]
    assert found["classify", 1]["state"] == "done"

    Path("out dir/split-000").unlink()
    before = snapshot("out dir")
    result = gauss("run", *three, "--wait")
    assert "Submitted split 0, 2 " in result.stderr
    assert "Test error in % on mine" in result.stdout
    assert {name[:9] for name in rewritten(before, "out dir")} == {"split-000", "split-002"}
    gauss("run", "results/tables", "--set", "splits=3")
    assert table("out dir", "errors").equals(table("results/tables", "errors"))


def test_waiting_on_a_job_that_fails_in_its_set_up_ends_with_its_log():
    setup = "slurm.setup=['echo no such module; exit 3']"
    result = gauss("run", TABLES, *SUBMIT, "--set", setup, "--split", 1, "--wait", status=1)
    log = tasks("out dir")["elastic-gaussianize", 1]["log"]
    assert log in result.stderr
    assert "no such module" in Path(log).read_text()


def test_a_job_that_slurm_refuses_is_a_config_error():
    assert "partition" in refusal("run", TABLES, *SUBMIT, "--set", "slurm.partition=nowhere")
    assert not queue()


def test_a_sweep_is_one_submission_and_takes_further_directives():
    directives = "slurm={memory: null, directives: {comment: '$(touch ran) a;b', mem-per-cpu: 300}}"
    sweep = ["--sweep", "divisive.steps=5,9", "--set", "models=[dnICA]", "--set", "splits=1"]
    words = ["run", PATCHES, *sweep, *SUBMIT, "--set", directives, *GATE]
    gauss(*words)
    jobs = queue()
    described = slurm("scontrol", "show", "job", jobs[0])
    assert len(jobs) == 2
    assert "MinMemoryCPU=300M" in described
    assert "Comment=$(touch ran) a;b" in described
    Path("open").touch()
    wait_until(lambda: not queue())
    assert table("out dir", "all")["divisive.steps"].tolist() == [5, 5, 9, 9]
    assert not Path("ran").exists()
    assert "all is done" in gauss(*words).stderr


def test_submitting_from_inside_a_job(monkeypatch):
    """The outer job's memory would clash with the inner one's, and a site's limit beat it."""
    inner = [*GAUSS, "run", TABLES, "--set", "transforms=[O]", "--set", "splits=1", *SUBMIT, *GATE]
    script = f"SBATCH_TIMELIMIT=3 SBATCH_ACCOUNT=site SLURM_CPU_BIND=cores {shlex.join(inner)}"
    slurm("sbatch", "--wait", "--mem-per-cpu=500", "--wrap", script)
    described = slurm("scontrol", "show", "job", min(queue()))
    assert "TimeLimit=02:00:00" in described
    assert "Account=site" in described
    with monkeypatch.context() as narrowed:
        narrowed.setenv("SQUEUE_PARTITION", "elsewhere")
        assert set(states("out dir").values()) == {"queued"}
    Path("open").touch()
    wait_until(lambda: not queue())
    assert set(states("out dir").values()) == {"done"}


def test_a_requeued_job_stays_live():
    words = ["run", TABLES, *SUBMIT, *GATE, "--split", 0]
    gauss(*words)
    (job,) = queue()
    wait_until(lambda: "RUNNING" in slurm("squeue", "--format=%T"))
    slurm("scontrol", "requeue", job)
    assert states("out dir")["elastic-gaussianize", 0] == "queued"
    assert "Nothing was submitted" in gauss(*words).stderr
    assert Job(job, "", "", "", state="COMPLETING").is_live
    slurm("scancel", job)
    wait_until(lambda: not queue())
