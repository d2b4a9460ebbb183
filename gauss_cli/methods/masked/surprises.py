"""How badly each cell fits the rest of its row."""

import numpy as np
from scipy.special import entr

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN
from gauss_cli.methods.masked.calendar import Part
from gauss_cli.methods.masked.completion import chosen
from gauss_cli.methods.masked.relations import Relation
from gauss_cli.methods.masked.shown import Shown


def surprises_of(shown: Shown, count: int, order_cost: float) -> tuple[Array, Array]:
    """The surprises (N, count) of the first columns, all shown; and the likeliest cells there.

    A cell has log π − log P(bin | the rest of its row), and its novelty. An odd remainder or part
    of a date, and a broken order, count for that member which fits worst by itself.
    """
    cells = shown.cells.copy()
    surprises = np.full(cells.shape, -np.inf)
    expected = np.empty(cells.shape)
    shared: list[tuple[Part | Relation, Array]] = [
        (order, np.where(order.is_broken(cells), order_cost, -np.inf))
        for order in shown.structure.orders
    ]
    for j, column in enumerate(shown.columns[:count]):
        known = shown.evidence.bins[j].copy()
        shown.update(j, True, np.nan, HIDDEN)
        prior = column.shares[:-1] / column.shares[:-1].sum()
        surprises[:, j] = _surprise(shown, j, cells[:, j], np.log(prior[known]))
        expected[:, j] = chosen(shown, j, True, None)
        for place, derived in shown.derived.items():
            if derived.members[0] == j:
                usual = -entr(shown.columns[place].shares).sum()
                shared.append((derived, _surprise(shown, place, derived.of(cells), usual)))
        shown.show(j, cells[:, j], known)

    rows = np.arange(len(cells))
    blamed = surprises.copy()
    for derived, sizes in shared:
        worst = np.array(derived.members)[surprises[:, derived.members].argmax(axis=1)]
        blamed[rows, worst] = np.maximum(blamed[rows, worst], sizes)
    return blamed[:, :count], expected[:, :count]


def _surprise(shown: Shown, place: int, values: Array, usual: Array | float) -> Array:
    """`usual` − log P(bin | what is shown) + novelty, (N,). A gap has −∞."""
    column = shown.columns[place]
    bins = column.without_gaps(values)
    shares = shown.evidence.shares(place, with_gap=False)
    ratios = np.where(bins == HIDDEN, 0, usual - np.log(shares[np.arange(len(bins)), bins]))
    return np.where(np.isnan(values), -np.inf, ratios + column.novelty(np.nan_to_num(values)))
