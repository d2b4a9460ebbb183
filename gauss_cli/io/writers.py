"""Writing rows that arrive in blocks, to an array file or a text table."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gauss_cli.errors import InputError, listing
from gauss_cli.io.atomic import replacing
from gauss_cli.io.hdf5 import new_hdf5
from gauss_cli.numerics import Array

HDF5_NAME = "data"
DELIMITERS = {".csv": ",", ".tsv": "\t"}


def _npy(stream: BinaryIO, width: int, blocks: Iterator[Array]) -> int:
    def write_header(count: int) -> None:
        # numpy pads a header, so that it keeps its length as the first axis grows.
        stream.seek(0)
        header = {"descr": "<f8", "fortran_order": False, "shape": (count, width)}
        np.lib.format.write_array_header_1_0(stream, header)

    write_header(0)
    count = 0
    for block in blocks:
        stream.write(block.astype("<f8").tobytes())
        count += len(block)
    write_header(count)
    return count


def _hdf5(stream: BinaryIO, width: int, blocks: Iterator[Array]) -> int:
    with new_hdf5(stream) as file:
        chunks = (max(2**15 // width, 1), width)
        data = file.create_dataset(
            HDF5_NAME, (0, width), "f8", maxshape=(None, width), chunks=chunks, fletcher32=True
        )
        for block in blocks:
            data.resize(len(data) + len(block), axis=0)
            data[-len(block) :] = block
        return len(data)


ARRAY_WRITERS = {".npy": _npy, ".h5": _hdf5, ".hdf5": _hdf5}


def check_target(path: Path) -> None:
    suffixes = [*DELIMITERS, *ARRAY_WRITERS]
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"{path}: the output must be a file that ends in {listing(suffixes)}.")


def write_array(path: Path, blocks: Iterable[Array]) -> int:
    first, blocks = _with_first(blocks)
    with replacing(path) as stream:
        return ARRAY_WRITERS[path.suffix.lower()](stream, first.shape[1], blocks)


def write_table(
    path: Path, header: list[str] | None, blocks: Iterable[Array], decimal: str = "."
) -> int:
    """Cells are text, or floats, which keep every digit. A decimal comma brings semicolons."""
    delimiter, count = DELIMITERS[path.suffix.lower()].replace(decimal, ";"), 0
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
        writer.writerows([header] if header else [])
        for block in _with_first(blocks)[1]:
            writer.writerows(
                [c if isinstance(c, str) else repr(c).replace(".", decimal) for c in row]
                for row in block.tolist()
            )
            count += len(block)
        text.detach()
    return count


def _with_first(blocks: Iterable[Array]) -> tuple[Array, Iterator[Array]]:
    rest = iter(blocks)
    if (first := next(rest, None)) is None:
        raise InputError("has no complete row.")
    return first, chain([first], rest)
