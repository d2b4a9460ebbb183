"""A model's relations, each in a line for people."""

from collections.abc import Sequence

import numpy as np

from gauss_cli.core.calendar import DAY
from gauss_cli.methods.masked.bins import Bins
from gauss_cli.methods.masked.relations import Relation
from gauss_cli.methods.masked.structure import Structure

DURATIONS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
# A sum that holds in fewer of the rows is told by its remainder's range.
MOST_ROWS = 0.5


def relation_lines(
    structure: Structure, columns: Sequence[Bins], names: Sequence[str]
) -> list[str]:
    """The sums, the trends and then the orders, without those that a sum already states."""
    lines = []
    for place, relation in structure.indexed_residuals(len(columns) - len(structure.derived)):
        if relation.is_sum:
            lines.append(_sum(relation, columns[place], columns, names))
        else:
            lines.append(_trend(relation, columns, names))
    dependents = [relation.dependent for relation in structure.remainders]
    if structure.trend and structure.trend.relation.dependent not in dependents:
        lines.append(_trend(structure.trend.relation, columns, names))
    sums = [set(relation.source_columns) for relation in structure.remainders if relation.is_sum]
    for order in structure.orders:
        if not any(set(order.source_columns) <= source_columns for source_columns in sums):
            upper, lower = order.source_columns
            lines.append(f"{names[lower]} <= {names[upper]}")
    return lines


def _sum(relation: Relation, residual: Bins, columns: Sequence[Bins], names: Sequence[str]) -> str:
    added = [names[j] for j in relation.source_columns if relation.slope(j) > 0]
    taken = [names[j] for j in relation.source_columns if relation.slope(j) < 0]
    before, after = residual.marginal.span(np.zeros(1), residual.marginal.seen)
    fraction = float(after[0] - before[0])
    if fraction < MOST_ROWS:
        difference = " - ".join([" + ".join(added), *taken])
        return f"{difference} is {_range(*relation.limits, columns[relation.dependent].unit)}"
    left, right = sorted([added, taken], key=len)
    scope = f" in {np.floor(100 * fraction + 1e-6):.0f}% of the rows"
    return f"{' + '.join(left) or 0} = {' + '.join(right)}{scope if any(relation.limits) else ''}"


def _range(low: float, high: float, unit: int) -> str:
    """Between dates it is in the longest unit of which it reaches two."""
    name = ""
    if unit:
        longest = unit * max(abs(low), abs(high))
        name = next((n for n, size in DURATIONS.items() if longest >= 2 * size), "seconds")
        low, high = (round(end * unit / DURATIONS[name], 2) for end in (low, high))
    span = f"{low:.8g}" if low == high else f"{low:.8g} to {high:.8g}"
    return f"{span} {name}".strip()


def _trend(relation: Relation, columns: Sequence[Bins], names: Sequence[str]) -> str:
    terms = []
    for j in relation.columns[1:]:
        slope = -relation.slope(j) * _a_day(columns[j]) / _a_day(columns[relation.dependent])
        terms.append(f"{names[j]} ({slope:+.4g} {'a day' if columns[j].unit else 'each'})")
    for effect in relation.effects:
        name = names[effect.column]
        terms.append(f"the {effect.part.name} of {name}" if effect.part else name)
    return f"{names[relation.dependent]} follows {', '.join(terms)}"


def _a_day(column: Bins) -> float:
    """The cells of one day, or 1 for a number."""
    return DAY / column.unit if column.unit else 1.0
