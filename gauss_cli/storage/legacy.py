"""Formats 1 and 2 in today's terms. Each function returns what is current as it is.

They go by what a tree holds, since a newer file may have parts that were copied from an older one.
The imports are late because `status` needs `parts_of` alone.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.records import to_tree
from gauss_cli.images.options import Preprocessing
from gauss_cli.methods.registry import AS_GIVEN, MODELS, from_tree
from gauss_cli.storage import store
from gauss_cli.storage.store import Header, Part, Tree, fingerprint


def model(tree: Tree) -> Any:
    """The model of a tree. Every model of a table had the one kind `Transform`."""
    from gauss_cli.core.models.compose import Chain
    from gauss_cli.core.models.transform import KeptDensity, class_model

    if tree["kind"] != "Transform":
        return from_tree(tree)
    keys = "kept", "core", "gaussians", "reduction", "completion"
    kept, core, gaussians, reduction, completion = (from_tree(tree.get(key)) for key in keys)
    if gaussians is None:
        return KeptDensity(kept, core, completion=completion)
    return class_model(kept, core or Chain(()), gaussians, reduction, completion)


def with_schema(source: Tree) -> Tree:
    """A tree with its `schema`. A table had `columns` and an `encoding`, and patches a `width`."""
    from gauss_cli.tables.schema import Schema

    if "schema" in source:
        return source
    if "columns" not in source:
        return source | {"schema": Schema.of_numbers(source["width"]).to_tree()}
    old, columns = source["encoding"], []
    for j, name in enumerate(old["names"]):
        number = {"type": "number", "median": old["medians"][j], "sd": old["sds"][j]}
        words = {"type": "category", "categories": old["categories"][j], "counts": old["counts"][j]}
        columns.append({"name": name} | (words if old["categories"][j] else number))
    schema = {"form": source["columns"], "columns": columns, "imputes": old["imputes"]}
    return {key: source[key] for key in source if key not in ("columns", "encoding")} | {
        "schema": schema
    }


def file_of_fit(tree: Tree) -> Tree:
    """A whole file of `gauss fit`. The summary and the sizes stood among its facts."""
    if "summary" in (facts := tree["about"]):
        return tree
    sizes = {key: facts[key] for key in ("width", "typical_size")}
    summary = {
        k: v for k, v in facts.items() if k not in ("model", "rows", "classes", "converged", *sizes)
    }
    return tree | {
        "about": facts | {"summary": summary},
        "source": with_schema(tree["source"] | sizes),
    }


def dataset(path: Path, number: int, without: Collection[str] = ()) -> Tree:
    """A data set of elastic.h5. Format 1 has no encoding and no classes, but their rows."""
    from gauss_cli.core.models.moments import Moments
    from gauss_cli.core.models.transform import completion_of
    from gauss_cli.tables.form import Form
    from gauss_cli.tables.schema import Schema

    data = store.read(path, f"datasets/{number}", without)
    if "schema" in data:
        return data
    data = store.read(path, f"datasets/{number}")
    x, labels = data["x"][data["trains"]], data["labels"][data["trains"]]
    if "encoding" not in data:
        data["schema"] = Schema.fit(Form(**data.pop("columns")), list(x.T), False).to_tree()
    for fit in data["transforms"].values():
        if (tree := fit.get("model")) and "gaussians" not in tree:
            z = fit["z"][data["trains"]]
            classes = Moments(
                z if tree["reduction"] else z[:, tree["kept"]], labels
            ).shrunk_classes()
            tree |= {
                "gaussians": to_tree(classes),
                "completion": to_tree(completion_of(x, tree["kept"])),
            }
    return with_schema(data)


def source_of_densities(path: Path, header: Header) -> Tree:
    """What the models of a fit-lp.h5 need for new data. Format 1 has it in the files beside it."""
    if header.parts:
        return with_schema(store.read(path, "source"))
    filters = from_tree(store.read(path, f"models/{header.settings['models'][0]}/filters"))
    source: Tree = {"width": len(filters.mean), "typical_size": filters.typical_size()}
    with suppress(InputError, OSError):
        patches = store.read_header(path.with_name("patches.h5"))
        keys = [key for key in Preprocessing.model_fields if f"images.{key}" in patches.settings]
        if keys and patches.digest == header.inputs["extract-patches"]:
            source["images"] = {key: patches.settings[f"images.{key}"] for key in keys}
    return with_schema(source)


def exact_rows(path: Path, source: Tree) -> np.ndarray:
    """A table's training rows in patches.h5. Format 2 has them only with their ties spread."""
    from gauss_cli.core.models.transform import KeptDensity

    if store.contains(path, "exact"):
        return store.read(path, "exact")
    whole = KeptDensity(source["kept"], None, completion=from_tree(source["completion"]))
    return whole.completed(store.read(path, "train"))


def was_cut_short(name: str, header: Header) -> bool:
    """Format 1 tells it in a warning only."""
    return any(w.startswith(f"{name}: ") and " limit of " in w for w in header.warnings)


def parts_of(header: Header, wanted: Collection[str] = ()) -> dict[str, Part]:
    """A file's parts. Format 1 has none, but they follow from its root and the `wanted` names."""
    if header.parts:
        return header.parts
    whole = Part(header.revision, header.settings, header.inputs, header.digest, header.warnings)
    if header.stage == "fit-lp":
        parts = {"PIX": replace(whole, settings={})}
        parts |= {name: _model_part(whole, name, {"seed"}) for name in whole.settings["models"]}
    elif header.stage == "elastic-gaussianize":
        parts = _transform_parts(whole)
    elif header.stage == "classify":
        parts = _score_parts(whole, wanted)
    else:
        return {"": whole}

    def owner(message: str) -> str:
        """A message starts with its model's or data set's name. The first part takes the rest."""
        named = [part for part in parts if message.startswith(f"{part.removesuffix('/')}: ")]
        return max(named, key=len, default=next(iter(parts)))

    for name, part in parts.items():
        warnings = [message for message in whole.warnings if owner(message) == name]
        parts[name] = replace(part, digest=fingerprint([whole.digest, name]), warnings=warnings)
    return parts


def _model_part(whole: Part, name: str, shared: set[str]) -> Part:
    sections = tuple(f"{section}." for section in MODELS[name].options)
    settings = {k: v for k, v in whole.settings.items() if k in shared or k.startswith(sections)}
    return replace(whole, settings=settings)


def _transform_parts(whole: Part) -> dict[str, Part]:
    keys, parts = [key for key in whole.settings if key.startswith("datasets.")], {}
    for prefix in dict.fromkeys(key.rpartition(".")[0] for key in keys):
        name = prefix.removeprefix("datasets.")
        shared = {"seed", "holdout", *(key for key in keys if key.rpartition(".")[0] == prefix)}
        own = replace(
            whole, inputs={k: v for k, v in whole.inputs.items() if k.rpartition(".")[0] == prefix}
        )
        parts[f"{name}/"] = _model_part(own, AS_GIVEN, shared)
        parts |= {f"{name}/{t}": _model_part(own, t, shared) for t in whole.settings["transforms"]}
    return parts


def _score_parts(whole: Part, wanted: Collection[str]) -> dict[str, Part]:
    """It scored all that its elastic.h5 held. For anything else, these inputs match no digest."""
    parts, settings = {}, {"seed": whole.settings["seed"]}
    for name, transform, _ in (part.rsplit("/", 2) for part in wanted):
        source = f"{name}/{'' if transform == AS_GIVEN else transform}"
        inputs = {source: fingerprint([whole.inputs["elastic-gaussianize"], source])}
        for classifier in whole.settings["classifiers"]:
            parts[f"{name}/{transform}/{classifier}"] = Part(whole.revision, settings, inputs)
    return parts
