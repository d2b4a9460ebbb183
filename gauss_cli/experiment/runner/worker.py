"""Running one task: lock it, compute it, and write its file or the record of its failure."""

import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from gauss_cli.core import progress
from gauss_cli.core.errors import (
    DamagedFileError,
    InputError,
    RunError,
    collected_warnings,
    explain,
)
from gauss_cli.experiment.runner import earlier, ownership
from gauss_cli.experiment.runner.plan import Plan, State, damage_note, note_damage
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.recipes import WHOLE
from gauss_cli.experiment.stages.task import Task
from gauss_cli.storage import atomic, locks, store, trees
from gauss_cli.storage.header import Header


@dataclass(frozen=True)
class Finished:
    """A finished task. `seconds` is None if it was up to date; `remark` says what was copied."""

    seconds: float | None
    warnings: list[str]
    remark: str = ""


@dataclass(frozen=True)
class Failed:
    """A failed task and its reason. `damaged` is the input file that it couldn't read, if any."""

    reason: str
    is_input_error: bool = False
    damaged: Path | None = None
    is_in_every_split: bool = False


def run_task(plan: Plan, task: Task, force: bool) -> Finished | Failed:
    """Acquire a task's lock, and run the task unless it has become up to date meanwhile."""
    try:
        with locks.holding(plan.folder.note(task.note("lock"))), progress.shown(str(task)):
            return _compute_if_due(plan, task, force)
    except Exception as error:
        damaged = error.path if isinstance(error, DamagedFileError) else None
        if damaged:
            note_damage(damaged)
        else:
            record_failure(plan, task, explain(error), traceback.format_exc())
        is_everywhere = getattr(error, "is_in_every_split", False)
        return Failed(explain(error), isinstance(error, InputError), damaged, is_everywhere)


def _compute_if_due(plan: Plan, task: Task, force: bool) -> Finished:
    if not task.stage.needs:
        plan.refresh_data_digests()
        plan.require_data()
    # Another run may have done it while this one waited for the lock.
    states = plan.states(task.split)
    if states[task].is_done and not force:
        return Finished(None, [])
    plan.require_inputs(task, states)
    plan.folder.drop_note(task.note("failed"))
    start = perf_counter()
    data = plan.data
    recipes = plan.recipes(task, states)
    fresh = {} if force else plan.fresh_parts(task, recipes)
    parts = Parts(recipes, fresh, plan.folder.note(task.note("checkpoint")))

    def compute() -> trees.Tree:
        return task.stage.module().compute(plan.config, task, parts)

    with collected_warnings() as warnings:
        tree = parts.get(WHOLE, store.read_all, compute) if WHOLE in recipes else compute()
    if not task.stage.needs:
        plan.refresh_data_digests()
    if plan.data != data:
        raise RunError(
            "the data changed while it was being read. Run again once it is no longer being "
            "written."
        )
    if plan.recipes(task, plan.states(task.split)) != recipes:
        raise RunError("another run, with other settings, replaced its inputs meanwhile.")

    header = _header(task, parts, warnings)
    notice = earlier.keep_if_replaced(plan, [task.split])
    ownership.claim(plan.folder, [task.name_in_folder])
    store.write(task.path, header, tree)
    damage_note(task.path).unlink(missing_ok=True)
    parts.drop_checkpoints()
    remark = f"{len(fresh)} of {len(recipes)} parts copied" if fresh else ""
    messages = [notice, *header.warnings] if notice else header.warnings
    return Finished(perf_counter() - start, messages, "copied" if WHOLE in fresh else remark)


def _header(task: Task, parts: Parts, warnings: list[str]) -> Header:
    """The header of a task's file, which combines the settings and inputs of all its parts."""
    done = {name: parts.done[name] for name in parts.recipes}
    settings: dict[str, object] = {}
    inputs: dict[str, str] = {}
    for part in done.values():
        settings |= part.settings
        inputs |= part.inputs
        warnings = warnings + part.warnings
    digests = {name: part.digest for name, part in done.items()}
    digest = digests.get(WHOLE) or trees.fingerprint(digests)
    warnings = list(dict.fromkeys(warnings))
    identity = task.stage.name, task.stage.revision, task.split
    return Header(*identity, settings, inputs, warnings, digest, parts=done)


def log_path(task: Task) -> Path:
    """Where a failed task's traceback goes."""
    return task.folder / "logs" / task.note("log")


def record_failure(plan: Plan, task: Task, reason: str, details: str = "") -> None:
    """Write a failed task's log, and a note for `gauss status`."""
    # The failure may well be a full disk.
    with suppress(OSError):
        atomic.write(log_path(task), f"{task} failed: {reason}\n\n{details}")
        note = {"attempt": _attempt(plan), "reason": reason}
        plan.folder.write_note(task.note("failed"), note)


def recorded_failure(plan: Plan, task: Task) -> State | None:
    """A task's recorded failure, if it happened with the current settings and data."""
    note = plan.folder.read_note(task.note("failed"))
    if note.get("attempt") != _attempt(plan):
        return None
    return State("failed", note.get("reason", ""), log=log_path(task))


def _attempt(plan: Plan) -> str:
    return trees.fingerprint([plan.key, plan.data.digests])
