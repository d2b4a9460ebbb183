"""The figures of an experiment on patches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.options import Basis
from gauss_cli.report.content import Picture
from gauss_cli.report.densities.paper_figures import loss_against_p, radial_map
from gauss_cli.report.densities.shared import DensityReport, samples_of
from gauss_cli.report.densities.sheets import filter_sheet, sample_sheet
from gauss_cli.report.drawing import MARKERS, colour_of, panels, picture, short

SHOWN_PATCHES = 16
RADII = 10_000
MAX_NAMED_IMAGES = 30


def patch_figures(report: DensityReport) -> Iterator[Picture]:
    """Yield the figures of a patch experiment. All except the sweep show the first split."""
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
    # Rows of no known shape are drawn as one line each.
    shape = config.patch_shape(real.shape[1]) or PatchShape(1, real.shape[1])
    yield sample_sheet({"Real patches": real} | samples_of(models, len(real)), shape, split)
    if filters := _filters_in_use(report, models):
        yield filter_sheet(filters, shape, split)
    if histograms := fit.read("redundancy"):
        yield _conditional_histograms(histograms, [Basis.ICA, *config.given_bases], split)


def gains_by_image(by_image: pd.DataFrame, models: list[str], are_unseen: bool) -> Picture:
    """A figure of each model's saving over the first model, on each test image."""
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


def _filters_in_use(report: DensityReport, models: dict[str, Any]) -> dict[str, Array]:
    """Each model's filters, under its basis's name or, if it rotated the basis, its own."""
    whitening = report.results.files("whiten")[0]
    found = {}
    for name, model in models.items():
        if filters := getattr(model, "filters", None):
            basis = report.config.spec(name).basis
            is_turned = basis in list(Basis) and not np.array_equal(
                whitening.read(f"bases/{basis}/matrix"), filters.matrix
            )
            found[name if is_turned else basis] = filters.matrix
    return found


def _conditional_histograms(histograms: dict, bases: list[str], split: int) -> Picture:
    figure, axes = panels(len(histograms), 4 if len(histograms) > 3 else 3, (3.3, 3.4))
    for panel, (name, histogram) in zip(axes, histograms.items(), strict=True):
        image = draw_conditional_histogram(panel, name, histogram, is_before=name in bases)
    figure.colorbar(image, ax=axes, shrink=0.7, label="Frequency, relative to the column's peak")
    caption = (
        f"One filter's response given its neighbour's, in split {split}, over the pairs whose "
        "filters overlap most. Each column is a histogram. A bow tie means that the size of one "
        "response predicts the spread of the other; independent responses give a level band."
    )
    return picture("redundancy", "What gain control removes", caption, figure)


def draw_conditional_histogram(panel: Any, name: str, histogram: dict, is_before: bool) -> Any:
    """Draw the histogram of one response given another. Returns the image, for a colour bar."""
    counts = histogram["counts"]
    reach = histogram["reach"]
    columns = counts / np.maximum(counts.max(axis=1, keepdims=True), 1)
    extent = (-reach, reach, -reach, reach)
    image = panel.imshow(columns.T, origin="lower", extent=extent, cmap="cividis", vmin=0, vmax=1)
    stage = "before gain control" if is_before else "after gain control"
    panel.set(
        title=f"{short(name)}: {stage}\nmagnitudes correlate at {histogram['correlation']:z.2f}",
        xlabel="Given: a filter's response, in sds",
        ylabel="Its neighbour's response, in sds",
    )
    return image
