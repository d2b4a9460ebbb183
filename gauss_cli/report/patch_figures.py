"""The figures of a patches experiment."""

from collections.abc import Iterator
from math import ceil, isqrt, sqrt

import numpy as np
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from gauss_cli.lp.models import RECIPES
from gauss_cli.numerics import Array
from gauss_cli.options import BASES, PAPER_MODELS
from gauss_cli.report.content import Picture
from gauss_cli.report.drawing import COLOURS, MARKERS, panels, picture
from gauss_cli.report.results import Results, StageFile

MAX_FILTERS = 225
REDUNDANCY_TITLES = {
    "ICA": "Before gain control (ICA)",
    "cICA": "After the radial map (cICA)",
    "dnICA": "After divisive normalization (dnICA)",
}
LINE_STYLES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]


def has_sweep(results: Results) -> bool:
    return len(results.files("sweep-p")) == len(results.splits)


def patch_figures(results: Results) -> Iterator[Picture]:
    fit, whitening = results.files("fit-lp")[0], results.files("whiten")[0]
    if has_sweep(results):
        yield _sweep(results)
    if gains := fit.read("gains"):
        yield _gain(gains, fit.header.split)
    bases: dict[str, Array] = {name: whitening.read(f"bases/{name}/matrix") for name in BASES}
    if isqrt(size := bases["SYM"].shape[1]) ** 2 == size > 1:
        yield _filters(bases, fit)
    if histograms := fit.read("redundancy"):
        yield _redundancy(histograms, fit.header.split)


def _sweep(results: Results) -> Picture:
    files = results.files("sweep-p")
    grid, sweeps = files[0].read("p"), [file.read("losses") for file in files]
    figure, (axes,) = panels(1, 1, (6.6, 4.0))
    for name in PAPER_MODELS:
        basis, family = RECIPES[name]
        look = BASES.index(basis)
        axes.plot(
            grid,
            np.mean([sweep[name] for sweep in sweeps], axis=0),
            color=COLOURS[look],
            marker=MARKERS[look],
            markersize=4,
            linestyle="--" if family == "factorial" else "-",
            fillstyle="none" if family == "factorial" else "full",
            label=name,
        )
    axes.set(xlabel="p", ylabel="Test ALL (bits per component)")
    figure.legend(loc="outside right center", handlelength=3)
    caption = (
        f"Mean test loss over {results.extent}, as in Figure 2 of Sinz & Bethge. Dashed lines are "
        "the factorial models, and solid ones have contrast gain control. At p = 2 the models "
        "are spherical, so the three bases coincide."
    )
    return picture("sweep", "Loss against p", caption, figure)


def _gain(gains: dict, split: int) -> Picture:
    figure, (axes,) = panels(1, 1, (6.6, 4.0))
    for look, (name, gain) in enumerate(gains.items()):
        axes.loglog(
            np.exp(gain["log_r"]),
            np.exp(gain["log_gain"]),
            color=COLOURS[look],
            linestyle=LINE_STYLES[look],
            label=f"{name}: κ = {gain['kappa']:.2f}",
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="Radius r: the p-norm of the whitened responses", ylabel="Gain (a factor)")
    axes.legend(handlelength=3)
    caption = (
        f"The factor by which radial factorization scales a patch, in split {split}, over 99.8% of "
        "the training radii, as in Figure 3 of Sinz & Bethge. A straight line is a power law. Each "
        "model has its own p, and so its own range of radii."
    )
    return picture("gain", "The gain function", caption, figure)


def _filters(bases: dict[str, Array], fit: StageFile) -> Picture:
    optimised = [name for name in fit.read("gains") if name.startswith("cOPT")]
    bases = bases | {name: fit.read(f"models/{name}/filters/matrix") for name in optimised}
    figure, axes = panels(len(bases), 3, (3.6, 3.85))
    for panel, (name, matrix) in zip(axes, bases.items(), strict=True):
        panel.imshow(
            _mosaic(matrix[:MAX_FILTERS]), cmap="gray", vmin=-1, vmax=1, interpolation="none"
        )
        panel.set(title=name)
        panel.set_axis_off()
    which = f"The first {MAX_FILTERS}" if len(bases["SYM"]) > MAX_FILTERS else "All"
    caption = (
        f"{which} filters of each basis in split {fit.header.split}, as in Figure 4 of Sinz & "
        "Bethge. Each is scaled to its own peak; mid-grey is 0."
    )
    return picture("filters", "The filters", caption, figure)


def _mosaic(filters: Array) -> Array:
    """(n, side²) filters as tiles, with a blank pixel between them."""
    side, across = isqrt(filters.shape[1]), ceil(sqrt(len(filters)))
    tiles = np.full((across**2, side + 1, side + 1), np.nan)
    scaled = filters / np.abs(filters).max(axis=1, keepdims=True)
    tiles[: len(filters), :side, :side] = scaled.reshape(-1, side, side)
    rows = tiles.reshape(across, across, side + 1, side + 1).transpose(0, 2, 1, 3)
    return rows.reshape(across * (side + 1), -1)


def _redundancy(histograms: dict, split: int) -> Picture:
    figure, axes = panels(len(histograms), 3, (3.6, 3.6))
    for panel, (name, histogram) in zip(axes, histograms.items(), strict=True):
        counts, reach, correlation = (histogram[k] for k in ("counts", "reach", "correlation"))
        columns = counts / np.maximum(counts.max(axis=1, keepdims=True), 1)
        extent = (-reach, reach, -reach, reach)
        image = panel.imshow(
            columns.T, origin="lower", extent=extent, cmap="cividis", vmin=0, vmax=1
        )
        panel.set(
            title=f"{REDUNDANCY_TITLES[name]}\nmagnitudes correlate at {correlation:z.2f}",
            xlabel="First response (sd)",
            ylabel="Second response (sd)",
        )
    figure.colorbar(image, ax=axes, shrink=0.7, label="Count / the column's largest")
    caption = (
        f"Conditional histograms of the two ICA responses whose filters overlap most, in split "
        f"{split}. A bow tie means that one response's size predicts the other's; independent "
        "responses give a level band."
    )
    return picture("redundancy", "The redundancy itself", caption, figure)
