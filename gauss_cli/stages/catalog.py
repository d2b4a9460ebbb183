"""The stages, and what each depends on. Knowing this takes no numerical method's import."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from gauss_cli.config.schema import ClassificationConfig, Config, PatchConfig, plain
from gauss_cli.errors import InputError
from gauss_cli.io import sources

Settings = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    """Raise `revision` with any change of method that should make older files stale."""

    name: str
    file: str
    revision: int
    needs: tuple[str, ...]
    settings: Callable[[Any], Settings]

    def module(self) -> ModuleType:
        return import_module(f"gauss_cli.stages.{self.name.replace('-', '_')}")


def _pick(config: Config, *keys: str, without: tuple[str, ...] = ()) -> Settings:
    """The named keys and sections, by dotted name. Files count by content, not by path."""
    picked: Settings = {}
    values = plain(config)
    for key in keys:
        value = values[key]
        if isinstance(value, dict):
            picked |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            picked[key] = value
    return {key: value for key, value in picked.items() if key not in without}


def _extract_settings(config: PatchConfig) -> Settings:
    if config.vectors:
        paths = ("vectors.train", "vectors.test")
        return _pick(config, "seed", "holdout", "vectors", without=paths)
    unused = ("images.paths", "images.masks", "images.if_missing")
    return _pick(config, "seed", "holdout", "images", "patches", without=unused)


def _whiten_settings(config: PatchConfig) -> Settings:
    return _pick(config, "seed", "ica") | {"remove_dc": config.removes_dc}


def _fit_settings(config: PatchConfig) -> Settings:
    sections = ["divisive"] if "dnICA" in config.models else []
    sections += ["filters"] if {"cOPT", "cOPT-random"} & set(config.models) else []
    return _pick(config, "seed", "lp", *sections) | {"models": sorted(config.models)}


def _sweep_settings(config: PatchConfig) -> Settings:
    return {"sweep.p": sorted(config.sweep.p), "lp.components": config.lp.components}


def _elastic_settings(config: ClassificationConfig) -> Settings:
    sections = ["elastic"] if {"G", "accG"} & set(config.transforms) else []
    sections += ["flow"] if "flow" in config.transforms else []
    settings = _pick(config, "seed", "holdout", *sections)
    for name, dataset in config.datasets.items():
        keys = plain(dataset).items()
        settings |= {f"datasets.{name}.{k}": v for k, v in keys if k not in ("path", "test")}
    return settings | {"transforms": sorted(config.transforms)}


def _classify_settings(config: ClassificationConfig) -> Settings:
    return {"seed": config.seed, "classifiers": sorted(config.classifiers)}


STAGES = {
    stage.name: stage
    for stage in [
        Stage("extract-patches", "patches.h5", 1, (), _extract_settings),
        Stage("whiten", "whiten.h5", 1, ("extract-patches",), _whiten_settings),
        Stage("fit-lp", "fit-lp.h5", 1, ("extract-patches", "whiten"), _fit_settings),
        Stage("sweep-p", "sweep-p.h5", 1, ("extract-patches", "whiten"), _sweep_settings),
        Stage("elastic-gaussianize", "elastic.h5", 1, (), _elastic_settings),
        Stage("classify", "classify.h5", 1, ("elastic-gaussianize",), _classify_settings),
    ]
}
# A report can do without this stage's files.
OPTIONAL = "sweep-p"


def chain(config: Config) -> list[Stage]:
    """The stages of one split, in order. Those that only score need test rows."""
    scored = config.holdout != "none"
    if isinstance(config, PatchConfig):
        names = ["extract-patches", "whiten", "fit-lp"]
        names += ["sweep-p"] if scored and config.sweep.p else []
    else:
        names = ["elastic-gaussianize", "classify"] if scored else ["elastic-gaussianize"]
    return [STAGES[name] for name in names]


def stage_of(config: Config, name: str) -> Stage:
    if STAGES[name] not in chain(config):
        names = ", ".join(stage.name for stage in chain(config))
        raise InputError(
            f"{name} has no part in this config (experiment: {config.experiment}, holdout: "
            f"{config.holdout}). Its stages are {names}."
        )
    return STAGES[name]


def input_files(config: Config) -> dict[str, list[tuple[str, Path]]]:
    """For each key that names data, the files behind it, each with the name that it goes by."""
    named: dict[str, str | None] = {}
    files = {}
    if isinstance(config, ClassificationConfig):
        for name, dataset in config.datasets.items():
            named |= {f"datasets.{name}.path": dataset.path, f"datasets.{name}.test": dataset.test}
    elif config.vectors:
        named = {"vectors.train": config.vectors.train, "vectors.test": config.vectors.test}
    elif images := config.images:
        named = {f"images.masks.{pattern}": path for pattern, path in images.masks.items()}
        if images.paths:
            files["images.paths"] = [
                (f"{image.name}/{file.name}", file)
                for image in sources.expand(images.paths, images.if_missing)
                for file in sources.files_of(image)
            ]
    paths = {key: sources.existing_file(text) for key, text in named.items() if text}
    return files | {key: [(path.name, path)] for key, path in paths.items()}
