"""Fits users' own scikit-learn estimators. They are imported only to compute, never stored."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector

from gauss_cli.core.errors import InputError
from gauss_cli.methods.spec import CustomModel

# The method that an estimator needs for each list in a config.
METHODS = {"models": "score_samples", "transforms": "transform", "classifiers": "predict"}


def fitted(custom: CustomModel, role: str, rng: np.random.Generator, *data: Any) -> Any:
    """Check that a custom estimator suits `role`, a key of METHODS, and fit it to the data."""
    kind = _find_class(custom)
    try:
        estimator = kind(**custom.params)
    except TypeError as error:
        raise InputError(f"`params` are not valid for {custom.estimator}: {error}.") from error
    if role == "models" and is_outlier_detector(estimator):
        raise InputError(
            f"{custom.estimator} is an outlier detector, whose scores are not log densities. It "
            "can't be listed in `models`."
        )
    # Some methods appear only after fitting, so the class is asked as well.
    if not hasattr(estimator, METHODS[role]) and not hasattr(kind, METHODS[role]):
        raise InputError(f"{custom.estimator} has no `{METHODS[role]}`, which `{role}` needs.")
    if estimator.get_params(deep=False).get("random_state", 0) is None:
        estimator.set_params(random_state=int(rng.integers(2**31)))
    try:
        estimator.fit(*data)
    except ValueError as error:
        # A ValueError here is about the user's data or parameters, so it is an input error.
        raise InputError(f"{type(estimator).__name__} refused to fit: {error}") from error
    return estimator


def _find_class(custom: CustomModel) -> type:
    # `python -m gauss_cli`, which Slurm's jobs run, searches the working directory too.
    if not custom.is_from_scikit_learn and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        kind = custom.load_class()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{custom.estimator} can't be imported ({error}). Its module must be installed, or be "
            "in the working directory."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise InputError(f"{custom.estimator} is not a subclass of scikit-learn's BaseEstimator.")
    return kind
