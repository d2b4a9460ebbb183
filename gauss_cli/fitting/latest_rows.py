"""Checks a target's forecasts: a second model is fitted without the latest rows, and predicts them.

Random folds can't show this, since each held-out day lies between two training days.
"""

from dataclasses import replace
from math import ceil
from typing import cast

import numpy as np

from gauss_cli.core import progress
from gauss_cli.core.errors import collected_warnings
from gauss_cli.core.models.protocols import Conditional
from gauss_cli.core.numerics import shuffled, splits
from gauss_cli.fitting import measures
from gauss_cli.fitting.method_runner import MethodRunner
from gauss_cli.tables.encoding import EncodedRows

LATEST_FRACTION = 0.2
MIN_EARLIER_ROWS = 20
# To save time, the second model has only as many folds as hold out this many rows.
ENOUGH_HELD_ROWS = 100


def forecast_metrics(
    model: Conditional, rows: EncodedRows, runner: MethodRunner
) -> dict[str, float]:
    """The errors on the latest rows, under keys `latest_…`. Empty if the rows have no time."""
    if model.time_column is None:
        return {}
    times = rows.x[:, model.time_column]
    is_latest = times > np.nanquantile(times, 1 - LATEST_FRACTION, method="lower")
    if not is_latest.any() or np.sum(~is_latest) < MIN_EARLIER_ROWS:
        return {}
    earlier = rows.only(~is_latest)
    latest = rows.only(is_latest)
    runner = replace(runner, rng=runner.rng.spawn(1)[0])
    order = shuffled([*earlier.x.T, earlier.labels], runner.rng)
    masks = splits.validation_training_masks(np.zeros(len(order), int), earlier.groups, order)
    folds = ceil(ENOUGH_HELD_ROWS / np.sum(~masks[0]))
    with progress.within("without the latest rows"), collected_warnings():
        second = cast(Conditional, runner.on_cells(earlier, masks[:folds]).model)
    estimates = second.predict_target(latest.x, measures.LEVEL)
    metrics = measures.regression_metrics(estimates, latest.labels)
    return {
        "latest_rows": len(latest.x),
        "latest_rms_error": metrics["rms_error"],
        "latest_covered": metrics["covered"],
        "latest_mean_rms_error": float(
            np.sqrt(np.mean((latest.labels - earlier.labels.mean()) ** 2))
        ),
    }
