"""A task, which is one stage of one split: its output file, its inputs and its random streams."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli.core.numerics.streams import stream
from gauss_cli.experiment.stages.catalog import STAGES, Stage
from gauss_cli.storage import store


@dataclass(frozen=True)
class Task:
    """One stage of one split, in a results folder."""

    folder: Path
    stage: Stage
    split: int
    seed: int

    def __str__(self) -> str:
        return f"{self.stage.name} of split {self.split}"

    @property
    def path(self) -> Path:
        """The file that the task writes."""
        return self.folder / self.name_in_folder

    @property
    def name_in_folder(self) -> str:
        """The path of the task's file, relative to the results folder."""
        return f"split-{self.split:03}/{self.stage.file}"

    def note(self, kind: str) -> str:
        """The name of this task's lock, log or record of failure."""
        return f"{self.path.parent.name}.{self.stage.name}.{kind}"

    def sibling(self, stage: str) -> "Task":
        """The task of another stage in the same split."""
        return replace(self, stage=STAGES[stage])

    def read(self, stage: str, name: str) -> Any:
        """An array or a tree from the file of another stage of this split."""
        return store.read(self.sibling(stage).path, name)

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """A random generator that is determined by the seed, the split and the `purpose`."""
        return stream(self.seed, self.split, *purpose)
