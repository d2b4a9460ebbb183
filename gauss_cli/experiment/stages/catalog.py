"""The list of stages. Importing it loads no numerical library."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from gauss_cli.experiment.stages import recipes


@dataclass(frozen=True)
class Stage:
    """One step of an experiment, which writes one file per split.

    Raise `revision` with a change of method that should make all its older files stale. A single
    model has a revision of its own, in its spec. A stage that `takes_bases` also reads the files of
    a user's own filters.
    """

    name: str
    file: str
    revision: int
    needs: tuple[str, ...]
    recipes: Callable[[Any, recipes.Inputs], recipes.Recipes]
    takes_bases: bool = False

    def module(self) -> ModuleType:
        """Import the module that has the stage's `compute`."""
        return import_module(f"gauss_cli.experiment.stages.{self.name.replace('-', '_')}")


_STAGES = [
    Stage("extract-patches", "patches.h5", 1, (), recipes.extraction),
    Stage("whiten", "whiten.h5", 1, ("extract-patches",), recipes.whitening),
    Stage(
        "fit-lp", "fit-lp.h5", 1, ("extract-patches", "whiten"), recipes.densities, takes_bases=True
    ),
    Stage(
        "sweep-p", "sweep-p.h5", 1, ("extract-patches", "whiten"), recipes.sweep, takes_bases=True
    ),
    Stage("elastic-gaussianize", "elastic.h5", 1, (), recipes.transforms),
    Stage("classify", "classify.h5", 1, ("elastic-gaussianize",), recipes.scores),
]
STAGES = {stage.name: stage for stage in _STAGES}
# A report can do without this stage's files.
OPTIONAL = "sweep-p"
