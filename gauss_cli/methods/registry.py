"""All models: a line for each method's folder. Configs, commands and reports follow it."""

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
MODELS.register("gauss_cli.methods.plain")
MODELS.register("gauss_cli.methods.grids")
MODELS.register("gauss_cli.methods.ridge_flow")
MODELS.register("gauss_cli.methods.coupling")
MODELS.register("gauss_cli.methods.masked")
MODELS.register("gauss_cli.methods.per_feature")

# What a transform's effect is measured from, and what a user's own density is tested against.
AS_GIVEN = "O"
SIMPLEST_DENSITY = "Gaussian"
# What is fitted where no model is named. Scripts rely on these, so they gain no new model.
DEFAULT_MODEL = "coupling"
# The default for a table whose text, dates or gaps no setting speaks of.
TYPED_MODEL = "masked"
# The default for images, and for rows with a shape.
PATCH_MODEL = "GMM"
DEFAULT_LISTS = {
    PATCHES: list(PAPER_MODELS),
    DENSITY: ["Gaussian", "ICA", "cSYM", "cICA", "dnICA", "coupling"],
    CLASSIFICATION: ["O", "G", "accG", "flow"],
}


def names(experiment: str) -> list[str]:
    """The models that an experiment may list, in the order of tables."""
    return [name for name, spec in MODELS.items() if experiment in EXPERIMENTS[spec.takes]]


def from_tree(tree: Any) -> Any:
    """The model that `to_tree` described."""
    if not isinstance(tree, dict) or "kind" not in tree:
        return tree
    tag = tree["kind"]
    if tag == SEQUENCE:
        return tuple(from_tree(tree[str(i)]) for i in range(len(tree) - 1))
    # Only our own modules are searched, so a file can't choose what is imported.
    for spec in MODELS.values():
        if tag not in STORED_CLASSES:
            spec.imported()
    if tag not in STORED_CLASSES:
        raise InputError(
            f"The file holds a model of the kind {tag!r}, which this version of gauss doesn't "
            "know. Upgrade gauss."
        )
    return STORED_CLASSES[tag](
        **{key: from_tree(part) for key, part in tree.items() if key != "kind"}
    )


def find(name: str) -> Spec:
    """The spec of a name in any letter case."""
    for known, spec in MODELS.items():
        if known.casefold() == name.casefold():
            return spec
    raise InputError(f"model {name!r} is unknown. {suggestion(name, MODELS)}")
