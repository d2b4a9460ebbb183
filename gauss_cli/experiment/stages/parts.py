"""Assembles a file of several models: up-to-date parts are copied, and the others computed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gauss_cli.core.errors import collected_warnings
from gauss_cli.experiment.stages.recipes import Recipes
from gauss_cli.storage import trees
from gauss_cli.storage.checkpoint import FileCheckpoint
from gauss_cli.storage.header import PartHeader
from gauss_cli.storage.trees import Tree

# The file that holds an up-to-date part, and that part's header.
Found = tuple[Path, PartHeader]


class Parts:
    """The parts of one stage's file. `done` records each one's header as it becomes available."""

    def __init__(self, recipes: Recipes, fresh: dict[str, Found], checkpoints: Path) -> None:
        self.recipes = recipes
        self.fresh = fresh
        self._checkpoints = checkpoints
        self.done: Recipes = {}

    def get(
        self, name: str, copy: Callable[..., Tree], compute: Callable[..., Tree], *key: str
    ) -> Tree:
        """A part's content: `copy(file, *key)` if a file has it up to date, or `compute(*key)`."""
        if name in self.fresh:
            path, self.done[name] = self.fresh[name]
            return copy(path, *key)
        with collected_warnings() as warnings:
            tree = compute(*key)
        # Later stages compare this digest. It covers the transformed rows as well as the model.
        self.done[name] = replace(self.recipes[name], digest=trees.digest(tree), warnings=warnings)
        return tree

    def checkpoint(self, name: str) -> FileCheckpoint:
        """The file in which a model's training keeps its state until the stage is done."""
        recipe = self.recipes[name]
        key = trees.fingerprint([recipe.revision, recipe.settings, recipe.inputs])
        return FileCheckpoint(self._checkpoint_path(name), key)

    def drop_checkpoints(self) -> None:
        """Delete the checkpoints, which are of no use once the stage's file is written."""
        for name in self.recipes:
            self._checkpoint_path(name).unlink(missing_ok=True)

    def _checkpoint_path(self, name: str) -> Path:
        return Path(f"{self._checkpoints}-{trees.fingerprint(name)[:8]}")
