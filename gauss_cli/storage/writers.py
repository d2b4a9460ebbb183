"""Writing rows that arrive in blocks to an array file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

import h5py
import numpy as np

from gauss_cli.core.errors import InputError, listing
from gauss_cli.core.numerics import Array
from gauss_cli.storage.atomic import replacing
from gauss_cli.storage.hdf5 import new_hdf5

Item = TypeVar("Item")

HDF5_NAME = "data"
# The HDF5 attribute that holds an array's note. In a .npy file, the note follows the values.
NOTE = "gauss"
MAX_NOTE_BYTES = 1000


def _npy(stream: BinaryIO, row_shape: tuple[int, ...], blocks: Iterator[Array], note: str) -> int:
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
    stream.write(note.encode())
    write_header(count)
    return count


def _hdf5(stream: BinaryIO, row_shape: tuple[int, ...], blocks: Iterator[Array], note: str) -> int:
    with new_hdf5(stream) as file:
        chunks = (max(2**15 // int(np.prod(row_shape)), 1), *row_shape)
        growing = {"maxshape": (None, *row_shape), "chunks": chunks, "fletcher32": True}
        data = file.create_dataset(HDF5_NAME, (0, *row_shape), "f8", **growing)
        if note:
            data.attrs[NOTE] = note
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


def write_array(path: Path, blocks: Iterable[Array], note: str = "") -> str:
    """Write blocks of rows to one array file. Returns the row count as text, for a message.

    Other programs ignore the `note`, and `read_note` gives it back.
    """
    first, blocks = with_first(blocks)
    with replacing(path) as stream:
        count = ARRAY_WRITERS[path.suffix.lower()](stream, first.shape[1:], blocks, note)
    return f"{count:,} rows"


def read_note(path: Path) -> str:
    """The note that `write_array` stored with an array, or "" if it has none."""
    if path.suffix.lower() != ".npy":
        with h5py.File(path, "r", locking=False) as file:
            return str(file[HDF5_NAME].attrs.get(NOTE, "")) if HDF5_NAME in file else ""
    values = np.lib.format.open_memmap(path, mode="r")
    with path.open("rb") as stream:
        stream.seek(values.offset + values.nbytes)
        return stream.read(MAX_NOTE_BYTES).decode(errors="replace")


def with_first(blocks: Iterable[Item]) -> tuple[Item, Iterator[Item]]:
    """Peek at an iterator: returns its first block, and all blocks. An empty one is an error."""
    rest = iter(blocks)
    first = next(rest, None)
    if first is None:
        raise InputError("has no complete row.")
    return first, chain([first], rest)
