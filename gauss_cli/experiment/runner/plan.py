"""Determines which of an experiment's files are up to date, and why the others are not."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gauss_cli.config import loading
from gauss_cli.core.errors import DamagedFileError, InputError
from gauss_cli.experiment.runner import freshness
from gauss_cli.experiment.runner.folder import Folder
from gauss_cli.experiment.runner.inputs import Data, basis_digests, digest_data
from gauss_cli.experiment.stages import catalog
from gauss_cli.experiment.stages.parts import Found
from gauss_cli.experiment.stages.recipes import Inputs, Recipes, basis_input
from gauss_cli.experiment.stages.task import Task
from gauss_cli.storage import store, trees
from gauss_cli.storage.header import Header

DAMAGED = "its file is damaged"


@dataclass(frozen=True)
class State:
    """The state of one task. A finished task has its file's `header`, and a failed one its `log`.

    `loses_results` is set where computing the file again would replace or remove a model.
    """

    name: Literal["done", "stale", "missing", "queued", "running", "failed"]
    reason: str = ""
    header: Header | None = None
    log: Path | None = None
    loses_results: bool = False

    @property
    def is_done(self) -> bool:
        """Whether there is nothing to compute."""
        return self.name == "done"

    def __str__(self) -> str:
        return f"{self.name} ({self.reason})" if self.reason else self.name


class Plan:
    """An experiment's config together with its results folder and the digests of its data.

    `source` is the config's file. `arguments` are CONFIG, `--set` and `--out` as a command line,
    for advice in messages. A report needs only the stored files, so missing data is not an error
    here.
    """

    def __init__(self, config: str, overrides: Sequence[str] = (), out: Path | None = None) -> None:
        self.config, folder = loading.load(config, overrides, out)
        self.folder = Folder(folder)
        self.source = loading.locate(config)
        words = [config, *(word for setting in overrides for word in ("--set", setting))]
        self.arguments = shlex.join([*words, "--out", str(out)] if out else words)
        self.stages = [catalog.STAGES[name] for name in self.config.stages]
        self.key = trees.fingerprint(self.config.plain() | {"slurm": None})
        self.refresh_data_digests()

    def refresh_data_digests(self) -> None:
        """Recompute the digests of the data files, recording any error in `data_error`."""
        self.data = Data({}, [])
        self.data_error = None
        try:
            self.data = digest_data(self.config, self.folder)
        except InputError as error:
            self.data_error = error

    def require_data(self) -> None:
        """Raise the `InputError` from reading the data files, if there was one."""
        if self.data_error:
            raise self.data_error

    def splits(self, only: int | None = None) -> list[int]:
        """The indices of all splits, or of only the one that is asked for."""
        if only is not None and only >= self.config.splits:
            raise InputError(f"--split {only}: the splits run from 0 to {self.config.splits - 1}.")
        return list(range(self.config.splits)) if only is None else [only]

    def tasks(self, split: int) -> list[Task]:
        """The tasks of one split, in the order of its stages."""
        return [Task(self.folder.path, stage, split, self.config.seed) for stage in self.stages]

    def states(self, split: int, any_revision: bool = False) -> dict[Task, State]:
        """The state of each task of a split, from file headers alone.

        `any_revision` accepts results of older versions of a method.
        """
        states: dict[Task, State] = {}
        for task in self.tasks(split):
            states[task] = self._state(task, states, any_revision)
        return states

    def inputs(self, task: Task, states: dict[Task, State]) -> Inputs:
        """The digests of a task's inputs: the data files, or the files of earlier stages.

        A file of several models has a digest for each.
        """
        if not task.stage.needs:
            return self.data.digests
        digests: Inputs = {}
        for name in task.stage.needs:
            if header := states[task.sibling(name)].header:
                digests |= {key or name: part.digest for key, part in header.parts.items()}
        return digests | self._bases(task) if task.stage.takes_bases else digests

    def _bases(self, task: Task) -> Inputs:
        """The digests of the user's filter files.

        A missing file counts as unchanged, for reports.
        """
        digests = basis_digests(self.config)
        missing = {basis_input(name) for name in self.config.bases} - digests.keys()
        header = self._header(task) if missing else None
        if isinstance(header, Header):
            digests |= {key: header.inputs[key] for key in missing & header.inputs.keys()}
        return digests

    def recipes(self, task: Task, states: dict[Task, State]) -> Recipes:
        """The settings and inputs from which each part of a task's file must be computed."""
        return task.stage.recipes(self.config, self.inputs(task, states))

    def fresh_parts(self, task: Task, recipes: Recipes) -> dict[str, Found]:
        """The task's up-to-date models, which can be copied from its old file or a sweep's run."""
        found: dict[str, Found] = {}
        for folder in [*self.folder.other_variants(), self.folder.path]:
            holder = replace(task, folder=folder)
            header = self._header(holder)
            if isinstance(header, State) or header.revision != task.stage.revision:
                continue
            for name, part in header.parts.items():
                if name in recipes and not freshness.why_stale(part, recipes[name]):
                    found[name] = holder.path, part
        return found

    def require_inputs(self, task: Task, states: dict[Task, State]) -> None:
        """Raise `InputError` unless the earlier stages that a task needs are done."""
        for needed in map(task.sibling, task.stage.needs):
            if not states[needed].is_done:
                raise InputError(
                    f"{needed} is {states[needed]}. "
                    f"First run: gauss {needed.stage.name} {self.arguments}"
                )

    def verify(self, splits: list[int]) -> list[Task]:
        """Verify the checksums of all files.

        Damaged ones are marked, so that a run recomputes them.
        """
        damaged = []
        for task in (task for split in splits for task in self.tasks(split) if task.path.exists()):
            try:
                store.verify(task.path)
            except DamagedFileError:
                damaged.append(task)
                note_damage(task.path)
        return damaged

    def _header(self, task: Task) -> Header | State:
        """The header of a task's file, or a `State` if it is missing, damaged or misplaced."""
        if not task.path.exists():
            return State("missing")
        try:
            header = store.read_header(task.path)
        except DamagedFileError:
            return State("stale", DAMAGED)
        if damage_note(task.path).exists():
            return State("stale", DAMAGED)
        if (header.stage, header.split) != (task.stage.name, task.split):
            return State("stale", f"it holds {header.stage} of split {header.split}")
        return header

    def _state(self, task: Task, earlier: dict[Task, State], any_revision: bool) -> State:
        header = self._header(task)
        if isinstance(header, State):
            return header
        if header.revision != task.stage.revision and not any_revision:
            reason = f"gauss {header.version} had another revision of the method"
            return State("stale", reason, loses_results=True)
        waiting = [name for name in task.stage.needs if not earlier[task.sibling(name)].is_done]
        any_data = bool(waiting or (self.data_error and not task.stage.needs))
        wanted = self.recipes(task, earlier)
        difference = freshness.compare(header.parts, wanted, any_revision, any_data)
        if reason := difference.describe(len(wanted)):
            loses_results = bool(difference.changed or difference.surplus)
            return State("stale", reason, loses_results=loses_results)
        if waiting:
            return State("stale", f"{waiting[0]} is {earlier[task.sibling(waiting[0])].name}")
        return State("done", header=header)


def damage_note(path: Path) -> Path:
    """The path of the marker file that says that a stage's file is damaged."""
    return Folder(path.parent.parent).note(f"{path.parent.name}.{path.name}.damaged")


def note_damage(path: Path) -> None:
    """Mark a stage's file as damaged, so that the next run recomputes it."""
    with suppress(OSError):
        Folder(path.parent.parent).write_note(damage_note(path).name, {})
