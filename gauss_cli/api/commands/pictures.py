"""`score` and `apply` on an image: a map of log density, and Gaussianized tiles."""

from collections.abc import Callable, Iterator

import numpy as np

from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import about
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting.fitted import require
from gauss_cli.images import drawing
from gauss_cli.storage import writers
from gauss_cli.storage.arrays import open_rows


def holds_tiles(request: Request) -> bool:
    """Whether the input is an array of Gaussianized tiles: (tiles down, tiles across, pixels)."""
    source = request.source
    if not (request.fitted.takes_images and writers.takes_array(source) and source.is_file()):
        return False
    with about(source):
        return open_rows(source, request.settings.key, "--key").shape[2:] == (
            request.fitted.schema.width,
        )


def lines_of_tiles(request: Request) -> Iterator[Array]:
    """Yield the (across, pixels) tiles of each line of an array of Gaussianized tiles."""
    for block in open_rows(request.source, request.settings.key, "--key").row_blocks(
        allow_nan=True
    ):
        yield from block.reshape(len(block), -1, request.fitted.schema.width)


def lines_of_patches(request: Request, stride: int | None) -> Iterator[Array]:
    """The (across, pixels) patches of each line of an image. Without a stride, they are tiles."""
    scanner = require.image_model(request.fitted).scanner()
    yield from scanner.lines(scanner.read(request.source, request.settings.key), stride)


def write(
    request: Request, function: Callable[[Array], Array], lines: Iterator[Array], unit: str = ""
) -> str:
    """Apply a function to each line of patches, and write the result as an array or a picture.

    A function that gives one value per patch has a `unit`. Returns a description of the output.
    """
    with request.checked((*writers.ARRAY_WRITERS, drawing.PICTURE)):
        results = (_where_whole(function, line) for line in lines)
        if writers.takes_array(request.target):
            return f"{writers.write_array(request.target, (r[None] for r in results))} of patches"
        values = np.stack(list(results))
    if unit:
        return drawing.write_map(request.target, values, unit)
    assert request.fitted.shape
    return drawing.write_tiles(request.target, request.fitted.shape, values)


def _where_whole(function: Callable[[Array], Array], patches: Array) -> Array:
    """Apply a function to patches. A patch with a missing pixel gets NaN."""
    results = finite_in_blocks(function, np.nan_to_num(patches))
    results[np.isnan(patches).any(axis=1)] = np.nan
    return results
