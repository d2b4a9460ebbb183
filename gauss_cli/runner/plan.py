"""Which of a config's files are fresh, and why the others are not."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gauss_cli.config.schema import Config, plain
from gauss_cli.errors import DamagedFileError, InputError, listing
from gauss_cli.io import store
from gauss_cli.runner.folder import Folder, fingerprint
from gauss_cli.runner.inputs import input_digests
from gauss_cli.stages import catalog
from gauss_cli.stages.task import Task

DAMAGED = "its file is damaged"


@dataclass(frozen=True)
class State:
    """A file that is done has its `header`, and a task that failed its `log`."""

    name: Literal["done", "stale", "missing", "queued", "running", "failed"]
    reason: str = ""
    header: store.Header | None = None
    log: Path | None = None

    @property
    def is_done(self) -> bool:
        return self.name == "done"

    def __str__(self) -> str:
        return f"{self.name} ({self.reason})" if self.reason else self.name


class Plan:
    """A config in its results folder. `arguments` name both again, in commands that we suggest.

    Results outlive their data: where that is out of reach, they are taken to match it.
    """

    def __init__(self, config: Config, folder: Path, arguments: str) -> None:
        self.config, self.folder, self.arguments = config, Folder(folder), arguments
        self.folder.check_usable(config)
        self.stages = catalog.chain(config)
        self.settings = {stage.name: stage.settings(config) for stage in self.stages}
        self.key = fingerprint(plain(config) | {"slurm": None})
        self.data: dict[str, str] = {}
        self.data_error: InputError | None = None
        try:
            self.data = input_digests(config, self.folder)
        except InputError as error:
            self.data_error = error

    def require_data(self) -> None:
        if self.data_error:
            raise self.data_error

    def splits(self, only: int | None = None) -> list[int]:
        if only is not None and only >= self.config.splits:
            raise InputError(f"--split {only}: the splits run from 0 to {self.config.splits - 1}.")
        return list(range(self.config.splits)) if only is None else [only]

    def tasks(self, split: int) -> list[Task]:
        return [Task(self.folder.path, stage, split, self.config.seed) for stage in self.stages]

    def states(self, split: int) -> dict[Task, State]:
        """Done, stale or missing, from headers alone."""
        states: dict[Task, State] = {}
        for task in self.tasks(split):
            states[task] = self._state(task, states)
        return states

    def inputs(self, task: Task, states: dict[Task, State]) -> dict[str, str]:
        """The digests that a task's file must record: of the data, or of the files before it."""
        if not task.stage.needs:
            return self.data
        headers = {name: states[task.sibling(name)].header for name in task.stage.needs}
        return {name: header.digest for name, header in headers.items() if header}

    def require_inputs(self, task: Task, states: dict[Task, State]) -> None:
        for needed in map(task.sibling, task.stage.needs):
            if not states[needed].is_done:
                raise InputError(
                    f"{needed} is {states[needed]}. "
                    f"First run: gauss {needed.stage.name} {self.arguments}"
                )

    def verify(self, splits: list[int]) -> list[Task]:
        """Read every checksum. Damaged files are noted, so that any later run does them again."""
        damaged = []
        for task in (task for split in splits for task in self.tasks(split) if task.path.exists()):
            try:
                store.verify(task.path)
            except DamagedFileError:
                damaged.append(task)
                self.note_damage(task.path)
        return damaged

    def note_damage(self, path: Path) -> None:
        with suppress(OSError):
            self.folder.write_note(damage_note(path), {})

    def _state(self, task: Task, earlier: dict[Task, State]) -> State:
        if not task.path.exists():
            return State("missing")
        try:
            header = store.read_header(task.path)
        except DamagedFileError:
            return State("stale", DAMAGED)
        if self.folder.note(damage_note(task.path)).exists():
            return State("stale", DAMAGED)
        if (header.stage, header.split) != (task.stage.name, task.split):
            return State("stale", f"it holds {header.stage} of split {header.split}")
        if header.revision != task.stage.revision:
            return State("stale", f"gauss {header.version} had another revision of the method")
        if changes := _changes(header.settings, self.settings[task.stage.name]):
            return State("stale", changes)
        for name in task.stage.needs:
            if not (state := earlier[task.sibling(name)]).is_done:
                return State("stale", f"{name} is {state.name}")
        inputs = self.inputs(task, earlier)
        if inputs != header.inputs and (task.stage.needs or not self.data_error):
            changed = [k for k in inputs | header.inputs if inputs.get(k) != header.inputs.get(k)]
            return State("stale", f"the content of {listing(changed)} changed")
        return State("done", header=header)


def damage_note(path: Path) -> str:
    return f"{path.parent.name}.{path.name}.damaged"


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    def show(settings: dict[str, Any], key: str) -> str:
        return json.dumps(settings.get(key), ensure_ascii=False)

    changed = [key for key in old if key in new and old[key] != new[key]]
    texts = [f"{key} was {show(old, key)}, is now {show(new, key)}" for key in changed]
    # A whole section comes or goes with a model or a data set.
    for verb, keys in [("added", new.keys() - old.keys()), ("removed", old.keys() - new.keys())]:
        sections = sorted({key.rpartition(".")[0] or key for key in keys})
        texts += [f"{listing(sections)} {verb}"] if sections and not changed else []
    return "; ".join(texts)
