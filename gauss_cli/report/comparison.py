"""The tables of several runs, stacked, with a column for each setting that differs."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from gauss_cli.config.schema import plain
from gauss_cli.errors import listing
from gauss_cli.report.content import Content, Row, Section, Table
from gauss_cli.report.results import Results

# These change no result, or show in the rows themselves.
NOT_COMPARED = {"slurm", "note", "compare_to", "if_missing", "models", "transforms", "classifiers"}


def stacked(runs: list[Results], contents: list[Content]) -> Content:
    labels = _labels(runs)
    sections = []
    for name in dict.fromkeys(s.name for content in contents for s in content.sections):
        parts = [
            (label, section)
            for label, content in zip(labels, contents, strict=True)
            for section in content.sections
            if section.name == name
        ]
        frames = [s.frame.assign(**label)[[*label, *s.frame.columns]] for label, s in parts]
        by_title: dict[str, list[tuple[dict[str, Any], Table]]] = {}
        for label, section in parts:
            for table in section.tables:
                by_title.setdefault(table.title, []).append((label, table))
        frame = pd.concat(frames, ignore_index=True)
        sections.append(Section(name, frame, list(map(_stacked_table, by_title.values()))))

    def named(part: str) -> list[str]:
        pairs = zip(labels, contents, strict=True)
        return [f"{label['run']}: {text}" for label, c in pairs for text in getattr(c, part)]

    differing = [key for key in labels[0] if key != "run"]
    opening = f"The {len(runs)} runs differ in {listing(differing) or 'no compared setting'}."
    return Content(contents[0].title, [opening, *named("findings")], sections, named("warnings"))


def _labels(runs: list[Results]) -> list[dict[str, Any]]:
    """Each run's name, and its values of the settings that are not the same in all."""
    settings = [_flat(plain(run.config)) for run in runs]
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if len({each[key] for each in settings if key in each}) > 1]
    names = [run.name for run in runs]
    return [
        {"run": name if names.count(name) == 1 else f"{name} ({number + 1})"}
        | {_column(key): each.get(key) for key in differing}
        for number, (name, each) in enumerate(zip(names, settings, strict=True))
    ]


def _column(key: str) -> str:
    """The tables have a column `splits` already."""
    return "splits_asked" if key == "splits" else key


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if key in NOT_COMPARED and prefix in ("", "images."):
            continue
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = json.dumps(value) if isinstance(value, list) else value
    return flat


def _stacked_table(parts: list[tuple[dict[str, Any], Table]]) -> Table:
    keys, first = list(parts[0][0]), parts[0][1]
    header = list(dict.fromkeys(name for _, table in parts for name in table.header))
    rows: list[Row] = []
    for label, table in parts:
        for number, row in enumerate(table.rows):
            cells = dict(zip(table.header, row.cells, strict=True))
            lead = ["" if number or value is None else str(value) for value in label.values()]
            own = [cells.get(name, "") for name in header]
            rows.append(Row(lead + own, row.minor, opens=bool(rows) and number == 0))
    captions: dict[str, list[str]] = {}
    for label, table in parts:
        captions.setdefault(table.caption, []).append(label["run"])
    caption = " ".join(f"[{listing(names)}] {text}" for text, names in captions.items())
    return replace(
        first, caption=caption, header=keys + header, rows=rows, labels=len(keys) + first.labels
    )
