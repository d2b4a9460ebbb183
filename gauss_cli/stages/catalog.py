"""The stages, and the files that they read. Knowing this takes no numerical method's import."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from gauss_cli.config.data import Dataset
from gauss_cli.config.experiments import ClassificationConfig, Config, DensityConfig, PatchConfig
from gauss_cli.errors import InputError
from gauss_cli.io import sources
from gauss_cli.stages import recipes


@dataclass(frozen=True)
class Stage:
    """Raise `revision` with a change of method that should make all its older files stale.

    A single model has a revision of its own, in the registry.
    """

    name: str
    file: str
    revision: int
    needs: tuple[str, ...]
    recipes: Callable[[Any, recipes.Inputs], recipes.Recipes]

    def module(self) -> ModuleType:
        """Import the module that has the stage's `compute`."""
        return import_module(f"gauss_cli.stages.{self.name.replace('-', '_')}")


STAGES = {
    stage.name: stage
    for stage in [
        Stage("extract-patches", "patches.h5", 1, (), recipes.extraction),
        Stage("whiten", "whiten.h5", 1, ("extract-patches",), recipes.whitening),
        Stage("fit-lp", "fit-lp.h5", 1, ("extract-patches", "whiten"), recipes.densities),
        Stage("sweep-p", "sweep-p.h5", 1, ("extract-patches", "whiten"), recipes.sweep),
        Stage("elastic-gaussianize", "elastic.h5", 1, (), recipes.transforms),
        Stage("classify", "classify.h5", 1, ("elastic-gaussianize",), recipes.scores),
    ]
}
# A report can do without this stage's files.
OPTIONAL = "sweep-p"


def chain(config: Config) -> list[Stage]:
    """The stages of one split, in order. Those that only score need test rows."""
    scored = config.holdout != "none"
    if isinstance(config, ClassificationConfig):
        names = ["elastic-gaussianize", "classify"] if scored else ["elastic-gaussianize"]
    else:
        names = ["extract-patches", "whiten", "fit-lp"]
        if scored and isinstance(config, PatchConfig) and config.sweep.p:
            names.append("sweep-p")
    return [STAGES[name] for name in names]


def stage_of(config: Config, name: str) -> Stage:
    """The stage of this name, if the config has a use for it."""
    if STAGES[name] not in chain(config):
        names = ", ".join(stage.name for stage in chain(config))
        raise InputError(
            f"{name} has no part in this config (experiment: {config.experiment}, holdout: "
            f"{config.holdout}). Its stages are {names}."
        )
    return STAGES[name]


def input_files(config: Config) -> dict[str, list[tuple[str, Path]]]:
    """For each key that names data, the files behind it, each with the name that it goes by."""
    files: dict[str, list[tuple[str, Path]]] = {}

    def add(key: str, text: str | None, hint: str = "") -> None:
        if text:
            path = sources.existing_file(text, hint)
            files[key] = [(path.name, path)]

    tables: dict[str, Dataset] = {}
    if isinstance(config, ClassificationConfig):
        tables = {f"datasets.{name}": dataset for name, dataset in config.datasets.items()}
    elif isinstance(config, DensityConfig):
        tables = {"table": config.table}
    elif config.vectors:
        add("vectors.train", config.vectors.train)
        add("vectors.test", config.vectors.test)
    elif images := config.images:
        for key, patterns in [("paths", images.paths), ("test_paths", images.test_paths)]:
            if patterns:
                files[f"images.{key}"] = [
                    (f"{image.name}/{file.name}", file)
                    for image in sources.expand(patterns, images.if_missing)
                    for file in sources.files_of(image)
                ]
        for pattern, mask in images.masks.items():
            add(f"images.masks.{pattern}", mask)
    for prefix, table in tables.items():
        add(f"{prefix}.path", table.path, table.if_missing)
        add(f"{prefix}.test", table.test, table.if_missing)
    return files
