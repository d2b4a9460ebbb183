"""The estimators for patches, and for other rows without classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from gauss_cli.data.sampling import without_flat_rows
from gauss_cli.errors import InputError, suggestion
from gauss_cli.estimators.base import Gaussianizer, Seed, generator
from gauss_cli.fitting import fit_density
from gauss_cli.methods import registry
from gauss_cli.methods.causal.spec import CausalOptions
from gauss_cli.methods.divisive.spec import DivisiveOptions
from gauss_cli.methods.lp import spec as lp
from gauss_cli.methods.lp.spec import FilterOptions, LpOptions
from gauss_cli.methods.plain.spec import GAUSSIAN
from gauss_cli.models.linear.whitening import fit_whitening
from gauss_cli.options import IcaOptions

_LP, _ICA, _FILTERS = LpOptions(), IcaOptions(), FilterOptions()
_DIVISIVE, _CAUSAL = DivisiveOptions(), CausalOptions()


class _PatchEstimator(Gaussianizer):
    random_state: Seed

    def _fit(self, name: str, X: ArrayLike, remove_dc: bool) -> Self:
        self._forget()
        entry, rows = registry.MODELS[name], validate_data(self, X, dtype=[np.float64, np.float32])
        if remove_dc:
            rows = without_flat_rows(rows)
        options = [self._options(group) for group in entry.options.values()]
        symmetric, ica = fit_whitening(rows, remove_dc), self._options(IcaOptions, "ica_")
        self._keep(fit_density(entry, rows, symmetric, generator(self.random_state), options, ica))
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class RadialGaussianizer(_PatchEstimator):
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

    Attributes
    ----------
    converged_ : bool, false if one of the two limits was reached.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    model: str = "cICA"
    p: float | None = _LP.p
    components: int = _LP.components
    remove_dc: bool = False
    ica_max_iterations: int = _ICA.max_iterations
    max_rounds: int = _FILTERS.max_rounds
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to (N, d) rows."""
        names = [spec.name for spec in [*lp.SPECS, GAUSSIAN]]
        if self.model not in names:
            raise InputError(
                f"model {self.model!r} is unknown. {suggestion(str(self.model), names)}"
            )
        return self._fit(self.model, X, self.remove_dc)


@dataclass(kw_only=True, repr=False, eq=False)
class DivisiveNormalizer(_PatchEstimator):
    """dnICA: ICA, then each response divided by a learned pool of the earlier ones.

    Parameters
    ----------
    steps, batch : Adam's steps, and the rows in each.
    subtract : subtract a linear prediction from each response before dividing it.
    remove_dc : leave each row's mean out of the model, and carry it in the first output column.
    ica_max_iterations : the limit for ICA.
    random_state : the seed.

    Attributes
    ----------
    converged_ : bool, false if ICA reached its limit.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    steps: int = _DIVISIVE.steps
    batch: int = _DIVISIVE.batch
    subtract: bool = _DIVISIVE.subtract
    remove_dc: bool = False
    ica_max_iterations: int = _ICA.max_iterations
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to (N, d) rows."""
        return self._fit("dnICA", X, self.remove_dc)


@dataclass(kw_only=True, repr=False, eq=False)
class CausalGaussianizer(_PatchEstimator):
    """Square patches to N(0, I), each pixel given those before it.

    Each patch's mean stays out of the model, and is carried in the first output column.

    Parameters
    ----------
    steps : training steps. More keep raising the likelihood.
    width, depth : the network's channels and blocks.
    batch_pixels : pixels in a step, rounded to whole patches.
    rate : the highest learning rate.
    random_state : the seed.

    Attributes
    ----------
    converged_ : always true, since the training has a fixed length.
    n_features_in_, feature_names_in_ : as in scikit-learn.
    """

    steps: int = _CAUSAL.steps
    width: int = _CAUSAL.width
    depth: int = _CAUSAL.depth
    batch_pixels: int = _CAUSAL.batch_pixels
    rate: float = _CAUSAL.rate
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to (N, side²) patches, each flattened row by row."""
        return self._fit("causal", X, remove_dc=True)
