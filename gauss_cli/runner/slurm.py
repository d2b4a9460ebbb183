"""Submitting a run to Slurm: one array task a split, then the report."""

import shutil
import sys
import time
from collections import Counter
from typing import Any

import submitit
from submitit.core.utils import FailedJobError
from submitit.helpers import CommandFunction

from gauss_cli.config import loading
from gauss_cli.errors import InputError, RunError, listing, say
from gauss_cli.io import atomic, locks
from gauss_cli.runner import jobs, status
from gauss_cli.runner.folder import fingerprint
from gauss_cli.runner.jobs import REPORT, Job, Part
from gauss_cli.runner.local import due
from gauss_cli.runner.plan import Plan
from gauss_cli.runner.reporting import report_state, write_report

LOGS = "logs/slurm"
MAX_POLL_SECONDS = 30


def submit(plan: Plan, split: int | None, force: bool) -> None:
    """Queue whatever is due and not yet queued."""
    if not shutil.which("sbatch"):
        raise InputError("--executor slurm needs Slurm, and sbatch is not on the PATH.")
    with locks.holding(plan.folder.note("submit.lock")):
        jobs.refuse_other_settings(plan)
        live = {part: job for part, job in jobs.current(plan).items() if job.is_live}
        needed = [chain[0].split for chain in due(plan, plan.splits(split), force)]
        after = [live[number].id for number in needed if number in live]
        if new := [number for number in needed if number not in live]:
            for task in (task for number in new for task in plan.tasks(number)):
                plan.folder.drop_note(task.note("failed"))
            flags = ["--force"] * force
            ids = _queue(plan, {n: ["run", "--split", str(n), *flags] for n in new}, [])
            say(f"Submitted split {listing(new)} as job {listing(ids)}.")
            after.append(ids[0].partition("_")[0])
            if REPORT in live and split is None:
                # It would not wait for the new jobs.
                jobs.slurm_command("scancel", live.pop(REPORT).id)
        if split is None and REPORT not in live and (after or not report_state(plan).is_done):
            (report,) = _queue(plan, {REPORT: ["report", *["--force"] * force]}, after)
            say(f"Submitted the report as job {report}.")
        elif not new:
            say("Nothing was submitted: " + ("the jobs are queued." if live else "all is done."))


def _queue(plan: Plan, commands: dict[Part, list[str]], after: list[str]) -> list[str]:
    """Each job is a plain gauss command on a copy of the config, which later edits don't reach."""
    folder, slurm = plan.folder.path.resolve(), plan.config.slurm
    text = loading.to_yaml(plan.config)
    copy = folder / LOGS / f"{fingerprint(text)[:16]}.yaml"
    atomic.write(copy, text)
    name = f"gauss-{fingerprint(str(folder))[:8]}"
    extra: dict[str, Any] = {"time": slurm.time}
    if after:
        extra |= {"dependency": ":".join(["afterok", *after]), "kill-on-invalid-dep": "yes"}
    executor = submitit.SlurmExecutor(copy.parent)
    executor.update_parameters(
        job_name=name,
        partition=slurm.partition,
        account=slurm.account,
        mem=slurm.memory,
        cpus_per_task=slurm.cores,
        srun_args=[f"--cpus-per-task={slurm.cores}"],
        array_parallelism=slurm.throttle,
        setup=slurm.setup,
        stderr_to_stdout=True,
        # A task has no checkpoint to write, so an early signal would only cut its time short.
        signal_delay_s=0,
        wckey=None,
        additional_parameters=extra,
    )
    gauss, place = [sys.executable, "-m", "gauss_cli"], [str(copy), "--out", str(folder)]
    try:
        submitted = executor.submit_array(
            [CommandFunction([*gauss, *words, *place]) for words in commands.values()]
        )
    except FailedJobError as error:
        raise InputError(f"Slurm refused the job. Check `slurm:`. {str(error).strip()}") from error
    for part, job in zip(commands, submitted, strict=True):
        jobs.record(plan, part, Job(job.job_id, name, plan.key, f"{LOGS}/{job.paths.stdout.name}"))
    plan.folder.save_config(plan.config)
    return [job.job_id for job in submitted]


def follow(plan: Plan, split: int | None) -> str:
    """Wait until no job is live, and return the report's text."""
    pause, shown = 1.0, ""
    while live := [
        job.state.lower()
        for part, job in jobs.current(plan).items()
        if job.is_live and split in (None, part)
    ]:
        line = ", ".join(f"{count} {state}" for state, count in sorted(Counter(live).items()))
        if line != shown:
            say(f"Jobs: {(shown := line)}")
        time.sleep(pause)
        pause = min(1.05 * pause, MAX_POLL_SECONDS)
    rows = [row for row in status.survey(plan) if split in (None, row.split)]
    if undone := [row for row in rows if not row.state.is_done]:
        raise RunError("\n".join(["The jobs ended with work left.", *status.reasons(undone)]))
    return write_report(plan) if split is None else ""
