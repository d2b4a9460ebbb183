"""`gauss describe`: what a saved model is."""

import json
from math import isfinite

from gauss_cli.errors import aligned, listing
from gauss_cli.fitted import Fitted


def as_json(fitted: Fitted) -> str:
    """For scripts."""
    facts = {
        "model": fitted.name,
        "rows": fitted.rows,
        "columns": [{"name": column.name, "type": column.type} for column in fitted.schema.columns],
        "classes": fitted.classes,
        "held_out": _finite(fitted.held_out),
        "label": fitted.schema.form.label if fitted.classes else None,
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
        "Patches": f"of {fitted.schema.width} values" if fitted.typical_size else "",
        "Classes": f"{label}: {listing(fitted.classes, 30)}" if fitted.classes else "",
        "Options": ", ".join(f"{k}={json.dumps(value)}" for k, value in fitted.own_options.items()),
        "Fit": ", ".join(f"{key} {value:.4g}" for key, value in _finite(fitted.summary).items()),
        "Held out": ", ".join(f"{key} {value:.4g}" for key, value in fitted.held_out.items()),
    }
    text = aligned([[name, value] for name, value in facts.items() if value])
    if fitted.typical_size:
        return text
    columns = [[column.name, column.type, column.details] for column in fitted.schema.columns]
    return f"{text}\n\n{aligned([['Column', 'Type', 'In training'], *columns])}"


def _finite(figures: dict[str, float]) -> dict[str, float]:
    """JSON has no NaN."""
    return {key: value for key, value in figures.items() if isfinite(value)}
