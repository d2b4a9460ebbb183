"""The stages' HDF5 files: nested groups of plain arrays and attributes, with their provenance.

Arrays carry Fletcher-32 checksums. Every other value is a JSON attribute of fixed length, which
HDF5's own metadata checksums cover.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gauss_cli.core.errors import DamagedFileError, InputError
from gauss_cli.storage.atomic import replacing
from gauss_cli.storage.hdf5 import new_hdf5
from gauss_cli.version import __version__, library_versions

FORMAT_VERSION = 3
CHUNK_BYTES = 2**20
# Run times differ between equal results, so they stay out of the digest.
UNDIGESTED = "seconds"

# A dict becomes a group, an array a dataset, and anything else JSON.
Tree = dict[str, Any]


@dataclass(frozen=True)
class Part:
    """One model's share of a file: what it was computed from, and what came of it."""

    revision: int
    settings: dict[str, Any]
    inputs: dict[str, str]
    digest: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Header:
    """What a file was computed from. `inputs` and `digest` identify contents, not paths.

    A file of several models has `parts`, unless it is of format 1.
    """

    stage: str
    revision: int = 1
    split: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    digest: str = ""
    libraries: dict[str, str] = field(default_factory=library_versions)
    version: str = __version__
    parts: dict[str, Part] = field(default_factory=dict)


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
        hasher.update(_to_json({k: digest(value[k]) for k in sorted(value) if k != UNDIGESTED}))
    else:
        hasher.update(_to_json(list(map(digest, value)) if isinstance(value, list) else value))
    return hasher.hexdigest()


def write(path: Path, header: Header, tree: Tree) -> None:
    """Replace the file, whole or not at all."""
    with replacing(path) as stream, new_hdf5(stream) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for name, value in asdict(header).items():
            file.attrs[name] = _to_json(value)
        _write_group(file, tree)


def read_header(path: Path) -> Header:
    """The root's attributes."""
    with _opened(path) as file:
        names = [name for name in Header.__dataclass_fields__ if name != "parts"]
        values = {name: json.loads(file.attrs[name]) for name in names}
        parts = json.loads(file.attrs["parts"]) if "parts" in list(file.attrs) else {}
        return Header(**values, parts={name: Part(**part) for name, part in parts.items()})


def contains(path: Path, name: str) -> bool:
    """Whether the file has a group or an array of this name."""
    with _opened(path) as file:
        node = file
        # Unlike `in`, listing and indexing raise where a group is damaged.
        for part in name.split("/"):
            if part not in list(node):
                return False
            node = node[part]
        return True


def read(path: Path, name: str, without: Collection[str] = ()) -> Any:
    """The array or the tree at `name`, `without` the arrays of some names. It checks checksums."""
    with _opened(path) as file:
        return _read_node(file[name], without)


def read_spread(path: Path, name: str, count: int) -> np.ndarray:
    """At most `count` evenly spaced rows of an array."""
    with _opened(path) as file:
        return file[name][:: max(-(-len(file[name]) // count), 1)]


def read_all(path: Path) -> Tree:
    """The whole tree, without the header."""
    with _opened(path) as file:
        return _read_children(file)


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
                if "format_version" not in list(file.attrs):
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
        elif value.size == 0 or value.ndim == 0:
            group.create_dataset(key, data=value)
        else:
            pieces = -(-value.nbytes // CHUNK_BYTES)
            chunks = (-(-len(value) // pieces), *value.shape[1:])
            group.create_dataset(key, data=value, chunks=chunks, fletcher32=True)


def _read_node(node: h5py.Group | h5py.Dataset, without: Collection[str]) -> Any:
    if isinstance(node, h5py.Dataset):
        return node[()]
    values = {key: json.loads(text) for key, text in node.attrs.items()}
    return values | _read_children(node, without)


def _read_children(group: h5py.Group, without: Collection[str] = ()) -> Tree:
    # `items()` would give None for a damaged child, where indexing raises.
    return {key: _read_node(group[key], without) for key in group if key not in without}
