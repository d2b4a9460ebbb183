"""Train/test splits and cross-validation folds.

An `order` is a permutation of the row indices, usually random. Most functions return an (N,)
boolean mask of the training rows.
"""

import warnings
from math import ceil

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array

LARGE_ROWS = 5000
# On a small table, folds are fitted until ENOUGH_ROWS rows have been held out.
FOLDS = 5
ENOUGH_ROWS = 1500
# A large table holds out 1 / PARTS of its rows once, but at most MAX_HELD_ROWS.
PARTS = 10
MAX_HELD_ROWS = 5000


def assign_folds(order: Array, count: int, labels: Array | None = None) -> Array:
    """Each row's fold index, (N,). Rows are assigned in rotation, stratified by any labels."""
    if labels is not None:
        order = order[np.argsort(labels[order], kind="stable")]
    folds = np.empty(len(order), int)
    folds[order] = np.arange(len(order)) % count
    return folds


def fold_count(rows: int, min_folds: int, max_held_out: int) -> int:
    """The number of folds: `min_folds`, or more if a fold would exceed `max_held_out` rows."""
    return max(min_folds, ceil(rows / max_held_out))


def stratified_training_mask(labels: Array, order: Array, fraction: float) -> Array:
    """A stratified split. Each class gets two training rows at least, and a test row if it can."""
    is_train = np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        class_rows = order[labels[order] == label]
        count = int(fraction * len(class_rows) + 0.5)
        is_train[class_rows[: max(min(count, len(class_rows) - 1), 2)]] = True
    return is_train


def grouped_training_mask(groups: Array, order: Array, fraction: float) -> Array:
    """A split that trains on whole groups, taken in `order`, up to about `fraction` of the rows."""
    if len(order) < 2:
        raise InputError("`group` has one value only, so no group is left to test on.")
    totals = np.bincount(groups)[order].cumsum()[:-1]
    count = np.abs(totals - fraction * len(groups)).argmin() + 1
    return np.isin(groups, order[:count])


def fold_training_mask(labels: Array, order: Array, folds: int, fold: int) -> Array:
    """The training mask of one fold of stratified cross-validation."""
    if folds > len(labels):
        raise InputError(f"{len(labels)} rows are too few for {folds} folds. Lower `splits`.")
    return assign_folds(order, folds, labels) != fold


def group_fold_training_mask(labels: Array, groups: Array, folds: int, fold: int) -> Array:
    """The training mask of one fold of grouped cross-validation, stratified where possible."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # Slow to import.

    count = groups.max() + 1
    if count < folds:
        raise InputError(f"`group` has {count} values, too few for {folds} folds. Lower `splits`.")
    # Stratifying is slow with very many groups, and random assignment balances those anyway.
    can_stratify = labels.any() and count <= 5000 and np.bincount(labels).max() >= folds
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splitter = StratifiedGroupKFold(folds) if can_stratify else GroupKFold(folds)
        tests = [test for _, test in splitter.split(labels, labels, groups)]
        if not all(map(len, tests)):
            tests = [test for _, test in GroupKFold(folds).split(labels, labels, groups)]
    return ~np.isin(np.arange(len(labels)), tests[fold])


def subsampled_mask(count: int, is_train: Array, labels: Array, order: Array) -> Array:
    """A stratified subsample of `count` training rows, or a few more to keep tiny classes."""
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
    """The training mask of one stratified or grouped fold, with two rows of each class at least."""
    if groups is None:
        is_train = fold_training_mask(labels, order, parts, part)
    else:
        numbers = np.unique(groups, return_inverse=True)[1]
        firsts = np.unique(numbers[order], return_index=True)[1]
        is_train = assign_folds(firsts.argsort(), parts)[numbers] != part
    return is_train | (np.bincount(labels, is_train) < 2)[labels]


def is_single_holdout(is_train: Array) -> bool:
    """Whether the table is so large that the model needs no refit with the held-out rows."""
    return bool(len(is_train) >= LARGE_ROWS and np.mean(~is_train) <= 1.5 / PARTS)


def validation_training_masks(labels: Array, groups: Array | None, order: Array) -> list[Array]:
    """Training masks for validating a fit: one for a large table, up to five for a small one."""
    count = len(labels)
    parts = min(fold_count(count, PARTS, MAX_HELD_ROWS), count)
    masks = [part_training_mask(labels, groups, order, parts, 0)]
    # Large groups can make the held-out part too big to leave out of the final model.
    if not is_single_holdout(masks[0]):
        used = int(np.clip(ceil(ENOUGH_ROWS * FOLDS / count), 2, FOLDS))
        masks = [part_training_mask(labels, groups, order, FOLDS, part) for part in range(used)]
    return [is_train for is_train in masks if not is_train.all()]
