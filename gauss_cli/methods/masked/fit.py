"""Fits `masked`: chooses the folds, the order of the columns and the network's size."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.limits import TYPED_COLUMNS
from gauss_cli.core.models.protocols import Trained, TypedRows
from gauss_cli.core.numerics import Array, shuffled
from gauss_cli.core.numerics.splits import validation_training_masks
from gauss_cli.methods.masked.bins import Bins
from gauss_cli.methods.masked.columns import columns_of
from gauss_cli.methods.masked.conditionals import exclusions
from gauss_cli.methods.masked.hindcast import for_later_rows
from gauss_cli.methods.masked.model import Masked
from gauss_cli.methods.masked.network import Layout
from gauss_cli.methods.masked.spec import MaskedOptions
from gauss_cli.methods.masked.structure import Structure
from gauss_cli.methods.masked.timeline import find_time_columns
from gauss_cli.methods.masked.training import MaskedBatches, NetworkFold, Schedule, train_until_best

MIN_ROWS = 5
# The networks are trained on at most this many input values: rows times features.
MAX_INPUTS = 50_000_000
# A column whose rounding step is below this fraction of its size is treated as continuous.
FINEST_STEP = 1e-10
# Between these row counts, the rate, dropout and weight decay go from the first to the second.
REGULARIZED_ROWS = (300, 3000)
RATES = (2.5e-3, 7e-3)
DROPOUTS = (0.25, 0.1)
DECAYS = (1.0, 0.1)
# The width, batch size and number of steps, by the smallest row count that they apply to.
SIZES = {0: (64, 128, 600), 1000: (128, 256, 1200), 4000: (256, 256, 1200)}
# A long table may take more steps. Work is steps times weights.
MAX_STEPS = 3000
ROWS_A_STEP = 5
MAX_WORK = 2_000_000_000


def fit(training: TypedRows, rng: np.random.Generator, options: MaskedOptions) -> Trained:
    """Train an ensemble with one network per fold. The order of the rows has no effect."""
    count, d = training.cells.shape
    if count < MIN_ROWS or d > TYPED_COLUMNS:
        raise UnsuitableError(
            f"masked needs at least {MIN_ROWS} rows and at most {TYPED_COLUMNS} columns, but the "
            f"table has {count:,} rows and {d:,} columns. For a wider table, drop columns or "
            "choose the model coupling."
        )
    shuffle = shuffled([*training.cells.T, *training.folds], rng)
    masks = training.folds or validation_training_masks(np.zeros(count, int), None, shuffle)
    rows = _without_tiny_steps(replace(training, cells=training.cells[shuffle]))
    structure = Structure.fit(rows, find_time_columns(training))
    columns = columns_of(rows, structure, options.bins)
    used = rows.cells[: MAX_INPUTS // sum(column.inputs.shape[1] for column in columns)]
    bins = _binned(structure.extended(used), columns)
    feature_count = d - rows.has_outcome
    # Dates come first, so that the other cells follow their calendar.
    preferred = sorted(
        range(feature_count), key=lambda j: (j not in rows.units, columns[j].missing_bin)
    )
    order = np.array([*structure.in_order(preferred), *range(feature_count, d)])

    folds = [_fold(columns, structure, rows, is_train[shuffle], len(used)) for is_train in masks]
    outcome_columns = _with_derived(range(feature_count, d), structure, d)
    batches = MaskedBatches(
        columns, bins, np.array(_with_derived(order, structure, d)), outcome_columns
    )
    networks, steps = train_until_best(batches, folds, _schedule(count, columns, options), rng)
    seed = int(rng.integers(2**63))
    excluded = exclusions(columns, bins)
    model = Masked(columns, networks, excluded, order, feature_count, seed, structure=structure)
    fold_models = tuple(
        replace(
            model,
            columns=fold.columns,
            networks=(network,),
            excluded=exclusions(columns, bins[fold.rows]),
            structure=fold.structure,
        )
        for fold, network in zip(folds, networks, strict=True)
    )
    if structure.times:
        held = [(part, used[fold.held]) for part, fold in zip(fold_models, folds, strict=True)]
        model = for_later_rows(model, held, rows.has_outcome and not rows.is_category[-1])
    return Trained(
        model, summary={"steps": steps, "networks": len(networks)}, fold_models=fold_models
    )


def _without_tiny_steps(rows: TypedRows) -> TypedRows:
    sizes = np.fmax.reduce(np.abs(rows.cells), axis=0)
    decimals = [
        None if count is None or 10.0**-count < FINEST_STEP * size else count
        for count, size in zip(rows.decimals, sizes, strict=True)
    ]
    return replace(rows, decimals=decimals)


def _fold(
    columns: Sequence[Bins], structure: Structure, rows: TypedRows, is_train: Array, used: int
) -> NetworkFold:
    """The fold for an (N,) training mask. The networks see only the first `used` rows."""
    refitted = structure.refitted(replace(rows, cells=rows.cells[is_train]))
    values = refitted.extended(rows.cells[is_train])
    counted = tuple(column.refitted(values[:, j]) for j, column in enumerate(columns))
    return NetworkFold(
        counted, refitted, np.flatnonzero(is_train[:used]), np.flatnonzero(~is_train[:used])
    )


def _with_derived(order: Iterable[int], structure: Structure, d: int) -> list[int]:
    """Insert the derived columns into an order of the d table columns.

    A residual comes before its dependent column, and calendar features come after their date.
    """
    places = []
    for j in order:
        places += [k for k, relation in structure.indexed_residuals(d) if relation.dependent == j]
        places += [j, *(k for k, part in enumerate(structure.parts, d) if part.column == j)]
    return places


def _schedule(count: int, columns: Sequence[Bins], options: MaskedOptions) -> Schedule:
    size = np.log(count), np.log(REGULARIZED_ROWS)
    rate, dropout, decay = (
        float(np.exp(np.interp(*size, np.log(ends)))) for ends in (RATES, DROPOUTS, DECAYS)
    )
    default_width, batch, steps = SIZES[max(rows for rows in SIZES if rows <= count)]
    width = options.width or default_width
    max_steps = min(
        int(np.clip(count // ROWS_A_STEP, steps, MAX_STEPS)),
        MAX_WORK // Layout(columns, width).size,
    )
    return Schedule(width, options.steps or max_steps, rate, dropout, decay, batch)


def _binned(cells: Array, columns: Sequence[Bins]) -> Array:
    return np.column_stack(
        [column.of(values) for column, values in zip(columns, cells.T, strict=True)]
    )
