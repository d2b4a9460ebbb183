"""Converts the contents of older files to the current format.

Each upgrade looks at what a tree holds, not at the file's format number, since a newer file may
have parts that were copied from an older one. scipy is imported late, because `status` must stay
quick.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.whitening import Whitening
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.summary import summary_of
from gauss_cli.storage import trees
from gauss_cli.storage.trees import Tree, as_written

# Takes a file, the name of a tree in it, and the names of arrays to skip.
Upgrade = Callable[[Path, str, Collection[str]], Any]

SIZES = ("width", "typical_size")
PREPROCESSING_OF_FORMAT_1 = (
    "key", "band_axis", "shape", "dither", "offset", "intensity", "standardize",
)  # fmt: skip
MAPS_WITHOUT_AN_INVERSE = ("Power", "Quantile")
IDENTITY = {"kind": "Flow", "steps": {"kind": "sequence"}}


def current(path: Path, name: str, without: Collection[str]) -> Any:
    """Read the array or tree at `name`, converted to the current format."""
    upgrade: Upgrade = as_written
    for pattern, by_stage in UPGRADES.items():
        if re.fullmatch(pattern, name):
            upgrade = by_stage.get(trees.attributes(path).get("stage", ""), as_written)
    return _with_current_tags(upgrade(path, name, without))


def _with_current_tags(tree: Any) -> Any:
    """Replace the old tag `Transform`, which all table models shared, by the current tags."""
    if not isinstance(tree, dict):
        return tree
    if tree.get("kind") == "Masked":
        # In format 3 the fold models have an offset, which only the held-out checks used.
        return {key: part for key, part in tree.items() if key != "offset"}
    if tree.get("kind") != "Transform":
        return {key: _with_current_tags(part) for key, part in tree.items()}

    inner: Tree = tree.get("core") or IDENTITY
    model = {"columns": tree["kept"], "inner": inner}
    completion = {"completion": tree.get("completion")}
    if tree.get("gaussians") is None:
        return {"kind": "KeptDensity"} | model | completion
    model |= {"gaussians": tree["gaussians"], "reduction": tree.get("reduction")}
    innermost = inner["inner"] if inner["kind"] == "OnColumns" else inner
    if model["reduction"] or innermost["kind"] in MAPS_WITHOUT_AN_INVERSE:
        return {"kind": "ClassMap"} | model
    return {"kind": "ClassFlow"} | model | completion


def _with_schema(source: Tree) -> Tree:
    """Build the `schema` from an old table's `columns` and `encoding`, or old patches' `width`."""
    if "schema" in source:
        return source
    if "columns" not in source:
        places = list(range(source["width"]))
        names = list(map(str, places))
        form = {"names": names, "positions": places, "width": len(places), "named": False}
        columns = [{"type": "number", "name": name} for name in names]
        return source | {"schema": {"form": form, "columns": columns}}

    old = source["encoding"]
    columns = []
    for j, name in enumerate(old["names"]):
        number = {"type": "number", "median": old["medians"][j], "sd": old["sds"][j]}
        words = {"type": "category", "categories": old["categories"][j], "counts": old["counts"][j]}
        columns.append({"name": name} | (words if old["categories"][j] else number))
    schema = {"form": source["columns"], "columns": columns, "imputes": old["imputes"]}
    others = {key: source[key] for key in source if key not in ("columns", "encoding")}
    return others | {"schema": schema}


def _facts_of_fit(path: Path, name: str, _: Collection[str]) -> Tree:
    """Move an old fit's summary statistics from the top level into `summary`."""
    facts = as_written(path, name)
    if "summary" in facts:
        return facts
    known = ("model", "rows", "classes", "converged", *SIZES)
    return facts | {"summary": {key: facts[key] for key in facts if key not in known}}


def _source_of_fit(path: Path, name: str, _: Collection[str]) -> Tree:
    """Build the `source` of a format 2 fit, from the row sizes in `about`."""
    facts = as_written(path, "about")
    sizes = {key: facts[key] for key in SIZES if key in facts}
    return _with_schema(as_written(path, name) | sizes)


def _facts_of_rows(path: Path, name: str, _: Collection[str]) -> Tree:
    facts = as_written(path, name)
    if "source" in facts:
        facts["source"] = _with_schema(facts["source"])
    return facts


def _exact_rows(path: Path, name: str, _: Collection[str]) -> Array:
    """The exact training rows. Format 2 stored them only after dequantization, so use those."""
    if trees.contains(path, name):
        return as_written(path, name)
    from gauss_cli.core.models.compose import Affine
    from gauss_cli.core.models.transform import complete_rows

    source = as_written(path, "about")["source"]
    stored = source["completion"]
    completion = Affine(stored["centre"], stored["matrix"]) if stored else None
    return complete_rows(as_written(path, "train"), source["kept"], completion)


def _source_of_densities(path: Path, name: str, _: Collection[str]) -> Tree:
    """The description of the training data. Format 1 has it in the filters and in patches.h5."""
    if trees.contains(path, name):
        return _with_schema(as_written(path, name))
    header = trees.attributes(path)
    stored = as_written(path, f"models/{header['settings']['models'][0]}/filters")
    filters = Whitening(**{key: stored[key] for key in stored if key != "kind"})
    source: Tree = {"width": len(filters.mean), "typical_size": filters.typical_size()}
    with suppress(InputError, OSError):
        patches = trees.attributes(path.with_name("patches.h5"))
        settings = patches["settings"]
        keys = [key for key in PREPROCESSING_OF_FORMAT_1 if f"images.{key}" in settings]
        if keys and patches["digest"] == header["inputs"]["extract-patches"]:
            source["images"] = {key: settings[f"images.{key}"] for key in keys}
    return _with_schema(source)


def _scores_of_densities(path: Path, name: str, _: Collection[str]) -> Tree:
    scores = as_written(path, name)
    _add_converged(path, {model: scores[model] for model in scores if model != "PIX"})
    return scores


def _entropies(path: Path, name: str, _: Collection[str]) -> Tree:
    """The pixel entropies.

    Version 0.2.0 didn't store them, so compute them from the test patches.
    """
    if trees.contains(path, name):
        return as_written(path, name)
    from gauss_cli.core.models.redundancy import pixel_entropies

    filters, size = as_written(path.with_name("whiten.h5"), "bases/SYM/matrix").shape
    return pixel_entropies(as_written(path.with_name("patches.h5"), "test"), size - filters)


def _index(path: Path, name: str, _: Collection[str]) -> Tree:
    index = as_written(path, name)
    fits = [fit for fit in index["fits"] if "skipped" not in fit]
    _add_converged(path, {f"{fit['dataset']}/{fit['transform']}": fit for fit in fits})
    return index


def _add_converged(path: Path, fits: dict[str, Tree]) -> None:
    """Set each fit's `converged`. Format 1 recorded non-convergence only as a warning."""
    warnings = trees.attributes(path)["warnings"]
    limits = [warning for warning in warnings if " limit of " in warning]
    for name, fit in fits.items():
        fit.setdefault("converged", not any(text.startswith(f"{name}: ") for text in limits))


def _dataset(path: Path, name: str, without: Collection[str]) -> Tree:
    """A stored data set. For format 1, compute its schema and class Gaussians from its rows."""
    data = as_written(path, name, without)
    if "schema" in data:
        return data
    from gauss_cli.core.models.moments import Moments
    from gauss_cli.core.models.transform import completion_of

    data = as_written(path, name)
    x = data["x"][data["trains"]]
    labels = data["labels"][data["trains"]]
    if "encoding" not in data:
        data["schema"] = _schema_of_numbers(data.pop("columns"), x)
    for fit in data["transforms"].values():
        model = fit.get("model")
        if model and "gaussians" not in model:
            z = fit["z"][data["trains"]]
            mapped = z if model["reduction"] else z[:, model["kept"]]
            model["gaussians"] = to_tree(Moments(mapped, labels).shrunk_classes())
            model["completion"] = to_tree(completion_of(x, model["kept"]))
    return _with_schema(data)


def _schema_of_numbers(form: Tree, x: Array) -> Tree:
    columns = []
    for name, values in zip(form["names"], x.T, strict=True):
        facts = summary_of(values)
        kind = "integer" if facts["decimals"] == 0 else "number"
        columns.append({"type": kind, "name": name} | facts)
    return {"form": form, "columns": columns, "rows": len(x)}


# Indexed by a tree's name, and then by the stage whose file holds it.
UPGRADES: dict[str, dict[str, Upgrade]] = {
    "about": {"fit": _facts_of_fit, "extract-patches": _facts_of_rows},
    "source": {"fit": _source_of_fit, "fit-lp": _source_of_densities},
    "exact": {"extract-patches": _exact_rows},
    "scores": {"fit-lp": _scores_of_densities},
    "entropies": {"fit-lp": _entropies},
    "index": {"elastic-gaussianize": _index},
    r"datasets/\d+": {"elastic-gaussianize": _dataset},
}
