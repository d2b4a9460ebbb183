"""Which rows train, and which are held out. All folds are dealt by `assign_folds`.

An `order` holds the rows' numbers, usually shuffled. Results are (N,) masks of the training rows.
"""

import warnings
from math import ceil

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array

LARGE_ROWS = 5000
# A small table's folds are fitted until this many rows have been held out.
FOLDS = 5
ENOUGH_ROWS = 1500
# A large table holds out one of this many parts, or a smaller one of this many rows.
PARTS = 10
MAX_HELD_ROWS = 5000


def assign_folds(order: Array, count: int, labels: Array | None = None) -> Array:
    """Each row's fold, (N,). The rows are dealt out in turn, one class after another."""
    if labels is not None:
        order = order[np.argsort(labels[order], kind="stable")]
    folds = np.empty(len(order), int)
    folds[order] = np.arange(len(order)) % count
    return folds


def fold_count(rows: int, min_folds: int, max_held_out: int) -> int:
    """`min_folds`, or as many more as keep a fold within `max_held_out` rows."""
    return max(min_folds, ceil(rows / max_held_out))


def stratified_training_mask(labels: Array, order: Array, fraction: float) -> Array:
    """Each class trains on two rows at least, and tests on one if it has a third."""
    is_train = np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        class_rows = order[labels[order] == label]
        count = int(fraction * len(class_rows) + 0.5)
        is_train[class_rows[: max(min(count, len(class_rows) - 1), 2)]] = True
    return is_train


def grouped_training_mask(groups: Array, order: Array, fraction: float) -> Array:
    """Whole groups, in the `order` of their numbers, up to about this fraction of the rows."""
    if len(order) < 2:
        raise InputError("`group` has one value only, so no group is left to test on.")
    totals = np.bincount(groups)[order].cumsum()[:-1]
    count = np.abs(totals - fraction * len(groups)).argmin() + 1
    return np.isin(groups, order[:count])


def fold_training_mask(labels: Array, order: Array, folds: int, fold: int) -> Array:
    """All rows but those of one stratified fold."""
    if folds > len(labels):
        raise InputError(f"{len(labels)} rows are too few for {folds} folds. Lower `splits`.")
    return assign_folds(order, folds, labels) != fold


def group_fold_training_mask(labels: Array, groups: Array, folds: int, fold: int) -> Array:
    """Folds of whole groups, with the classes as even as the groups allow."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # Slow to import.

    count = groups.max() + 1
    if count < folds:
        raise InputError(f"`group` has {count} values, too few for {folds} folds. Lower `splits`.")
    # The stratified search is slow on very many groups, and chance evens those out anyway.
    can_stratify = labels.any() and count <= 5000 and np.bincount(labels).max() >= folds
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splitter = StratifiedGroupKFold(folds) if can_stratify else GroupKFold(folds)
        tests = [test for _, test in splitter.split(labels, labels, groups)]
        if not all(map(len, tests)):
            tests = [test for _, test in GroupKFold(folds).split(labels, labels, groups)]
    return ~np.isin(np.arange(len(labels)), tests[fold])


def subsampled_mask(count: int, is_train: Array, labels: Array, order: Array) -> Array:
    """A stratified part of the training rows, of `count` rows or, for tiny classes, a few more."""
    rows = order[is_train[order]]
    if len(rows) <= count:
        return is_train
    rows = rows[np.argsort(labels[rows], kind="stable")]
    kept = np.zeros(len(labels), bool)
    kept[rows[np.arange(count) * len(rows) // count]] = True
    for label in np.flatnonzero(np.bincount(labels, kept) < 2):
        kept[rows[labels[rows] == label][:2]] = True
    return kept


def part_training_mask(
    labels: Array, groups: Array | None, order: Array, parts: int, part: int
) -> Array:
    """A fold as in `fold_training_mask`, or of whole groups, that leaves each class two training rows."""
    if groups is None:
        is_train = fold_training_mask(labels, order, parts, part)
    else:
        numbers = np.unique(groups, return_inverse=True)[1]
        firsts = np.unique(numbers[order], return_index=True)[1]
        is_train = assign_folds(firsts.argsort(), parts)[numbers] != part
    return is_train | (np.bincount(labels, is_train) < 2)[labels]


def is_single_holdout(is_train: Array) -> bool:
    """Whether a table is so large that a model can do without the rows that this mask leaves."""
    return bool(len(is_train) >= LARGE_ROWS and np.mean(~is_train) <= 1.5 / PARTS)


def validation_training_masks(labels: Array, groups: Array | None, order: Array) -> list[Array]:
    """A mask for each held-out check: one of a large table, and up to five of a small one."""
    count = len(labels)
    parts = min(fold_count(count, PARTS, MAX_HELD_ROWS), count)
    masks = [part_training_mask(labels, groups, order, parts, 0)]
    # Groups can make the part too large to do without.
    if not is_single_holdout(masks[0]):
        used = int(np.clip(ceil(ENOUGH_ROWS * FOLDS / count), 2, FOLDS))
        masks = [part_training_mask(labels, groups, order, FOLDS, part) for part in range(used)]
    return [is_train for is_train in masks if not is_train.all()]
