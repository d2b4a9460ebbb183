"""All models: a line for each method's folder. Configs, commands and reports follow it."""

from gauss_cli.errors import InputError, suggestion
from gauss_cli.methods.lp.spec import PAPER_MODELS
from gauss_cli.methods.spec import CLASSIFICATION, DENSITY, PATCHES, Registry, Spec

MODELS: Registry[Spec] = Registry()
MODELS.register("gauss_cli.methods.lp")
MODELS.register("gauss_cli.methods.divisive")
MODELS.register("gauss_cli.methods.causal")
MODELS.register("gauss_cli.methods.plain")
MODELS.register("gauss_cli.methods.grids")
MODELS.register("gauss_cli.methods.ridge_flow")
MODELS.register("gauss_cli.methods.coupling")
MODELS.register("gauss_cli.methods.per_feature")

# What a transform's effect is measured from, and what a user's own density is tested against.
AS_GIVEN, SIMPLEST_DENSITY = "O", "Gaussian"
# What is fitted where no model is named. Scripts rely on these, so they gain no new model.
DEFAULT_MODEL = "coupling"
DEFAULT_LISTS = {
    PATCHES: list(PAPER_MODELS),
    DENSITY: ["Gaussian", "ICA", "cSYM", "cICA", "dnICA", "coupling"],
    CLASSIFICATION: ["O", "G", "accG", "flow"],
}


def names(experiment: str) -> list[str]:
    """The models that an experiment may list, in the order of tables."""
    return [name for name, spec in MODELS.items() if experiment in spec.experiments]


def find(name: str) -> Spec:
    """The spec of a name in any letter case."""
    for known, spec in MODELS.items():
        if known.casefold() == name.casefold():
            return spec
    raise InputError(f"model {name!r} is unknown. {suggestion(name, MODELS)}")
