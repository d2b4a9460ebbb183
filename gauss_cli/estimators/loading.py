"""A saved model as a fitted estimator."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli.estimators import patches
from gauss_cli.estimators import tables as classwise
from gauss_cli.estimators.base import Gaussianizer
from gauss_cli.methods import registry
from gauss_cli.saved import read_saved


class LoadedGaussianizer(classwise.ClassGaussianizer):
    """A saved model that has no estimator of its own. It can be used, but not fitted again."""

    def fit(self, X: Any, y: Any = None) -> "LoadedGaussianizer":
        """Refuse: there are no parameters to fit it by."""
        raise NotImplementedError("This model can only be loaded. Fit it with `gauss fit`.")


def load(path: str | PathLike[str], name: str | None = None) -> Gaussianizer:
    """The fitted estimator in a file of `gauss fit`, a fit-lp.h5 or an elastic.h5.

    `name`, such as `cICA` or `iris/G`, is needed where the file holds several models.
    """
    saved = read_saved(Path(path), name)
    entry = registry.MODELS.get(saved.name)
    kinds = {
        "lp": patches.RadialGaussianizer,
        "divisive": patches.DivisiveNormalizer,
        "causal": patches.CausalGaussianizer,
        "elastic": classwise.ElasticGaussianizer,
        "flow": classwise.FlowGaussianizer,
        "coupling": classwise.CouplingGaussianizer,
    }
    estimator = kinds.get(next(iter(entry.options if entry else ()), ""), LoadedGaussianizer)()
    known = {
        key.partition(".")[2]: value
        for key, value in saved.settings.items()
        if entry and key.partition(".")[0] in entry.options
    }
    known |= {
        "model": saved.name,
        "adaptive": getattr(getattr(saved.model, "core", None), "leaves", None) is not None,
        "remove_dc": getattr(saved.model, "removes_dc", False),
    }
    estimator.set_params(**{key: known[key] for key in estimator.get_params() if key in known})
    estimator.model_, estimator.converged_ = saved.model, saved.converged
    estimator.n_features_in_ = saved.width
    if saved.classes:
        estimator.classes_ = np.array(saved.classes)
    if saved.columns and saved.encoding and saved.columns.named:
        estimator.feature_names_in_ = np.array(saved.encoding.encoded_names, dtype=object)
    return estimator
