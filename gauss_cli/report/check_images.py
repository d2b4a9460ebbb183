"""The report of `check` or `information` on images: their bits per pixel, and maps of the bits."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.core.numerics import Array
from gauss_cli.report.content import Content, Exhibit, Line, Picture, Section

MAX_MAPS = 24
MAP_SIDE = 800
PNG = "png_bits_per_pixel"
BASELINES = {
    "independent_bits_per_pixel": "Independent pixels",
    PNG: "PNG",
    "jpeg_xl_bits_per_pixel": "JPEG XL",
}


@dataclass(frozen=True)
class CodedImage:
    """An image's bits per pixel under each code, by JSON key. The first few keep a `map`."""

    name: str
    lengths: dict[str, float]
    map: Array | None


@dataclass(frozen=True)
class CodedImages:
    """The images' code lengths. Unless they are exact, they are upper bounds."""

    images: list[CodedImage]
    is_exact: bool

    def plain(self) -> dict[str, Any]:
        """What `check --json` prints."""
        images = [{"name": image.name, **image.lengths} for image in self.images]
        means = {
            key: float(np.mean([image.lengths[key] for image in self.images]))
            for key in self.images[0].lengths
        }
        return means | {"exact": self.is_exact, "images": images}


def small_map(bits: Array) -> Array:
    """Downsample an (H, W) map of bits by block means, if it is larger than a figure."""
    side = ceil(max(bits.shape) / MAP_SIDE)
    starts = [np.arange(0, length, side) for length in bits.shape]
    sums = np.add.reduceat(np.add.reduceat(bits, starts[0]), starts[1], axis=1)
    sizes = [
        np.diff(block_starts, append=length)
        for block_starts, length in zip(starts, bits.shape, strict=True)
    ]
    return sums / np.outer(*sizes)


def content(model: str | None, found: CodedImages, source: list[str]) -> Content:
    """The report's text and table, without the maps. `source` names any model's file."""
    figures = found.plain()
    rows = figures["images"]
    if len(rows) > 1:
        rows = [*rows, figures | {"name": "Mean"}]
    headers = {"bits_per_pixel": model or "gauss"}
    headers |= {key: header for key, header in BASELINES.items() if key in figures}
    lines = [
        Line(
            [row["name"], *(f"{row[key]:.3f}" for key in headers)],
            opens=number == len(found.images),
        )
        for number, row in enumerate(rows)
    ]
    notes = ["The length of a lossless code for the files' integers, over all bands of a pixel."]
    if len(rows) > 1:
        notes.append("Each image counts equally in the mean, whatever its size.")
    if model:
        notes.append("The model's own size is not counted.")
    if not found.is_exact:
        notes.append("This model codes tiles, which gives an upper bound.")
    table = Exhibit("Bits per pixel", source, notes, ["Image", *headers.values()], lines)
    section = Section("images", pd.DataFrame(figures["images"]), [table], leads=True)
    title = f"A check of {model}" if model else "The information in images"
    return Content(title, _findings(model or "gauss", figures), [section], [])


def _findings(coder: str, figures: dict[str, Any]) -> list[str]:
    bits = figures["bits_per_pixel"]
    codecs = {"PNG": figures[PNG], "JPEG XL": figures["jpeg_xl_bits_per_pixel"]}
    best = min(codecs, key=codecs.__getitem__)
    findings = [
        f"{coder} needs {bits:.3f} bits per pixel, {bits / codecs[best]:.0%} of what the better "
        f"codec, {best}, needs."
    ]
    if independent := figures.get("independent_bits_per_pixel"):
        saving = independent - bits
        findings.append(
            f"The redundancy, which is the saving over independent pixels, is {saving:.3f} bits "
            f"per pixel, or {saving / independent:.0%}."
            if saving > 0
            else "No redundancy was found: independent pixels need no more bits."
        )
    return findings


def figures(found: CodedImages) -> Iterator[Picture]:
    """A figure of the bits of each pixel, for each image that has a map."""
    from gauss_cli.report.drawing import panels, picture, short  # matplotlib is slow to import.

    caption = "The bits that each pixel costs. Bright places are those that surprise the model."
    if not found.is_exact:
        caption += " A tile's bits are divided evenly among its pixels."
    for number, image in enumerate(found.images):
        if image.map is None:
            continue
        aspect = np.clip(image.map.shape[0] / image.map.shape[1], 0.3, 1.5)
        figure, (panel,) = panels(1, 1, (6.8, 5.8 * aspect + 0.4))
        top = np.quantile(image.map, 0.995)
        shown = panel.imshow(image.map, cmap="magma", vmin=0, vmax=top)
        mean = image.lengths["bits_per_pixel"]
        panel.set_title(f"{short(image.name)}: {mean:.3f} bits per pixel")
        panel.set_axis_off()
        figure.colorbar(shown, label="Bits", shrink=0.8, extend="max")
        yield picture(f"bits-{number}", f"Where the bits of {image.name} go", caption, figure)
