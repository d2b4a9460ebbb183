"""The stages' HDF5 files: nested groups of plain arrays and attributes, with their provenance.

Arrays carry Fletcher-32 checksums. Every other value is a JSON attribute of fixed length, which
HDF5's own metadata checksums cover.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gauss_cli.errors import DamagedFileError, InputError
from gauss_cli.io.atomic import replacing
from gauss_cli.io.hdf5 import new_hdf5
from gauss_cli.version import __version__

FORMAT_VERSION = 1
CHUNK_BYTES = 2**20
# Run times differ between equal results, so they stay out of the digest.
UNDIGESTED = "seconds"

# A dict becomes a group, an array a dataset, and anything else JSON.
Tree = dict[str, Any]


@dataclass(frozen=True)
class Header:
    """What a file was computed from. `inputs` and `digest` identify contents, not paths."""

    stage: str
    revision: int
    split: int
    settings: dict[str, Any]
    inputs: dict[str, str]
    warnings: list[str]
    digest: str
    libraries: dict[str, str]
    version: str = __version__


def digest(value: Any) -> str:
    hasher = hashlib.sha256()
    if isinstance(value, np.ndarray):
        hasher.update(f"{value.dtype}{value.shape}".encode())
        hasher.update(np.ascontiguousarray(value).data)
    elif isinstance(value, dict):
        hasher.update(_to_json({k: digest(value[k]) for k in sorted(value) if k != UNDIGESTED}))
    else:
        hasher.update(_to_json(list(map(digest, value)) if isinstance(value, list) else value))
    return hasher.hexdigest()


def write(path: Path, header: Header, tree: Tree) -> None:
    with replacing(path) as stream, new_hdf5(stream) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for field in fields(header):
            file.attrs[field.name] = _to_json(getattr(header, field.name))
        _write_group(file, tree)


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        return Header(**{f.name: json.loads(file.attrs[f.name]) for f in fields(Header)})


def read(path: Path, name: str) -> Any:
    """The array or the tree at `name`. Reading verifies its checksums."""
    with _opened(path) as file:
        return _read_node(file[name])


def verify(path: Path) -> None:
    """Read every checksum, one chunk at a time."""

    def check(_: str, node: h5py.Group | h5py.Dataset) -> None:
        dict(node.attrs)
        if isinstance(node, h5py.Dataset) and node.chunks:
            for chunk in node.iter_chunks():
                node[chunk]

    with _opened(path) as file:
        check("/", file)
        file.visititems(check)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    # Opening it first keeps a missing file or a lack of permission from passing for damage.
    with path.open("rb") as stream:
        try:
            with h5py.File(stream, "r") as file:
                if "format_version" not in file.attrs:
                    raise InputError(f"{path} is not a result file of gauss.")
                if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                    raise InputError(
                        f"{path} has format {version}, but gauss {__version__} reads formats up to "
                        f"{FORMAT_VERSION}. Upgrade gauss, or choose another folder with --out."
                    )
                yield file
        except InputError:
            raise
        except (OSError, KeyError, RuntimeError, ValueError, OverflowError) as error:
            raise DamagedFileError(path) from error


def _to_json(value: Any) -> np.bytes_:
    return np.bytes_(json.dumps(value, default=lambda number: number.item()).encode())


def _write_group(group: h5py.Group, tree: Mapping[str, Any]) -> None:
    for key, value in tree.items():
        if isinstance(value, dict):
            _write_group(group.create_group(key, track_order=True), value)
        elif not isinstance(value, np.ndarray):
            group.attrs[key] = _to_json(value)
        elif value.size == 0:
            group.create_dataset(key, data=value)
        else:
            pieces = -(-value.nbytes // CHUNK_BYTES)
            chunks = (-(-len(value) // pieces), *value.shape[1:])
            group.create_dataset(key, data=value, chunks=chunks, fletcher32=True)


def _read_node(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Dataset):
        return node[()]
    values = {key: json.loads(text) for key, text in node.attrs.items()}
    return values | {key: _read_node(child) for key, child in node.items()}
