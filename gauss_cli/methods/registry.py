"""The registry of all models. Configs, commands and reports take their model lists from it."""

from typing import Any

from gauss_cli.core.errors import InputError, suggestion
from gauss_cli.core.models.records import SEQUENCE, STORED_CLASSES
from gauss_cli.methods.lp.spec import PAPER_MODELS
from gauss_cli.methods.spec import CLASSIFICATION, DENSITY, EXPERIMENTS, PATCHES, Registry, Spec

MODELS: Registry[Spec] = Registry()
MODELS.register("gauss_cli.methods.lp")
MODELS.register("gauss_cli.methods.subspaces")
MODELS.register("gauss_cli.methods.divisive")
MODELS.register("gauss_cli.methods.mixture")
MODELS.register("gauss_cli.methods.causal")
MODELS.register("gauss_cli.methods.pixelwise")
MODELS.register("gauss_cli.methods.plain")
MODELS.register("gauss_cli.methods.grids")
MODELS.register("gauss_cli.methods.ridge_flow")
MODELS.register("gauss_cli.methods.coupling")
MODELS.register("gauss_cli.methods.masked")
MODELS.register("gauss_cli.methods.per_feature")

# The baselines: untransformed data for a transform, and one Gaussian for a custom density.
AS_GIVEN = "O"
SIMPLEST_DENSITY = "Gaussian"
# The default model for a numeric table.
DEFAULT_MODEL = "coupling"
# The default for text, dates or missing values (unless --categorical or --missing is given).
TYPED_MODEL = "masked"
# The default for images, and for rows that are patches.
PATCH_MODEL = "GMM"
DEFAULT_LISTS = {
    PATCHES: list(PAPER_MODELS),
    DENSITY: ["Gaussian", "ICA", "cSYM", "cICA", "dnICA", "coupling"],
    CLASSIFICATION: ["O", "G", "accG", "coupling"],
}


def names(experiment: str) -> list[str]:
    """The names of the models that a kind of experiment can use, in the order of reports."""
    return [name for name, spec in MODELS.items() if experiment in EXPERIMENTS[spec.takes]]


def from_tree(tree: Any) -> Any:
    """Rebuild a model from the nested dicts that `to_tree` made."""
    if not isinstance(tree, dict) or "kind" not in tree:
        return tree
    tag = tree["kind"]
    if tag == SEQUENCE:
        return tuple(from_tree(tree[str(i)]) for i in range(len(tree) - 1))
    # Only our own modules are searched, so a file can't choose what is imported.
    for spec in MODELS.values():
        if tag not in STORED_CLASSES:
            spec.load_function()
    if tag not in STORED_CLASSES:
        raise InputError(
            f"The file holds a model of the kind {tag!r}, which this version of gauss doesn't "
            "know. Upgrade gauss."
        )
    return STORED_CLASSES[tag](
        **{key: from_tree(part) for key, part in tree.items() if key != "kind"}
    )


def find(name: str) -> Spec:
    """Look up a model's spec by its name, in any letter case."""
    for known, spec in MODELS.items():
        if known.casefold() == name.casefold():
            return spec
    raise InputError(f"model {name!r} is unknown. {suggestion(name, MODELS)}")
