"""Writing rows that arrive in blocks to an array file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from gauss_cli.core.errors import InputError, listing
from gauss_cli.core.numerics import Array
from gauss_cli.storage.atomic import replacing
from gauss_cli.storage.hdf5 import new_hdf5

Item = TypeVar("Item")

HDF5_NAME = "data"


def _npy(stream: BinaryIO, row_shape: tuple[int, ...], blocks: Iterator[Array]) -> int:
    def write_header(count: int) -> None:
        # numpy pads a header, so that it keeps its length as the first axis grows.
        stream.seek(0)
        header = {"descr": "<f8", "fortran_order": False, "shape": (count, *row_shape)}
        np.lib.format.write_array_header_1_0(stream, header)

    write_header(0)
    count = 0
    for block in blocks:
        stream.write(block.astype("<f8").tobytes())
        count += len(block)
    write_header(count)
    return count


def _hdf5(stream: BinaryIO, row_shape: tuple[int, ...], blocks: Iterator[Array]) -> int:
    with new_hdf5(stream) as file:
        chunks = (max(2**15 // int(np.prod(row_shape)), 1), *row_shape)
        growing = {"maxshape": (None, *row_shape), "chunks": chunks, "fletcher32": True}
        data = file.create_dataset(HDF5_NAME, (0, *row_shape), "f8", **growing)
        for block in blocks:
            data.resize(len(data) + len(block), axis=0)
            data[-len(block) :] = block
        return len(data)


ARRAY_WRITERS = {".npy": _npy, ".h5": _hdf5, ".hdf5": _hdf5}


def takes_array(path: Path) -> bool:
    """Whether an output path names an array format, which can hold only numbers."""
    return path.suffix.lower() in ARRAY_WRITERS


def check_suffix(path: Path, suffixes: Iterable[str]) -> None:
    """Raise `InputError` unless the output path ends in one of the supported suffixes."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"{path}: the output must be a file that ends in {listing(suffixes)}.")


def write_array(path: Path, blocks: Iterable[Array]) -> str:
    """Write blocks of rows to one array file. Returns the row count as text, for a message."""
    first, blocks = with_first(blocks)
    with replacing(path) as stream:
        return f"{ARRAY_WRITERS[path.suffix.lower()](stream, first.shape[1:], blocks):,} rows"


def with_first(blocks: Iterable[Item]) -> tuple[Item, Iterator[Item]]:
    """Peek at an iterator: returns its first block, and all blocks. An empty one is an error."""
    rest = iter(blocks)
    first = next(rest, None)
    if first is None:
        raise InputError("has no complete row.")
    return first, chain([first], rest)
