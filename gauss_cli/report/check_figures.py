"""The figures of `gauss check`: real rows beside samples, and the calibration."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from gauss_cli.core.models.protocols import Density
from gauss_cli.core.models.transform import ClassMap
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.fitting.assessment import KEPT_ROWS, Assessment
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.fitting.measures import reliability_bins
from gauss_cli.report.classes.scatter import DatasetView, grids_among
from gauss_cli.report.content import Picture
from gauss_cli.report.drawing import COLOURS, panels, picture, short
from gauss_cli.tables.categories import UNSEEN, Category
from gauss_cli.tables.columns import Column
from gauss_cli.tables.times import Duration

REAL = {"color": "0.7", "label": "These rows"}
SAMPLED = {"color": COLOURS[0], "label": "Samples"}
MAX_COLUMNS = 96
COLUMNS_A_FIGURE = 16
MAX_PAIRED = 30
MAX_BARS = 8
HISTOGRAM_BINS = 25
LEVELS = 5
MIN_BIN_ROWS = 10


def figures(fitted: FittedToTable, found: Assessment) -> Iterator[Picture]:
    """The figures of a table's check. Those of samples need a model with a density."""
    if grids := grids_among({fitted.name: fitted.model}):
        yield _field(fitted, found, grids)
    if isinstance(fitted.model, Density):
        x, outcomes = fitted.draw(KEPT_ROWS, np.random.default_rng(0))
        samples = np.column_stack([fitted.schema.decode(x), outcomes])
        triples = zip(fitted.full_schema.columns, found.cells.T, samples.T, strict=False)
        shown = sorted(triples, key=lambda triple: triple[0].name not in found.moved)
        for block in blocks(min(len(shown), MAX_COLUMNS), COLUMNS_A_FIGURE):
            yield _columns(shown, block, found.moved)
        if len(shown) > 1:
            yield _dependence(shown[:MAX_PAIRED])
    if curves := _curves(found.by_row):
        yield _calibration(curves)


def _field(fitted: FittedToTable, found: Assessment, grids: dict[str, ClassMap]) -> Picture:
    """The displacement field over the rows. Those without a known class get the predicted one."""
    features = len(fitted.schema.columns)
    x = fitted.schema.encode_cells(found.cells[:, :features])
    labels = fitted.log_posterior(x).argmax(axis=1) if fitted.classes else np.zeros(len(x), int)
    if found.cells.shape[1] > features:
        labels = np.where(found.cells[:, -1] >= 0, found.cells[:, -1], labels).astype(int)
    data = {
        "x": x,
        "labels": labels,
        "trains": np.ones(len(x), bool),
        "schema": fitted.schema.to_tree(),
        "transforms": {},
    }
    view = DatasetView({"name": "these rows", "classes": fitted.classes or ["rows"]}, data)
    return view.fields("field", grids, "These rows, by their given or else their predicted class")


def _columns(shown: list[tuple[Column, Array, Array]], block: slice, moved: list[str]) -> Picture:
    figure, axes = panels(len(shown[block]), 4, (2.6, 2.1))
    for panel, (column, real, sampled) in zip(axes, shown[block], strict=True):
        draw = _draw_categories if isinstance(column, Category) else _draw_numbers
        draw(panel, column, real[~np.isnan(real)], sampled[~np.isnan(sampled)])
        title = short(column.name)
        if column.name in moved:
            title += " (drift)"
        missing_fractions = [np.isnan(cells).mean() for cells in (real, sampled)]
        if any(missing_fractions):
            title += "\nmissing: {:.0%} here, {:.0%} sampled".format(*missing_fractions)
        panel.set_title(title, fontsize=9)
        panel.tick_params(labelsize=7)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    caption = (
        f"Columns {block.start + 1} to {block.stop} of {len(shown)}, those with drift first. Bars "
        f"are the fractions of up to {KEPT_ROWS:,} of these rows, and of the model's samples. The "
        "outer bars of a numeric column include all values beyond them."
    )
    return picture(f"columns-{block.start}", "Each column, real beside sampled", caption, figure)


def _draw_numbers(panel: Any, column: Any, real: Array, sampled: Array) -> None:
    both = np.r_[real, sampled]
    low, high = np.quantile(both, [0.005, 0.995], method="nearest") if len(both) else (0, 0)
    # A bar must hold a whole number of the column's steps, or the bars would alternate.
    step = 10.0 ** -(12 if column.decimals is None else column.decimals)
    width = step * np.ceil((high - low or step) / step / HISTOGRAM_BINS)
    edges = low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)
    for cells, look in [(real, REAL), (sampled, SAMPLED)]:
        fractions = np.histogram(cells.clip(low, high), edges)[0] / max(len(cells), 1)
        panel.stairs(fractions, edges, fill=look is REAL, **look)
    if isinstance(column, Duration):
        panel.set_xticks([low, high], column.formatted(np.array([low, high])).to_pylist())


def _draw_categories(panel: Any, column: Any, real: Array, sampled: Array) -> None:
    names = [short(name)[:14] for name in column.categories[:MAX_BARS]]
    has_others = len(column.categories) > MAX_BARS or (real == UNSEEN).any()
    places = np.arange(len(names) + has_others)
    for cells, look, side in [(real, REAL, -0.2), (sampled, SAMPLED, 0.2)]:
        tally = column.tally(cells) / max(len(cells), 1)
        fractions = np.r_[tally[: len(names)], tally[len(names) :].sum()]
        panel.barh(places + side, fractions[places], 0.4, **look)
    panel.set_yticks(places, [*names, "all others"][: len(places)])
    panel.invert_yaxis()


def _dependence(shown: list[tuple[Column, Array, Array]]) -> Picture:
    size = 2.6 + 0.07 * len(shown)
    figure, axes = panels(2, 2, (size + 0.8, size))
    names = [short(column.name)[:14] for column, _, _ in shown]
    for panel, side, look in zip(axes, (1, 2), (REAL, SAMPLED), strict=True):
        levels = [_levels(triple[0], triple[side]) for triple in shown]  # type: ignore[arg-type]
        strengths = np.full((len(shown), len(shown)), np.nan)
        for i, j in combinations(range(len(shown)), 2):
            strengths[i, j] = strengths[j, i] = cramers_v(levels[i], levels[j])
        image = panel.imshow(strengths, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        panel.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
        panel.set_yticks(range(len(names)), names, fontsize=7)
        panel.set_title(look["label"])
    figure.colorbar(image, ax=axes, label="Cramér's V", shrink=0.8)
    caption = (
        f"The strength of the dependence between each pair of the first {len(shown)} columns, "
        "from 0 to 1. Numbers are cut into quintiles, and a missing value counts as a category. "
        "For a good model the two pictures look alike."
    )
    return picture("dependence", "Dependence between pairs", caption, figure)


def _levels(column: Column, cells: Array) -> Array:
    if isinstance(column, Category):
        levels = cells.clip(max=MAX_BARS)
    else:
        levels = np.searchsorted(np.sort(cells)[np.arange(1, LEVELS) * len(cells) // LEVELS], cells)
    return np.unique(np.where(np.isnan(cells), -2, levels), return_inverse=True)[1]


def cramers_v(first: Array, second: Array) -> float:
    """Cramér's V of two (N,) categorical variables: √((χ² − df) / (N (k − 1))).

    k is the smaller number of categories. Subtracting the degrees of freedom df removes the bias of
    small samples.
    """
    shape = first.max() + 1, second.max() + 1
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
    excess = ((counts - expected) ** 2 / expected).sum() - (shape[0] - 1) * (shape[1] - 1)
    return float(np.sqrt(max(excess, 0) / (len(first) * max(min(shape) - 1, 1))))


def _curves(by_row: dict[str, Array]) -> dict[tuple[str, str], tuple[Array, Array]]:
    """The calibration curves, as nominal and observed frequencies, by their axis labels."""
    curves = {}
    if "outcomes" in by_row:
        rows, confidence, hits = reliability_bins(by_row["outcomes"])
        shown = rows >= min(MIN_BIN_ROWS, rows.max())
        names = "Probability of the predicted class", "Fraction correct"
        curves[names] = confidence[shown] / rows[shown], hits[shown] / rows[shown]
    if "p_values" in by_row:
        levels = np.linspace(0, 1, 21)
        fractions = np.array([np.mean(by_row["p_values"] <= level) for level in levels])
        curves["p_value", "Fraction of rows at or below it"] = levels, fractions
    return curves


def _calibration(curves: dict[tuple[str, str], tuple[Array, Array]]) -> Picture:
    figure, axes = panels(len(curves), 2, (3.3, 3.2))
    for panel, ((across, up), points) in zip(axes, curves.items(), strict=True):
        panel.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        panel.plot(*points, "o-", color=COLOURS[0], markersize=3)
        panel.set(xlabel=across, ylabel=up)
    caption = (
        "If the model is calibrated and these rows are like the training rows, each curve "
        "follows the diagonal."
    )
    return picture("calibration", "Calibration", caption, figure)
