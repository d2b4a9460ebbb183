"""The figures of a classification experiment, from its first split."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from gauss_cli.classwise.elastic import ElasticMap
from gauss_cli.classwise.moments import Moments
from gauss_cli.classwise.transforms import Transform
from gauss_cli.config.schema import ClassificationConfig
from gauss_cli.io.records import from_tree
from gauss_cli.numerics import Array, thinned
from gauss_cli.report.content import Picture
from gauss_cli.report.drawing import COLOURS, MARKERS, panels, picture
from gauss_cli.report.results import Results

MAX_POINTS, MAX_ARROWS, MAX_LEGEND, MAX_LABEL = 1000, 300, 14, 30
ARROWS_ACROSS = 22
# Short arrows are enlarged, up to this share of the data's range.
LONGEST_ARROW, ZOOMS = 0.15, (2, 5, 10, 20, 50)
PANEL = (3.6, 3.5)
TITLES = {"O": "O: as given", "G": "G: static grid", "accG": "accG: adaptive grid"}


def class_figures(results: Results, config: ClassificationConfig) -> Iterator[Picture]:
    file = results.files("elastic-gaussianize")[0]
    stored = {facts["name"]: (n, facts) for n, facts in enumerate(file.read("index")["datasets"])}
    for number, facts in map(stored.__getitem__, config.datasets):
        view = View(facts, file.read(f"datasets/{number}"), file.header.split)
        safe = re.sub(r"[^A-Za-z0-9-]+", "-", facts["name"])[:MAX_LABEL]
        stem = safe if safe == facts["name"] and safe.islower() else f"{safe}_{number}"
        yield view.classes(f"classes-{stem}", [t for t in config.transforms if t != "O"])
        fits = view.data["transforms"]
        grids = {name: from_tree(fits[name]["model"]) for name in ("G", "accG") if name in fits}
        if grids and len(next(iter(grids.values())).core.lattice.shape) > 1:
            yield view.fields(f"fields-{stem}", grids)


class View:
    """One data set, seen along the two features that separate its classes best."""

    def __init__(self, facts: dict[str, Any], data: dict[str, Any], split: int) -> None:
        self.name, self.class_names, self.split = facts["name"], facts["classes"], split
        self.data, self.features = data, data["columns"]["names"]
        self.labels, self.trains = data["labels"], data["trains"]

    def classes(self, stem: str, transforms: list[str]) -> Picture:
        fits = self.data["transforms"]
        versions = {"O": self.data["x"]} | {t: fits[t]["z"] for t in transforms if t in fits}
        shown = self.trains if self.trains.all() else ~self.trains
        figure, axes = panels(len(versions), 3, PANEL)
        for panel, (name, z) in zip(axes, versions.items(), strict=True):
            reduced = name != "O" and fits[name]["model"]["reduction"] is not None
            pair = self._best_pair(z if reduced else self.data["x"])
            names = self._axis_names(pair, reduced, "" if name == "O" else ", transformed")
            points = z[:, pair] if len(pair) == 2 else np.column_stack([z, np.arange(len(z))])
            self._scatter(panel, points[shown], self.labels[shown], ellipses=len(pair) == 2)
            panel.set(title=TITLES.get(name, name), xlabel=names[0], ylabel=[*names, "Row"][1])
        self._legend(figure)
        caption = (
            f"The {'training' if self.trains.all() else 'test'} rows of split {self.split}, before "
            "and after each transform. An ellipse would hold 95% of a Gaussian class."
            + self._projection(self.data["x"])
        )
        return picture(stem, f"The classes of {self.name}", caption, figure)

    def fields(self, stem: str, grids: dict[str, Transform]) -> Picture:
        first = next(iter(grids.values()))
        x = self.data["x"][:, first.kept]
        x = first.reduction.forward(x) if first.reduction else x
        pair = self._best_pair(x)
        names = self._axis_names(
            pair if first.reduction else first.kept[pair], bool(first.reduction)
        )
        x, labels = x[self.trains], self.labels[self.trains]
        maps = {name: t.core for name, t in grids.items() if isinstance(t.core, ElasticMap)}
        figure, axes = panels(len(maps) + ("accG" in maps), 3, PANEL)
        for panel in axes:
            self._scatter(panel, x[:, pair], labels, ellipses=False, alpha=0.35)
            panel.set(xlabel=names[0], ylabel=names[1])
        if "accG" in maps:
            _draw_leaves(axes[0], maps["accG"], pair)
        starts = _arrow_starts(x)
        moves = {name: (core.forward(starts) - starts)[:, pair] for name, core in maps.items()}
        longest = np.abs(np.vstack(list(moves.values())) / np.ptp(x[:, pair], axis=0)).max()
        zoom = max([1, *(factor for factor in ZOOMS if factor * longest < LONGEST_ARROW)])
        for panel, name in zip(axes[-len(maps) :], maps, strict=True):
            arrows = {"angles": "xy", "scale_units": "xy", "width": 0.004, "minlength": 0}
            panel.quiver(*starts[:, pair].T, *moves[name].T, scale=1 / zoom, **arrows)
            panel.set(title=f"How {name} moves points" + f" (arrows ×{zoom})" * (zoom > 1))
        self._legend(figure)
        caption = (
            f"The training rows of split {self.split}, as in Figures 1 and 2 of Condurache & "
            "Mertins. Arrows are at true length unless a title says otherwise."
            + self._projection(x)
        )
        return picture(stem, f"Grid and displacement fields on {self.name}", caption, figure)

    def _best_pair(self, x: Array) -> Array:
        train = x[self.trains]
        moments = Moments(train, self.labels[self.trains])
        between = moments.priors @ (moments.means - train.mean(axis=0)) ** 2
        return np.sort(np.argsort(-between / np.diag(moments.pooled), kind="stable")[:2])

    def _axis_names(self, pair: Array, reduced: bool, suffix: str = "") -> list[str]:
        return [(f"Component {j}" if reduced else _short(self.features[j])) + suffix for j in pair]

    def _projection(self, x: Array) -> str:
        if x.shape[1] <= 2:
            return ""
        return f" Of {x.shape[1]} dimensions, the two that separate the classes best are shown."

    def _scatter(
        self, panel: Any, points: Array, labels: Array, ellipses: bool, alpha: float = 0.6
    ) -> None:
        angles = np.linspace(0, 2 * np.pi, 100)
        circle = np.sqrt(-2 * np.log(0.05)) * np.column_stack([np.cos(angles), np.sin(angles)])
        stride = -(-len(points) // MAX_POINTS)
        for label in np.unique(labels):
            own, look = points[labels == label], _look(label)
            panel.plot(*own[::stride].T, **look, markersize=3, alpha=alpha, markeredgewidth=0)
            if ellipses and len(own) > 2:
                variances, axes = np.linalg.eigh(np.cov(own.T))
                outline = own.mean(axis=0) + circle * np.sqrt(np.abs(variances)) @ axes.T
                panel.plot(*outline.T, color=look["color"], linewidth=1.2)

    def _legend(self, figure: Any) -> None:
        if len(self.class_names) <= MAX_LEGEND:
            handles = [Line2D([], [], **_look(label)) for label in range(len(self.class_names))]
            # matplotlib would drop a label that starts with an underscore.
            names = [
                ("class " if name.isdigit() else " ") + _short(name) for name in self.class_names
            ]
            columns = max(int(figure.get_figwidth() * 11 // (max(map(len, names)) + 6)), 1)
            figure.legend(
                handles, names, loc="outside lower center", ncols=columns, handletextpad=0
            )


def _look(label: int) -> dict[str, Any]:
    colour, marker = COLOURS[label % len(COLOURS)], MARKERS[label % len(MARKERS)]
    return {"color": colour, "marker": marker, "linestyle": "none"}


def _short(text: str) -> str:
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"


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
    """A regular grid in the plane. In more dimensions no one plane is typical, so data points."""
    if x.shape[1] > 2:
        return thinned(x, MAX_ARROWS)
    sides = np.linspace(x.min(axis=0), x.max(axis=0), ARROWS_ACROSS).T
    return np.stack(np.meshgrid(*sides), axis=2).reshape(-1, 2)
