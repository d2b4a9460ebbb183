"""Fitting `masked`: its bins, the order of its columns, and its sizes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.limits import TYPED_COLUMNS
from gauss_cli.core.models.protocols import Trained, TypedRows
from gauss_cli.core.numerics import Array, shuffled, thinned
from gauss_cli.methods.masked.bins import ROWS_PER_BIN, Bins, category_bins, number_bins
from gauss_cli.methods.masked.conditionals import exclusions
from gauss_cli.methods.masked.model import Masked
from gauss_cli.methods.masked.network import Layout
from gauss_cli.methods.masked.spec import MaskedOptions
from gauss_cli.methods.masked.training import (
    MAX_HELD_ROWS,
    Exercises,
    Schedule,
    train_on_all,
    train_until_best,
)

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
RATES = (1.5e-3, 5e-3)
DROPOUTS = (0.3, 0.1)
DECAYS = (1.0, 0.1)
WIDE_ROWS = 4000
# The most steps go from the first number to the second, by the rows. Work is steps times weights.
STEPS = (1200, 3000)
ROWS_A_STEP = 5
MAX_WORK = 2_000_000_000


def fit(training: TypedRows, rng: np.random.Generator, options: MaskedOptions) -> Trained:
    """Train on (N, d) cells. The result doesn't depend on the order of the rows.

    Its `choices` are the steps for each row at which the folds of the checks did best.
    """
    count, d = training.cells.shape
    if count < MIN_ROWS or d > TYPED_COLUMNS:
        raise UnsuitableError(
            f"masked takes {MIN_ROWS} rows or more and {TYPED_COLUMNS} columns at most, not "
            f"{count:,} of {d:,}. For a wider table, drop columns or choose the model coupling."
        )
    rows = shuffled(list(training.cells.T), rng)
    columns = _columns(training, training.cells[rows[:TREE_ROWS]], options)
    rows = rows[: MAX_INPUTS // sum(column.inputs.shape[1] for column in columns)]
    spare = training.cells[:0] if training.spare is None else training.spare
    judges = thinned(spare[np.lexsort(spare.T)], MAX_HELD_ROWS)
    bins = _binned(np.vstack([training.cells[rows], judges]), columns)
    feature_count = d - training.has_answer
    bin_counts = [column.gap for column in columns[:feature_count]]
    order = np.r_[np.argsort(bin_counts, kind="stable"), feature_count:d]

    exercises = Exercises(columns, bins, order, training.has_answer)
    schedule = _schedule(count, columns, options)
    earlier = training.choices or []
    if earlier and not len(spare):
        # The rows are passed through as often as the folds' were at their best.
        steps = min(round(count * float(np.mean(earlier))), schedule.steps)
        networks, steps = train_on_all(exercises, replace(schedule, steps=steps), rng)
    else:
        networks, steps = train_until_best(exercises, len(judges), schedule, rng)
    most_rows = 20_000_000 // d**2 + 1000
    seed = int(rng.integers(2**63))
    excluded = exclusions(columns, thinned(bins[: len(rows)], most_rows))
    model = Masked(tuple(columns), networks, excluded, order, feature_count, seed)
    summary: dict[str, float] = {"steps": steps, "networks": len(networks)}
    if not len(spare):
        return Trained(model, summary=summary)
    # The map must give back the spare rows too, with any category that only they have.
    pairs = zip(columns, training.cells.T, spare.T, strict=True)
    wider = tuple(column.spanning(np.r_[own, more]) for column, own, more in pairs)
    excluded = exclusions(
        columns, thinned(np.vstack([bins[: len(rows)], _binned(spare, wider)]), most_rows)
    )
    whole = replace(model, columns=wider, excluded=excluded)
    return Trained(whole, summary=summary, choices=[*earlier, steps / count], blind=model)


def _schedule(count: int, columns: Sequence[Bins], options: MaskedOptions) -> Schedule:
    size = np.log(count), np.log(REGULARIZED_ROWS)
    rate, dropout, decay = (
        float(np.exp(np.interp(*size, np.log(ends)))) for ends in (RATES, DROPOUTS, DECAYS)
    )
    width = options.width or (256 if count >= WIDE_ROWS else 128)
    most_steps = min(
        int(np.clip(count // ROWS_A_STEP, *STEPS)), MAX_WORK // Layout(columns, width).size
    )
    return Schedule(width, options.steps or most_steps, rate, dropout, decay)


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
