"""The exported transformers. Their parameters are their models' options, and a few more."""

from typing import Any

from pydantic import Field

from gauss_cli.api.estimators.base import ClassGaussianizer, Gaussianizer, OptionalClasses
from gauss_cli.api.estimators.parameters import with_parameters
from gauss_cli.api.estimators.typed import TypedGaussianizer
from gauss_cli.core.errors import InputError, suggestion
from gauss_cli.methods import registry
from gauss_cli.methods.causal import spec as causal
from gauss_cli.methods.coupling import spec as coupling
from gauss_cli.methods.divisive import spec as divisive
from gauss_cli.methods.grids import spec as grids
from gauss_cli.methods.lp import spec as lp
from gauss_cli.methods.masked import spec as masked
from gauss_cli.methods.plain.spec import GAUSSIAN
from gauss_cli.methods.ridge_flow import spec as flow
from gauss_cli.methods.spec import Spec

OF_TABLES = ("checks", "random_state")
OF_PATCHES = ("remove_dc", "shape", "ica_max_iterations", *OF_TABLES)


@with_parameters(
    grids.SPECS, "checks", adaptive=Field(True, description="accG, the adaptive grid; or else G.")
)
class ElasticGaussianizer(ClassGaussianizer):
    """Elastic Gaussianization (Condurache & Mertins 2013), for up to 6 features."""

    def _spec(self) -> Spec:
        return grids.ADAPTIVE if self.adaptive else grids.STATIC


@with_parameters(flow.SPECS, *OF_TABLES)
class FlowGaussianizer(ClassGaussianizer):
    """The ridge flow, which makes each class Gaussian with a covariance of its own."""


@with_parameters(coupling.SPECS, *OF_TABLES)
class CouplingGaussianizer(OptionalClasses):
    """The kernel coupling flow. It takes class c to N(μ_c, I), or unlabelled rows to N(0, I)."""


@with_parameters(masked.SPECS, "types", *OF_TABLES)
class MaskedGaussianizer(TypedGaussianizer):
    """A table with categories, counts, dates and gaps to N(0, I): each column given those before.

    y may be classes or quantities. In an array, a category is its place among the categories.
    """


@with_parameters(
    [*lp.SPECS, GAUSSIAN],
    *OF_PATCHES,
    model=Field(lp.REFERENCE_MODEL, description="The model's name."),
)
class RadialGaussianizer(Gaussianizer):
    """Whitening, a rotation, and the radial map to the p-generalized Normal (Sinz & Bethge 2008).

    `model` is one of the paper's, or "Gaussian". Only those with a c have the radial map.
    """

    def _spec(self) -> Spec:
        specs = {spec.name: spec for spec in self.specs}
        if self.model not in specs:
            advice = suggestion(str(self.model), specs)
            raise InputError(f"model {self.model!r} is unknown. {advice}")
        return specs[self.model]


@with_parameters(divisive.SPECS, *OF_PATCHES)
class DivisiveNormalizer(Gaussianizer):
    """dnICA: ICA, then each response divided by a learned pool of the earlier ones."""


@with_parameters(causal.SPECS, "shape", "random_state")
class CausalGaussianizer(Gaussianizer):
    """Patches, flattened row by row, to N(0, I): each pixel given those before it.

    Each patch's mean stays out of the model, and is carried in the first output column.
    Without a `shape`, patches are grey squares.
    """


@with_parameters(
    [],
    *OF_TABLES,
    model=Field(registry.DEFAULT_MODEL, description="The model's name."),
    options=Field(None, description="Its options, by name."),
)
class AnyGaussianizer(OptionalClasses):
    """A model that has no class of its own."""

    def _spec(self) -> Spec:
        return registry.find(self.model)

    def _settings(self, spec: Spec) -> dict[str, Any]:
        return {"checks": self.checks} | (self.options or {})
