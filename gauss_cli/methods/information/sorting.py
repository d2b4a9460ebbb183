"""Distinguishes a table that is merely sorted from a time series.

In both, successive rows resemble each other. In a sorted table the rows are still independent
draws, and the resemblance disappears once the sort key is known.
"""

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.variables import Side, Variable, on_side, standardized

MAX_PERIOD = 400
MAX_HIDDEN_CLASSES = 6
# A boundary between classes is sharp if this many rows on either side of it differ significantly.
WINDOW = 20
MIN_Z = 3
MAX_TURNS = 0.03


def is_only_sorted(variables: list[Variable], x: Array, y: Array) -> bool:
    """Whether a sort key explains the autocorrelation of the sides' features x (N, a), y (N, b).

    The key may be a column of one side that is sorted or periodic: a class, a grid of inputs or a
    repeated order of trials. It may also be a class that is not among the columns.
    """
    for side, other in ((Side.X, y), (Side.Y, x)):
        keys = filter(_is_sorted_or_periodic, on_side(variables, side))
        if any(_is_white_given(key, other) for key in keys):
            return True
    return _has_hidden_classes(x, y)


def _is_sorted_or_periodic(variable: Variable) -> bool:
    levels = variable.levels
    # Categories are numbered as they appear, so one run of each is sorted too.
    steps = np.diff(levels)
    if (steps >= 0).all() or (steps <= 0).all():
        return True
    periods = np.flatnonzero(levels[: min(len(levels) // 3, MAX_PERIOD)] == levels[0])[1:]
    return any((levels[period:] == levels[:-period]).all() for period in periods)


def _is_white_given(key: Variable, features: Array) -> bool:
    """Whether (N, k) features have no autocorrelation apart from a function of the key."""
    if key.count <= len(features) / 4:
        return _is_white(_within_classes(features, key.levels))
    changes = np.diff(features, axis=0)
    # For a smooth function of the key plus white noise, successive changes have a correlation of
    # −½. For a random walk it is 0. Without any noise, the changes seldom switch sign.
    is_white = _lag_one_correlations(changes) < MIN_Z / np.sqrt(len(features)) - 0.5
    is_exact = np.mean(changes[1:] * changes[:-1] < 0, axis=0) < MAX_TURNS
    return bool((is_white | is_exact).all())


def _has_hidden_classes(x: Array, y: Array) -> bool:
    """Whether both sides are white noise around a few levels, and jump at a common row.

    The boundaries are found by binary segmentation. Independent series would not share one.
    """
    features = np.hstack([x, y])
    classes = np.zeros(len(features), int)
    residuals = features
    for _ in range(MAX_HIDDEN_CLASSES - 1):
        classes[_best_cut(residuals, classes) :] += 1
        residuals = _within_classes(features, classes)
        if _is_white(residuals):
            cuts = (np.flatnonzero(np.diff(classes)) + 1).tolist()
            jumps = (_jump(features, cut) > MIN_Z * residuals.std(axis=0) for cut in cuts)
            return any(jump[: x.shape[1]].any() and jump[x.shape[1] :].any() for jump in jumps)
    return False


def _best_cut(residuals: Array, classes: Array) -> int:
    """The row at which splitting a class lowers the residuals' sum of squares the most."""
    sizes = np.bincount(classes)
    after = sizes.cumsum()[classes] - np.arange(len(classes)) - 1
    before = sizes[classes] - after
    gains = (residuals.cumsum(axis=0) ** 2).sum(axis=1) * (1 / before + 1 / after.clip(1))
    return int(np.argmax(np.where(after > 0, gains, -1))) + 1


def _jump(features: Array, cut: int) -> Array:
    """The difference of the means around a row, scaled to have the noise's sd if there is none."""
    before = features[max(cut - WINDOW, 0) : cut]
    after = features[cut : cut + WINDOW]
    difference = after.mean(axis=0) - before.mean(axis=0)
    return np.abs(difference) / np.sqrt(1 / len(before) + 1 / len(after))


def _within_classes(features: Array, classes: Array) -> Array:
    sums = np.column_stack([np.bincount(classes, column) for column in features.T])
    return features - (sums / np.bincount(classes)[:, None])[classes]


def _is_white(residuals: Array) -> bool:
    return bool((_lag_one_correlations(residuals) < MIN_Z / np.sqrt(len(residuals))).all())


def _lag_one_correlations(features: Array) -> Array:
    scores = standardized(features.round(9))
    return np.mean(scores[1:] * scores[:-1], axis=0)
