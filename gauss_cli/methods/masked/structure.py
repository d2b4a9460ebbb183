"""The explicit structure that `masked` finds in a table: calendar features and relations."""

from dataclasses import replace

import numpy as np

from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.calendar import CalendarPart, parts_of
from gauss_cli.methods.masked.forecast import Forecast
from gauss_cli.methods.masked.relations import Relation
from gauss_cli.methods.masked.search import find_orders, find_residuals
from gauss_cli.methods.masked.timeline import TimeColumn
from gauss_cli.methods.masked.trend import Trend, fitted, linear_part, trend_of


@stored("Structure")
class Structure:
    """The derived columns and constraints of a table.

    The network's columns are the d table columns, then the calendar features (`parts`), and then
    the residuals of the relations in `remainders`. The order constraints (`orders`) only set
    bounds. `trend` extrapolates a regression target in its features, and `forecast` in time.

    `times` are the columns in which time runs forward, the main one first.
    """

    parts: tuple[CalendarPart, ...] = ()
    remainders: tuple[Relation, ...] = ()
    orders: tuple[Relation, ...] = ()
    trend: Trend | None = None
    times: tuple[TimeColumn, ...] = ()
    forecast: Forecast | None = None

    @classmethod
    def fit(cls, rows: TypedRows, times: tuple[TimeColumn, ...] = ()) -> "Structure":
        """Find the calendar features, relations and trend of shuffled rows."""
        cells = rows.cells
        d = cells.shape[1]
        dates = {j: unit for j, unit in rows.units.items() if j < d - rows.has_outcome}
        parts = [part for j, unit in dates.items() for part in parts_of(j, cells[:, j], unit)]
        residuals = find_residuals(rows, parts, times)
        remainders = tuple(_with_limits(found, cells) for found in residuals)
        trend = None
        if rows.has_outcome and not rows.is_category[-1]:
            linear = linear_part(rows, d - 1, range(d - 1), parts, times)
            trend = trend_of(linear, cells, times) if linear else None
        # A date that is derived from another has nearly the same calendar.
        dependents = {relation.dependent for relation in remainders}
        kept_parts = tuple(part for part in parts if part.column not in dependents)

        def lateness(time: TimeColumn) -> tuple[bool, float]:
            return time.column not in dependents, time.median / time.year

        times = tuple(sorted(times, key=lateness, reverse=True))
        return cls(kept_parts, remainders, tuple(find_orders(rows)), trend, times)

    def refitted(self, rows: TypedRows) -> "Structure":
        """The same derived columns, with coefficients and orders refitted to these rows."""
        remainders = (
            relation if relation.is_sum else fitted(relation, rows.cells)
            for relation in self.remainders
        )
        trend = self.trend and trend_of(
            fitted(self.trend.relation, rows.cells), rows.cells, self.times
        )
        orders = tuple(find_orders(rows))
        return replace(self, remainders=tuple(remainders), orders=orders, trend=trend)

    @property
    def derived(self) -> tuple[CalendarPart | Relation, ...]:
        """The calendar features and relations that define the network's extra columns."""
        return (*self.parts, *self.remainders)

    def indexed_residuals(self, d: int) -> list[tuple[int, Relation]]:
        """Each relation with its residual's column index in the network, for d table columns."""
        return list(enumerate(self.remainders, d + len(self.parts)))

    def extended(self, cells: Array) -> Array:
        """Append the derived columns to (N, d) cells."""
        return np.column_stack([cells, *(each.of(cells) for each in self.derived)])

    def are_later(self, cells: Array) -> Array:
        """Which of (N, d) cells are plausible times after the training period."""
        are_later = np.zeros(cells.shape, bool)
        for time in self.times:
            are_later[:, time.column] = time.is_plausibly_later(cells)
        return are_later

    def trend_in_time(self, place: int, cells: Array) -> Array:
        """How far a residual's relation has moved its cell since the median time, (N,)."""
        relation = dict(self.indexed_residuals(cells.shape[1])).get(place)
        main = self.times[0]
        years = (cells[:, main.column] - main.median) / main.year
        slope = sum(relation.slope(t.column) * t.year for t in self.times) if relation else 0
        return -slope * years

    def in_order(self, preferred: list[int]) -> list[int]:
        """The `preferred` column order, with each dependent column right after its last term."""
        terms = {
            relation.dependent: set(relation.source_columns[1:]) for relation in self.remainders
        }
        order: list[int] = []
        for j in (j for j in preferred if j not in terms):
            order.append(j)
            while ready := [k for k in preferred if k in terms and terms[k] <= set(order)]:
                order += ready
                preferred = [k for k in preferred if k not in ready]
        return order


def _with_limits(relation: Relation, cells: Array) -> Relation:
    """Limit a sum's residual to its training range. A trend's residual is unbounded noise."""
    if not relation.is_sum:
        return relation
    residuals = relation.of(cells)
    return replace(relation, limits=(float(np.nanmin(residuals)), float(np.nanmax(residuals))))
