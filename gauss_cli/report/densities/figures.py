"""The figures of an experiment on patches."""

from collections.abc import Iterator
from math import ceil, isqrt, sqrt
from typing import Any

import numpy as np
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from gauss_cli.config.experiments import ModelsConfig
from gauss_cli.methods import registry
from gauss_cli.methods.lp.spec import PAPER_MODELS
from gauss_cli.methods.lp.views import BEFORE_GAIN_CONTROL
from gauss_cli.numerics import Array
from gauss_cli.options import Basis
from gauss_cli.report.content import Picture
from gauss_cli.report.densities.shared import DensityReport, samples_of
from gauss_cli.report.drawing import MARKERS, colour_of, panels, picture
from gauss_cli.report.results import Results

MAX_FILTERS, SHOWN_PATCHES = 225, 16
LINE_STYLES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]


def patch_figures(report: DensityReport) -> Iterator[Picture]:
    """All but the sweep show the first split."""
    results, config, fit = report.results, report.config, report.results.files("fit-lp")[0]
    split, models = fit.header.split, report.first_models()
    if results.has_every("sweep-p"):
        yield _sweep(results, config)
    if gains := fit.read("gains"):
        yield _gain(gains, split)
    real = report.real_rows(SHOWN_PATCHES)
    if isqrt(size := real.shape[1]) ** 2 == size > 1:
        yield _sampled_patches(real, models, split)
        whitening = results.files("whiten")[0]
        bases: dict[str, Array] = {name: whitening.read(f"bases/{name}/matrix") for name in Basis}
        if filters := _filters_in_use(bases, models):
            yield _filters(filters, split)
    if histograms := fit.read("redundancy"):
        yield _redundancy(histograms, split)


def _sweep(results: Results, config: ModelsConfig) -> Picture:
    files = results.files("sweep-p")
    grid, sweeps = files[0].read("p"), [file.read("losses") for file in files]
    figure, (axes,) = panels(1, 1, (6.6, 4.0))
    asked = {config.spec(name).basis for name in config.models if name not in config.custom}
    for name in PAPER_MODELS:
        basis = registry.MODELS[name].basis
        if asked and basis not in asked:
            continue
        look = {"linestyle": "--", "fillstyle": "none"} if name == basis else {}
        look |= {
            "color": colour_of(name),
            "marker": MARKERS[list(Basis).index(basis)],
            "label": name,
        }
        axes.plot(grid, np.mean([sweep[name] for sweep in sweeps], axis=0), markersize=4, **look)
    axes.set(xlabel="p", ylabel="Test ALL (bits per component)")
    figure.legend(loc="outside right center", handlelength=3)
    caption = (
        f"Mean test loss over {results.extent}, as in Figure 2 of Sinz & Bethge. Dashed lines are "
        "the factorial models, and solid ones have contrast gain control. At p = 2 the models "
        "are spherical, so all bases coincide."
    )
    return picture("sweep", "Loss against p", caption, figure)


def _gain(gains: dict, split: int) -> Picture:
    figure, (axes,) = panels(1, 1, (6.6, 4.0))
    for look, (name, gain) in enumerate(gains.items()):
        style = {"color": colour_of(name), "linestyle": LINE_STYLES[look % len(LINE_STYLES)]}
        label = f"{name}: κ = {gain['kappa']:.2f}"
        axes.loglog(np.exp(gain["log_r"]), np.exp(gain["log_gain"]), label=label, **style)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="Radius r: the p-norm of the whitened responses", ylabel="Gain (a factor)")
    figure.legend(loc="outside right center", handlelength=3)
    caption = (
        f"The factor by which radial factorization scales a patch, in split {split}, over 99.8% of "
        "the training radii, as in Figure 3 of Sinz & Bethge. A straight line is a power law. Each "
        "model has its own p, and so its own range of radii."
    )
    return picture("gain", "The gain function", caption, figure)


def _filters_in_use(bases: dict[str, Array], models: dict[str, Any]) -> dict[str, Array]:
    """Each matrix of filters that a model has, under its basis's name or else the model's."""
    found = {}
    for name, model in models.items():
        if filters := getattr(model, "filters", None):
            same = (basis for basis in bases if np.array_equal(bases[basis], filters.matrix))
            found[next(same, name)] = filters.matrix
    return found


def _filters(filters: dict[str, Array], split: int) -> Picture:
    figure, axes = panels(2 * len(filters), 2, (3.4, 3.6))
    for left, right, (name, matrix) in zip(axes[::2], axes[1::2], filters.items(), strict=True):
        across = ceil(sqrt(min(len(matrix), MAX_FILTERS)))
        _show_tiles(left, matrix[:MAX_FILTERS], across, f"{name}: filters")
        functions = np.linalg.pinv(matrix).T[:MAX_FILTERS]
        _show_tiles(right, functions, across, f"{name}: basis functions")
    caption = (
        f"The bases of split {split}, as in Figure 4 of Sinz & Bethge; at most {MAX_FILTERS} of "
        "each. A filter gives a response, and its basis function is the patch that this response "
        "stands for. Each is scaled to its own peak; mid-grey is 0."
    )
    return picture("filters", "The filters and their basis functions", caption, figure)


def _sampled_patches(real: Array, models: dict[str, Any], split: int) -> Picture:
    patches = {"Real patches": real} | samples_of(models, len(real))
    figure, axes = panels(len(patches), 1, (6.6, 0.68))
    for panel, (name, rows) in zip(axes, patches.items(), strict=True):
        _show_tiles(panel, rows - rows.mean(axis=1, keepdims=True), len(rows), name)
    caption = (
        f"Patches of split {split}, and samples from each model, none of them chosen. Each is "
        "shown without its mean, and scaled to its own peak."
    )
    return picture("samples", "Samples beside real patches", caption, figure)


def _show_tiles(panel: Any, rows: Array, across: int, title: str) -> None:
    """(n, side²) rows as square tiles, with a blank pixel between them."""
    side, down = isqrt(rows.shape[1]), ceil(len(rows) / across)
    tiles = np.full((down * across, side + 1, side + 1), np.nan)
    scaled = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-30)
    tiles[: len(rows), :side, :side] = scaled.reshape(-1, side, side)
    lines = tiles.reshape(down, across, side + 1, side + 1).transpose(0, 2, 1, 3)
    mosaic = lines.reshape(down * (side + 1), -1)
    panel.imshow(mosaic, cmap="gray", vmin=-1, vmax=1, interpolation="none")
    panel.set_title(title, loc="left", pad=2)
    panel.set_axis_off()


def _redundancy(histograms: dict, split: int) -> Picture:
    figure, axes = panels(len(histograms), 3, (3.6, 3.6))
    for panel, (name, histogram) in zip(axes, histograms.items(), strict=True):
        counts, reach, correlation = (histogram[k] for k in ("counts", "reach", "correlation"))
        columns = counts / np.maximum(counts.max(axis=1, keepdims=True), 1)
        stage = f"Before gain control ({name})" if name == BEFORE_GAIN_CONTROL else f"After {name}"
        extent = (-reach, reach, -reach, reach)
        image = panel.imshow(
            columns.T, origin="lower", extent=extent, cmap="cividis", vmin=0, vmax=1
        )
        panel.set(
            title=f"{stage}\nmagnitudes correlate at {correlation:z.2f}",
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
