"""Creating an HDF5 file such that a failed write can't pass unnoticed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import h5py


class _Watched:
    """A stream that keeps its first error to itself, since h5py drops those met while closing."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._stream, name)

        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except OSError as error:
                self.error = self.error or error
                return 0

        return call


@contextmanager
def new_hdf5(stream: BinaryIO) -> Iterator[h5py.File]:
    """In the format of HDF5 1.10, whose metadata carry checksums."""
    watched = _Watched(stream)
    try:
        with h5py.File(watched, "w", libver=("v110", "v110"), track_order=True) as file:
            yield file
    finally:
        if watched.error:
            raise watched.error
