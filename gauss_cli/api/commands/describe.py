"""`gauss describe`: what a saved model is."""

import json
from collections import Counter
from math import isfinite

from gauss_cli.core.errors import aligned, listing
from gauss_cli.fitting.checks import sentences
from gauss_cli.fitting.fitted import Fitted
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.types import ID


def as_json(fitted: Fitted) -> str:
    """For scripts."""
    facts = {
        "model": fitted.name,
        "rows": fitted.rows,
        "columns": [{"name": name, "type": kind} for name, kind, _ in _columns(fitted.schema)],
        "classes": fitted.classes,
        "held_out": _finite(fitted.held_out),
        "label": fitted.schema.form.label if fitted.classes else None,
        "target": fitted.schema.target and fitted.schema.target.name,
        "options": fitted.own_options,
        "summary": _finite(fitted.summary),
        "converged": fitted.converged,
    }
    return json.dumps(facts, indent=2)


def as_text(fitted: Fitted) -> str:
    """For people. The pixels of a patch aren't listed."""
    label = fitted.schema.form.label or "class"
    facts = {
        "Model": fitted.name + ("" if fitted.converged else ", cut short by a limit"),
        "Rows": "unknown" if fitted.rows is None else f"{fitted.rows:,}",
        "Patches": f"of {fitted.shape or fitted.schema.width} values"
        if fitted.typical_size
        else "",
        "Classes": f"{label}: {listing(fitted.classes, 30)}" if fitted.classes else "",
        "Target": fitted.schema.target.name if fitted.schema.target else "",
        "Options": ", ".join(f"{k}={json.dumps(value)}" for k, value in fitted.own_options.items()),
        "Fit": ", ".join(f"{key} {value:.4g}" for key, value in _finite(fitted.summary).items()),
        "Held out": f"all {fitted.held_out['all']:.4g}" if "all" in fitted.held_out else "",
    }
    text = aligned([[name, value] for name, value in facts.items() if value])
    columns = "" if fitted.typical_size else column_table(fitted.schema)
    return "\n\n".join(filter(None, [text, "\n".join(held_out_lines(fitted)), columns]))


def held_out_lines(fitted: Fitted) -> list[str]:
    """What its checks showed."""
    return sentences(fitted.name, fitted.held_out, fitted.schema.keeps_cells)


def column_table(schema: Schema, most: int | None = None) -> str:
    """A line for each column, or for the first `most` and then one on the others."""
    lines = _columns(schema)
    rest = Counter(kind for _, kind, _ in lines[most or len(lines) :])
    table = aligned([["Column", "Type", "In training"], *lines[:most]])
    return table + "".join(f"\nand {count} more of the type {kind}" for kind, count in rest.items())


def _columns(schema: Schema) -> list[list[str]]:
    """The name, the type and a few words for all but a label, in the training table's order."""
    columns = dict(zip(schema.form.positions, schema.columns, strict=True))
    if schema.target:
        columns[schema.form.label_position or 0] = schema.target
    lines = {j: [c.name, c.type, c.details + "; has gaps" * c.has_gaps] for j, c in columns.items()}
    lines |= {j: [name, ID, "not modelled"] for j, name in schema.form.ids}
    return [lines[j] for j in sorted(lines)]


def _finite(figures: dict[str, float]) -> dict[str, float]:
    """JSON has no NaN."""
    return {key: value for key, value in figures.items() if isfinite(value)}
