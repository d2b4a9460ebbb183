"""Describes a fitted model's relations as plain facts, for reports."""

from collections.abc import Sequence

import numpy as np

from gauss_cli.core.calendar import DAY
from gauss_cli.core.models.relations import (
    LearnedRelation,
    OrderRelation,
    Slope,
    SumRelation,
    TrendRelation,
)
from gauss_cli.methods.masked.bins import Bins
from gauss_cli.methods.masked.relations import Relation
from gauss_cli.methods.masked.structure import Structure


def describe_relations(structure: Structure, columns: Sequence[Bins]) -> list[LearnedRelation]:
    """The sums and trends, and then the order constraints that no sum already implies."""
    found: list[LearnedRelation] = []
    for index, relation in structure.indexed_residuals(len(columns) - len(structure.derived)):
        if relation.is_sum:
            found.append(_sum(relation, columns[index], columns))
        else:
            found.append(_trend(relation, columns))

    dependents = [relation.dependent for relation in structure.remainders]
    if structure.trend and structure.trend.relation.dependent not in dependents:
        found.append(_trend(structure.trend.relation, columns))

    sums = [set(relation.source_columns) for relation in structure.remainders if relation.is_sum]
    for order in structure.orders:
        if not any(set(order.source_columns) <= terms for terms in sums):
            upper, lower = order.source_columns
            found.append(OrderRelation(lower, upper))
    return found


def _sum(relation: Relation, residual: Bins, columns: Sequence[Bins]) -> SumRelation:
    below_zero, at_zero = residual.marginal.span(np.zeros(1), residual.marginal.seen)
    return SumRelation(
        added=[j for j in relation.source_columns if relation.slope(j) > 0],
        subtracted=[j for j in relation.source_columns if relation.slope(j) < 0],
        exact_fraction=float(at_zero[0] - below_zero[0]),
        limits=relation.limits,
        unit=columns[relation.dependent].unit,
    )


def _trend(relation: Relation, columns: Sequence[Bins]) -> TrendRelation:
    slopes = []
    for j in relation.columns[1:]:
        value = -relation.slope(j) * _one_day(columns[j]) / _one_day(columns[relation.dependent])
        slopes.append(Slope(int(j), value, is_per_day=bool(columns[j].unit)))
    effects = [(e.column, e.part.name if e.part else None) for e in relation.effects]
    return TrendRelation(relation.dependent, slopes, effects)


def _one_day(column: Bins) -> float:
    """The length of one day in a date column's unit, or 1 for a numeric column."""
    return DAY / column.unit if column.unit else 1.0
