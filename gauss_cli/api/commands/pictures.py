"""`score` and `apply` on an image: a map of log density, and Gaussianized tiles."""

from collections.abc import Callable, Iterator

import numpy as np

from gauss_cli.api.commands.request import Request
from gauss_cli.core.errors import about
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.images import drawing
from gauss_cli.storage import writers
from gauss_cli.storage.arrays import open_rows


def holds_tiles(request: Request) -> bool:
    """Whether the input has the shape of a mapped image: (tiles down, tiles across, pixels)."""
    source = request.source
    if not (request.fitted.can("scanner") and writers.takes_array(source) and source.is_file()):
        return False
    with about(source):
        return open_rows(source, request.key, "--key").shape[2:] == (request.fitted.schema.width,)


def lines_of_tiles(request: Request) -> Iterator[Array]:
    """The (across, pixels) tiles of each line of such an input."""
    for block in open_rows(request.source, request.key, "--key").row_blocks(allow_nan=True):
        yield from block.reshape(len(block), -1, request.fitted.schema.width)


def lines_of_patches(request: Request, stride: int | None) -> Iterator[Array]:
    """The (across, pixels) patches of each line of an image. Without a stride, they are tiles."""
    scanner = request.fitted.verb("scanner")()
    yield from scanner.lines(scanner.read(request.source, request.key), stride)


def write(
    request: Request, function: Callable[[Array], Array], lines: Iterator[Array], unit: str = ""
) -> str:
    """Write the function of each line as an array or a picture, and say what was written.

    If it gives one value for each patch, that has a `unit`.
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
    """A patch with a missing pixel gets NaN."""
    results = finite_in_blocks(function, np.nan_to_num(patches))
    results[np.isnan(patches).any(axis=1)] = np.nan
    return results
