"""Fitting `masked`: its folds, the order of its columns, and its sizes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.limits import TYPED_COLUMNS
from gauss_cli.core.models.protocols import Trained, TypedRows
from gauss_cli.core.numerics import Array, shuffled
from gauss_cli.core.numerics.splits import outside_checks
from gauss_cli.methods.masked.bins import Bins
from gauss_cli.methods.masked.columns import columns_of
from gauss_cli.methods.masked.conditionals import exclusions
from gauss_cli.methods.masked.model import Masked
from gauss_cli.methods.masked.network import Layout
from gauss_cli.methods.masked.spec import MaskedOptions
from gauss_cli.methods.masked.structure import Structure
from gauss_cli.methods.masked.training import Exercises, Fold, Schedule, train_until_best

MIN_ROWS = 5
# The networks are trained on as many rows as this many inputs allow.
MAX_INPUTS = 50_000_000
# A value on a finer step than this share of its size is taken for continuous.
FINEST_STEP = 1e-10
# The rate, the dropout and the weight decay go from the first values to the second between these.
REGULARIZED_ROWS = (300, 3000)
RATES = (1.5e-3, 7e-3)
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
    shuffle = shuffled([*training.cells.T, *training.folds], rng)
    masks = training.folds or outside_checks(np.zeros(count, int), None, shuffle)
    rows = _without_tiny_steps(replace(training, cells=training.cells[shuffle]))
    structure = Structure.fit(rows)
    columns = columns_of(rows, structure, options.bins)
    used = rows.cells[: MAX_INPUTS // sum(column.inputs.shape[1] for column in columns)]
    bins = _binned(structure.extended(used), columns)
    feature_count = d - rows.has_answer
    # Dates come first, so that the other cells follow their calendar.
    preferred = sorted(range(feature_count), key=lambda j: (j not in rows.units, columns[j].gap))
    order = np.array([*structure.in_order(preferred), *range(feature_count, d)])

    folds = [_fold(columns, structure, rows, trains[shuffle], len(used)) for trains in masks]
    answers = _with_derived(range(feature_count, d), structure, d)
    exercises = Exercises(columns, bins, np.array(_with_derived(order, structure, d)), answers)
    networks, steps = train_until_best(exercises, folds, _schedule(count, columns, options), rng)
    seed = int(rng.integers(2**63))
    excluded = exclusions(columns, bins)
    model = Masked(columns, networks, excluded, order, feature_count, seed, structure=structure)
    parts = tuple(
        replace(
            model,
            columns=fold.columns,
            networks=(network,),
            excluded=exclusions(columns, bins[fold.rows]),
            structure=fold.structure,
        )
        for fold, network in zip(folds, networks, strict=True)
    )
    return Trained(model, summary={"steps": steps, "networks": len(networks)}, parts=parts)


def _without_tiny_steps(rows: TypedRows) -> TypedRows:
    sizes = np.fmax.reduce(np.abs(rows.cells), axis=0)
    decimals = [
        None if own is None or 10.0**-own < FINEST_STEP * size else own
        for own, size in zip(rows.decimals, sizes, strict=True)
    ]
    return replace(rows, decimals=decimals)


def _fold(
    columns: Sequence[Bins], structure: Structure, rows: TypedRows, trains: Array, used: int
) -> Fold:
    """The fold of an (N,) mask of the rows, of which the networks see the first `used`."""
    own = structure.refitted(replace(rows, cells=rows.cells[trains]))
    values = own.extended(rows.cells[trains])
    counted = tuple(column.counting(values[:, j]) for j, column in enumerate(columns))
    return Fold(counted, own, np.flatnonzero(trains[:used]), np.flatnonzero(~trains[:used]))


def _with_derived(order: Iterable[int], structure: Structure, d: int) -> list[int]:
    """The network's columns for some of the d cells: each after its remainder, before its parts."""
    first = d + len(structure.parts)
    places = []
    for j in order:
        places += [k for k, own in enumerate(structure.remainders, first) if own.owner == j]
        places += [j, *(k for k, part in enumerate(structure.parts, d) if part.column == j)]
    return places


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
