"""The tables of several runs, stacked, with a column for each setting that differs."""

import json
from math import isfinite
from typing import Any

import pandas as pd

from gauss_cli.core.errors import listing
from gauss_cli.core.settings.options import flattened
from gauss_cli.report.comparison_figure import figure_across
from gauss_cli.report.content import Content, Exhibit, Line, Section, with_interval
from gauss_cli.report.results import Results

# These change no result, or show in the rows themselves.
NOT_COMPARED = {"slurm", "note", "compare_to", "models", "transforms", "classifiers", "peers"}
KEYS = ["dataset", "transform", "classifier"]


def stacked(runs: list[Results], contents: list[Content]) -> Content:
    """Combine the reports of several runs, with a figure of the result against what differs."""
    labels = _labels(runs)
    partial = [label["run"] for label, run in zip(labels, runs, strict=True) if run.is_partial]
    sections = []
    for name in dict.fromkeys(s.name for content in contents for s in content.sections):
        parts = [
            (label, section)
            for label, content in zip(labels, contents, strict=True)
            for section in content.sections
            if section.name == name
        ]
        frames = [s.frame.assign(**label)[[*label, *s.frame.columns]] for label, s in parts]
        by_title: dict[str, list[tuple[dict[str, Any], Exhibit]]] = {}
        for label, section in parts:
            for table in section.tables:
                by_title.setdefault(table.title, []).append((label, table))
        frame = pd.concat(frames, ignore_index=True)
        sections.append(
            Section(name, frame, [_stacked_table(p, partial) for p in by_title.values()])
        )

    def named(part: str) -> list[str]:
        """Merge the runs' findings or warnings. One that only some runs have gets their names."""
        runs_by_text: dict[str, list[str]] = {}
        for label, content in zip(labels, contents, strict=True):
            for text in getattr(content, part):
                runs_by_text.setdefault(text, []).append(label["run"])
        return [
            t if len(by) == len(runs) else f"{listing(by)}: {t}" for t, by in runs_by_text.items()
        ]

    differing = [key for key in labels[0] if key != "run"]
    opening = f"The {len(runs)} runs differ in {listing(differing) or 'no compared setting'}."
    changes, change_sentences = _changes(labels, contents)
    findings = [opening, *change_sentences, *named("findings")]
    pictures = list(figure_across(sections, differing))
    return Content(contents[0].title, findings, [*changes, *sections], named("warnings"), pictures)


def _changes(
    labels: list[dict[str, Any]], contents: list[Content]
) -> tuple[list[Section], list[str]]:
    """The table changes.csv, of each run's paired differences from the first, and sentences."""
    first = contents[0].evidence
    rows = []
    lines = []
    sentences = []
    is_error = any(len(key) > 1 for key in first)
    keys, unit, digits = (
        (KEYS, "points of error", 2) if is_error else (["model"], "bits per component", 4)
    )
    for label, content in zip(labels[1:], contents[1:], strict=True):
        shared = {key: evidence for key, evidence in content.evidence.items() if key in first}
        if not all(evidence.compares_with(first[key]) for key, evidence in shared.items()):
            sentences.append(
                f"{label['run']} was tested on other rows than {labels[0]['run']}, so their "
                "losses don't compare, and no difference is given."
            )
            continue
        tests = {key: evidence.minus(first[key]) for key, evidence in shared.items()}
        for key, test in tests.items():
            measures = {
                "difference": test.mean,
                "difference_ci95": test.margin,
                "p_value": test.p_value,
            }
            rows.append(label | dict(zip(keys, key, strict=True)) | measures)
            lines.append(Line([label["run"], *key, with_interval(test.mean, test.margin, digits)]))
        clear = [
            f"{'/'.join(k)} by {with_interval(t.mean, t.margin, digits)}"
            for k, t in tests.items()
            if t.is_significant
        ]
        if any(isfinite(test.margin) for test in tests.values()):
            summary = (
                f"changes {listing(clear)} {unit}" if clear else "changes no result significantly"
            )
            sentences.append(f"From {labels[0]['run']}, {label['run']} {summary}.")
    notes = [
        f"In {unit}, paired over splits or held-out images; ± is the 95% interval. Lower is better."
    ]
    if not is_error:
        notes.append(
            "These are differences of log densities, since each run's ALL has its own scale."
        )
    header = ["Run", *map(str.capitalize, keys), "Difference"]
    table = Exhibit(f"Changes from {labels[0]['run']}", [], notes, header, lines, len(header) - 1)
    sections = [Section("changes", pd.DataFrame(rows), [table])] if rows else []
    return sections, sentences


def _labels(runs: list[Results]) -> list[dict[str, Any]]:
    """Each run's name, and its values of the settings that are not the same in all."""
    settings = [_compared(run.config.plain()) for run in runs]
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if len({each[key] for each in settings if key in each}) > 1]
    names = [run.name for run in runs]
    return [
        {"run": name if names.count(name) == 1 else f"{name} ({number + 1})"}
        | {_column(key): each.get(key) for key in differing}
        for number, (name, each) in enumerate(zip(names, settings, strict=True))
    ]


def _column(key: str) -> str:
    """The column name for a setting. `splits` is renamed, since the tables have such a column."""
    return "splits_asked" if key == "splits" else key


def _compared(values: dict[str, Any]) -> dict[str, Any]:
    flat = flattened({key: value for key, value in values.items() if key not in NOT_COMPARED})
    return {
        key: json.dumps(value) if isinstance(value, list) else value
        for key, value in flat.items()
        if not key.endswith(".if_missing")
    }


def _stacked_table(parts: list[tuple[dict[str, Any], Exhibit]], partial: list[str]) -> Exhibit:
    keys = list(parts[0][0])
    first = parts[0][1]
    # A run's name only repeats its settings, where those tell all the runs apart.
    settings = {str([label[key] for key in keys[1:]]) for label, _ in parts}
    if keys[1:] and len(settings) == len(parts):
        keys = keys[1:]
    header = list(dict.fromkeys(name for _, table in parts for name in table.header))
    rows: list[Line] = []
    for label, table in parts:
        for number, row in enumerate(table.rows):
            cells = dict(zip(table.header, row.cells, strict=True))
            lead = ["" if number or label[key] is None else str(label[key]) for key in keys]
            values = [cells.get(name, "") for name in header]
            rows.append(Line(lead + values, row.minor, opens=bool(rows) and number == 0))
    # The rows give what differs, so a caption keeps each of its sentences once.
    source = [clause for clause in first.source if all(clause in t.source for _, t in parts)]
    notes = [f"PARTIAL: {listing(partial)}."] if partial else []
    notes += dict.fromkeys(note for _, table in parts for note in table.notes)
    return Exhibit(
        first.title, source, notes, keys + header, rows, len(keys) + first.labels, first.subject
    )
