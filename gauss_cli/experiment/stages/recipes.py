"""The settings and inputs from which each part of a stage's file must be computed.

A recipe is a `PartHeader` that has no digest yet. A stage with a single result has one, named "".
"""

from collections.abc import Collection
from typing import Any

from gauss_cli.config.experiments import ClassificationConfig, Config, ModelsConfig, PatchConfig
from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import Entry, Spec
from gauss_cli.storage.header import PartHeader

Settings = dict[str, Any]
Recipes = dict[str, PartHeader]
# The digests of a stage's data by config key, or of the files and parts before it by name.
Inputs = dict[str, str]

WHOLE = ""
# What `fit-lp` measures of the rows themselves.
PIXELS = "PIX"


def dotted(prefix: str, section: Options, without: Collection[str] = ()) -> Settings:
    """A section's values by their dotted keys."""
    defaults = {key: type(section).model_fields[key].default for key in section.later_keys}
    return {
        f"{prefix}.{key}": value
        for key, value in section.plain().items()
        if key not in without and not (key in defaults and value == defaults[key])
    }


def _recipe(config: Config, entry: Entry, settings: Settings, inputs: Inputs) -> PartHeader:
    """The recipe of one model or classifier: the given settings plus its own options."""
    sections = {section: getattr(config, section) for section in entry.options}
    if entry.name in config.custom:
        sections = {f"custom.{entry.name}": config.custom[entry.name]}
    for prefix, section in sections.items():
        settings = settings | dotted(prefix, section)
    if isinstance(entry, Spec) and entry.needs_checks and not config.checks:
        settings = settings | {"checks": False}
    return PartHeader(entry.revision, settings, inputs)


def _splitting(config: Config) -> Settings:
    settings = {"seed": config.seed, "holdout": config.holdout}
    return settings | ({"splits": config.splits} if config.has_folds else {})


def extraction(config: ModelsConfig, inputs: Inputs) -> Recipes:
    """The recipe of patches.h5, which has a single part."""
    settings = _splitting(config)
    for prefix, section in config.data.items():
        settings |= dotted(prefix, section, section.place_keys)
    return {WHOLE: PartHeader(1, settings, inputs)}


def whitening(config: ModelsConfig, inputs: Inputs) -> Recipes:
    """The recipe of whiten.h5, which has a single part."""
    settings = {"seed": config.seed} | dotted("ica", config.ica) | {"remove_dc": config.removes_dc}
    return {WHOLE: PartHeader(1, settings, inputs)}


def densities(config: ModelsConfig, inputs: Inputs) -> Recipes:
    """The recipes of fit-lp.h5: one for each model."""
    recipes = {PIXELS: PartHeader(1, {}, _with_bases(inputs, []))}
    for name in config.in_report_order(config.models):
        spec = config.spec(name)
        settings = {"seed": config.seed} | _whitened(config, [spec.basis])
        recipes[name] = _recipe(config, spec, settings, _with_bases(inputs, [spec.basis]))
    return recipes


def basis_input(name: str) -> str:
    """The key under which a stage's inputs hold the digest of a user's filter file."""
    return f"bases.{name}"


def _whitened(config: ModelsConfig, names: list[str]) -> dict[str, bool]:
    """A setting for each of these bases that is a user's own, and is whitened."""
    whitened = (name for name in names if name in config.bases and config.bases[name].whiten)
    return {f"{basis_input(name)}.whiten": True for name in whitened}


def _with_bases(inputs: Inputs, names: list[str]) -> Inputs:
    """The input digests, without those of filter files other than the named ones."""
    kept = list(map(basis_input, names))
    return {k: v for k, v in inputs.items() if k in kept or not k.startswith(basis_input(""))}


def sweep(config: PatchConfig, inputs: Inputs) -> Recipes:
    """The recipe of sweep-p.h5, which has a single part."""
    settings = {"sweep.p": sorted(config.sweep.p), "lp.components": config.lp.components}
    if config.given_bases:
        settings["bases"] = config.given_bases
    settings |= _whitened(config, config.given_bases)
    return {WHOLE: PartHeader(1, settings, _with_bases(inputs, config.given_bases))}


def part_name(dataset: str, transform: str, classifier: str | None = None) -> str:
    """The name of a part, such as iris/G. It is unique, since only `dataset` may hold a slash."""
    return f"{dataset}/{transform}" + (f"/{classifier}" if classifier else "")


def rows_part(dataset: str) -> str:
    """The name of the part of elastic.h5 that holds a data set's untransformed rows."""
    return f"{dataset}/"


def transforms(config: ClassificationConfig, inputs: Inputs) -> Recipes:
    """The recipes of elastic.h5: one for each data set's rows, and one for each transform."""
    recipes = {}
    for name, dataset in sorted(config.datasets.items()):
        settings = _splitting(config) | dotted(f"datasets.{name}", dataset, dataset.place_keys)
        files = {key: inputs[key] for key in inputs if key.rpartition(".")[0] == f"datasets.{name}"}
        recipes[rows_part(name)] = PartHeader(1, settings, files)
        for transform in sorted(config.transforms):
            recipe = _recipe(config, config.spec(transform), settings, files)
            recipes[part_name(name, transform)] = recipe
    return recipes


def scores(config: ClassificationConfig, inputs: Inputs) -> Recipes:
    """The recipes of classify.h5: one for each classifier after each transform."""
    recipes = {}
    for name in sorted(config.datasets):
        for transform in config.scored_transforms():
            source = part_name(name, transform) if transform in config.maps else rows_part(name)
            for classifier in sorted(config.classifiers_after(transform)):
                spec = config.classifier(classifier)
                digests = {source: inputs.get(source, "")}
                recipe = _recipe(config, spec, {"seed": config.seed}, digests)
                recipes[part_name(name, transform, classifier)] = recipe
    return recipes
