"""Reads numeric arrays lazily from `.npy`, `.npz`, `.mat` and HDF5 files."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path

import h5py
import numpy as np
import scipy

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, reading, suggestion
from gauss_cli.core.numerics import BLOCK_VALUES, Array, blocks, in_float32

MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical")
KINDS = "a .npy, .npz, .mat or .h5 file"


@dataclass(frozen=True)
class StoredArray:
    """An array in a file, whose shape is known before it is read.

    `load(rows)` reads a slice of the first axis. Unless the array is `sliceable`, that reads all of
    it.
    """

    shape: tuple[int, ...]
    load: Callable[[slice], Array]
    sliceable: bool

    def read(self, rows: slice = slice(None)) -> Array:
        """Read a slice of the rows, or all. Raises `InputError` unless they are real numbers."""
        with reading(KINDS):
            values = self.load(rows)
        if values.dtype.kind not in "biuf":
            raise InputError(f"the array holds {values.dtype} values, not real numbers.")
        return values

    def row_blocks(self, allow_nan: bool = False) -> Iterator[Array]:
        """Yield blocks of flattened float64 rows. They must be finite, or NaN if `allow_nan`."""
        if not self.sliceable:
            remedy = "Save them as .npy or .h5, which are read in blocks."
            limits.check(prod(self.shape), limits.IMAGE_VALUES, "values", remedy)
        whole = None if self.sliceable else self.read()
        for block in blocks(self.shape[0], BLOCK_VALUES // prod(self.shape[1:])):
            values = self.read(block) if whole is None else whole[block]
            rows = values.reshape(len(values), -1).astype(float)
            bad = np.argwhere(np.isinf(rows) if allow_nan else ~np.isfinite(rows))
            if len(bad):
                raise InputError(
                    f"row {block.start + bad[0, 0]}, column {bad[0, 1]} (from 0) is "
                    f"{rows[tuple(bad[0])]}. Remove or fill in such rows."
                )
            yield rows

    def all_rows(self, dtype: type, allow_nan: bool = False) -> Array:
        """Read all rows, flattened, into one float64 or float32 array."""
        rows: Array = np.empty((self.shape[0], prod(self.shape[1:])), dtype)
        filled = 0
        for block in self.row_blocks(allow_nan):
            rows[filled : filled + len(block)] = in_float32(block) if dtype is np.float32 else block
            filled += len(block)
        return rows


def arrays_in(path: Path) -> dict[str, StoredArray]:
    """The arrays in a file, by name. The one array of a `.npy` file has the name ""."""
    suffix = path.suffix.lower()
    with reading(KINDS):
        if suffix == ".npy":
            # A new memory map for each block keeps the pages that were read from piling up in
            # memory.
            mapped = partial(np.lib.format.open_memmap, path, mode="r")
            return {"": StoredArray(mapped().shape, lambda rows: np.array(mapped()[rows]), True)}
        if suffix == ".npz":
            return _in_npz(path)
        if suffix == ".mat" and not h5py.is_hdf5(path):
            return _in_matlab(path)
        return _in_hdf5(path, reverse_axes=suffix == ".mat")


def choose_array(
    arrays: dict[str, StoredArray], key: str | None, candidates: list[str], setting: str
) -> StoredArray:
    """The array named `key`, or else the only candidate. Errors advise the user of `setting`."""
    if key is not None and "" not in arrays:
        if key.strip("/") not in arrays:
            raise InputError(f"has no array {key!r}. {suggestion(key, arrays)}")
        return arrays[key.strip("/")]
    if len(candidates) != 1:
        held = listing(f"{name} {array.shape}".strip() for name, array in arrays.items())
        count = f"{len(candidates)} arrays" if candidates else "no array"
        raise InputError(f"has {count} of a suitable shape among: {held}. Name one with {setting}.")
    return arrays[candidates[0]]


def open_rows(path: Path, key: str | None, setting: str) -> StoredArray:
    """Open the array of samples in a file, of shape (N, D) or (N, height, width)."""
    arrays = arrays_in(path)
    candidates = [name for name, array in arrays.items() if len(array.shape) >= 2]
    chosen = choose_array(arrays, key, candidates, setting)
    if len(chosen.shape) < 2 or 0 in chosen.shape:
        raise InputError(f"the array has shape {chosen.shape}, but must hold one sample per row.")
    return chosen


def _in_npz(path: Path) -> dict[str, StoredArray]:
    def load(name: str, rows: slice) -> Array:
        with np.load(path) as archive:
            return archive[name][rows]

    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                major, _ = np.lib.format.read_magic(stream)
                shape, _, _ = getattr(np.lib.format, f"read_array_header_{min(major, 2)}_0")(stream)
            name = member.removesuffix(".npy")
            arrays[name] = StoredArray(shape, partial(load, name), False)
    return arrays


def _in_matlab(path: Path) -> dict[str, StoredArray]:
    def load(name: str, rows: slice) -> Array:
        return scipy.io.loadmat(path, variable_names=[name])[name][rows]

    numeric = (item for item in scipy.io.whosmat(path) if item[2].startswith(MATLAB_NUMBERS))
    return {name: StoredArray(shape, partial(load, name), False) for name, shape, _ in numeric}


def _unpacked(values: Array, attributes: h5py.AttributeManager) -> Array:
    """Apply netCDF's attributes: fill values become NaN, and the scale and offset are applied."""

    def given(name: str, *default: float) -> Array:
        return np.ravel(attributes.get(name, default))

    low, high = given("valid_range", *given("valid_min", -np.inf), *given("valid_max", np.inf))
    markers = np.r_[given("_FillValue"), given("missing_value")].astype(float)
    markers = markers.astype(values.dtype) if values.dtype.kind == "f" else markers
    missing = np.isin(values, markers) | (values < low) | (values > high)
    values = np.where(missing, np.nan, values) if missing.any() else values
    if "scale_factor" in attributes or "add_offset" in attributes:
        return values * float(given("scale_factor", 1)[0]) + float(given("add_offset", 0)[0])
    return values


def _in_hdf5(path: Path, reverse_axes: bool) -> dict[str, StoredArray]:
    def load(name: str, rows: slice) -> Array:
        with h5py.File(path, "r", locking=False) as file:
            dataset = file[name]
            return dataset[..., rows].T if reverse_axes else _unpacked(dataset[rows], dataset.attrs)

    arrays = {}

    def visit(name: str, node: object) -> None:
        if isinstance(node, h5py.Dataset) and node.dtype.kind in "biuf" and name[0] != "#":
            shape = node.shape[::-1] if reverse_axes else node.shape
            arrays[name] = StoredArray(shape, partial(load, name), True)

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(visit)
    return arrays
