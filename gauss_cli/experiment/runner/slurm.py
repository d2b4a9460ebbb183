"""Submits a run or a sweep to Slurm: one array task per split, and then the report."""

import shutil
import subprocess
import sys
import time
from collections import Counter
from math import ceil
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError

from gauss_cli.config import loading
from gauss_cli.config.slurm import Slurm
from gauss_cli.core.errors import InputError, RunError, listing, say
from gauss_cli.experiment.runner import earlier, jobs, ownership, status
from gauss_cli.experiment.runner.folder import Folder
from gauss_cli.experiment.runner.jobs import REPORT, Job, JobTarget
from gauss_cli.experiment.runner.local import due
from gauss_cli.experiment.runner.plan import Plan
from gauss_cli.experiment.runner.reporting import report_state
from gauss_cli.report.results import PAGE
from gauss_cli.storage import atomic, locks
from gauss_cli.storage.trees import fingerprint

LOGS = "logs/slurm"
MAX_POLL_SECONDS = 30
# A site sets these for all its jobs. They stay, unless the config has a value of its own.
SITE_DEFAULTS = ("account", "partition", "qos", "reservation")
Command = list[str]


def submit(plans: list[Plan], folder: Path, split: int | None, force: bool) -> None:
    """Submit the tasks that need to run and are not yet queued.

    The variants of a sweep share each split's job, so that each can copy from those before it.
    """
    if not shutil.which("sbatch"):
        raise InputError("--executor slurm needs Slurm, and sbatch is not on the PATH.")
    flags = ["--force"] if force else []
    with locks.holding(Folder(folder).note("submit.lock")):
        work: dict[JobTarget, list[Plan]] = {}
        after = []
        live_reports = set()
        for plan in plans:
            jobs.refuse_other_settings(plan)
            live = {part: job for part, job in jobs.current(plan).items() if job.is_live}
            for number in (
                next(iter(chain)).split for chain in due(plan, plan.splits(split), force)
            ):
                if number in live:
                    after.append(live[number].id)
                else:
                    work.setdefault(number, []).append(plan)
            if REPORT in live and split is None:
                live_reports.add(live[REPORT].id)

        if work:
            after.append(_queue_splits(work, plans[0].config.slurm, folder, flags))
            # A report that is queued already would not wait for the new jobs.
            while live_reports:
                jobs.slurm_command("scancel", live_reports.pop())
        is_reported = (folder / PAGE).exists() and all(report_state(p).is_done for p in plans)
        if split is None and not live_reports and (after or not is_reported):
            _queue_report(plans, folder, flags, list(dict.fromkeys(after)))
        elif not work:
            why = "the jobs are queued" if after or live_reports else "all is done"
            say(f"Nothing was submitted: {why}.")


def _queue_splits(
    work: dict[JobTarget, list[Plan]], slurm: Slurm, folder: Path, flags: Command
) -> str:
    """Submit one job array for the splits' work, and return its job id."""
    commands = [
        [["run", "--split", str(number), *flags, *_frozen(plan)] for plan in plans]
        for number, plans in work.items()
    ]
    for number, plans in work.items():
        for plan in plans:
            for task in plan.tasks(int(number)):
                plan.folder.drop_note(task.note("failed"))
    submitted = _queue(commands, slurm, folder, after=[])
    for (number, plans), job in zip(work.items(), submitted, strict=True):
        for plan in plans:
            _record(plan, number, job, folder)
    ids = [job.job_id for job in submitted]
    say(f"Submitted split {listing(work)} as job {listing(ids)}.")
    return ids[0].partition("_")[0]


def _queue_report(plans: list[Plan], folder: Path, flags: Command, after: list[str]) -> None:
    commands = [["report", *flags, *_frozen(plan)] for plan in plans]
    if len(plans) > 1:
        variants = [str(plan.folder.path.resolve()) for plan in plans]
        commands.append(["report", *variants, "--out", str(folder.resolve())])
    (job,) = _queue([commands], plans[0].config.slurm, folder, after)
    for plan in plans:
        _record(plan, REPORT, job, folder)
    say(f"Submitted the report as job {job.job_id}.")


def _frozen(plan: Plan) -> Command:
    """The command-line arguments for a snapshot of the config, which later edits don't change."""
    folder = plan.folder.path.resolve()
    text = loading.to_yaml(plan.config)
    copy = folder / LOGS / f"{fingerprint(text)[:16]}.yaml"
    if not copy.exists():
        atomic.write(copy, text)
    return [str(copy), "--out", str(folder)]


def _record(plan: Plan, part: JobTarget, job: submitit.Job, folder: Path) -> None:
    log = Path(LOGS, job.paths.stdout.name)
    log = log if plan.folder.path == folder else ".." / log
    jobs.record(plan, part, Job(job.job_id, _job_name(folder), plan.key, log.as_posix()))
    if notice := earlier.keep_if_replaced(plan, [] if part == REPORT else [int(part)]):
        say(f"Warning: {notice}")
    ownership.save_config(plan.folder, plan.config)


def _job_name(folder: Path) -> str:
    return f"gauss-{fingerprint(str(folder.resolve()))[:8]}"


def run_commands(commands: list[Command]) -> None:
    """Run a job's gauss commands in turn. One that fails doesn't stop the others."""
    gauss = [sys.executable, "-m", "gauss_cli"]
    codes = [subprocess.run([*gauss, *words], check=False).returncode for words in commands]
    if any(codes):
        raise RunError("A command of this job failed; its message is above.")


def minutes_of(time: str) -> int:
    """Convert a Slurm time limit to minutes, rounded up. Slurm's 0, for no limit, gives a year."""
    days, dash, clock = time.rpartition("-")
    numbers = list(map(int, clock.split(":")))
    units = (3600, 60, 1) if dash or len(numbers) == 3 else (60, 1)
    seconds = 86_400 * int(days or 0) + sum(
        n * unit for n, unit in zip(numbers, units, strict=False)
    )
    return ceil(seconds / 60) or 365 * 24 * 60


def _queue(
    commands: list[list[Command]], slurm: Slurm, folder: Path, after: list[str]
) -> list[submitit.Job]:
    """Submit one Slurm job for each list of commands, to start after the jobs in `after`."""
    directives: dict[str, Any] = {"time": slurm.time} | slurm.directives
    if after:
        directives |= {"dependency": ":".join(["afterok", *after]), "kill-on-invalid-dep": "yes"}
    # sbatch takes one way of asking for memory only.
    has_other_memory = any(name.replace("_", "-").startswith("mem-per") for name in directives)
    executor = submitit.SlurmExecutor(folder.resolve() / LOGS)
    executor.update_parameters(
        job_name=_job_name(folder),
        # submitit requeues a job that is signalled well before this time, as a preempted one.
        time=minutes_of(slurm.time),
        partition=slurm.partition,
        account=slurm.account,
        mem=None if has_other_memory else slurm.memory,
        cpus_per_task=slurm.cores,
        srun_args=[f"--cpus-per-task={slurm.cores}"],
        array_parallelism=slurm.throttle,
        setup=slurm.setup,
        stderr_to_stdout=True,
        # Checkpoints are saved by the clock, so an early signal would only cut the time short.
        signal_delay_s=0,
        wckey=None,
        additional_parameters=directives,
    )
    unset = [key for key in SITE_DEFAULTS if not (getattr(slurm, key, None) or key in directives)]
    try:
        with jobs.clean_environment(*(f"SBATCH_{key.upper()}" for key in unset)):
            return executor.map_array(run_commands, commands)
    except FailedJobError as error:
        raise InputError(f"Slurm refused the job. Check `slurm:`. {str(error).strip()}") from error


def follow(plans: list[Plan], split: int | None) -> None:
    """Wait until no job is queued or running. Raises `RunError` if work is then left."""
    pause = 1.0
    shown = ""
    while live := {
        job.id: job.state.lower()
        for plan in plans
        for part, job in jobs.current(plan).items()
        if job.is_live and split in (None, part)
    }:
        counts = sorted(Counter(live.values()).items())
        line = ", ".join(f"{count} {state}" for state, count in counts)
        if line != shown:
            say(f"Jobs: {line}")
            shown = line
        time.sleep(pause)
        pause = min(1.05 * pause, MAX_POLL_SECONDS)
    for plan in plans:
        lines = [line for line in status.survey(plan) if split in (None, line.split)]
        if undone := [line for line in lines if not line.state.is_done]:
            raise RunError("\n".join(["The jobs ended with work left.", *status.reasons(undone)]))
