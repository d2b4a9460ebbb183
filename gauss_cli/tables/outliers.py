"""Handles values that would break the arithmetic: extreme outliers and extreme scales."""

from dataclasses import replace

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, warn
from gauss_cli.core.numerics import Array
from gauss_cli.tables.table import Table

# A few cells are extreme outliers if they are this many times further from the median than the
# rest.
OUTLIER_FACTOR = 1000
UNFITTABLE_FACTOR = 1e7
MAX_OUTLIER_FRACTION = 0.02
MIN_ROWS = 20


def clip_extreme_outliers(table: Table, is_train: Array) -> Table:
    """Clip the extreme outliers among the training rows to the range of the other values."""
    features = list(table.features)
    places = []
    for j, (name, values) in enumerate(zip(table.form.names, features, strict=True)):
        if values.dtype == object:
            continue
        rows = np.flatnonzero(is_train & ~np.isnan(values))
        if not len(rows):
            continue
        is_outlier = _is_extreme_outlier(values[rows])
        if is_outlier.any():
            outlier_rows = np.compress(is_outlier, rows)
            inliers = values[rows][~is_outlier]
            numbers = outlier_rows if table.rows is None else table.rows[outlier_rows]
            places += [
                f"row {n}, column {name!r} ({v:g})"
                for n, v in zip(numbers, values[outlier_rows], strict=True)
            ]
            features[j] = values.copy()
            features[j][outlier_rows] = values[outlier_rows].clip(inliers.min(), inliers.max())
        _check_scale(name, features[j][rows])
    if table.form.target_type is not None and table.labels is not None:
        _check_scale(str(table.form.label), table.labels)
    if places:
        warn(
            f"{listing(places)}: this extreme outlier is over {OUTLIER_FACTOR:,} times further "
            "out than the rest of the column. The fit uses the nearest other value instead. "
            "Correct the cell."
        )
    return replace(table, features=features)


def _is_extreme_outlier(values: Array) -> Array:
    if len(values) < MIN_ROWS:
        return np.zeros(len(values), bool)
    distances = np.abs(values / 2 - np.median(values / 2))
    most = int(MAX_OUTLIER_FRACTION * len(values)) + 1
    furthest = np.sort(np.partition(distances, -most - 1)[-most - 1 :])
    leaps = np.flatnonzero((furthest[:-1] > 0) & (furthest[1:] / OUTLIER_FACTOR > furthest[:-1]))
    if not len(leaps):
        return np.zeros(len(values), bool)
    is_far = distances > furthest[leaps[0]]
    # Several different large values are a heavy tail, which is data. A sentinel is one value.
    if len(np.unique(values[is_far])) == 1:
        return np.asarray(is_far)
    return distances / UNFITTABLE_FACTOR > furthest[leaps[0]]


def _check_scale(name: str, values: Array) -> None:
    peak = np.abs(values).max()
    if peak and not limits.SMALLEST_SCALE < peak < limits.LARGEST_SCALE:
        raise InputError(
            f"column {name!r} is on a scale of {peak:.0e}, where squares can't be computed. "
            f"Rescale it to lie between {limits.SMALLEST_SCALE:.0e} and {limits.LARGEST_SCALE:.0e}."
        )
