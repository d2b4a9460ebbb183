"""ENVI cubes: a text header beside a file of raw pixels."""

from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from spectral.io import envi

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.images.formats import pixels as common
from gauss_cli.storage import sources

MAX_HEADER_BYTES = 10_000_000
INTERLEAVES = {"bil": envi.BilFile, "bip": envi.BipFile, "bsq": envi.BsqFile}


def _header(path: Path) -> dict[str, Any]:
    """Parse an ENVI header as ASCII, since `spectral` would decode it by the locale."""
    limits.check(path.stat().st_size, MAX_HEADER_BYTES, "bytes of header", "Is it an ENVI header?")
    with TemporaryDirectory() as folder:
        plain = Path(folder, path.name)
        plain.write_text(path.read_bytes().decode("ascii", "ignore"))
        return envi.read_envi_header(str(plain))


def read_envi(path: Path) -> Array:
    """Read an ENVI cube's good bands, with the header's gains, offsets and scale factor applied."""
    # `envi.open` insists on a byte order, which cameras often leave out. These are its steps.
    header: dict[str, Any] = {"byte order": 0} | _header(path)
    envi.check_compatibility(header)
    kind = header.get("file type", "").lower()
    if any(word in kind for word in ("library", "classification", "meta", "tiff")):
        raise InputError(f"its file type is {header['file type']!r}, not a cube of intensities.")
    if header.get("file compression", "0") != "0":
        raise InputError("its data file is compressed. Unpack it, and remove `file compression`.")
    parameters = envi.gen_params(header)
    parameters.filename = str(sources.envi_data_file(path))
    shape = parameters.nrows, parameters.ncols, parameters.nbands
    dtype = np.dtype(parameters.dtype)
    common.check_size(*shape)
    if dtype.kind == "c":
        raise InputError("it holds complex values, not real numbers.")
    needed = parameters.offset + prod(shape) * dtype.itemsize
    size = Path(parameters.filename).stat().st_size
    if size < needed:
        raise InputError(f"its data file has {size:,} bytes, but the header needs {needed:,}.")
    cube = INTERLEAVES[header["interleave"].lower()](parameters, header)
    with cube.fid:
        pixels = np.array(cube.open_memmap(interleave="bip"))

    def by_band(key: str, default: float) -> Array:
        values = np.array(header.get(key, [default] * shape[2]), float, ndmin=1)
        if len(values) != shape[2]:
            raise InputError(f"its `{key}` has {len(values)} values for {shape[2]} bands.")
        return values

    if "data ignore value" in header:
        pixels = common.without_value(pixels, float(header["data ignore value"]))
    gains = by_band("data gain values", 1)
    offsets = by_band("data offset values", 0)
    factor = float(header.get("reflectance scale factor", 1))
    if factor > 0:
        gains = gains / factor
        offsets = offsets / factor
    if (gains != 1).any() or offsets.any():
        pixels = pixels * gains + offsets
    good = by_band("bbl", 1) != 0
    if not good.any():
        raise InputError("its `bbl` marks every band as bad.")
    return pixels if good.all() else pixels[:, :, good]
