"""Reads an image file as (height, width, bands) pixels, at the file's full bit depth."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from math import prod
from pathlib import Path

import imagecodecs
import netpbmfile
import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import ChunkStream, PngImageFile

from gauss_cli.core.errors import InputError, listing, reading, suggestion, warn
from gauss_cli.core.numerics import Array
from gauss_cli.images.formats.envi import read_envi
from gauss_cli.images.formats.pixels import (
    Raster,
    check_size,
    may_have_bands_first,
    unclear_bands,
    with_alpha,
)
from gauss_cli.images.formats.tiff import read_tiff
from gauss_cli.images.options import ImageLayout
from gauss_cli.storage import sources
from gauss_cli.storage.arrays import arrays_in, choose_array

# libpng remarks on every interlaced file, which it reads rightly.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)

SIGNATURES = {b"\x89P": ".png", b"\xff\xd8": ".jpg", b"BM": ".bmp", b"II": ".tif", b"MM": ".tif"}
KEPT_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs")
VAN_HATEREN_SHAPE = (1024, 1536)
BRISTOL_SHAPE = (256, 256)
BRISTOL_HEADER = 32
BRISTOL_MAGIC = b"DFIMAG10"
# An array with a shorter side than this, or a longer aspect than that, is not taken for an image.
MIN_SIDE = 4
MAX_ASPECT = 100


def read_image(path: Path, layout: ImageLayout) -> tuple[Array, Array]:
    """Read an image's pixels as a viewer shows them, and its (height, width) no-data mask."""
    picture = read_picture(path, layout)
    return np.asarray(picture.pixels), picture.missing


def read_mask(path: Path) -> Array:
    """Read an image as a (height, width) mask that is true where it is not zero.

    JPEG leaves faint ringing around every edge, so there a pixel must have half the largest value.
    """
    pixels = np.asarray(read_picture(path, ImageLayout()).pixels)
    if path.suffix.lower() in (".jpg", ".jpeg"):
        brightness = pixels.mean(axis=2)
        return np.asarray(brightness > brightness.max() / 2)
    return np.count_nonzero(pixels, axis=2) > 0


def read_picture(path: Path, layout: ImageLayout) -> Raster:
    """Read an image file, array file or folder of bands as a `Raster`."""
    suffix = path.suffix.lower()
    if is_bristol(path):
        return Raster(_bristol(path))
    if path.is_dir():
        return Raster(_band_folder(path)).stored(is_rgb=False)
    if suffix in sources.ARRAY_SUFFIXES:
        return Raster(_array(path, layout))
    if suffix not in sources.IMAGE_SUFFIXES:
        raise InputError(
            f"is not a known image type. {suggestion(suffix, sorted(sources.IMAGE_SUFFIXES))}"
        )
    with reading(f"a {suffix} image"):
        return _picture(path, layout.band_axis)


def format_of(path: Path) -> str:
    """The suffix of a file's format. A picture's is found by its magic bytes, not by its name."""
    suffix = path.suffix.lower()
    if suffix not in sources.PICTURE_SUFFIXES:
        return suffix
    with path.open("rb") as stream:
        return SIGNATURES.get(stream.read(2), suffix)


def _picture(path: Path, band_axis: int | None = None) -> Raster:
    suffix = format_of(path)
    if suffix in (".tif", ".tiff"):
        return read_tiff(path, band_axis)
    picture = READERS[suffix](path)
    return replace(picture, pixels=np.ma.atleast_3d(picture.pixels))


def is_bristol(path: Path) -> bool:
    """Whether this is a folder with bands named by wavelength, as the first paper's scenes are."""
    return path.is_dir() and any(
        file.suffix in sources.BRISTOL_SUFFIXES for file in sources.files_of(path)
    )


def _png(path: Path) -> Raster:
    # Pillow reads the size and the tags, but would cut 16-bit colour to 8 bits.
    content = path.read_bytes()
    with PngImageFile(BytesIO(content)) as image:
        check_size(image.height, image.width, len(image.getbands()))
        orientation = image.getexif().get(Base.Orientation, 1) if sources.names_exif(content) else 1
        profile = image.info.get("icc_profile")
        if image.n_frames > 1:
            raise InputError(
                f"is an animation of {image.n_frames} frames. Save them as a TIFF's pages."
            )
        is_one_bit = image.mode == "1"
    pixels = np.atleast_3d(imagecodecs.png_decode(content))
    raster = with_alpha(pixels) if pixels.shape[2] in (2, 4) else Raster(pixels)
    chunks = _kept_chunks(content)
    return raster.turned(orientation).stored(
        profile=profile, png_chunks=chunks, is_one_bit=is_one_bit
    )


def _kept_chunks(content: bytes) -> tuple[tuple[bytes, bytes], ...]:
    """The colour and resolution chunks of a PNG, each as its name and data."""
    stream = BytesIO(content)
    stream.seek(8)
    chunks = []
    while (header := ChunkStream(stream).read())[0] != b"IDAT":
        name, _, length = header
        chunks.append((name, stream.read(length + 4)[:length]))
    return tuple(chunk for chunk in chunks if chunk[0] in KEPT_CHUNKS)


def _photo(kind: type[PIL.Image.Image], path: Path) -> Raster:
    # Unlike `open`, a format's own class leaves the limit on sizes to us.
    with kind(path) as image:  # type: ignore[call-arg]
        check_size(image.height, image.width, len(image.getbands()))
        shown = PIL.ImageOps.exif_transpose(image)
        if shown.mode == "RGBA":
            return with_alpha(np.asarray(shown))
        is_grey = len(shown.getbands()) == 1 and shown.mode != "P"
        # A CMYK profile doesn't apply after the conversion to RGB.
        profile = None if shown.mode == "CMYK" else image.info.get("icc_profile")
        pixels = np.asarray(shown if is_grey else shown.convert("RGB"))
        return Raster(pixels).stored(profile=profile, dpi=image.info.get("dpi"))


def _netpbm(path: Path) -> Raster:
    with netpbmfile.NetpbmFile(path) as file:
        check_size(file.height, file.width, file.depth * file.frames)
        pixels = file.asarray().reshape(-1, file.height, file.width, file.depth)[0]
        # In a bitmap, 1 is black.
        if file.magicnumber in ("P1", "P4"):
            return Raster(pixels == 0)
        picture = with_alpha(pixels) if file.tupltype.endswith("_ALPHA") else Raster(pixels)
        return picture.stored(white=None if file.maxval in (255, 65535) else int(file.maxval))


def _van_hateren(path: Path) -> Raster:
    size = path.stat().st_size
    if size != 2 * prod(VAN_HATEREN_SHAPE):
        raise InputError(f"has {size:,} bytes, but a van Hateren image has 3,145,728.")
    return Raster(np.fromfile(path, ">u2").reshape(VAN_HATEREN_SHAPE))


READERS: dict[str, Callable[[Path], Raster]] = {
    ".png": _png,
    ".hdr": lambda path: Raster(read_envi(path)).stored(is_rgb=False),
    ".bmp": partial(_photo, BmpImageFile),
    **dict.fromkeys([".jpg", ".jpeg"], partial(_photo, JpegImageFile)),
    **dict.fromkeys([".pgm", ".ppm", ".pnm"], _netpbm),
    **dict.fromkeys([".iml", ".imc"], _van_hateren),
}


def _bristol(folder: Path) -> Array:
    files = {path.suffix: path for path in sources.files_of(folder)}
    if missing := [suffix for suffix in sources.BRISTOL_SUFFIXES if suffix not in files]:
        raise InputError(f"this Bristol scene lacks the bands {listing(missing)}.")
    bands = []
    for path in map(files.__getitem__, sources.BRISTOL_SUFFIXES):
        right_size = path.stat().st_size == BRISTOL_HEADER + prod(BRISTOL_SHAPE)
        content = path.read_bytes() if right_size else b""
        if not content.startswith(BRISTOL_MAGIC):
            raise InputError(
                f"{path.name} is not a Bristol band: a 32-byte header that starts with DFIMAG10, "
                "then 256×256 bytes."
            )
        bands.append(np.frombuffer(content, np.uint8, offset=BRISTOL_HEADER).reshape(BRISTOL_SHAPE))
    return np.stack(bands, axis=2)


def _band_folder(folder: Path) -> Array:
    """Stack a folder's one numbered series of grey images as bands, in numerical order."""
    advice = f"If these are separate images, give the path as {folder}/*"
    families = defaultdict(list)
    for path in sorted(sources.files_of(folder), key=lambda path: (len(path.name), path.name)):
        families[sources.numbered_family(path)].append(path)
    series = [paths for paths in families.values() if len(paths) > 1]
    if len(series) != 1:
        raise InputError(f"holds {len(series)} numbered series of band images, not one. {advice}")
    bands: list[Array] = []
    for path in series[0]:
        with reading(f"a folder of bands, at {path.name}"):
            band = _picture(path).pixels
        if (band != band[:, :, :1]).any() and band.shape[2] > 1:
            continue
        if bands and band.shape[:2] != bands[0].shape:
            raise InputError(f"{path.name} differs in size from the other bands. {advice}")
        check_size(band.shape[0], band.shape[1], len(series[0]))
        bands.append(band[:, :, 0])
    if len(bands) < max(2, len(series[0]) - 1):
        raise InputError(f"holds colour images, which aren't bands of one scene. {advice}")
    warn(f"read as one scene of {len(bands)} bands. {advice}")
    return np.ma.stack(bands, axis=2)


def _array(path: Path, layout: ImageLayout) -> Array:
    arrays = arrays_in(path)
    flat = prod(layout.shape) if layout.shape else None
    images = [
        name
        for name, array in arrays.items()
        if flat in array.shape or sum(side >= MIN_SIDE for side in array.shape) >= 2
    ]
    # A cube often comes with a mask or a preview.
    cubes = [name for name in images if len(arrays[name].shape) == 3]
    stored = choose_array(arrays, layout.key, cubes or images, "images.key")
    shape = stored.shape
    if layout.shape and flat in shape and len(shape) <= 2:
        check_size(*layout.shape, prod(shape) // prod(layout.shape))
        pixels = np.moveaxis(stored.read(), shape.index(prod(layout.shape)), 0)
        return pixels.reshape(
            *layout.shape, -1, order="F" if path.suffix.lower() == ".mat" else "C"
        )
    if len(shape) not in (2, 3):
        raise InputError(f"an array of shape {shape} is not one image.")
    axis = 2 if len(shape) == 2 else _band_axis(shape, layout.band_axis)
    height, width = (side for i, side in enumerate(shape) if i != axis)
    if layout.shape and layout.shape != (height, width):
        raise InputError(
            f"an array of shape {shape} doesn't fit images.shape {list(layout.shape)}."
        )
    if not layout.shape and max(height, width) > MAX_ASPECT * min(height, width):
        raise InputError(f"an array of shape {shape} looks like flat bands. Set images.shape.")
    check_size(height, width, prod(shape) // max(height * width, 1))
    return np.moveaxis(np.atleast_3d(stored.read()), axis, 2)


def _band_axis(shape: tuple[int, ...], given: int | None) -> int:
    if given is not None:
        return given % 3
    if may_have_bands_first(shape):
        raise unclear_bands(shape)
    return 2
