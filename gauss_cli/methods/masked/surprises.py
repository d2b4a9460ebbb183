"""Per-cell anomaly scores: how unlikely each cell is, given the rest of its row."""

import numpy as np
from scipy.special import entr

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN
from gauss_cli.methods.masked.calendar import SEASON, CalendarPart
from gauss_cli.methods.masked.imputation import choose_values
from gauss_cli.methods.masked.partial_rows import PartialRows
from gauss_cli.methods.masked.relations import Relation
from gauss_cli.methods.masked.structure import Structure

# A later time is blamed only for a weekday or an hour that is this surprising, in nats.
MIN_CALENDAR_SURPRISE = 3.0

# The scores (N,) of calendar features and relations, which are blamed on their source columns.
Shared = list[tuple[CalendarPart | Relation, Array]]


def surprises_of(partial: PartialRows, count: int, order_cost: float) -> tuple[Array, Array]:
    """The anomaly scores (N, count) of the first `count` columns, and their most likely values.

    A cell scores log π − log P(bin | the rest of its row), plus its novelty. An unlikely residual
    or calendar feature, or a violated order, is attributed to its source column with the highest
    score.
    """
    cells = partial.cells.copy()
    surprises = np.full(cells.shape, -np.inf)
    expected = np.empty(cells.shape)
    shared: Shared = [
        (order, np.where(order.is_violated(cells), order_cost, -np.inf))
        for order in partial.structure.orders
    ]
    for j, column in enumerate(partial.columns[:count]):
        known = partial.bins[j].copy()
        partial.update(j, True, np.nan, HIDDEN)
        log_priors = np.log(column.value_probabilities[known])
        surprises[:, j] = _surprise(partial, j, cells[:, j], log_priors)
        expected[:, j] = choose_values(partial, j, True, None)
        for place, derived in partial.derived.items():
            if derived.source_columns[0] == j:
                baseline = -entr(partial.columns[place].probabilities).sum()
                shared.append((derived, _surprise(partial, place, derived.of(cells), baseline)))
        partial.show(j, cells[:, j], known)

    _excuse_later_rows(partial.structure, cells, surprises, shared)

    rows = np.arange(len(cells))
    blamed = surprises.copy()
    for derived, sizes in shared:
        worst = np.array(derived.source_columns)[
            surprises[:, derived.source_columns].argmax(axis=1)
        ]
        blamed[rows, worst] = np.maximum(blamed[rows, worst], sizes)
    return blamed[:, :count], expected[:, :count]


def _excuse_later_rows(
    structure: Structure, cells: Array, surprises: Array, shared: Shared
) -> None:
    """Judge later rows given their times, which like any trend must leave the training range."""
    are_later = structure.are_later(cells)
    for derived, sizes in shared:
        if isinstance(derived, CalendarPart):
            is_usual = (sizes < MIN_CALENDAR_SURPRISE) | (derived.name == SEASON)
            sizes[are_later[:, derived.column] & is_usual] = -np.inf
    for relation in structure.remainders:
        j = relation.dependent
        follows_time = are_later[:, relation.columns[1:]].any(axis=1)
        surprises[follows_time & ~np.isnan(cells[:, j]), j] = 0
    # Just below the row's other cells, so that it is named only if it stands alone.
    others = np.where(are_later | np.isnan(cells), 0, surprises).min(axis=1, keepdims=True)
    np.copyto(surprises, others - 1, where=are_later)


def _surprise(partial: PartialRows, place: int, values: Array, baseline: Array | float) -> Array:
    """`baseline` − log P(bin | observed cells) + novelty, (N,). A missing value scores −∞."""
    column = partial.columns[place]
    bins = column.observed_bins(values)
    probabilities = partial.evidence.probabilities(place, with_missing=False)
    ratios = np.where(
        bins == HIDDEN, 0, baseline - np.log(probabilities[np.arange(len(bins)), bins])
    )
    return np.where(np.isnan(values), -np.inf, ratios + column.novelty(np.nan_to_num(values)))
