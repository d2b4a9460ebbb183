"""`gauss status`: the state of each task, from files, locks, failures and Slurm's queue."""

import json
from dataclasses import dataclass
from typing import Any

from gauss_cli.core.errors import aligned, listing
from gauss_cli.experiment.runner import jobs
from gauss_cli.experiment.runner.plan import DAMAGED, Plan, State
from gauss_cli.experiment.runner.reporting import LOCK, report_state
from gauss_cli.experiment.runner.worker import recorded_failure
from gauss_cli.storage import locks


@dataclass(frozen=True)
class TaskStatus:
    """The state of one stage of one split. The report has no split."""

    stage: str
    split: int | None
    state: State


def survey(plan: Plan, verify: bool = False) -> list[TaskStatus]:
    """The state of every task, and then of the report."""
    damaged = plan.verify(plan.splits()) if verify else []
    # Query the queue first, so that the files of a job that ends meanwhile are seen.
    queue = {part: job for part, job in jobs.current(plan).items() if job.key == plan.key}
    rows = []
    for split in plan.splits():
        job = queue.get(split)
        for task, state in plan.states(split).items():
            if locks.is_held(plan.folder.note(task.note("lock"))):
                state = State("running")
            elif task in damaged:
                state = State("stale", DAMAGED)
            elif not state.is_done:
                state = recorded_failure(plan, task) or _under(job, plan) or state
            if state.name == "failed":
                # The later stages were never tried.
                job = None
            rows.append(TaskStatus(task.stage.name, split, state))
    report = report_state(plan)
    if locks.is_held(plan.folder.note(LOCK)):
        report = State("running")
    elif not report.is_done:
        report = _under(queue.get(jobs.REPORT), plan) or report
    return [*rows, TaskStatus(jobs.REPORT, None, report)]


def _under(job: jobs.Job | None, plan: Plan) -> State | None:
    """The state of an unfinished task according to its Slurm job: queued, failed or None."""
    if job is None or job.finished:
        return None
    if job.is_live:
        return State("queued", f"Slurm job {job.id} is {job.state.lower()}")
    log = plan.folder.path / job.log
    return State("failed", job.ending, log=log if log.exists() else None)


def as_text(plan: Plan, rows: list[TaskStatus]) -> str:
    """The status as a table with a line per split and a column per stage, and then the reasons."""
    grid = [["split", *(stage.name for stage in plan.stages)]]
    grid += [[str(split)] for split in plan.splits()]
    for row in rows:
        if row.split is not None:
            grid[row.split + 1].append(row.state.name)
    return "\n".join([aligned(grid), "", f"report: {rows[-1].state.name}", *reasons(rows)])


def reasons(rows: list[TaskStatus]) -> list[str]:
    """The lines that explain stale and failed tasks. Splits with the same reason share a line."""
    groups: dict[tuple[str, str], list[TaskStatus]] = {}
    for row in rows:
        if row.state.reason and row.state.name != "queued":
            groups.setdefault((row.stage, f"{row.state.name}: {row.state.reason}"), []).append(row)
    lines = []
    for (stage, text), alike in groups.items():
        splits = listing(row.split for row in alike if row.split is not None)
        lines.append(f"{stage}, split {splits}: {text}" if splits else f"{stage}: {text}")
        lines += [f"  log: {row.state.log}" for row in alike if row.state.log]
    return lines


def as_plain(plan: Plan, rows: list[TaskStatus]) -> dict[str, Any]:
    """The tasks' states for scripts, in JSON's types."""
    tasks = [
        {
            "stage": row.stage,
            "split": row.split,
            "state": row.state.name,
            "reason": row.state.reason or None,
            "log": row.state.log and str(row.state.log),
        }
        for row in rows
    ]
    done = all(row.state.is_done for row in rows)
    return {"folder": str(plan.folder.path), "done": done, "tasks": tasks}


def of_run(plan: Plan, verify: bool, as_json: bool) -> str:
    """What `gauss status` prints for one run."""
    rows = survey(plan, verify)
    return json.dumps(as_plain(plan, rows), indent=2) if as_json else as_text(plan, rows)


def of_sweep(folder: str, plans: list[Plan], verify: bool, as_json: bool) -> str:
    """What `gauss status` prints for a sweep: the state of each variant."""
    if not as_json:
        return "\n\n".join(f"{plan.folder.path}:\n{of_run(plan, verify, False)}" for plan in plans)
    variants = [as_plain(plan, survey(plan, verify)) for plan in plans]
    done = all(variant["done"] for variant in variants)
    return json.dumps({"folder": folder, "done": done, "variants": variants}, indent=2)
