"""Writes and reads result files. Files of older formats are converted as they are read."""

from collections.abc import Collection
from dataclasses import asdict
from math import ceil
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gauss_cli.core.errors import DamagedFileError
from gauss_cli.storage import trees
from gauss_cli.storage.atomic import replacing
from gauss_cli.storage.hdf5 import new_hdf5
from gauss_cli.storage.header import Header, PartHeader
from gauss_cli.storage.migrations import contents, headers
from gauss_cli.storage.trees import Tree


def write(path: Path, header: Header, tree: Tree) -> None:
    """Write a header and a tree of results to an HDF5 file, atomically."""
    with replacing(path) as stream, new_hdf5(stream) as file:
        file.attrs["format_version"] = trees.FORMAT_VERSION
        for name, value in asdict(header).items():
            file.attrs[name] = trees.to_json(value)
        trees.write_group(file, tree)


def read_header(path: Path) -> Header:
    """Read a file's header: the settings and inputs that it was computed from."""
    values = trees.attributes(path)
    try:
        parts = {name: PartHeader(**part) for name, part in values.get("parts", {}).items()}
        facts = {name: values[name] for name in Header.__dataclass_fields__ if name != "parts"}
    except KeyError as error:
        raise DamagedFileError(path) from error
    header = Header(**facts, parts=parts)
    if "parts" not in values:
        header = headers.with_parts(path, header)
    return headers.with_faults_marked(header)


def read(path: Path, name: str, without: Collection[str] = ()) -> Any:
    """Read the array or tree at `name`, skipping the arrays named in `without`."""
    return contents.current(path, name, without)


def read_all(path: Path) -> Tree:
    """Read all of a file's contents except its header."""
    with trees.opened(path) as file:
        names = list(file)
    return {name: read(path, name) for name in names}


def read_evenly_spaced(path: Path, name: str, count: int) -> np.ndarray:
    """At most `count` evenly spaced rows of an array."""
    with trees.opened(path) as file:
        return file[name][:: max(ceil(len(file[name]) / count), 1)]


def verify(path: Path) -> None:
    """Verify every checksum in a file, one chunk at a time. Raises `DamagedFileError`."""

    def check(_: str, node: h5py.Group | h5py.Dataset) -> None:
        dict(node.attrs)
        if isinstance(node, h5py.Dataset) and node.chunks:
            for chunk in node.iter_chunks():
                node[chunk]

    with trees.opened(path) as file:
        check("/", file)
        file.visititems(check)
