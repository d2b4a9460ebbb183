"""Stores trees (nested dicts of arrays and plain values) in HDF5, without any migration.

Arrays carry Fletcher-32 checksums. Every other value is a JSON attribute of fixed length, which
HDF5's own metadata checksums cover.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gauss_cli.core.errors import DamagedFileError, InputError
from gauss_cli.version import __version__

FORMAT_VERSION = 5
CHUNK_BYTES = 2**20
# Run times differ between equal results, so they stay out of the digest.
UNDIGESTED = "seconds"
# A dict becomes a group, an array a dataset, and anything else JSON.
Tree = dict[str, Any]


def fingerprint(value: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def digest(value: Any) -> str:
    """A digest of a tree's content, whatever the order of its keys."""
    hasher = hashlib.sha256()
    if isinstance(value, np.ndarray):
        hasher.update(f"{value.dtype}{value.shape}".encode())
        hasher.update(np.ascontiguousarray(value).data)
    elif isinstance(value, dict):
        hasher.update(to_json({k: digest(value[k]) for k in sorted(value) if k != UNDIGESTED}))
    else:
        hasher.update(to_json(list(map(digest, value)) if isinstance(value, list) else value))
    return hasher.hexdigest()


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """Open a result file for reading. Read errors in the block become `DamagedFileError`."""
    # Opening it first keeps a missing file or a permission error from being reported as damage.
    with path.open("rb") as stream:
        try:
            with h5py.File(stream, "r") as file:
                if "format_version" not in list(file.attrs):
                    raise InputError(f"{path} is not a result file of gauss.")
                version = file.attrs["format_version"]
                if version > FORMAT_VERSION:
                    raise InputError(
                        f"{path} has format {version}, but gauss {__version__} reads formats up to "
                        f"{FORMAT_VERSION}. Upgrade gauss, or choose another folder with --out."
                    )
                yield file
        except InputError:
            raise
        except (OSError, KeyError, RuntimeError, ValueError, OverflowError) as error:
            raise DamagedFileError(path) from error


def to_json(value: Any) -> np.bytes_:
    """Encode a value as JSON bytes, for an HDF5 attribute."""
    return np.bytes_(json.dumps(value, default=lambda number: number.item()).encode())


def write_group(group: h5py.Group, tree: Mapping[str, Any]) -> None:
    """Write a tree into an HDF5 group: dicts as groups, arrays as datasets, the rest as JSON."""
    for key, value in tree.items():
        if isinstance(value, dict):
            write_group(group.create_group(key, track_order=True), value)
        elif not isinstance(value, np.ndarray):
            group.attrs[key] = to_json(value)
        elif value.size == 0 or value.ndim == 0:
            group.create_dataset(key, data=value)
        else:
            pieces = ceil(value.nbytes / CHUNK_BYTES)
            chunks = (ceil(len(value) / pieces), *value.shape[1:])
            group.create_dataset(key, data=value, chunks=chunks, fletcher32=True)


def attributes(path: Path) -> dict[str, Any]:
    """The attributes of the file's root group, except the format version."""
    with opened(path) as file:
        return {key: json.loads(file.attrs[key]) for key in file.attrs if key != "format_version"}


def contains(path: Path, name: str) -> bool:
    """Whether the file has a group or an array of this name."""
    with opened(path) as file:
        node = file
        # Unlike `in`, listing and indexing raise where a group is damaged.
        for part in name.split("/"):
            if part not in list(node):
                return False
            node = node[part]
        return True


def as_written(path: Path, name: str, without: Collection[str] = ()) -> Any:
    """Read the array or tree at `name` as it is stored, without converting older formats."""
    with opened(path) as file:
        return _read_node(file[name], without)


def _read_node(node: h5py.Group | h5py.Dataset, without: Collection[str]) -> Any:
    if isinstance(node, h5py.Dataset):
        return node[()]
    values = {key: json.loads(text) for key, text in node.attrs.items()}
    # `items()` would give None for a damaged child, where indexing raises.
    return values | {key: _read_node(node[key], without) for key in node if key not in without}
