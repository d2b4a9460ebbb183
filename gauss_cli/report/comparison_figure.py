"""The figure of a comparison: the result against the setting that differs."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gauss_cli.methods.classifiers.registry import CLASSIFIERS
from gauss_cli.report.content import Picture, Section
from gauss_cli.report.drawing import MARKERS, colour_of, panels, picture, short

MAX_PANELS = 24
LABELS = {"redundancy": "Redundancy (bits per pixel)", "nats": "Test log density (nats per row)"}


def figure_across(sections: list[Section], differing: list[str]) -> Iterator[Picture]:
    """Plot the main result against the setting with the most values. Others make the panels."""
    frames = {section.name: section.frame for section in sections}
    if "all" in frames:
        frame = frames["all"].query("model != 'PIX'")
        line = "model"
        # ALL has another scale in each run.
        value = "redundancy" if "redundancy" in frame else "nats"
        label = LABELS[value]
        facets = []
    else:
        frame = frames["errors"]
        line = "transform"
        value = "error"
        label = "Test error in %"
        facets = ["dataset", "classifier"]
        judged = frame["classifier"].isin([n for n, spec in CLASSIFIERS.items() if spec.is_judge])
        frame = frame[judged] if judged.any() else frame
    frame = frame.dropna(subset=value)
    if frame.empty:
        return
    frame = frame.assign(**{key: frame[key].fillna("unset") for key in differing})
    key = max(differing, key=lambda name: frame[name].nunique(), default="run")
    facets += [name for name in differing if name != key]
    groups = list(frame.groupby(facets, sort=False)) if facets else [((), frame)]
    figure, axes = panels(min(len(groups), MAX_PANELS), 3, (3.6, 3.2) if facets else (6.6, 4.0))
    legend = {}
    for panel, (names, panel_rows) in zip(axes, groups, strict=False):
        for number, (name, points) in enumerate(panel_rows.groupby(line, sort=False)):
            legend[name] = _draw(panel, points, key, value, colour_of(name), number)
        titles = [
            str(n) if f in ("dataset", "classifier") else f"{f} = {n}"
            for f, n in zip(facets, names, strict=True)
        ]
        panel.set(title=", ".join(map(short, titles)), xlabel=key, ylabel=label)
    figure.legend(legend.values(), map(short, legend), loc="outside right center")
    caption = "Means over the splits; the bars are one sd."
    if len(groups) > MAX_PANELS:
        caption += f" Only the first {MAX_PANELS} panels are shown."
    yield picture("comparison", f"The result against {key}", caption, figure, leads=True)


def _draw(panel: Any, points: pd.DataFrame, key: str, value: str, colour: Any, number: int) -> Any:
    places = points[key]
    if pd.api.types.is_numeric_dtype(places) and not pd.api.types.is_bool_dtype(places):
        points = points.sort_values(key)
        places = points[key]
        if places.min() > 0 and places.max() > 20 * places.min():
            panel.set_xscale("log")
        panel.set_xticks(places.unique(), [f"{place:g}" for place in places.unique()])
    else:
        places = [short(str(place)) for place in places]
    look = {"color": colour, "marker": MARKERS[number % len(MARKERS)], "markersize": 4}
    return panel.errorbar(places, points[value], points[f"{value}_sd"].fillna(0), capsize=2, **look)
