"""Running one task: lock it, compute it, and write its file or the record of its failure."""

import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

from gauss_cli.errors import DamagedFileError, InputError, RunError, collected_warnings, explain
from gauss_cli.io import atomic, locks, store
from gauss_cli.runner.folder import fingerprint
from gauss_cli.runner.plan import Plan, State, damage_note
from gauss_cli.stages.task import Task

LIBRARIES = ("numpy", "scipy", "scikit-learn")


@dataclass(frozen=True)
class Finished:
    """`seconds` is None where the file proved fresh."""

    seconds: float | None
    warnings: list[str]


@dataclass(frozen=True)
class Failed:
    reason: str
    is_input_error: bool = False
    damaged: Path | None = None


def run_task(plan: Plan, task: Task, force: bool) -> Finished | Failed:
    try:
        with locks.holding(plan.folder.note(task.note("lock"))):
            return _compute_if_due(plan, task, force)
    except Exception as error:
        damaged = error.path if isinstance(error, DamagedFileError) else None
        if damaged:
            plan.note_damage(damaged)
        else:
            record_failure(plan, task, explain(error), traceback.format_exc())
        return Failed(explain(error), isinstance(error, InputError), damaged)


def _compute_if_due(plan: Plan, task: Task, force: bool) -> Finished:
    # Another run may have done it while this one waited for the lock.
    states = plan.states(task.split)
    if states[task].is_done and not force:
        return Finished(None, [])
    plan.require_inputs(task, states)
    plan.folder.drop_note(task.note("failed"))
    inputs, start = plan.inputs(task, states), perf_counter()
    with collected_warnings() as warnings:
        tree = task.stage.module().compute(plan.config, task)
    if plan.inputs(task, plan.states(task.split)) != inputs:
        raise RunError("another run, with other settings, replaced its inputs meanwhile.")
    header = store.Header(
        stage=task.stage.name,
        revision=task.stage.revision,
        split=task.split,
        settings=plan.settings[task.stage.name],
        inputs=inputs,
        warnings=warnings,
        digest=store.digest(tree),
        libraries={name: version(name) for name in LIBRARIES},
    )
    store.write(task.path, header, tree)
    plan.folder.drop_note(damage_note(task.path))
    return Finished(perf_counter() - start, warnings)


def log_path(task: Task) -> Path:
    return task.folder / "logs" / task.note("log")


def record_failure(plan: Plan, task: Task, reason: str, details: str = "") -> None:
    # The failure may well be a full disk.
    with suppress(OSError):
        atomic.write(log_path(task), f"{task} failed: {reason}\n\n{details}")
        note = {"attempt": _attempt(plan), "reason": reason}
        plan.folder.write_note(task.note("failed"), note)


def recorded_failure(plan: Plan, task: Task) -> State | None:
    """A failure counts only for the settings and the data that met it."""
    note = plan.folder.read_note(task.note("failed"))
    if note.get("attempt") != _attempt(plan):
        return None
    return State("failed", note["reason"], log=log_path(task))


def _attempt(plan: Plan) -> str:
    return fingerprint([plan.settings, plan.data])
