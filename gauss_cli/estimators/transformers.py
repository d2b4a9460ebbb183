"""The exported transformers. Their parameters mean what the config's keys do."""

from dataclasses import dataclass
from typing import Any, ClassVar

from gauss_cli.errors import InputError, suggestion
from gauss_cli.estimators.base import ClassGaussianizer, Gaussianizer, OptionalClasses, Seed
from gauss_cli.methods import registry
from gauss_cli.methods.causal import spec as causal
from gauss_cli.methods.coupling import spec as coupling
from gauss_cli.methods.divisive import spec as divisive
from gauss_cli.methods.grids import spec as grids
from gauss_cli.methods.lp import spec as lp
from gauss_cli.methods.plain.spec import GAUSSIAN
from gauss_cli.methods.ridge_flow import spec as flow
from gauss_cli.methods.spec import Spec
from gauss_cli.options import IcaOptions

_ELASTIC, _FLOW, _COUPLING = grids.ElasticOptions(), flow.FlowOptions(), coupling.CouplingOptions()
_LP, _ICA, _FILTERS = lp.LpOptions(), IcaOptions(), lp.FilterOptions()
_DIVISIVE, _CAUSAL = divisive.DivisiveOptions(), causal.CausalOptions()


@dataclass(kw_only=True, repr=False, eq=False)
class ElasticGaussianizer(ClassGaussianizer):
    """Elastic Gaussianization (Condurache & Mertins 2013), for up to 6 features.

    Parameters
    ----------
    adaptive : accG, the adaptive grid; or else G, the static one.
    grid, cell_size : the rule for the cells, and their side in kernel widths.
    max_nodes, max_adaptive_nodes, refine : the two grids' budgets, and what makes a box split.
    alpha, mu, lam : the weight of the elastic energy, and its Lamé constants.
    solver, coarse_to_fine, tolerance, max_iterations : how the field is found.
    reduce, dimensions : "pca" or "lda" lets it take more features, and gives up the inverse.

    `converged_` is false if `max_iterations` was reached.
    """

    specs: ClassVar = grids.SPECS

    adaptive: bool = True
    grid: str = _ELASTIC.grid
    cell_size: float = _ELASTIC.cell_size
    max_nodes: int = _ELASTIC.max_nodes
    max_adaptive_nodes: int = _ELASTIC.max_adaptive_nodes
    refine: str = _ELASTIC.refine
    alpha: float = _ELASTIC.alpha
    mu: float = _ELASTIC.mu
    lam: float = _ELASTIC.lam
    solver: str = _ELASTIC.solver
    coarse_to_fine: bool = _ELASTIC.coarse_to_fine
    tolerance: float = _ELASTIC.tolerance
    max_iterations: int = _ELASTIC.max_iterations
    reduce: str | None = _ELASTIC.reduce
    dimensions: int = _ELASTIC.dimensions

    def _spec(self) -> Spec:
        return grids.ADAPTIVE if self.adaptive else grids.STATIC


@dataclass(kw_only=True, repr=False, eq=False)
class FlowGaussianizer(ClassGaussianizer):
    """The ridge flow, which makes each class Gaussian with a covariance of its own.

    Parameters
    ----------
    max_layers : the most ridge layers.
    patience : stop after this many layers without a gain on held-out rows.
    max_error_rise : leave out a part that raises the held-out error by more points than this.
    random_state : the seed.

    `converged_` is false if it used all of `max_layers`.
    """

    specs: ClassVar = flow.SPECS

    max_layers: int = _FLOW.max_layers
    patience: int = _FLOW.patience
    max_error_rise: float | None = _FLOW.max_error_rise
    random_state: Seed = 0


@dataclass(kw_only=True, repr=False, eq=False)
class CouplingGaussianizer(OptionalClasses):
    """The kernel coupling flow. It takes class c to N(μ_c, I), or unlabelled rows to N(0, I).

    Parameters
    ----------
    layers, centres, steps : the flow's size and training. None chooses by the number of rows.
    jitter : the training noise, in kernel widths. None chooses it.
    likelihood_weight : with labels, the weight of the density against the classification.
    random_state : the seed.

    `converged_` is always true, since the training has a fixed length.
    """

    specs: ClassVar = coupling.SPECS

    layers: int | None = _COUPLING.layers
    centres: int | None = _COUPLING.centres
    steps: int | None = _COUPLING.steps
    jitter: float | None = _COUPLING.jitter
    likelihood_weight: float = _COUPLING.likelihood_weight
    random_state: Seed = 0


@dataclass(kw_only=True, repr=False, eq=False)
class RadialGaussianizer(Gaussianizer):
    """Whitening, a rotation, and the radial map to the p-generalized Normal (Sinz & Bethge 2008).

    Parameters
    ----------
    model : one of the paper's models, or "Gaussian". Only those with a c have the radial map.
    p : the exponent of the norm. None fits it; 2 gives Gaussian output.
    components : Gaussians in the mixture for the log radius.
    remove_dc : leave each row's mean out of the model, and carry it in the first output column.
    ica_max_iterations : the limit for ICA.
    max_rounds : the limit for the filters of cOPT and cOPT-random.
    random_state : the seed.

    `converged_` is false if one of the two limits was reached.
    """

    specs: ClassVar = [*lp.SPECS, GAUSSIAN]

    model: str = lp.YARDSTICK
    p: float | None = _LP.p
    components: int = _LP.components
    remove_dc: bool = False
    ica_max_iterations: int = _ICA.max_iterations
    max_rounds: int = _FILTERS.max_rounds
    random_state: Seed = 0

    def _spec(self) -> Spec:
        specs = {spec.name: spec for spec in self.specs}
        if self.model not in specs:
            raise InputError(
                f"model {self.model!r} is unknown. {suggestion(str(self.model), specs)}"
            )
        return specs[self.model]


@dataclass(kw_only=True, repr=False, eq=False)
class DivisiveNormalizer(Gaussianizer):
    """dnICA: ICA, then each response divided by a learned pool of the earlier ones.

    Parameters
    ----------
    steps, batch : Adam's steps, and the rows in each.
    subtract : subtract a linear prediction from each response before dividing it.
    remove_dc : leave each row's mean out of the model, and carry it in the first output column.
    ica_max_iterations : the limit for ICA.
    random_state : the seed.

    `converged_` is false if ICA reached its limit.
    """

    specs: ClassVar = divisive.SPECS

    steps: int = _DIVISIVE.steps
    batch: int = _DIVISIVE.batch
    subtract: bool = _DIVISIVE.subtract
    remove_dc: bool = False
    ica_max_iterations: int = _ICA.max_iterations
    random_state: Seed = 0


@dataclass(kw_only=True, repr=False, eq=False)
class CausalGaussianizer(Gaussianizer):
    """Square patches to N(0, I), each pixel given those before it.

    Each patch's mean stays out of the model, and is carried in the first output column.

    Parameters
    ----------
    steps : training steps. More keep raising the likelihood.
    width, depth : the network's channels and blocks.
    batch_pixels : pixels in a step, rounded to whole patches.
    rate : the highest learning rate.
    random_state : the seed.

    `converged_` is always true, since the training has a fixed length.
    """

    specs: ClassVar = causal.SPECS

    steps: int = _CAUSAL.steps
    width: int = _CAUSAL.width
    depth: int = _CAUSAL.depth
    batch_pixels: int = _CAUSAL.batch_pixels
    rate: float = _CAUSAL.rate
    random_state: Seed = 0


@dataclass(kw_only=True, repr=False, eq=False)
class AnyGaussianizer(OptionalClasses):
    """A `model` of the registry that has no class of its own, with its `options` by name."""

    model: str = registry.DEFAULT_MODEL
    options: dict[str, Any] | None = None
    random_state: Seed = 0

    def _spec(self) -> Spec:
        return registry.find(self.model)

    def _settings(self, spec: Spec) -> dict[str, Any]:
        return self.options or {}
