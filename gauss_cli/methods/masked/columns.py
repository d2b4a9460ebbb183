"""Chooses the bins of each of the network's columns."""

import numpy as np

from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import ROWS_PER_BIN, Bins, category_bins, number_bins
from gauss_cli.methods.masked.calendar import WEEKDAY
from gauss_cli.methods.masked.structure import Structure

# The number of bins per column. All columns of a wide table share ALL_BINS.
MIN_BINS = 8
MAX_BINS = 64
MAX_CATEGORY_BINS = 200
ALL_BINS = 4000
TREE_ROWS = 20_000
TREE_LEAVES = 16
TREE_LEAF_ROWS = 5
TREE_GAIN = 0.01


def columns_of(rows: TypedRows, structure: Structure, bins: int | None) -> tuple[Bins, ...]:
    """The bins of each table column, and then of each derived column, from shuffled rows.

    A numeric column gets about `bins` bins.
    """
    count, d = rows.cells.shape
    bins = bins or int(np.clip(min(count / ROWS_PER_BIN, ALL_BINS / d), MIN_BINS, MAX_BINS))
    category_count = max(sum(rows.is_category), 1)
    most_categories = int(np.clip(ALL_BINS / category_count, MIN_BINS, MAX_CATEGORY_BINS))
    thresholds = _thresholds(rows, rows.cells[:TREE_ROWS])
    columns = []
    for j, (values, decimals) in enumerate(zip(rows.cells.T, rows.decimals, strict=True)):
        if rows.is_category[j]:
            # Every class needs a probability of its own.
            is_label = rows.has_outcome and j == d - 1
            columns.append(category_bins(values, count if is_label else most_categories))
        else:
            columns.append(number_bins(values, decimals, bins, thresholds[j], rows.units.get(j, 0)))
    for part in structure.parts:
        values = part.of(rows.cells)
        if part.name == WEEKDAY:
            columns.append(category_bins(values, most_categories))
        else:
            columns.append(number_bins(values, 0, bins, np.zeros(0)))
    for relation in structure.remainders:
        columns.append(number_bins(relation.of(rows.cells), relation.decimals, bins, np.zeros(0)))
    return tuple(columns)


def _thresholds(training: TypedRows, rows: Array) -> list[Array]:
    """The split points, per column, of a small decision tree for the label or target.

    They become bin edges, since a jump inside a bin could not be modelled.
    """
    if not training.has_outcome:
        return [np.zeros(0)] * rows.shape[1]
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # Slow to import.

    # The trees work in float32, so they get ranks, which never overflow.
    sorted_rows = np.sort(rows, axis=0)
    ranks = np.column_stack(
        [np.searchsorted(s, v) for s, v in zip(sorted_rows.T, rows.T, strict=True)]
    )
    kind = DecisionTreeClassifier if training.is_category[-1] else DecisionTreeRegressor
    tree = kind(max_leaf_nodes=TREE_LEAVES, min_samples_leaf=TREE_LEAF_ROWS, random_state=0)
    nodes = tree.fit(np.where(np.isnan(rows), np.nan, ranks)[:, :-1], ranks[:, -1]).tree_
    impurities = nodes.impurity * nodes.n_node_samples
    gains = impurities - impurities[nodes.children_left] - impurities[nodes.children_right]
    is_split = (
        (nodes.children_left >= 0)
        & (gains >= TREE_GAIN * impurities[0])
        & np.isfinite(nodes.threshold)
    )
    return [
        values[nodes.threshold[is_split & (nodes.feature == j)].astype(int)]
        for j, values in enumerate(sorted_rows.T)
    ]
