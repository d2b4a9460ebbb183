"""The Slurm jobs that were submitted for a results folder, and what has become of them.

Without accounting only `squeue` knows a job's state, and only for minutes after its end.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from gauss_cli.core.errors import InputError, RunError, listing
from gauss_cli.experiment.runner.plan import Plan

REPORT = "report"
# A job is for one split, or for the report.
JobTarget = int | str
ENDINGS = {
    "CANCELLED": "was cancelled",
    "TIMEOUT": "reached its time limit (slurm.time)",
    "OUT_OF_MEMORY": "ran out of memory (slurm.memory)",
    "NODE_FAIL": "lost its node",
    "PREEMPTED": "was pre-empted",
    **dict.fromkeys(["FAILED", "BOOT_FAIL", "DEADLINE"], "failed"),
    # COMPLETING is no ending: a job passes through it on its way back into the queue too.
    "COMPLETED": "ended before its work was done",
    # A waiting array task leaves no trace when it is cancelled.
    "FORGOTTEN": "was cancelled, or ended before its work was done",
}
# Variables that would override the config, narrow what squeue lists, or belong to an outer job.
STRAY_VARIABLES = ("SLURM", "SRUN_", "SBATCH_", "SQUEUE_", "SCANCEL_", "SUBMITIT_")
# These say which cluster is meant, and how to reach it.
CLUSTER_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS")


@dataclass(frozen=True)
class Job:
    """A submitted Slurm job. `key` identifies its config, and `finished` says its work is done."""

    id: str
    name: str
    key: str
    log: str
    finished: bool = False
    state: str = "FORGOTTEN"

    @property
    def is_live(self) -> bool:
        """Whether the job is still queued or running."""
        return self.state not in ENDINGS

    @property
    def ending(self) -> str:
        """A sentence that says how the job ended."""
        return f"Slurm job {self.id} {ENDINGS[self.state]}."


def record(plan: Plan, part: JobTarget, job: Job) -> None:
    """Record the job that was submitted for a split or for the report."""
    plan.folder.write_note(f"{part}.job", asdict(job))


def note_finished(plan: Plan, part: JobTarget) -> None:
    """Record that a job's work is done, even if another process did it."""
    note = plan.folder.read_note(f"{part}.job")
    if note and not note["finished"]:
        record(plan, part, replace(Job(**note), finished=True))


def current(plan: Plan) -> dict[JobTarget, Job]:
    """The latest job of each split and of the report, with its current state from squeue."""
    jobs = _recorded(plan)
    states = _queue({job.name for job in jobs.values()})
    return {part: replace(job, state=states.get(job.id, "FORGOTTEN")) for part, job in jobs.items()}


def refuse_other_settings(plan: Plan) -> None:
    """Raise `InputError` if the folder has queued or running jobs with another config."""
    if all(job.key == plan.key for job in _recorded(plan).values()):
        return
    if live := [job for job in current(plan).values() if job.is_live and job.key != plan.key]:
        raise InputError(
            f"{plan.folder.path} has live Slurm jobs with other settings: "
            f"{listing(job.id for job in live)}. Wait for them, give --out another folder, or "
            f"end them with: scancel --name {live[0].name}"
        )


@contextmanager
def clean_environment(*kept: str) -> Iterator[None]:
    """Unset Slurm's environment variables in the block, except `kept` and the cluster's address."""
    stray = [name for name in os.environ if name.startswith(STRAY_VARIABLES)]
    hidden = {name: os.environ.pop(name) for name in stray if name not in CLUSTER_VARIABLES + kept}
    try:
        yield
    finally:
        os.environ.update(hidden)


def slurm_command(*command: str) -> str:
    """Run one of Slurm's programs, and return what it prints."""
    with clean_environment():
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _recorded(plan: Plan) -> dict[JobTarget, Job]:
    notes = {p.stem: plan.folder.read_note(p.name) for p in plan.folder.note("").glob("*.job")}
    return {part if part == REPORT else int(part): Job(**n) for part, n in notes.items() if n}


def _queue(names: set[str]) -> dict[str, str]:
    """The states of the jobs with these names. By id, squeue would fail on a forgotten job."""
    if not names or not shutil.which("squeue"):
        return {}
    flags = "--noheader", "--all", "--array", "--states=all", "--format=%i %T"
    lines = slurm_command("squeue", *flags, f"--name={','.join(names)}").splitlines()
    return {line.split()[0]: line.split()[1] for line in lines}
