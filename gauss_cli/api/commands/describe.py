"""`gauss describe`: what a saved model is."""

import json
from math import isfinite

from gauss_cli.core.errors import aligned
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.tables.overview import column_lines, relation_list


def as_json(fitted: Fitted) -> str:
    """For scripts."""
    facts = {
        "model": fitted.name,
        "rows": fitted.rows,
        "columns": [{"name": name, "type": kind} for name, kind, _ in column_lines(fitted.schema)],
        "classes": fitted.classes,
        "relations": fitted.relations(),
        "held_out": _finite(fitted.held_out),
        "label": fitted.schema.form.label if fitted.classes else None,
        "target": fitted.schema.target and fitted.schema.target.name,
        "options": fitted.own_options,
        "summary": _finite(fitted.summary),
        "converged": fitted.converged,
    }
    return json.dumps(facts, indent=2)


def as_text(fitted: Fitted) -> str:
    """For people."""
    facts = {
        "Model": fitted.name + ("" if fitted.converged else ", cut short by a limit"),
        "Rows": "unknown" if fitted.rows is None else f"{fitted.rows:,}",
        **fitted.facts(),
        "Options": ", ".join(f"{k}={json.dumps(value)}" for k, value in fitted.own_options.items()),
        "Fit": ", ".join(f"{key} {value:.4g}" for key, value in _finite(fitted.summary).items()),
        "Held out": f"all {fitted.held_out['all']:.4g}" if "all" in fitted.held_out else "",
    }
    paragraphs = [
        aligned([[name, value] for name, value in facts.items() if value]),
        "\n".join(fitted.held_out_lines()),
        fitted.column_table(),
        relation_list(fitted.relations()),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _finite(figures: dict[str, float]) -> dict[str, float]:
    """JSON has no NaN."""
    return {key: value for key, value in figures.items() if isfinite(value)}
