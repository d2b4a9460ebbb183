"""One entry for each model. Config choices, freshness, contrasts, labels and colours follow it.

This module imports no numerical library, so that `status` and an idle `run` stay quick.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from gauss_cli.errors import InputError, suggestion
from gauss_cli.options import (
    CausalOptions,
    CouplingOptions,
    DivisiveOptions,
    ElasticOptions,
    FilterOptions,
    FlowOptions,
    LpOptions,
    Options,
)

PATCHES, DENSITY, CLASSIFICATION = "patches", "density", "classification"
# What each command asks of a model.
APPLY, INVERT, SCORE, SAMPLE, PREDICT = "apply", "invert", "score", "sample", "predict"


@dataclass(frozen=True)
class Entry:
    """A model, as far as it can be described without importing it.

    Attributes:
        name: What configs, tables and files call it.
        title: A few words for readers.
        experiments: Where it may be listed.
        fit: `module:function`, called as function(training, rng, *its groups of options). It
            returns a `Fit`. `training` is `PatchRows` if there is a `basis`, else `LabelledRows`.
        options: Its config sections, by name. No other setting makes it stale.
        revision: Raise it with any change of method that should make stored fits stale.
        basis: The linear basis that it starts from, for a model that learns no classes.
        compared_with: The models that it is tested against.
        abilities: The commands that it serves.
        estimator: The exported class that `load` returns for it.
        is_extension: Whether it goes past the papers.
        reads_indicators: Whether its map takes the 0/1 columns of categories too.
        needs_square_patches: Whether its rows must be square patches without DC.
    """

    name: str
    title: str
    experiments: tuple[str, ...]
    fit: str
    options: dict[str, type[Options]] = field(default_factory=dict)
    revision: int = 1
    basis: str | None = None
    compared_with: tuple[str, ...] = ()
    abilities: tuple[str, ...] = (APPLY, INVERT, SCORE, SAMPLE)
    estimator: str = "LoadedGaussianizer"
    is_extension: bool = False
    reads_indicators: bool = False
    needs_square_patches: bool = False

    def fit_function(self) -> Callable[..., Any]:
        """Import the model's module, and return its fit."""
        module, _, function = self.fit.partition(":")
        return getattr(import_module(module), function)


def _lp(name: str, title: str, function: str, basis: str, **more: Any) -> Entry:
    more = {"options": {"lp": LpOptions}, "estimator": "RadialGaussianizer"} | more
    fit = f"gauss_cli.methods.lp.fit:{function}"
    return Entry(name, title, (PATCHES, DENSITY), fit, basis=basis, **more)


def _classwise(name: str, title: str, fit: str, **more: Any) -> Entry:
    more = {"experiments": (CLASSIFICATION,), "abilities": EVERYTHING} | more
    return Entry(name, title, fit=f"gauss_cli.{fit}", **more)


EVERYTHING = (APPLY, INVERT, SCORE, SAMPLE, PREDICT)
_OPTIMISED: dict[str, Any] = {
    "options": {"lp": LpOptions, "filters": FilterOptions},
    "compared_with": ("cICA",),
}
_GRID: dict[str, Any] = {
    "options": {"elastic": ElasticOptions},
    "estimator": "ElasticGaussianizer",
}
_ENTRIES = [
    _lp("HAD", "factorial, Hadamard filters", "fit_factorial", "HAD"),
    _lp("SYM", "factorial, symmetric filters", "fit_factorial", "SYM"),
    _lp("ICA", "factorial, ICA filters", "fit_factorial", "ICA"),
    _lp("cHAD", "Lp-spherical, Hadamard filters", "fit_spherical", "HAD"),
    _lp("cSYM", "Lp-spherical, symmetric filters", "fit_spherical", "SYM"),
    _lp("cICA", "Lp-spherical, ICA filters", "fit_spherical", "ICA", compared_with=("cSYM", "ICA")),
    _lp("cOPT", "Lp-spherical, filters optimised from ICA", "fit_optimised", "ICA", **_OPTIMISED),
    _lp("cOPT-random", "the same from a random start", "fit_from_random", "SYM", **_OPTIMISED),
    Entry(
        "dnICA",
        "learned divisive normalization",
        (PATCHES, DENSITY),
        "gauss_cli.methods.divisive.fit:fit",
        {"divisive": DivisiveOptions},
        basis="ICA",
        compared_with=("cICA",),
        estimator="DivisiveNormalizer",
        is_extension=True,
    ),
    Entry(
        "causal",
        "a pixel-by-pixel Gaussianizer",
        (PATCHES,),
        "gauss_cli.methods.causal.training:fit",
        {"causal": CausalOptions},
        basis="SYM",
        compared_with=("cICA", "dnICA"),
        estimator="CausalGaussianizer",
        is_extension=True,
        needs_square_patches=True,
    ),
    _lp("Gaussian", "one Gaussian", "fit_gaussian", "SYM", options={}),
    _classwise("O", "as given", "models.transform:fit_identity"),
    _classwise("G", "static grid", "methods.grids.elastic:fit_static", **_GRID),
    _classwise("accG", "adaptive grid", "methods.grids.elastic:fit_adaptive", **_GRID),
    _classwise(
        "flow",
        "ridge flow",
        "methods.ridge_flow.fit:fit",
        options={"flow": FlowOptions},
        estimator="FlowGaussianizer",
    ),
    _classwise(
        "coupling",
        "kernel coupling flow",
        "methods.coupling.fit:fit",
        experiments=(CLASSIFICATION, DENSITY),
        options={"coupling": CouplingOptions},
        compared_with=("Gaussian",),
        estimator="CouplingGaussianizer",
        reads_indicators=True,
    ),
    _classwise(
        "power", "Yeo–Johnson", "methods.per_feature.fit:fit_power", abilities=(APPLY, PREDICT)
    ),
    _classwise(
        "quantile",
        "normal scores",
        "methods.per_feature.fit:fit_quantile",
        abilities=(APPLY, PREDICT),
    ),
]
MODELS = {entry.name: entry for entry in _ENTRIES}
# The six of the first paper's Table 1, from the highest loss there to the lowest.
PAPER_MODELS = tuple(MODELS)[:6]


def names(experiment: str) -> list[str]:
    """The models that an experiment may list, in the order of tables."""
    return [name for name, entry in MODELS.items() if experiment in entry.experiments]


def able_to(ability: str) -> list[str]:
    """The models that serve a command."""
    return [name for name, entry in MODELS.items() if ability in entry.abilities]


def find(name: str) -> Entry:
    """The entry of a name in any letter case."""
    for known, entry in MODELS.items():
        if known.casefold() == name.casefold():
            return entry
    raise InputError(f"model {name!r} is unknown. {suggestion(name, MODELS)}")
