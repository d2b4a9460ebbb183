"""Creates HDF5 files so that a failed write always raises an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import h5py


class _Watched:
    """A stream wrapper that records its first error, since h5py ignores errors while closing."""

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
    """Create an HDF5 file on a stream, in the 1.10 format, whose metadata have checksums."""
    watched = _Watched(stream)
    try:
        with h5py.File(watched, "w", libver=("v110", "v110"), track_order=True) as file:
            yield file
    finally:
        if watched.error:
            raise watched.error
