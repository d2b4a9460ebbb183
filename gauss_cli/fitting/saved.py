"""Saves and loads a `Fitted`: in a file of its own, or within a fit-lp.h5 or an elastic.h5."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import h5py

from gauss_cli.core.errors import DamagedFileError, InputError, about, suggestion
from gauss_cli.core.models.compose import FlowDensity
from gauss_cli.core.models.patch_shape import shape_of_rows
from gauss_cli.core.models.protocols import Conditional, ImageModel, Model, dc_count
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.transform import ClassMap, KeptDensity, class_model
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.fitting.fitted.numeric import FittedToNumericRows
from gauss_cli.fitting.fitted.patches import FittedToPatches
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.fitting.fitted.typed import FittedToTypedRows
from gauss_cli.images.options import Preprocessing
from gauss_cli.methods.registry import MODELS, from_tree
from gauss_cli.storage import atomic, store, trees, writers
from gauss_cli.storage.header import Header
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.schema import Schema

SUFFIXES = (".h5", ".hdf5")
WHERE = "Models are in a file of `gauss fit`, or in a split's fit-lp.h5 or elastic.h5."
FIT_STAGE = "fit"
STAGE_FILES = ("fit-lp.h5", "elastic.h5")
FACTS = ("classes", "rows", "converged", "summary", "held_out")
# The HDF5 groups that hold a model's reference statistics for judging new rows.
KEPT = ("checks", "pairs", "by_contrast")


def write(path: Path, fitted: Fitted, inputs: dict[str, str], warnings: Sequence[str] = ()) -> None:
    """Save a fitted model. `inputs` are the digests of the files that it was fitted to."""
    facts = {"model": fitted.name} | {fact: getattr(fitted, fact) for fact in FACTS}
    if isinstance(fitted, FittedToTable):
        facts["class_counts"] = fitted.class_counts
    source = {"schema": fitted.schema.to_tree()} | fitted.source_tree()
    if fitted.shape:
        source["shape"] = list(fitted.shape.sides)
    tree = {"about": facts, "model": to_tree(fitted.model), "source": source}
    tree |= fitted.kept_trees()
    # A model that was built on a user's own filters is not in the registry.
    revision = MODELS[fitted.name].revision if fitted.name in MODELS else 1
    header = Header(
        FIT_STAGE, revision, 0, fitted.options, inputs, list(warnings), trees.digest(tree)
    )
    store.write(path, header, tree)


def write_named(path: Path, fitted: Fitted) -> None:
    """Save a model that was fitted in Python, after checking the path that the user named."""
    writers.check_suffix(path, SUFFIXES)
    write(atomic.named_output(path, []), fitted, {})


def read(path: Path, name: str | None) -> Fitted:
    """Load a fitted model.

    `name`, such as `cICA` or `iris/G`, is needed if the file has several.
    """
    if not path.is_file() or (path.suffix.lower() not in SUFFIXES and not h5py.is_hdf5(path)):
        raise InputError(f"No result file is at {path}. {WHERE}")
    try:
        return _read(path, name)
    except DamagedFileError as error:
        if path.name in STAGE_FILES:
            raise
        raise DamagedFileError(path, "Fit the model again with `gauss fit`") from error


def _read(path: Path, name: str | None) -> Fitted:
    header = store.read_header(path)
    readers = {
        FIT_STAGE: _from_fit,
        "fit-lp": _from_densities,
        "elastic-gaussianize": _from_elastic,
    }
    if header.stage not in readers:
        raise InputError(f"{path} holds no model. {WHERE}")
    facts, model, source = readers[header.stage](path, name)
    return _fitted(facts, model, source, header.settings)


def _fitted(facts: Tree, model: Model, source: Tree, options: Tree) -> Fitted:
    """Build the right subclass of `Fitted` from the contents of a file."""
    schema = Schema.from_tree(source["schema"])
    shared: Tree = {fact: facts[fact] for fact in FACTS if fact in facts}
    shared["options"] = options
    if isinstance(model, ImageModel):
        return FittedToImages(
            name=facts["model"],
            model=model,
            schema=schema,
            **shared,
            images=Preprocessing(**source["images"]),
            dtype=source["dtype"],
            bands=source["bands"],
        )
    if "shape" in source or dc_count(model):
        shared["shape"] = shape_of_rows([schema.width], source.get("shape"))
    if source.get("typical_size"):
        return FittedToPatches(
            facts["model"],
            model,
            schema,
            **shared,
            typical_size=source["typical_size"],
            images=Preprocessing(**source["images"]) if "images" in source else None,
            by_contrast=from_tree(facts.get("by_contrast")),
        )
    shared["checks"] = from_tree(facts.get("checks"))
    shared["pairs"] = from_tree(facts.get("pairs"))
    shared["class_counts"] = facts.get("class_counts", [])
    if isinstance(model, Conditional):
        # An experiment stores one schema for all its models.
        return FittedToTypedRows(facts["model"], model, schema.of_cells(), **shared)
    return FittedToNumericRows(
        facts["model"], cast(ClassMap | KeptDensity, model), schema, **shared
    )


def _from_fit(path: Path, name: str | None) -> tuple[Tree, Model, Tree]:
    tree = store.read_all(path)
    name = _choose(name, [tree["about"]["model"]], path)
    # Importing the model's module registers its stored classes, and avoids importing the rest.
    if spec := MODELS.get(name):
        spec.load_function()
    return (
        tree["about"] | {name: tree.get(name) for name in KEPT},
        _model(path, tree["model"]),
        tree["source"],
    )


def _from_densities(path: Path, name: str | None) -> tuple[Tree, Model, Tree]:
    scores = store.read(path, "scores")
    name = _choose(name, [model for model in scores if model != "PIX"], path)
    is_stored = trees.contains(path, f"models/{name}")
    model = _model(path, store.read(path, f"models/{name}") if is_stored else None)
    source = store.read(path, "source")
    if "kept" in source and not isinstance(model, Conditional):
        # A table's models are stored as models of its informative columns.
        kept = source["kept"]
        completion = from_tree(source["completion"])
        if isinstance(model, FlowDensity):
            model = class_model(kept, model.map, model.base, None, completion)
        else:
            model = KeptDensity(kept, model, completion=completion)
    held_out = {"all": scores[name]["test"]} if "test" in scores[name] else {}
    facts = {"rows": source.get("rows"), "held_out": held_out}
    for group in (group for group in KEPT if trees.contains(path, f"{group}/{name}")):
        facts[group] = store.read(path, f"{group}/{name}")
    return _facts(name, scores[name]) | facts, model, source


def _from_elastic(path: Path, name: str | None) -> tuple[Tree, Model, Tree]:
    index = store.read(path, "index")
    datasets = [facts["name"] for facts in index["datasets"]]
    fits = {f"{fit['dataset']}/{fit['transform']}": fit for fit in index["fits"]}
    if name and "/" not in name and len(datasets) == 1:
        name = f"{datasets[0]}/{name}"
    name = _choose(name, list(fits), path)
    fit = fits[name]
    if "skipped" in fit:
        raise InputError(f"{name} was skipped: {fit['skipped']}")
    number = datasets.index(fit["dataset"])
    data = store.read(path, f"datasets/{number}", without=("x", "z"))
    dataset = index["datasets"][number]
    facts = _facts(fit["transform"], fit)
    group = data["transforms"][fit["transform"]]
    facts |= {"classes": dataset["classes"], "rows": dataset["train"]}
    facts |= {kept: group.get(kept) for kept in KEPT}
    return facts, _model(path, group.get("model")), data


def _facts(name: str, record: Tree) -> Tree:
    """The name, convergence flag and summary statistics from an experiment's record of a fit."""
    summary = MODELS[name].summary if name in MODELS else None
    keys = [key for key in (summary.columns if summary else ()) if key in record]
    return {
        "model": name,
        "converged": record["converged"],
        "summary": {key: record[key] for key in keys},
    }


def _model(path: Path, tree: Tree | None) -> Model:
    if tree is None:
        raise InputError(
            f"{path} holds only the scores and outputs of a custom model, since it stores no "
            "pickles. Fit that estimator in Python to use it."
        )
    with about(path):
        return from_tree(tree)


def _choose(name: str | None, names: list[str], path: Path) -> str:
    if name is None:
        if len(names) == 1:
            return names[0]
        raise InputError(f"Name a model of {path} with --model: {', '.join(names)}.")
    alike = [known for known in names if known.casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise InputError(f"{path} has no model {name!r}. {suggestion(name, names)}")
    return name if name in names else alike[0]
