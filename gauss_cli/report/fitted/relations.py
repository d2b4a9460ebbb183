"""The sums, trends and order constraints that a model found, as a line of text each."""

from collections.abc import Sequence
from math import floor

from gauss_cli.core.calendar import DAY
from gauss_cli.core.models.protocols import Conditional
from gauss_cli.core.models.relations import LearnedRelation, SumRelation, TrendRelation
from gauss_cli.fitting.fitted.base import Fitted

DURATIONS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
# A sum that is exact in a smaller fraction of the rows is described by its residual's range.
MIN_EXACT_FRACTION = 0.5


def relation_lines(fitted: Fitted) -> list[str]:
    """A line for each relation that the model found among its columns."""
    if not isinstance(fitted.model, Conditional):
        return []
    names = fitted.full_schema.form.names
    return [relation_text(relation, names) for relation in fitted.model.relations()]


def relation_text(relation: LearnedRelation, names: Sequence[str]) -> str:
    """A relation in terms of its columns' `names`, such as `total = fare + tip`."""
    if isinstance(relation, SumRelation):
        return _sum(relation, names)
    if isinstance(relation, TrendRelation):
        return _trend(relation, names)
    return f"{names[relation.lower]} <= {names[relation.upper]}"


def relation_list(fitted: Fitted, max_lines: int | None = None) -> str:
    """Up to `max_lines` of a model's relations under a heading, or "" if it has none."""
    relations = relation_lines(fitted)
    lines = relations[:max_lines]
    if len(lines) < len(relations):
        lines.append(f"and {len(relations) - len(lines)} more, which `gauss describe` lists")
    return "\n  ".join(["Relations in the training rows:", *lines]) if lines else ""


def _sum(relation: SumRelation, names: Sequence[str]) -> str:
    added = [names[j] for j in relation.added]
    subtracted = [names[j] for j in relation.subtracted]
    if relation.exact_fraction < MIN_EXACT_FRACTION:
        difference = " - ".join([" + ".join(added), *subtracted])
        return f"{difference} is {_range(*relation.limits, relation.unit)}"

    left, right = sorted([added, subtracted], key=len)
    equation = f"{' + '.join(left) or 0} = {' + '.join(right)}"
    if not any(relation.limits):
        return equation
    return f"{equation} in {floor(100 * relation.exact_fraction + 1e-6)}% of the rows"


def _range(low: float, high: float, unit: int) -> str:
    """A range as text. A difference of dates is in the longest unit of which it reaches two."""
    name = ""
    if unit:
        longest = unit * max(abs(low), abs(high))
        name = next((n for n, size in DURATIONS.items() if longest >= 2 * size), "seconds")
        low, high = (round(end * unit / DURATIONS[name], 2) for end in (low, high))
    span = f"{low:.8g}" if low == high else f"{low:.8g} to {high:.8g}"
    return f"{span} {name}".strip()


def _trend(relation: TrendRelation, names: Sequence[str]) -> str:
    terms = [
        f"{names[slope.column]} ({slope.value:+.4g} per {'day' if slope.is_per_day else 'unit'})"
        for slope in relation.slopes
    ]
    for column, feature in relation.effects:
        terms.append(f"the {feature} of {names[column]}" if feature else names[column])
    return f"{names[relation.dependent]} follows {', '.join(terms)}"
