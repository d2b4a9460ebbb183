"""`fit` and `load`, which both give a fitted estimator."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from gauss_cli.api.estimators import frames, transformers
from gauss_cli.api.estimators.base import Gaussianizer
from gauss_cli.core.models.protocols import dc_count
from gauss_cli.fitting import saved
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.fitting.preparation import default_model
from gauss_cli.fitting.settings import fit_settings, reading_settings
from gauss_cli.methods import registry
from gauss_cli.methods.grids.spec import ADAPTIVE

if TYPE_CHECKING:
    from gauss_cli.api.estimators.whole_images import ImageGaussianizer


def fit(
    data: Any,
    model: str | None = None,
    label: str | int | None = None,
    target: str | int | None = None,
    types: dict[str, str] | None = None,
    seed: int = 0,
    **options: Any,
) -> "Gaussianizer | ImageGaussianizer":
    """Fit a model to a data frame, an array or images, as `gauss fit` does to a file.

    Parameters
    ----------
    data : DataFrame or array-like of shape (n_samples, n_features)
        The training rows. Images are given as a path or a glob, as a list of those or of 2-D or
        3-D arrays, or as one array of shape (n_images, height, width) with any bands last.
    model : str, default=None
        The model's name, such as "masked", "coupling" or "GMM". By default it is chosen from
        the data.
    label : str or int, default=None
        The column that holds class labels.
    target : str or int, default=None
        A numeric column to predict.
    types : dict, default=None
        Column types that override the inferred ones, such as ``{"zip": "category"}``.
    seed : int, default=0
        The seed of all random choices.
    **options
        Any key that ``gauss fit --set`` takes: an option of the model, such as `steps`, or of
        the table, such as `drop`. For images, `images` and `patches` take a dict of their keys.

    Returns
    -------
    estimator
        A fitted scikit-learn transformer, such as a `MaskedGaussianizer`. The model
        "pixelwise" gives an object with the same methods for whole images.

    Examples
    --------
    >>> import gauss_cli
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> model = gauss_cli.fit(flowers, label="target", checks=False)
    >>> model.predict(flowers.head(3)).tolist()
    [0, 0, 0]
    """
    if _are_images(data):
        from gauss_cli.api.estimators.images import fit_to_images  # Slow to import.

        spec = registry.find(model or registry.PATCH_MODEL)
        columns = {"label": label, "target": target, "types": types}
        given = options | {key: value for key, value in columns.items() if value is not None}
        return _estimator_of(fit_to_images(data, spec, seed, given))
    data = frames.as_pandas(data)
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


def load(path: str | PathLike[str], name: str | None = None) -> "Gaussianizer | ImageGaussianizer":
    """Load a fitted model from a file.

    Parameters
    ----------
    path : str or path-like
        A file written by `gauss fit` or by an estimator's `save`, or an experiment's fit-lp.h5
        or elastic.h5.
    name : str, default=None
        Which model to load from a file that holds several, such as "cICA" or "iris/G".

    Returns
    -------
    estimator
        A fitted scikit-learn transformer.

    Examples
    --------
    >>> import gauss_cli
    >>> from sklearn.datasets import load_iris
    >>> gauss_cli.fit(load_iris().data, model="Gaussian").save("iris.h5")
    >>> gauss_cli.load("iris.h5").sample(5, random_state=0).shape
    (5, 4)
    """
    return _estimator_of(saved.read(Path(path), name))


def _are_images(data: Any) -> bool:
    """Whether the data is a path, or a sequence of paths or of arrays with two axes or more."""
    first: Any = data[0] if isinstance(data, list | tuple | np.ndarray) and len(data) else None
    return (
        isinstance(data, str | PathLike) or isinstance(first, str | PathLike) or np.ndim(first) > 1
    )


def _estimator_of(fitted: Fitted) -> "Gaussianizer | ImageGaussianizer":
    """Wrap a fitted model in an estimator with its parameters, so that a clone fits alike."""
    if isinstance(fitted, FittedToImages):
        from gauss_cli.api.estimators.whole_images import ImageGaussianizer  # Slow to import.

        return ImageGaussianizer(fitted)
    # A model with a user-supplied basis is not in the registry, so it can't be fitted again.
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
