"""Per-cell anomaly scores: how unlikely each cell is, given the rest of its row."""

import numpy as np
from scipy.special import entr

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN
from gauss_cli.methods.masked.calendar import CalendarPart
from gauss_cli.methods.masked.imputation import choose_values
from gauss_cli.methods.masked.partial_rows import PartialRows
from gauss_cli.methods.masked.relations import Relation


def surprises_of(partial: PartialRows, count: int, order_cost: float) -> tuple[Array, Array]:
    """The anomaly scores (N, count) of the first `count` columns, and their most likely values.

    A cell scores log π − log P(bin | the rest of its row), plus its novelty. An unlikely residual
    or calendar feature, or a violated order, is attributed to its source column with the highest
    score.
    """
    cells = partial.cells.copy()
    surprises = np.full(cells.shape, -np.inf)
    expected = np.empty(cells.shape)
    shared: list[tuple[CalendarPart | Relation, Array]] = [
        (order, np.where(order.is_violated(cells), order_cost, -np.inf))
        for order in partial.structure.orders
    ]
    for j, column in enumerate(partial.columns[:count]):
        known = partial.evidence.bins[j].copy()
        partial.update(j, True, np.nan, HIDDEN)
        prior = column.probabilities[:-1] / column.probabilities[:-1].sum()
        surprises[:, j] = _surprise(partial, j, cells[:, j], np.log(prior[known]))
        expected[:, j] = choose_values(partial, j, True, None)
        for place, derived in partial.derived.items():
            if derived.source_columns[0] == j:
                baseline = -entr(partial.columns[place].probabilities).sum()
                shared.append((derived, _surprise(partial, place, derived.of(cells), baseline)))
        partial.show(j, cells[:, j], known)

    rows = np.arange(len(cells))
    blamed = surprises.copy()
    for derived, sizes in shared:
        worst = np.array(derived.source_columns)[
            surprises[:, derived.source_columns].argmax(axis=1)
        ]
        blamed[rows, worst] = np.maximum(blamed[rows, worst], sizes)
    return blamed[:, :count], expected[:, :count]


def _surprise(partial: PartialRows, place: int, values: Array, baseline: Array | float) -> Array:
    """`baseline` − log P(bin | observed cells) + novelty, (N,). A missing value scores −∞."""
    column = partial.columns[place]
    bins = column.observed_bins(values)
    probabilities = partial.evidence.probabilities(place, with_missing=False)
    ratios = np.where(
        bins == HIDDEN, 0, baseline - np.log(probabilities[np.arange(len(bins)), bins])
    )
    return np.where(np.isnan(values), -np.inf, ratios + column.novelty(np.nan_to_num(values)))
