"""Users' own scikit-learn estimators. Only computing imports them, and none is ever stored."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector

from gauss_cli.core.errors import InputError
from gauss_cli.methods.spec import CustomModel

# The method that each place in a config asks for.
METHODS = {"models": "score_samples", "transforms": "transform", "classifiers": "predict"}


def fitted(custom: CustomModel, role: str, rng: np.random.Generator, *data: Any) -> Any:
    """The estimator fitted to the data, once it is known to suit `role`, a key of METHODS."""
    kind = _find_class(custom)
    try:
        estimator = kind(**custom.params)
    except TypeError as error:
        raise InputError(f"`params` don't fit {custom.estimator}: {error}.") from error
    if role == "models" and is_outlier_detector(estimator):
        raise InputError(
            f"{custom.estimator} is an outlier detector, whose scores are no log density. "
            "It can't stand in `models`."
        )
    # Some methods appear only after fitting, so the class is asked as well.
    if not hasattr(estimator, METHODS[role]) and not hasattr(kind, METHODS[role]):
        raise InputError(f"{custom.estimator} has no `{METHODS[role]}`, which `{role}` needs.")
    if estimator.get_params(deep=False).get("random_state", 0) is None:
        estimator.set_params(random_state=int(rng.integers(2**31)))
    try:
        estimator.fit(*data)
    except ValueError as error:
        # What it refuses is the user's to mend, and no fault of the run.
        raise InputError(f"{type(estimator).__name__} refused to fit: {error}") from error
    return estimator


def _find_class(custom: CustomModel) -> type:
    module, _, name = custom.estimator.partition(":")
    # `python -m gauss_cli`, which Slurm's jobs run, searches the working directory too.
    if not custom.is_from_scikit_learn and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        kind = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{custom.estimator} can't be imported ({error}). Its module must be installed, or lie "
            "in the working directory."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise InputError(f"{custom.estimator} is no subclass of scikit-learn's BaseEstimator.")
    return kind
