"""Sheets of filters and of sampled patches. Rows of one line, such as sound, become curves."""

from math import ceil, sqrt
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gauss_cli.core.models.patch_shape import PatchShape, dc_axes, without_dc
from gauss_cli.core.numerics import Array
from gauss_cli.images.mosaic import GREY_OR_RGB, mosaic
from gauss_cli.report.content import Picture
from gauss_cli.report.drawing import COLOURS, panels, picture, short

MAX_FILTERS = 225
MAX_SPECTRA = 50
MAX_CURVES = 64
SHOWN_CURVES = 6
SHOWN_SPECTRA = 8
# More bases than this go on in further rows.
BASES_ACROSS = 3
PANEL_INCHES = 3.0


def filter_sheet(filters: dict[str, Array], shape: PatchShape, split: int) -> Picture:
    """A figure of each basis's (n, D) filters, with their basis functions below them."""
    lines = ceil(len(filters) / BASES_ACROSS)
    # A single basis has its two panels side by side.
    columns = max(ceil(len(filters) / lines), 2)
    rows = 2 * lines if len(filters) > 1 else 1
    figure = Figure((columns * PANEL_INCHES, rows * (PANEL_INCHES + 0.3)), layout="constrained")
    most = _most_shown(shape)
    for number, (name, matrix) in enumerate(filters.items()):
        first = 2 * columns * (number // columns) + number % columns + 1
        second = first + (columns if rows > 1 else 1)
        dc = dc_axes(shape.size, shape.size - len(matrix)).T
        shown = np.linspace(0, len(matrix) - 1, min(most, len(matrix))).round().astype(int)
        across = ceil(sqrt(len(shown) / _aspect(shape)))
        functions = np.linalg.pinv(matrix).T
        for place, words, tiles in [
            (first, "filters", matrix),
            (second, "basis functions", functions),
        ]:
            panel = figure.add_subplot(rows, columns, place)
            _draw(panel, tiles[shown], shape, across, f"{short(name)}: {words}")
            if len(dc) in GREY_OR_RGB:
                _draw_dc(panel, dc, shape)
    caption = (
        f"The bases of split {split}, as in Figure 4 of Sinz & Bethge. If there are many filters, "
        "an evenly spaced selection is shown. A filter gives a response, and its basis function "
        "is the patch that this response stands for. Any patch mean (DC) is shown apart, since "
        f"no model covers it. {_legend(shape)}"
    )
    return picture("filters", "The filters and their basis functions", caption, figure)


def sample_sheet(patches: dict[str, Array], shape: PatchShape, split: int) -> Picture:
    """A figure with one line of (N, D) patches for each name."""
    most = {MAX_CURVES: SHOWN_CURVES, MAX_SPECTRA: SHOWN_SPECTRA}.get(_most_shown(shape))
    figure, axes = panels(len(patches), 1, (6.6, 0.68))
    for panel, (name, rows) in zip(axes, patches.items(), strict=True):
        shown = without_dc(rows[:most], shape.bands)
        _draw(panel, shown, shape, len(shown), short(name))
    caption = (
        f"Patches of split {split}, and random samples from each model. Each is shown without its "
        f"mean. {_legend(shape)}"
    )
    return picture("samples", "Samples beside real patches", caption, figure)


def _is_curve(shape: PatchShape) -> bool:
    return shape.height == 1 and shape.bands == 1


def _most_shown(shape: PatchShape) -> int:
    if _is_curve(shape):
        return MAX_CURVES
    return MAX_FILTERS if shape.bands in GREY_OR_RGB else MAX_SPECTRA


def _aspect(shape: PatchShape) -> float:
    """A tile's width over its height."""
    if _is_curve(shape) or shape.bands not in GREY_OR_RGB:
        return 2
    return shape.width / shape.height


def _legend(shape: PatchShape) -> str:
    if _is_curve(shape):
        return "Each is a curve, scaled to its own peak; the grey line is 0."
    legend = "Each is scaled to its own peak; mid-grey is 0."
    if shape.bands in GREY_OR_RGB:
        return legend
    return (
        f"{legend} Each patch is shown as the spatial map and the spectrum whose product "
        "approximates it best."
    )


def _draw(panel: Any, rows: Array, shape: PatchShape, across: int, title: str) -> None:
    if _is_curve(shape):
        _draw_curves(panel, rows, across)
    else:
        tiles = mosaic(rows, shape, across)
        panel.imshow(tiles, cmap="gray", vmin=0, vmax=255, interpolation="none")
        panel.set_anchor("NW")
    panel.set_title(title, loc="left", pad=5)
    panel.set_axis_off()


def _draw_curves(panel: Any, rows: Array, across: int) -> None:
    down, left = np.divmod(np.arange(len(rows))[:, None], across)
    x = left + np.linspace(0, 0.88, rows.shape[1])
    heights = 0.45 * rows / np.abs(rows).max(axis=1, keepdims=True).clip(1e-30)
    for y, colour in [(0 * heights, "0.8"), (heights, COLOURS[0])]:
        panel.add_collection(LineCollection(list(np.dstack([x, y - down])), color=colour, lw=0.9))
    panel.set(xlim=(0, across), ylim=(-down.max() - 0.5, 0.5))


def _draw_dc(panel: Any, dc: Array, shape: PatchShape) -> None:
    """Draw a small framed tile for each band's mean (DC) filter, to the right of the title."""
    corner = panel.inset_axes((1 - 0.06 * len(dc), 1.012, 0.055 * len(dc), 0.055))
    colours = 0.5 + 0.3 * np.sign(dc[:, : shape.bands])
    corner.imshow(np.broadcast_to(colours, (len(dc), 3))[None], aspect="auto")
    corner.set(xticks=[], yticks=[])
    corner.set_ylabel("DC", rotation=0, ha="right", va="center", fontsize=8)
    corner.spines[:].set_visible(True)
