"""`fit` and `load`, which both give a fitted estimator."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils import check_array

from gauss_cli.api.estimators import frames, transformers
from gauss_cli.api.estimators.base import Gaussianizer
from gauss_cli.core.models.protocols import dc_count
from gauss_cli.fitting import saved
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.preparation import default_model
from gauss_cli.fitting.settings import fit_settings, reading_settings
from gauss_cli.methods import registry
from gauss_cli.methods.grids.spec import ADAPTIVE


def fit(
    data: Any,
    model: str | None = None,
    label: str | int | None = None,
    target: str | int | None = None,
    types: dict[str, str] | None = None,
    seed: int = 0,
    **options: Any,
) -> Gaussianizer:
    """Fit a model to a data frame or to (N, d) numbers, as `gauss fit` does to a file.

    `label` names the class column, or `target` a column of numbers to predict. `types` corrects
    those that are found, as in `{"zip": "category"}`. `options` are what `--set` takes: the model's
    own, such as `steps`, and a table's keys, such as `drop`.
    """
    types = {str(name): kind for name, kind in (types or {}).items()}
    values = options | {"label": label, "target": target, "types": types}
    with frames.keyword_messages():
        settings = reading_settings(values)
        names_columns = (
            settings.drop or settings.categorical or types or (label, target) != (None, None)
        )
        if isinstance(data, pd.DataFrame) or names_columns or settings.missing:
            data = frames.table(pd.DataFrame(data), settings)
        else:
            data = check_array(data, ensure_all_finite="allow-nan")
        spec = registry.find(model) if model else default_model(data, settings)
        return _estimator_of(fit_model(data, spec, fit_settings(spec, values), seed))


def load(path: str | PathLike[str], name: str | None = None) -> Gaussianizer:
    """The fitted estimator in a file of `gauss fit` or `save`, a fit-lp.h5 or an elastic.h5.

    `name`, such as `cICA` or `iris/G`, is needed where the file holds several models.
    """
    return _estimator_of(saved.read(Path(path), name))


def _estimator_of(fitted: Fitted) -> Gaussianizer:
    """Its parameters are those of the fit, so that a clone fits in the same way."""
    # The model of a user's own basis is in no registry, and so can't be fitted again.
    spec = registry.MODELS.get(fitted.name)
    options = fitted.model_options
    kinds = (kind for kind in vars(transformers).values() if spec in getattr(kind, "specs", ()))
    estimator = next(kinds, transformers.AnyGaussianizer)()
    shape = fitted.shape and fitted.shape.sides
    patches = {"remove_dc": dc_count(fitted.model) > 0, "shape": shape}
    others = {
        "model": fitted.name,
        "options": options | (patches if any(patches.values()) else {}),
        "types": fitted.section("types") or None,
        "adaptive": spec is ADAPTIVE,
        "checks": fitted.options.get("checks", True),
        "random_state": fitted.options.get("seed", 0),
    }
    ica = {f"ica_{key}": value for key, value in fitted.section("ica").items()}
    known = options | ica | patches | others
    estimator.set_params(**{key: known[key] for key in estimator.get_params() if key in known})
    return estimator._set_fitted(fitted)
