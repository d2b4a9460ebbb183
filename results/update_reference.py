"""Rewrite results/reference from the runs `photos` and `elastic`: make reference."""

import shutil
from pathlib import Path

from matplotlib.figure import Figure

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.images.mosaic import mosaic
from gauss_cli.report.densities.figures import draw_conditional_histogram
from gauss_cli.report.drawing import house_style
from gauss_cli.storage import store

RESULTS = Path(__file__).parent
REFERENCE = RESULTS / "reference"
FIGURES = {
    "photos": ["filters", "gain", "sweep"],
    "elastic": ["fields-nonlinear", "classes-nonlinear"],
}


def draw_overview(split: Path, target: Path) -> None:
    """The README's picture: some of ICA's filters, and what gain control does to two."""
    filters = store.read(split / "whiten.h5", "bases/ICA/matrix")
    histograms = store.read(split / "fit-lp.h5", "redundancy")
    figure = Figure((10, 3.4), layout="constrained")
    sheet, before, after = figure.subplots(1, 3)
    # Evenly spaced filters, so that none is chosen for its looks.
    tiles = mosaic(filters[::6][:36], PatchShape(15, 15), across=6)
    sheet.imshow(tiles, cmap="gray", vmin=0, vmax=255, interpolation="none")
    sheet.set_title("Some of ICA's filters")
    sheet.set_axis_off()
    draw_conditional_histogram(before, "ICA", histograms["ICA"], is_before=True)
    draw_conditional_histogram(after, "cICA", histograms["cICA"], is_before=False)
    figure.savefig(target, dpi=100, metadata={"Software": None})


def main() -> None:
    """Copy the tables and a few figures."""
    shutil.rmtree(REFERENCE, ignore_errors=True)
    for run, figures in FIGURES.items():
        paths = [*(RESULTS / run).glob("tables/*.csv")]
        paths += [RESULTS / run / "figures" / f"{name}.png" for name in figures]
        for path in paths:
            target = REFERENCE / path.relative_to(RESULTS)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    with house_style():
        draw_overview(RESULTS / "photos/split-000", REFERENCE / "photos/figures/overview.png")


if __name__ == "__main__":
    main()
