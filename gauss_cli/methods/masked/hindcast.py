"""Prepares a model for later rows, by treating its held-out rows as if they were later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gauss_cli.core.calendar import DAY, YEAR
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.calendar import LEAST_DAYS, SEASON
from gauss_cli.methods.masked.forecast import SPREAD_LEVELS, Hindcast, fit_forecast
from gauss_cli.methods.masked.model import Masked
from gauss_cli.methods.masked.timeline import TimeColumn

# The last period stands in for later dates if it leaves less than this fraction of the variance.
MAX_VARIANCE_RATIO = 0.8
# Scores are matched at these quantiles, around those at which rows are usually flagged.
ALARM_LEVELS = np.linspace(0.02, 0.1, 9)

# A fold's model, and the (N, d) cells that were held out of its training.
HeldOut = tuple[Masked, Array]


def for_later_rows(model: Masked, folds: Sequence[HeldOut], has_target: bool) -> Masked:
    """The model with a forecast of any target, and with calibrated scores for later rows."""
    main = model.structure.times[0]
    folds = [(fold, cells[cells[:, main.column] <= main.end]) for fold, cells in folds]
    folds = [(fold, cells) for fold, cells in folds if len(cells)]
    if not folds:
        return model
    if has_target:
        model = _with_forecast(model, folds)

    main, *others = times = model.structure.times
    scores = np.concatenate([fold.log_density(cells) for fold, cells in folds])
    later = np.concatenate([_as_later(fold, times).log_density(cells) for fold, cells in folds])
    later -= _optimism(model, scores - later)
    offset = np.mean(np.quantile(scores, ALARM_LEVELS) - np.quantile(later, ALARM_LEVELS))
    times = (replace(main, score_offset=float(offset)), *others)
    return replace(model, structure=replace(model.structure, times=times))


def _optimism(model: Masked, date_effects: Array) -> Array:
    """How much better (N,) held-out rows score as later rows than rows of a new year would.

    `date_effects` are what a row's own date adds to its score, as when a warm day lies in a warm
    week. In a season learned from K years, that week has the weight 1/K. It lowers the error of
    held-out rows, and raises that of a new year as much. So the optimism is
    2 · date_effects / (K − 1).
    """
    main = model.structure.times[0]
    if not any(
        part.name == SEASON and part.column == main.column for part in model.structure.parts
    ):
        return np.zeros(len(date_effects))
    # The formula is linear in the variance that the date explains, which is at most all of it.
    max_effect = (model.feature_count - 1) / 2
    if date_effects.mean() > max_effect:
        date_effects = date_effects * max_effect / date_effects.mean()
    years = max(2 * (main.end - main.median) / main.year, LEAST_DAYS[SEASON] * DAY / YEAR)
    return 2 * date_effects / (years - 1)


def _with_forecast(model: Masked, folds: Sequence[HeldOut]) -> Masked:
    """The model with the forecast of its target, if the target's errors depend on the time.

    Where each shop or country moves in its own way, the last period says more about later rows
    than the whole history does. The latest held-out rows decide between the two.
    """
    times = model.structure.times
    last_period = tuple(
        replace(time, stand_in=int(model.columns[time.column].of(np.array(time.end))))
        for time in times
    )
    hindcast = _hindcast(folds, times)
    by_last_period = _hindcast(folds, last_period)
    if by_last_period.recent_variance < MAX_VARIANCE_RATIO * hindcast.recent_variance:
        times = last_period
        hindcast = by_last_period
    forecast = fit_forecast(times[0], hindcast)
    return replace(model, structure=replace(model.structure, times=times, forecast=forecast))


def _as_later(model: Masked, times: Sequence[TimeColumn]) -> Masked:
    """The model with these time columns, and with every time counted as a later one."""
    always_later = tuple(replace(time, end=-np.inf) for time in times)
    return replace(model, structure=replace(model.structure, times=always_later))


def _hindcast(folds: Sequence[HeldOut], times: Sequence[TimeColumn]) -> Hindcast:
    predictions = np.hstack([_predictions(_as_later(fold, times), cells) for fold, cells in folds])
    cells = np.vstack([cells for _, cells in folds])
    years = cells[:, times[0].column] / times[0].year
    return Hindcast(years, cells[:, -1], predictions[0], predictions[1:])


def _predictions(model: Masked, cells: Array) -> Array:
    """The target's means and quantiles (1 + Q, N), without any trend in time."""
    predictions = np.empty((1 + len(SPREAD_LEVELS), len(cells)))
    for block, partial in model.prediction_blocks(cells):
        for view in partial.views(model.feature_count):
            probabilities = partial.probabilities(view, with_missing=False)
            found = np.vstack(
                [view.means(probabilities), view.quantiles(probabilities, SPREAD_LEVELS)]
            )
            found -= model.structure.trend_in_time(view.place, partial.cells)
            np.copyto(predictions[:, block], found, where=view.rows)
    return predictions
