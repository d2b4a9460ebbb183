"""The description of a saved model that `gauss describe` prints."""

import json
from math import isfinite

from gauss_cli.core.errors import aligned, listing
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.report.fitted.columns import column_lines, column_table
from gauss_cli.report.fitted.held_out import held_out_lines
from gauss_cli.report.fitted.relations import relation_lines, relation_list


def as_json(fitted: Fitted) -> str:
    """A model's columns, classes, relations, options and metrics as JSON, for scripts."""
    facts = {
        "model": fitted.name,
        "rows": fitted.rows,
        "columns": [{"name": name, "type": kind} for name, kind, _ in column_lines(fitted.schema)],
        "classes": fitted.classes,
        "relations": relation_lines(fitted),
        "held_out": _finite(fitted.held_out),
        "label": fitted.schema.form.label if fitted.classes else None,
        "target": fitted.schema.target and fitted.schema.target.name,
        "options": fitted.model_options,
        "summary": _finite(fitted.summary),
        "converged": fitted.converged,
    }
    return json.dumps(facts, indent=2)


def as_text(fitted: Fitted) -> str:
    """A model's columns, classes, relations, options and metrics as text, for people."""
    facts = {
        "Model": fitted.name
        + ("" if fitted.converged else ", stopped at a limit before converging"),
        "Rows": "unknown" if fitted.rows is None else f"{fitted.rows:,}",
        **_data_facts(fitted),
        "Options": ", ".join(
            f"{k}={json.dumps(value)}" for k, value in fitted.model_options.items()
        ),
        "Fit": ", ".join(f"{key} {value:.4g}" for key, value in _finite(fitted.summary).items()),
        "Held out": f"all {fitted.held_out['all']:.4g}" if "all" in fitted.held_out else "",
    }
    paragraphs = [
        aligned([[name, value] for name, value in facts.items() if value]),
        "\n".join(held_out_lines(fitted)),
        column_table(fitted.schema) if isinstance(fitted, FittedToTable) else "",
        relation_list(fitted),
    ]
    return "\n\n".join(filter(None, paragraphs))


def training_data(fitted: Fitted) -> str:
    """What a model was fitted to, as in "500 rows of 8 features, in 3 classes"."""
    schema = fitted.schema
    if isinstance(fitted, FittedToImages):
        return f"{fitted.rows:,} pixels"
    if not isinstance(fitted, FittedToTable):
        return f"{fitted.rows:,} patches of {fitted.shape or f'{schema.width} values'}"
    outcome = f"in {len(fitted.classes)} classes" if fitted.classes else "without labels"
    if schema.target:
        outcome = f"with the target {schema.target.name!r}"
    return f"{fitted.rows:,} rows of {len(schema.columns)} features, {outcome}"


def _data_facts(fitted: Fitted) -> dict[str, str]:
    if isinstance(fitted, FittedToImages):
        return {"Images": f"of {fitted.dtype}, with {fitted.bands} band(s). A row is a pixel."}
    if not isinstance(fitted, FittedToTable):
        return {"Patches": f"of {fitted.shape or fitted.schema.width} values"}
    if fitted.classes:
        return {"Classes": f"{fitted.full_schema.form.names[-1]}: {listing(fitted.classes, 30)}"}
    return {"Target": fitted.schema.target.name} if fitted.schema.target else {}


def _finite(figures: dict[str, float]) -> dict[str, float]:
    """The finite metrics only, since JSON has no NaN."""
    return {key: value for key, value in figures.items() if isfinite(value)}
