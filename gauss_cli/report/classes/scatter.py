"""Scatter plots of a data set's first split, before and after each transform."""

from collections.abc import Mapping
from math import ceil
from typing import Any, cast

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from gauss_cli.config.experiments import ClassificationConfig
from gauss_cli.core.models.moments import class_means, class_residuals
from gauss_cli.core.models.protocols import Conditional, Model
from gauss_cli.core.models.transform import ClassMap
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.methods.grids.elastic import ElasticMap
from gauss_cli.methods.registry import AS_GIVEN, from_tree
from gauss_cli.report.content import Picture
from gauss_cli.report.drawing import COLOURS, MARKERS, panels, picture, short
from gauss_cli.tables.schema import Schema

MAX_POINTS = 1000
MAX_ARROWS = 300
MAX_LEGEND = 14
ARROWS_ACROSS = 22
# Short arrows are enlarged, up to this fraction of the data's range.
LONGEST_ARROW = 0.15
ZOOMS = (2, 5, 10, 20, 50)
PANEL = (3.6, 3.5)
MARK_AREA = 9


def grids_among(models: Mapping[str, Model]) -> dict[str, ClassMap]:
    """The transforms that are a displacement field in two dimensions or more."""
    return {
        name: model
        for name, model in models.items()
        if isinstance(model, ClassMap)
        and isinstance(model.inner, ElasticMap)
        and len(model.inner.lattice.shape) > 1
    }


class DatasetView:
    """One data set, seen along the two features that separate its classes best."""

    def __init__(self, facts: dict[str, Any], data: dict[str, Any], split: int = 0) -> None:
        self.name = facts["name"]
        self.class_names = facts["classes"]
        self.split = split
        self.data = data
        self.labels = data["labels"]
        self.is_train = data["trains"]
        schema = Schema.from_tree(data["schema"])
        self.features = schema.encoded_names
        self.is_indicator = schema.is_indicator
        self.cell_names = schema.form.names
        fits = data["transforms"].items()
        self.models = {name: from_tree(fit["model"]) for name, fit in fits if "model" in fit}

    def classes(self, stem: str, config: ClassificationConfig) -> Picture:
        """A figure of the classes: one panel for the original data, and one for each transform."""
        fits = self.data["transforms"]
        versions = {AS_GIVEN: self.data["x"]} | {t: fits[t]["z"] for t in config.maps if t in fits}
        shown = self.is_train if self.is_train.all() else ~self.is_train
        figure, axes = panels(len(versions), 3, PANEL)
        for panel, (name, z) in zip(axes, versions.items(), strict=True):
            pair, names = self._axes(name, z, config)
            points = z[:, pair] if len(pair) == 2 else np.column_stack([z, np.arange(len(z))])
            self._scatter(panel, points[shown], self.labels[shown], ellipses=len(pair) == 2)
            title = short(name) if name in config.custom else f"{name}: {config.spec(name).title}"
            panel.set(title=title, xlabel=names[0], ylabel=[*names, "Row"][1])
        self._legend(figure)
        caption = (
            f"The {'training' if self.is_train.all() else 'test'} rows of split {self.split}, "
            "before and after each transform. An ellipse would hold 95% of a Gaussian class. A "
            "larger marker stands for several rows at one place." + self._projection(self.data["x"])
        )
        return picture(stem, f"The classes of {self.name}", caption, figure)

    def _axes(self, name: str, z: Array, config: ClassificationConfig) -> tuple[Array, list[str]]:
        """The two columns to plot for one transform's output, and their axis labels."""
        model = self.models.get(name)
        suffix = ", transformed" if name in config.maps else ""
        if isinstance(model, Conditional):
            pair = self._best_pair(z)
            return pair, [short(self.cell_names[j]) + suffix for j in pair]
        # A custom transform has no stored model, and its columns may mean anything.
        reduced = name in config.custom or bool(model and model.reduction)
        pair = self._best_pair(z if reduced else self.data["x"])
        return pair, self._axis_names(pair, reduced, suffix)

    def fields(self, stem: str, grids: dict[str, ClassMap], rows: str) -> Picture:
        """A figure of the adaptive grid, and of each field as arrows. `rows` starts its caption."""
        first = next(iter(grids.values()))
        x = first.reduced(self.data["x"])
        pair = self._best_pair(x)
        names = self._axis_names(
            pair if first.reduction else first.columns[pair], bool(first.reduction)
        )
        x = x[self.is_train]
        labels = self.labels[self.is_train]
        maps = {name: cast(ElasticMap, transform.inner) for name, transform in grids.items()}
        adaptive = [field for field in maps.values() if field.leaves]
        figure, axes = panels(len(maps) + len(adaptive), 3, PANEL)
        for panel in axes:
            self._scatter(panel, x[:, pair], labels, ellipses=False, alpha=0.35)
            panel.set(xlabel=names[0], ylabel=names[1])
        for panel, field in zip(axes, adaptive, strict=False):
            _draw_leaves(panel, field, pair)
        starts = _arrow_starts(x)
        moves = {name: (core.forward(starts) - starts)[:, pair] for name, core in maps.items()}
        longest = np.abs(
            np.vstack(list(moves.values())) / np.ptp(x[:, pair], axis=0).clip(1e-300)
        ).max()
        zoom = max([1, *(factor for factor in ZOOMS if factor * longest < LONGEST_ARROW)])
        for panel, name in zip(axes[-len(maps) :], maps, strict=True):
            arrows = {"angles": "xy", "scale_units": "xy", "width": 0.004, "minlength": 0}
            panel.quiver(*starts[:, pair].T, *moves[name].T, scale=1 / zoom, **arrows)
            enlarged = f" (arrows ×{zoom})" if zoom > 1 else ""
            panel.set(title=f"How {name} moves points{enlarged}")
        self._legend(figure)
        caption = (
            f"{rows}, as in Figures 1 and 2 of Condurache & Mertins. "
            "Arrows are at true length unless a title says otherwise." + self._projection(x)
        )
        return picture(stem, f"Grid and displacement fields on {self.name}", caption, figure)

    def _best_pair(self, x: Array) -> Array:
        train = x[self.is_train]
        labels = self.labels[self.is_train]
        between = class_means(train, labels)[labels].var(axis=0)
        ratios = between / np.maximum(
            class_residuals(train, labels).var(axis=0), 1e-300 + 1e-9 * between
        )
        # Indicators would give a picture of four points.
        if len(ratios) == len(self.is_indicator):
            ratios[self.is_indicator] = -1 / (1 + ratios[self.is_indicator])
        return np.sort(np.argsort(-ratios, kind="stable")[:2])

    def _axis_names(self, pair: Array, reduced: bool, suffix: str = "") -> list[str]:
        return [(f"Component {j}" if reduced else short(self.features[j])) + suffix for j in pair]

    def _projection(self, x: Array) -> str:
        if x.shape[1] <= 2:
            return ""
        return f" Of {x.shape[1]} dimensions, the two that separate the classes best are shown."

    def _scatter(
        self, panel: Any, points: Array, labels: Array, ellipses: bool, alpha: float = 0.6
    ) -> None:
        angles = np.linspace(0, 2 * np.pi, 100)
        circle = np.sqrt(-2 * np.log(0.05)) * np.column_stack([np.cos(angles), np.sin(angles)])
        stride = ceil(len(points) / MAX_POINTS)
        for label in np.unique(labels):
            class_points = points[labels == label]
            look = _look(label)
            places, counts = np.unique(class_points[::stride], axis=0, return_counts=True)
            areas = MARK_AREA * np.minimum(counts, 30)
            panel.scatter(
                *places.T, areas, look["color"], marker=look["marker"], alpha=alpha, linewidths=0
            )
            if ellipses and len(class_points) > 2:
                variances, axes = np.linalg.eigh(np.cov(class_points.T))
                outline = class_points.mean(axis=0) + circle * np.sqrt(np.abs(variances)) @ axes.T
                panel.plot(*outline.T, color=look["color"], linewidth=1.2)

    def _legend(self, figure: Any) -> None:
        if len(self.class_names) <= MAX_LEGEND:
            handles = [Line2D([], [], **_look(label)) for label in range(len(self.class_names))]
            names = [
                f"class {name}" if name.isdigit() else short(name) for name in self.class_names
            ]
            columns = max(int(figure.get_figwidth() * 11 // (max(map(len, names)) + 6)), 1)
            figure.legend(
                handles, names, loc="outside lower center", ncols=columns, handletextpad=0
            )


def _look(label: int) -> dict[str, Any]:
    colour = COLOURS[label % len(COLOURS)]
    marker = MARKERS[label % len(MARKERS)]
    return {"color": colour, "marker": marker, "linestyle": "none"}


def _draw_leaves(panel: Any, core: ElasticMap, pair: Array) -> None:
    assert core.leaves
    low = core.lattice.from_cells(core.leaves.lower)[:, pair]
    high = core.lattice.from_cells(core.leaves.lower + core.leaves.widths)[:, pair]
    boxes = np.unique(np.hstack([low, high]), axis=0)
    outlines = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    panel.add_collection(
        PolyCollection(list(outlines), facecolors="none", edgecolors="0.3", linewidths=0.4)
    )
    panel.autoscale_view()
    panel.set(title="The adaptive grid")


def _arrow_starts(x: Array) -> Array:
    """Where to draw arrows: a regular grid in two dimensions, and data points in more."""
    if x.shape[1] > 2:
        return thinned(x, MAX_ARROWS)
    sides = np.linspace(x.min(axis=0), x.max(axis=0), ARROWS_ACROSS).T
    return np.stack(np.meshgrid(*sides), axis=2).reshape(-1, 2)
