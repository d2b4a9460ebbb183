"""The files that a report is made from."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gauss_cli.config.experiments import Config
from gauss_cli.core.errors import listing
from gauss_cli.storage import store
from gauss_cli.storage.header import Header

PAGE = "report.html"
TEXT = "report.txt"


@dataclass(frozen=True)
class StageFile:
    """A stage's file that the report may read."""

    path: Path
    header: Header

    def read(self, name: str) -> Any:
        """Read an array or a tree from the stage's file, by name."""
        return store.read(self.path, name)


@dataclass(frozen=True)
class Results:
    """The result files of each finished split, by stage. `outdated` says why any are stale."""

    name: str
    config: Config
    splits: dict[int, dict[str, StageFile]]
    outdated: list[str]

    def files(self, stage: str) -> list[StageFile]:
        """One stage's files, in the order of the splits."""
        return [stages[stage] for stages in self.splits.values() if stage in stages]

    def has_every(self, stage: str) -> bool:
        """Whether every finished split has this stage's file."""
        return len(self.files(stage)) == len(self.splits)

    @property
    def is_partial(self) -> bool:
        """Whether some splits are left out."""
        return len(self.splits) < self.config.splits

    @property
    def extent(self) -> str:
        """How many splits the figures rest on, for captions."""
        count = len(self.splits)
        if self.is_partial:
            return f"PARTIAL: {count} of {self.config.splits} splits ({listing(self.splits)})"
        if count == 1:
            return "one split"
        return f"{count} folds" if self.config.holdout == "folds" else f"{count} splits"

    def warnings(self) -> list[str]:
        """Each stored warning once, with its splits unless it came from all."""
        where = defaultdict(list)
        for split, stages in self.splits.items():
            for file in stages.values():
                for message in file.header.warnings:
                    where[message].append(split)
        return [
            message if len(splits) == len(self.splits) else f"{message} (Split {listing(splits)}.)"
            for message, splits in where.items()
        ]
