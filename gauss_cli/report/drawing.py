"""The look that all figures share, and saving them."""

import colorsys
import io
import logging
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from gauss_cli.methods import registry
from gauss_cli.report.content import Picture

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^DvP<X>h"
MAX_LABEL = 30
DPI = 130
STYLE: dict[str, Any] = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # A label such as $x$ is a user's text, not a formula.
    "text.parse_math": False,
    # TrueType, which publishers ask for.
    "pdf.fonttype": 42,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw in our style inside the block, whatever the user's matplotlibrc says."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def colour_of(model: str) -> Any:
    """A model's colour, which is the same in every figure of every report."""
    spec = registry.MODELS.get(model)
    if spec and spec.colour:
        return spec.colour
    return colorsys.hsv_to_rgb(zlib.crc32(model.encode()) / 2**32, 0.8, 0.7)


def short(text: str) -> str:
    """Shorten a user's text for a label. A leading _ is padded, or matplotlib would hide it."""
    text = text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"
    return f" {text}" if text.startswith("_") else text


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes of `size` inches each, in rows of at most `columns`."""
    rows = ceil(count / columns)
    columns = ceil(count / rows)
    figure = Figure((columns * size[0], rows * size[1]), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def picture(name: str, title: str, caption: str, figure: Figure, leads: bool = False) -> Picture:
    """Render a matplotlib figure as PNG and PDF, with its title and caption."""
    return Picture(name, title, caption, *_rendered(figure), figure.get_figwidth() < 7, leads)


def _rendered(figure: Figure) -> tuple[bytes, bytes]:
    png = io.BytesIO()
    pdf = io.BytesIO()
    # Left to savefig, the layout would be solved for each format, with an extra drawing each.
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    figure.savefig(pdf, format="pdf", metadata={"Creator": None, "CreationDate": None})
    return png.getvalue(), pdf.getvalue()
