"""The figures of a classification experiment: errors, confusion matrices and calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gauss_cli.report.classes.frames import ClassFrames, Pipeline
from gauss_cli.report.classes.scatter import DatasetView, grids_among
from gauss_cli.report.content import Picture, safe_name
from gauss_cli.report.drawing import MARKERS, colour_of, panels, picture, short

MAX_NUMBERED_CLASSES = 8
MIN_BIN_ROWS = 10


def class_figures(frames: ClassFrames) -> Iterator[Picture]:
    """Yield a figure across all data sets, and then several for each one."""
    config = frames.config
    file = frames.results.files("elastic-gaussianize")[0]
    is_scored = len(frames.errors) > 0
    if is_scored and len(config.datasets) > 1:
        yield _summary(frames)
    for name, facts in frames.facts.items():
        number = frames.numbers[name]
        view = DatasetView(facts, file.read(f"datasets/{number}"), file.header.split)
        stem = safe_name(name, number)
        yield view.classes(f"classes-{stem}", config)
        if grids := grids_among(view.models):
            yield view.fields(f"fields-{stem}", grids, f"The training rows of split {view.split}")
        figure = _diagnostics(frames, name, f"confusion-calibration-{stem}") if is_scored else None
        if figure:
            yield figure


def _look(frames: ClassFrames, pair: Pipeline) -> dict[str, Any]:
    """The plot style of a transform and classifier: a colour by transform, and its own marker."""
    marker = MARKERS[frames.headline_pairs().index(pair) % len(MARKERS)]
    look = {"color": colour_of(pair.transform), "marker": marker, "label": pair.title}
    return look | {"fillstyle": "none" if pair.is_plain else "full"}


def _summary(frames: ClassFrames) -> Picture:
    names = list(frames.config.datasets)
    figure, (axes,) = panels(1, 1, (6.6, 1.6 + 0.3 * len(names)))
    errors = frames.errors.set_index(["transform", "classifier", "dataset"])["error"]
    pairs = frames.headline_pairs()
    for offset, pair in zip(np.linspace(-0.2, 0.2, len(pairs)), pairs, strict=True):
        values = [errors[(*pair, name)] for name in names]
        axes.plot(values, np.arange(len(names)) + offset, linestyle="none", **_look(frames, pair))
    axes.set_yticks(range(len(names)), map(short, names))
    axes.set(xlabel="Test error in %", ylim=(len(names) - 0.5, -0.5))
    axes.set_xlim(left=0)
    axes.grid(axis="y", color="0.9")
    figure.legend(loc="outside upper center", ncols=min(len(pairs), 4), handletextpad=0)
    caption = (
        f"Means over {frames.results.extent}. Open markers are classifiers on the untransformed "
        "data."
    )
    return picture("summary", "Test error on all data sets", caption, figure, leads=True)


def _diagnostics(frames: ClassFrames, dataset: str, stem: str) -> Picture | None:
    """A figure of the main classifier's confusion matrix after each transform, and calibration."""
    lead = frames.lead_classifier()
    classes = frames.facts[dataset]["classes"]
    matrices = {t: frames.confusion(dataset, t, lead) for t in frames.config.transforms}
    matrices = {name: matrix for name, matrix in matrices.items() if matrix is not None}
    curves = {}
    for pair in frames.headline_pairs():
        scores = frames.scores_of(dataset, *pair)
        if bins := [row["calibration"] for row in scores if "calibration" in row]:
            curves[pair] = np.sum(bins, axis=0)
    if not matrices and not curves:
        return None
    figure, axes = panels(len(matrices) + bool(curves), 4, (3.2, 3.2))
    for panel, (name, counts) in zip(axes, matrices.items(), strict=False):
        _draw_confusion(panel, counts, classes)
        panel.set(title=f"Confusion: {Pipeline(name, lead).title}")
    if curves:
        panel = axes[-1]
        panel.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        for pair, (rows, predicted, hits) in curves.items():
            shown = rows >= MIN_BIN_ROWS
            look = _look(frames, pair) | {"markersize": 4, "linewidth": 1}
            panel.plot(predicted[shown] / rows[shown], hits[shown] / rows[shown], **look)
        panel.set(title="Calibration", xlabel="Predicted probability", ylabel="Observed frequency")
        figure.legend(
            loc="outside lower right", ncols=min(len(curves), 2 * len(axes), 4), fontsize=8
        )
    caption = (
        f"Test rows, summed over {frames.results.extent}. In a confusion matrix, shades are "
        "fractions of the true class. The calibration curve pools all classes' probabilities "
        "into ten bins. Calibrated probabilities lie on the diagonal."
    )
    return picture(stem, f"Confusion matrix and calibration on {dataset}", caption, figure)


def _draw_confusion(panel: Any, counts: Any, classes: list[str]) -> None:
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(fractions, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    names = [short(name)[:12] for name in classes]
    size = min(9, 150 / len(classes))
    is_long = sum(map(len, names)) > 24
    panel.set_xticks(range(len(names)), names, fontsize=size, rotation=90 if is_long else 0)
    panel.set_yticks(range(len(names)), names, fontsize=size)
    panel.set(xlabel="Predicted class", ylabel="True class")
    if len(classes) <= MAX_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if fractions[row, column] > 0.6 else "black"
            panel.text(column, row, count, ha="center", va="center", color=colour, fontsize=7)
