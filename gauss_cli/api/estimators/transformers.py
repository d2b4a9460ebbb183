"""The exported transformers. Their parameters are their models' options, and a few more."""

from dataclasses import dataclass
from inspect import cleandoc
from typing import Any, ClassVar, TypeVar

from gauss_cli.api.estimators.base import ClassGaussianizer, Gaussianizer, OptionalClasses, Seed
from gauss_cli.api.estimators.typed import TypedGaussianizer
from gauss_cli.core.errors import InputError, suggestion
from gauss_cli.methods import registry
from gauss_cli.methods.bases.options import IcaOptions
from gauss_cli.methods.causal import spec as causal
from gauss_cli.methods.coupling import spec as coupling
from gauss_cli.methods.divisive import spec as divisive
from gauss_cli.methods.grids import spec as grids
from gauss_cli.methods.lp import spec as lp
from gauss_cli.methods.masked import spec as masked
from gauss_cli.methods.plain.spec import GAUSSIAN
from gauss_cli.methods.ridge_flow import spec as flow
from gauss_cli.methods.spec import Spec

Kind = TypeVar("Kind", bound=type[Gaussianizer])
ICA_ITERATIONS = IcaOptions().max_iterations
MEANINGS = {
    "adaptive": "accG, the adaptive grid; or else G, the static one.",
    "model": "The model's name.",
    "options": "Its options, by name.",
    "types": 'Corrections of the types that are found, as in {"zip": "category"}.',
    "remove_dc": "Leave each row's mean out of the model, and carry it in the first output column.",
    "shape": "(height, width) or (height, width, bands) of patches. Each band has its own mean.",
    "ica_max_iterations": "The limit for ICA.",
    "checks": "Check a fit to a table on held-out rows, which calibrate it and give it p-values.",
    "random_state": "The seed.",
}


def _with_options(kind: Kind) -> Kind:
    """Give an estimator a keyword for each option of its `specs`, and list all in its docstring."""
    meanings = {name: MEANINGS[name] for name in kind.__annotations__ if name != "specs"}
    for group in (group for spec in kind.specs for group in spec.options.values()):
        for name, option in group.model_fields.items():
            kind.__annotations__[name], meanings[name] = option.annotation, str(option.description)
            setattr(kind, name, option.default)
    lines = [f"{name}\n    {meaning}" for name, meaning in meanings.items()]
    kind.__doc__ = "\n".join([cleandoc(kind.__doc__ or ""), "", "Parameters", "----------", *lines])
    return dataclass(kw_only=True, repr=False, eq=False)(kind)  # type: ignore[return-value]


@_with_options
class ElasticGaussianizer(ClassGaussianizer):
    """Elastic Gaussianization (Condurache & Mertins 2013), for up to 6 features."""

    specs: ClassVar = grids.SPECS
    adaptive: bool = True
    checks: bool = True

    def _spec(self) -> Spec:
        return grids.ADAPTIVE if self.adaptive else grids.STATIC


@_with_options
class FlowGaussianizer(ClassGaussianizer):
    """The ridge flow, which makes each class Gaussian with a covariance of its own."""

    specs: ClassVar = flow.SPECS
    checks: bool = True
    random_state: Seed = 0


@_with_options
class CouplingGaussianizer(OptionalClasses):
    """The kernel coupling flow. It takes class c to N(μ_c, I), or unlabelled rows to N(0, I)."""

    specs: ClassVar = coupling.SPECS
    checks: bool = True
    random_state: Seed = 0


@_with_options
class MaskedGaussianizer(TypedGaussianizer):
    """A table with categories, counts, dates and gaps to N(0, I): each column given those before.

    y may be classes or quantities. In an array, a category is its place among the categories.
    """

    specs: ClassVar = masked.SPECS
    types: dict[str, str] | None = None
    checks: bool = True
    random_state: Seed = 0


@_with_options
class RadialGaussianizer(Gaussianizer):
    """Whitening, a rotation, and the radial map to the p-generalized Normal (Sinz & Bethge 2008).

    `model` is one of the paper's, or "Gaussian". Only those with a c have the radial map.
    """

    specs: ClassVar = [*lp.SPECS, GAUSSIAN]
    model: str = lp.YARDSTICK
    remove_dc: bool = False
    shape: tuple[int, ...] | None = None
    ica_max_iterations: int = ICA_ITERATIONS
    checks: bool = True
    random_state: Seed = 0

    def _spec(self) -> Spec:
        specs = {spec.name: spec for spec in self.specs}
        if (name := self.model) not in specs:
            raise InputError(f"model {name!r} is unknown. {suggestion(str(name), specs)}")
        return specs[name]


@_with_options
class DivisiveNormalizer(Gaussianizer):
    """dnICA: ICA, then each response divided by a learned pool of the earlier ones."""

    specs: ClassVar = divisive.SPECS
    remove_dc: bool = False
    shape: tuple[int, ...] | None = None
    ica_max_iterations: int = ICA_ITERATIONS
    checks: bool = True
    random_state: Seed = 0


@_with_options
class CausalGaussianizer(Gaussianizer):
    """Patches, flattened row by row, to N(0, I): each pixel given those before it.

    Each patch's mean stays out of the model, and is carried in the first output column.
    Without a `shape`, patches are grey squares.
    """

    specs: ClassVar = causal.SPECS
    shape: tuple[int, ...] | None = None
    random_state: Seed = 0


@_with_options
class AnyGaussianizer(OptionalClasses):
    """A model that has no class of its own."""

    model: str = registry.DEFAULT_MODEL
    options: dict[str, Any] | None = None
    checks: bool = True
    random_state: Seed = 0

    def _spec(self) -> Spec:
        return registry.find(self.model)

    def _settings(self, spec: Spec) -> dict[str, Any]:
        return {"checks": self.checks} | (self.options or {})
