"""`fit` and `load`, which both give a fitted estimator."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils import check_array

from gauss_cli import fitting, saved
from gauss_cli.config.loading import fit_keys
from gauss_cli.estimators import frames, transformers
from gauss_cli.estimators.base import Gaussianizer
from gauss_cli.fitted import Fitted
from gauss_cli.io.tables.reading import table_of
from gauss_cli.io.tables.typed import open_frame
from gauss_cli.methods import registry
from gauss_cli.methods.grids.spec import ADAPTIVE


def fit(
    data: Any,
    model: str | None = None,
    label: str | int | None = None,
    *,
    seed: int = 0,
    **options: Any,
) -> Gaussianizer:
    """Fit a model to a data frame or to (N, d) numbers, as `gauss fit` does to a file.

    `label` names the class column. `options` are what `--set` takes: the model's own, such as
    `steps`, and a table's keys, such as `drop`. Text is taken for categories, and gaps are filled.
    """
    spec = registry.find(model or registry.DEFAULT_MODEL)
    with frames.speaking_of_keywords():
        keys = fit_keys(spec, frames.READING | options | {"label": label})
        if (
            not isinstance(data, pd.DataFrame)
            and label is None
            and not options.keys() & {"drop", "categorical"}
        ):
            return _estimator_of(fitting.fit(check_array(data), spec, keys, seed))
        frame = pd.DataFrame(data)
        table = table_of(open_frame(frame, keys.missing_marks), keys, labelled=False)
        if (position := table.form.label_position) is not None:
            is_text = isinstance(frame.iloc[:, position].dropna().iloc[0], str)
            table = replace(table, form=replace(table.form, label_is_text=is_text))
        return _estimator_of(fitting.fit(table, spec, keys, seed))


def load(path: str | PathLike[str], name: str | None = None) -> Gaussianizer:
    """The fitted estimator in a file of `gauss fit` or `save`, a fit-lp.h5 or an elastic.h5.

    `name`, such as `cICA` or `iris/G`, is needed where the file holds several models.
    """
    return _estimator_of(saved.read(Path(path), name))


def _estimator_of(fitted: Fitted) -> Gaussianizer:
    """Its parameters are those of the fit, so that a clone fits in the same way."""
    spec, options = registry.find(fitted.name), fitted.own_options
    kinds = (kind for kind in vars(transformers).values() if spec in getattr(kind, "specs", ()))
    estimator = next(kinds, transformers.AnyGaussianizer)()
    known = options | {
        "model": spec.name,
        "options": options,
        "adaptive": spec is ADAPTIVE,
        "remove_dc": getattr(fitted.model, "removes_dc", False),
        "random_state": fitted.options.get("seed", 0),
    }
    estimator.set_params(**{key: known[key] for key in estimator.get_params() if key in known})
    return estimator._hold(fitted)
