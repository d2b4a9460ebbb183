"""The figures of an experiment on patches."""

from collections.abc import Iterator
from math import ceil, sqrt
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.core.models.patch_shape import PatchShape, dc_axes, without_dc
from gauss_cli.core.numerics import Array
from gauss_cli.images.mosaic import GREY_OR_RGB, mosaic
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.lp.views import BEFORE_GAIN_CONTROL
from gauss_cli.report.content import Picture
from gauss_cli.report.densities.paper_figures import loss_against_p, radial_map
from gauss_cli.report.densities.shared import DensityReport, samples_of
from gauss_cli.report.drawing import MARKERS, colour_of, panels, picture, short

MAX_SPECTRA = 50
MAX_FILTERS = 225
SHOWN_PATCHES = 16
RADII = 10_000
MAX_NAMED_IMAGES = 30


def patch_figures(report: DensityReport) -> Iterator[Picture]:
    """All but the sweep show the first split."""
    results = report.results
    config = report.config
    fit = report.results.files("fit-lp")[0]
    split = fit.header.split
    models = report.first_models()
    if results.has_every("sweep-p"):
        yield loss_against_p(results, config)
    if gains := fit.read("gains"):
        yield radial_map(gains, models, report.real_rows(RADII), split)
    real = report.real_rows(SHOWN_PATCHES)
    if shape := config.patch_shape(real.shape[1]):
        yield _sampled_patches(
            real[:: 1 if shape.bands in GREY_OR_RGB else 2], shape, models, split
        )
        whitening = results.files("whiten")[0]
        bases: dict[str, Array] = {name: whitening.read(f"bases/{name}/matrix") for name in Basis}
        if filters := _filters_in_use(bases, models):
            yield _filters(filters, shape, split)
    if histograms := fit.read("redundancy"):
        yield _redundancy(histograms, split)


def gains_by_image(by_image: pd.DataFrame, models: list[str], are_unseen: bool) -> Picture:
    """Each model's saving over the first, on each image."""
    losses = by_image.pivot(index="image", columns="model", values="all")
    gains = losses[models[1:]].rsub(losses[models[0]], axis=0)
    gains = gains.loc[gains.mean(axis=1).sort_values().index]
    figure, (axes,) = panels(1, 1, (6.6, 4.0))
    for number, name in enumerate(gains):
        look = {
            "color": colour_of(name),
            "marker": MARKERS[number % len(MARKERS)],
            "label": short(name),
        }
        axes.plot(gains[name].to_numpy(), linestyle="none", markersize=5, **look)
    if len(gains) <= MAX_NAMED_IMAGES:
        axes.set_xticks(
            range(len(gains)), map(short, gains.index), rotation=60, ha="right", fontsize=8
        )
    axes.axhline(0, color="0.8", linewidth=1)
    axes.set(
        xlabel="Images, by their mean gain", ylabel=f"Bits per component saved over {models[0]}"
    )
    figure.legend(loc="outside right center")
    origin = (
        "No model was trained on the image that it is tested on."
        if are_unseen
        else "The models were trained on other patches of the same images."
    )
    return picture(
        "images",
        "The gains by image",
        f"Each image's test patches, over all splits. {origin}",
        figure,
    )


def _filters_in_use(bases: dict[str, Array], models: dict[str, Any]) -> dict[str, Array]:
    """Each matrix of filters that a model has, under its basis's name or else the model's."""
    found = {}
    for name, model in models.items():
        if filters := getattr(model, "filters", None):
            same = (basis for basis in bases if np.array_equal(bases[basis], filters.matrix))
            found[next(same, name)] = filters.matrix
    return found


def _filters(filters: dict[str, Array], shape: PatchShape, split: int) -> Picture:
    figure, axes = panels(2 * len(filters), 2, (3.4, 3.6))
    for left, right, (name, matrix) in zip(axes[::2], axes[1::2], filters.items(), strict=True):
        matrix = np.vstack([dc_axes(shape.size, shape.size - len(matrix)).T, matrix])
        # Many bands have many DC filters, which all look alike.
        shown = np.s_[:MAX_FILTERS] if shape.bands in GREY_OR_RGB else np.s_[-MAX_SPECTRA:]
        across = ceil(sqrt(len(matrix[shown]) / (1 if shape.bands in GREY_OR_RGB else 2)))
        _show_tiles(left, mosaic(matrix[shown], shape, across), f"{name}: filters")
        functions = np.linalg.pinv(matrix).T[shown]
        _show_tiles(right, mosaic(functions, shape, across), f"{name}: basis functions")
    caption = (
        f"The bases of split {split}, as in Figure 4 of Sinz & Bethge; some of each, if "
        "there are many. Any DC comes first. A filter gives a response, and its basis function is "
        "the patch that this response stands for. Each is scaled to its own peak; mid-grey is 0."
        + _legend(shape)
    )
    return picture("filters", "The filters and their basis functions", caption, figure)


def _sampled_patches(real: Array, shape: PatchShape, models: dict[str, Any], split: int) -> Picture:
    patches = {"Real patches": real} | samples_of(models, len(real))
    figure, axes = panels(len(patches), 1, (6.6, 0.68))
    for panel, (name, rows) in zip(axes, patches.items(), strict=True):
        _show_tiles(panel, mosaic(without_dc(rows, shape.bands), shape, len(rows)), name)
    caption = (
        f"Patches of split {split}, and samples from each model, none of them chosen. Each is "
        "shown without its mean, and scaled to its own peak." + _legend(shape)
    )
    return picture("samples", "Samples beside real patches", caption, figure)


def _legend(shape: PatchShape) -> str:
    if shape.bands in GREY_OR_RGB:
        return ""
    return " A map stands beside a spectrum: the pair whose product comes nearest."


def _show_tiles(panel: Any, tiles: Array, title: str) -> None:
    panel.imshow(tiles, cmap="gray", vmin=0, vmax=255, interpolation="none")
    panel.set_title(title, loc="left", pad=2)
    panel.set_axis_off()


def _redundancy(histograms: dict, split: int) -> Picture:
    figure, axes = panels(len(histograms), 3, (3.6, 3.6))
    for panel, (name, histogram) in zip(axes, histograms.items(), strict=True):
        image = draw_conditional_histogram(panel, name, histogram)
    figure.colorbar(image, ax=axes, shrink=0.7, label="Count / the column's largest")
    caption = (
        f"Conditional histograms of the two ICA responses whose filters overlap most, in split "
        f"{split}. A bow tie means that one response's size predicts the other's; independent "
        "responses give a level band."
    )
    return picture("redundancy", "The redundancy itself", caption, figure)


def draw_conditional_histogram(panel: Any, name: str, histogram: dict) -> Any:
    """One response given another, after the model of this name. Returns the image."""
    counts, reach, correlation = (histogram[k] for k in ("counts", "reach", "correlation"))
    columns = counts / np.maximum(counts.max(axis=1, keepdims=True), 1)
    stage = f"Before gain control ({name})" if name == BEFORE_GAIN_CONTROL else f"After {name}"
    extent = (-reach, reach, -reach, reach)
    image = panel.imshow(columns.T, origin="lower", extent=extent, cmap="cividis", vmin=0, vmax=1)
    panel.set(
        title=f"{stage}\nmagnitudes correlate at {correlation:z.2f}",
        xlabel="First response (sd)",
        ylabel="Second response (sd)",
    )
    return image
