"""`score` and `apply` on an image: a map of log density, and Gaussianized tiles."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from pydantic import ValidationError

from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import about, warn
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting.fitted import require
from gauss_cli.images import drawing
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.preprocessing import Brightness
from gauss_cli.storage import writers
from gauss_cli.storage.arrays import open_rows

SUFFIXES = (*writers.ARRAY_WRITERS, drawing.PICTURE)
PatchFunction = Callable[[Array], Array]


def holds_tiles(request: Request) -> bool:
    """Whether the input is an array of Gaussianized tiles: (tiles down, tiles across, pixels)."""
    source = request.source
    if not (request.fitted.takes_images and writers.takes_array(source) and source.is_file()):
        return False
    with about(source):
        return open_rows(source, request.settings.key, "--key").shape[2:] == (
            request.fitted.schema.width,
        )


def apply(request: Request, transform: PatchFunction) -> str:
    """Write an image's transformed tiles. An array keeps a note of the image's brightness."""
    with request.checked(SUFFIXES):
        scanner = require.image_model(request.fitted).scanner()
        picture = scanner.read(request.source, request.settings.key)
        image, lines = scanner.scan(picture, None)
        results = _mapped(transform, lines)
        if not writers.takes_array(request.target):
            return drawing.write_map(request.target, drawing.tiled(scanner.shape, results))
        note = ""
        with suppress(ValidationError):
            facts = {"mean": image.mean, "sd": image.sd, "dtype": picture.pixels.dtype.name}
            note = Brightness.model_validate(facts).model_dump_json()
        return _write_array(request, results, note)


def invert(request: Request, inverse: PatchFunction) -> str:
    """Write the tiles that an array of `apply` stands for: as an array, or as the image."""
    with request.checked(SUFFIXES):
        scanner = require.image_model(request.fitted).scanner()
        blocks = open_rows(request.source, request.settings.key, "--key").row_blocks(allow_nan=True)
        size = scanner.shape.size
        results = _mapped(inverse, (line.reshape(-1, size) for block in blocks for line in block))
        if writers.takes_array(request.target):
            return _write_array(request, results)
        values = drawing.tiled(scanner.shape, results)
        try:
            brightness = Brightness.model_validate_json(writers.read_note(request.source))
        except ValidationError:
            warn("doesn't record the brightness of an 8-bit or 16-bit image, so it is stretched.")
            return drawing.write_map(request.target, values)

    from gauss_cli.images import writing  # Tables needn't import its libraries.

    pixels = np.atleast_3d(brightness.pixels(values, scanner.settings))
    writing.write_picture(request.target, Raster(pixels))
    return f"{pixels.shape[0]}×{pixels.shape[1]} pixels"


def score(request: Request, scores: PatchFunction, stride: int, unit: str) -> str:
    """Write a map of one score per patch, as an array or as a picture with a colour bar."""
    with request.checked(SUFFIXES):
        scanner = require.image_model(request.fitted).scanner()
        _, lines = scanner.scan(scanner.read(request.source, request.settings.key), stride)
        results = _mapped(scores, lines)
        if writers.takes_array(request.target):
            return _write_array(request, results)
        return drawing.write_map(request.target, np.stack(list(results)), unit)


def _write_array(request: Request, lines: Iterator[Array], note: str = "") -> str:
    return f"{writers.write_array(request.target, (line[None] for line in lines), note)} of patches"


def _mapped(function: PatchFunction, lines: Iterator[Array]) -> Iterator[Array]:
    """Apply a function to each line of patches. A patch with a missing pixel gets NaN."""
    for patches in lines:
        results = finite_in_blocks(function, np.nan_to_num(patches))
        results[np.isnan(patches).any(axis=1)] = np.nan
        yield results
