"""Fitting `masked`: its bins, the order of its columns, and its sizes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.limits import TYPED_COLUMNS
from gauss_cli.core.models.protocols import Trained, TypedRows
from gauss_cli.core.numerics import Array, shuffled
from gauss_cli.core.numerics.splits import outside_checks
from gauss_cli.methods.masked.bins import ROWS_PER_BIN, Bins, category_bins, number_bins
from gauss_cli.methods.masked.conditionals import exclusions
from gauss_cli.methods.masked.model import Masked
from gauss_cli.methods.masked.network import Layout
from gauss_cli.methods.masked.spec import MaskedOptions
from gauss_cli.methods.masked.training import Exercises, Fold, Schedule, train_until_best

MIN_ROWS = 5
# A wide table's columns share this many bins.
MIN_BINS = 8
MAX_BINS = 64
MAX_CATEGORY_BINS = 200
ALL_BINS = 4000
# The networks are trained on as many rows as this many inputs allow.
MAX_INPUTS = 50_000_000
# A value on a finer step than this share of its size is taken for continuous.
FINEST_STEP = 1e-10
TREE_ROWS = 20_000
TREE_LEAVES = 16
TREE_LEAF_ROWS = 5
TREE_GAIN = 0.01
# The rate, the dropout and the weight decay go from the first values to the second between these.
REGULARIZED_ROWS = (300, 3000)
RATES = (3e-3, 7e-3)
DROPOUTS = (0.2, 0.03)
DECAYS = (1.0, 0.05)
# The width doubles at each of these numbers of rows. A batch is twice as large, up to its most.
LEAST_WIDTH = 64
WIDER_ROWS = (1000, 4000)
MAX_BATCH = 256
# The most steps go from the first number to the second, by the rows. Work is steps times weights.
STEPS = (1200, 3000)
ROWS_A_STEP = 5
MAX_WORK = 2_000_000_000


def fit(training: TypedRows, rng: np.random.Generator, options: MaskedOptions) -> Trained:
    """Train a network for each fold of (N, d) cells. The order of the rows changes nothing."""
    count, d = training.cells.shape
    if count < MIN_ROWS or d > TYPED_COLUMNS:
        raise UnsuitableError(
            f"masked takes {MIN_ROWS} rows or more and {TYPED_COLUMNS} columns at most, not "
            f"{count:,} of {d:,}. For a wider table, drop columns or choose the model coupling."
        )
    rows = shuffled([*training.cells.T, *training.folds], rng)
    masks = training.folds or outside_checks(np.zeros(count, int), None, rows)
    columns = _columns(training, training.cells[rows[:TREE_ROWS]], options)
    rows = rows[: MAX_INPUTS // sum(column.inputs.shape[1] for column in columns)]
    bins = _binned(training.cells[rows], columns)
    feature_count = d - training.has_answer
    bin_counts = [column.gap for column in columns[:feature_count]]
    order = np.r_[np.argsort(bin_counts, kind="stable"), feature_count:d]

    folds = [_fold(columns, training.cells, trains, rows) for trains in masks]
    exercises = Exercises(columns, bins, order, training.has_answer)
    networks, steps = train_until_best(exercises, folds, _schedule(count, columns, options), rng)
    seed = int(rng.integers(2**63))
    model = Masked(tuple(columns), networks, exclusions(columns, bins), order, feature_count, seed)
    parts = tuple(
        replace(
            model,
            columns=fold.columns,
            networks=(network,),
            excluded=exclusions(columns, bins[fold.rows]),
        )
        for fold, network in zip(folds, networks, strict=True)
    )
    return Trained(model, summary={"steps": steps, "networks": len(networks)}, parts=parts)


def _fold(columns: Sequence[Bins], cells: Array, trains: Array, used: Array) -> Fold:
    """The fold of an (N,) mask of the cells' rows. Its rows are places among the `used` ones."""
    own = tuple(column.counting(cells[trains, j]) for j, column in enumerate(columns))
    return Fold(own, np.flatnonzero(trains[used]), np.flatnonzero(~trains[used]))


def _schedule(count: int, columns: Sequence[Bins], options: MaskedOptions) -> Schedule:
    size = np.log(count), np.log(REGULARIZED_ROWS)
    rate, dropout, decay = (
        float(np.exp(np.interp(*size, np.log(ends)))) for ends in (RATES, DROPOUTS, DECAYS)
    )
    usual_width = LEAST_WIDTH * 2 ** sum(count >= rows for rows in WIDER_ROWS)
    width = options.width or usual_width
    batch = min(2 * usual_width, MAX_BATCH)
    most_steps = min(
        int(np.clip(count // ROWS_A_STEP, *STEPS)), MAX_WORK // Layout(columns, width).size
    )
    return Schedule(width, options.steps or most_steps, rate, dropout, decay, batch)


def _binned(cells: Array, columns: Sequence[Bins]) -> Array:
    return np.column_stack([column.of(own) for column, own in zip(columns, cells.T, strict=True)])


def _columns(training: TypedRows, some_rows: Array, options: MaskedOptions) -> list[Bins]:
    count, d = training.cells.shape
    bins = options.bins or int(np.clip(min(count / ROWS_PER_BIN, ALL_BINS / d), MIN_BINS, MAX_BINS))
    category_count = max(sum(training.is_category), 1)
    most_categories = int(np.clip(ALL_BINS / category_count, MIN_BINS, MAX_CATEGORY_BINS))
    thresholds = _thresholds(training, some_rows)
    columns = []
    for j, (values, decimals) in enumerate(zip(training.cells.T, training.decimals, strict=True)):
        if training.is_category[j]:
            # Every class needs a probability of its own.
            is_label = training.has_answer and j == d - 1
            columns.append(category_bins(values, count if is_label else most_categories))
            continue
        if decimals is not None and 10.0**-decimals < FINEST_STEP * np.fmax.reduce(np.abs(values)):
            decimals = None
        columns.append(number_bins(values, decimals, bins, thresholds[j]))
    return columns


def _thresholds(training: TypedRows, rows: Array) -> list[Array]:
    """Where a small tree for the answer splits each column. Such a step would fall inside a bin."""
    if not training.has_answer:
        return [np.zeros(0)] * rows.shape[1]
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # Slow to import.

    # The trees work in float32, which ranks never overflow.
    sorted_rows = np.sort(rows, axis=0)
    ranks = np.column_stack(
        [np.searchsorted(s, v) for s, v in zip(sorted_rows.T, rows.T, strict=True)]
    )
    kind = DecisionTreeClassifier if training.is_category[-1] else DecisionTreeRegressor
    tree = kind(max_leaf_nodes=TREE_LEAVES, min_samples_leaf=TREE_LEAF_ROWS, random_state=0)
    nodes = tree.fit(np.where(np.isnan(rows), np.nan, ranks)[:, :-1], ranks[:, -1]).tree_
    masses = nodes.impurity * nodes.n_node_samples
    gains = masses - masses[nodes.children_left] - masses[nodes.children_right]
    is_split = (
        (nodes.children_left >= 0) & (gains >= TREE_GAIN * masses[0]) & np.isfinite(nodes.threshold)
    )
    return [
        values[nodes.threshold[is_split & (nodes.feature == j)].astype(int)]
        for j, values in enumerate(sorted_rows.T)
    ]
