"""The report of `gauss check` on a table: its sentences and its tables."""

from dataclasses import asdict

import pandas as pd

from gauss_cli.core.errors import listing
from gauss_cli.fitting.assessment import Assessment
from gauss_cli.fitting.dependence_drift import ChangedPair
from gauss_cli.fitting.drift import Event
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.report.content import Content, Exhibit, Line, Section

# Each metric's label and number format.
FIGURES = {
    "rows": ("Rows", ",.0f"),
    "log_density": ("Mean log density, nats", ".3f"),
    "false_alarms": ("Rows with p_value ≤ 0.05", ".1%"),
    "error": ("Error, %", ".2f"),
    "log_loss": ("Log-loss, nats", ".3f"),
    "calibration_error": ("Calibration error", ".3f"),
    "rms_error": ("Root mean square error", ".4g"),
    "r2": ("R²", ".3f"),
    "covered": ("Covered by the 90% intervals", ".1%"),
}
MAX_NAMED = 20


def content(fitted: Fitted, found: Assessment, source: list[str]) -> Content:
    """The report's text and tables, without figures. `source` names the model and the data."""
    sections = [_figures(fitted, found, source)]
    if found.changes:
        sections.append(_columns(found, source))
    return Content(f"A check of {fitted.name}", findings(found), sections, [])


def findings(found: Assessment) -> list[str]:
    """Sentences on which columns have drifted, and which pairs' dependence has changed."""
    return _later(found) + _moved_columns(found) + _moved_pairs(found)


def _later(found: Assessment) -> list[str]:
    if not found.later:
        return []
    return [
        f"These rows continue the training period in {listing(found.later)}. What the model "
        "expects at such times doesn't count as drift."
    ]


def _moved_columns(found: Assessment) -> list[str]:
    if not found.moved:
        return ["No column shows significant drift since training."] if found.changes else []
    changes = ((name, found.changes[name]) for name in found.moved[:MAX_NAMED])
    return [f"These columns have drifted since training: {listing(found.moved, MAX_NAMED)}."] + [
        f"In {name}, {change.now:.1%} of the rows have {_event_text(change.event)}; in training, "
        f"{change.before:.1%}."
        for name, change in changes
    ]


def _moved_pairs(found: Assessment) -> list[str]:
    if found.moved_pairs is None or found.cells.shape[1] < 2:
        return []
    if not found.moved_pairs:
        return ["No pair of columns shows a significant change in dependence."]
    lines = list(map(_pair_sentence, found.moved_pairs[:MAX_NAMED]))
    rest = len(found.moved_pairs) - len(lines)
    return lines + ([f"The dependence has also changed in {rest:,} more pairs."] if rest else [])


def _pair_sentence(pair: ChangedPair) -> str:
    first, second = (
        f"{name} = {event.value!r}" if event.kind == "category" else f"a {event.kind} {name}"
        for name, event in zip(pair.names, pair.events, strict=True)
    )
    return (
        f"The dependence between {' and '.join(pair.names)} has changed: {pair.now:.1%} of the "
        f"rows with {first} have {second}; in training, {pair.before:.1%}."
    )


def _event_text(event: Event) -> str:
    if event.kind == "missing":
        return "a missing value"
    if event.kind == "unseen category":
        return "a new category"
    return repr(event.value) if event.kind == "category" else f"a value {event.kind} {event.value}"


def _figures(fitted: Fitted, found: Assessment, source: list[str]) -> Section:
    sides = found.figures, fitted.held_out
    lines = [
        Line([words, *(f"{side[key]:{form}}" if key in side else "" for side in sides)])
        for key, (words, form) in FIGURES.items()
        if key in found.figures
    ]
    notes = ["If these rows are like the training rows, about 5% of them have p_value ≤ 0.05."]
    header = ["", "These rows", "Held out in training"]
    table = Exhibit("The model's performance", source, notes, header, lines)
    return Section("figures", pd.DataFrame([found.figures]), [table], leads=True)


def _columns(found: Assessment, source: list[str]) -> Section:
    lines = [
        Line(
            [
                name,
                "drift" if name in found.moved else "",
                _event_text(c.event),
                f"{c.before:.1%}",
                f"{c.now:.1%}",
                f"{c.p_value:.2g}",
            ]
        )
        for name, c in sorted(found.changes.items(), key=lambda pair: pair[1].p_value)
    ]
    notes = [
        "Each column shows the event whose frequency changed most significantly. The p-values "
        "are from Fisher's exact test, corrected for the number of events and of columns. With "
        "very many rows, even a harmless change is significant."
    ]
    header = ["Column", "", "Rows with", "In training", "Now", "p"]
    table = Exhibit("Drift since training", source, notes, header, lines, labels=3)
    return Section("columns", pd.DataFrame(map(asdict, found.changes.values())), [table])
