"""Rows as far as they are known, and which of the network's columns tells each other cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.bins import HIDDEN, Bins
from gauss_cli.methods.masked.conditionals import Conditionals, Evidence
from gauss_cli.methods.masked.structure import Structure


@dataclass(frozen=True)
class Reading:
    """In the (N,) mask's `rows`, the network's `column` at `place` holds slope · cell + rest.

    That is the cell's `own` column, or the remainder of a relation whose other members are known.
    """

    rows: Array
    place: int
    column: Bins
    own: Bins
    rest: Array
    slope: float = 1.0

    def cells(self, values: Array) -> Array:
        """The cells that values of its column stand for. Their last axis is the N rows."""
        if self.column is self.own and not self.rest.any():
            return values
        rest = self.column.marginal.rounded(self.rest)
        return self.own.marginal.rounded((values - rest) / self.slope)

    def values(self, cells: Array) -> Array:
        """The inverse of `cells`."""
        return self.slope * cells + self.column.marginal.rounded(self.rest)

    @property
    def log_unit(self) -> float:
        """What turns its column's log densities into those of the cell."""
        return self.own.log_unit - self.column.log_unit + float(np.log(abs(self.slope)))


class Shown:
    """N rows, all of whose `cells` (N, d) are NaN and hidden at first.

    A derived column is shown as soon as all its members are.
    """

    def __init__(self, conditionals: Conditionals, structure: Structure, count: int) -> None:
        self.columns: Sequence[Bins] = conditionals.columns
        self.structure = structure
        self.cells = np.full((count, len(self.columns) - len(structure.derived)), np.nan)
        self.derived = dict(enumerate(structure.derived, self.cells.shape[1]))
        self.evidence = Evidence(conditionals, count)

    def show(self, j: int, cells: Array, bins: Array) -> None:
        """Set column j to these (N,) cells. The network sees their bins, which may be HIDDEN."""
        self.cells[:, j] = cells
        self.evidence.show(j, bins)
        for place, derived in self.derived.items():
            if j in derived.members:
                is_hidden = (self.evidence.bins[derived.members] == HIDDEN).any(axis=0)
                own = self.columns[place].of(derived.of(self.cells))
                self.evidence.show(place, np.where(is_hidden, HIDDEN, own))

    def update(self, j: int, rows: Array | bool, cells: Array | float, bins: Array | int) -> None:
        """As `show`, but only in the rows of an (N,) mask."""
        self.show(
            j, np.where(rows, cells, self.cells[:, j]), np.where(rows, bins, self.evidence.bins[j])
        )

    def show_all(self, x: Array) -> None:
        """Show the first columns, with their gaps hidden."""
        for j, cells in enumerate(x.T):
            self.show(j, cells, self.columns[j].without_gaps(cells))

    def readings(self, j: int, rows: Array | bool = True) -> list[Reading]:
        """How column j is read in these rows, each of which is in one reading."""
        own = self.columns[j]
        left = np.ones(len(self.cells), bool) & rows
        readings = []
        relations = self.structure.placed_remainders(self.cells.shape[1])
        for place, relation in sorted(relations, key=lambda pair: pair[1].owner != j):
            if relation.gives(j):
                rest = relation.rest(self.cells, j)
                related = left & ~np.isnan(rest)
                column = self.columns[place]
                slope = relation.slope(j)
                readings.append(Reading(related, place, column, own, np.nan_to_num(rest), slope))
                left = left & ~related
        trend = self.structure.trend
        is_target = trend is not None and trend.relation.owner == j
        rest = -trend.shift(self.cells) if trend and is_target else np.zeros(len(left))
        readings.append(Reading(left, j, own, own, rest))
        return [reading for reading in readings if reading.rows.any()]

    def shares(self, reading: Reading, with_gap: bool) -> Array:
        """P(bin | what is shown) of a reading's column: (N, K + 1), or (N, K) if it is no gap."""
        return self.evidence.shares(reading.place, with_gap)

    def bounds(self, j: int, by_ranges: bool) -> tuple[Array, Array]:
        """The (N,) ends within which column j keeps all sums and orders. They may be infinite.

        A member that isn't known yet may be anything. With `by_ranges`, only the owner may:
        a term keeps to its training range.
        """
        low = np.full(len(self.cells), -np.inf)
        high = -low
        for relation in (*self.structure.remainders, *self.structure.orders):
            if relation.is_sum and j in relation.members:
                cells = self.cells[:, relation.columns]
                ends = np.array([self.columns[k].range for k in relation.columns]).T
                is_unbounded = (relation.columns == relation.owner) | (not by_ranges)
                ends[:, is_unbounded] = [[-np.inf], [np.inf]]
                least, most = relation.bounds(j, *np.where(np.isnan(cells), ends[:, None], cells))
                low = np.maximum(low, least)
                high = np.minimum(high, most)
        return self.columns[j].marginal.steps_between(low, high)
