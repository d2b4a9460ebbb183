"""Writes an image with the bit depth and the metadata of the file that it came from."""

import re
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import PIL.Image
import tifffile
from PIL.PngImagePlugin import putchunk

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.storage.atomic import replacing

TIFF_SUFFIXES = (".tif", ".tiff")
FLOAT_SUFFIXES = (*TIFF_SUFFIXES, ".npy")
EXACT_SUFFIXES = (".png", *FLOAT_SUFFIXES)
LOSSY_SUFFIXES = (".jpg", ".jpeg")
JPEG_QUALITY = 95
METRES_PER_INCH = 0.0254
# A PNG's signature and its first chunk.
PNG_HEADER_BYTES = 33
X_RESOLUTION = 282
Y_RESOLUTION = 283
RESOLUTION_UNIT = 296
RESOLUTION_TAGS = (X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT)


def check_fits(path: Path, picture: Raster) -> None:
    """Refuse a format that would lose a picture's depth, bands, pages, alpha or missing pixels."""
    suffix = path.suffix.lower()
    pixels = picture.pixels
    depths = {".png": ("uint8", "uint16")} | dict.fromkeys(LOSSY_SUFFIXES, ("uint8",))
    if suffix in depths and (
        pixels.dtype.name not in depths[suffix] or pixels.shape[2] not in (1, 3)
    ):
        raise InputError(
            f"has {pixels.shape[2]} band(s) of {pixels.dtype.name}, which a {suffix} file can't "
            "hold. Write a .tif or a .npy."
        )
    if picture.alpha is not None and suffix in LOSSY_SUFFIXES:
        raise InputError(f"has alpha, which a {suffix} file can't hold. Write a .png or a .tif.")
    if picture.storage.pages > 1 and suffix in depths:
        raise InputError(f"has several pages, which a {suffix} file can't hold. Write a .tif.")
    if picture.storage.pages > 1 and picture.alpha is not None:
        raise InputError("has several pages with alpha. Save each as a file of its own.")
    if _marked_only(picture).any() and suffix not in TIFF_SUFFIXES:
        raise InputError(
            f"marks some pixels as missing, which a {suffix} file can't do. Write a .tif."
        )


def write_picture(path: Path, picture: Raster) -> None:
    """Write an image in the format of its path's suffix. Any alpha is the last band."""
    suffix = path.suffix.lower()
    with replacing(path) as stream:
        if suffix in TIFF_SUFFIXES:
            _tiff(stream, picture)
        elif suffix == ".npy":
            np.save(stream, _samples(picture))
        elif suffix == ".png":
            _png(stream, _unmultiplied(_at_full_range(picture)))
        else:
            PIL.Image.fromarray(_samples(_at_full_range(picture))).save(
                stream,
                "JPEG",
                quality=JPEG_QUALITY,
                subsampling=0,
                icc_profile=picture.storage.profile,
                dpi=picture.storage.dpi or (0, 0),
            )


def _png(stream: BinaryIO, picture: Raster) -> None:
    content = bytes(imagecodecs.png_encode(_samples(picture)))
    stream.write(content[:PNG_HEADER_BYTES])
    if profile := picture.storage.profile:
        putchunk(stream, b"iCCP", b"ICC profile\0\0", zlib.compress(profile))
    if picture.storage.dpi:
        per_metre = (round(dots / METRES_PER_INCH) for dots in picture.storage.dpi)
        putchunk(stream, b"pHYs", struct.pack(">IIB", *per_metre, 1))
    for name, data in picture.storage.png_chunks:
        putchunk(stream, name, data)
    stream.write(content[PNG_HEADER_BYTES:])


def _tiff(stream: BinaryIO, picture: Raster) -> None:
    storage = picture.storage
    bits = storage.white.bit_length() if storage.white and storage.is_tiff else None
    stored = _as_stored(picture) if storage.is_tiff else _at_full_range(picture)
    samples = np.atleast_3d(_samples(stored))
    by_page = np.moveaxis(samples.reshape(*samples.shape[:2], storage.pages, -1), 2, 0)
    bands = picture.pixels.shape[2] // storage.pages
    is_rgb = storage.is_rgb and bands == 3
    extras = ["unspecified"] * (0 if is_rgb else bands - 1)
    if picture.alpha is not None:
        extras.append("assocalpha" if storage.is_premultiplied else "unassalpha")
    values = {code: value for code, _, _, value, _ in storage.tiff_tags}
    resolution: dict[str, Any] = {}
    if X_RESOLUTION in values and Y_RESOLUTION in values:
        resolution["resolution"] = values[X_RESOLUTION], values[Y_RESOLUTION]
        resolution["resolutionunit"] = values.get(RESOLUTION_UNIT)
    elif storage.dpi:
        resolution = {"resolution": storage.dpi, "resolutionunit": "inch"}
    page_axis = "Z" if storage.pages > 1 else ""
    sample_axis = "S" if by_page.shape[3] > 1 else ""
    with tifffile.TiffWriter(stream, bigtiff=samples.nbytes > 2**31) as writer:
        writer.write(
            by_page.squeeze(tuple(axis for axis in (0, 3) if by_page.shape[axis] == 1)),
            photometric="rgb" if is_rgb else "minisblack",
            planarconfig="contig" if sample_axis else None,
            extrasamples=extras,
            bitspersample=bits,
            iccprofile=storage.profile,
            extratags=[tag for tag in storage.tiff_tags if tag[0] not in RESOLUTION_TAGS],
            description=_with_pixel_type(storage.description, samples.dtype),
            metadata=None if storage.description else {"axes": f"{page_axis}YX{sample_axis}"},
            **resolution,
        )
        missing = _marked_only(picture)
        if storage.no_data is None and missing.any():
            writer.write(~missing, photometric="mask", subfiletype=tifffile.FILETYPE.MASK)


def _with_pixel_type(description: bytes | None, dtype: np.dtype) -> bytes | None:
    """Correct the type in an OME description, if integers have become floats."""
    if not description or dtype.kind != "f":
        return description
    name = b"float" if dtype.itemsize == 4 else b"double"
    typed = re.sub(rb'(<Pixels\b[^>]*? Type=")\w+', rb"\g<1>" + name, description)
    return re.sub(rb'(<Pixels\b[^>]*?) SignificantBits="\d+"', rb"\1", typed)


def _marked_only(picture: Raster) -> Array:
    """The (height, width) mask of missing pixels that neither an alpha of 0 nor a NaN marks."""
    is_evident = np.isnan(np.asarray(picture.pixels)).any(axis=2)
    if picture.alpha is not None:
        is_evident |= picture.alpha[:, :, 0] == 0
    return picture.missing & ~is_evident


def _samples(picture: Raster) -> Array:
    pixels = np.asarray(picture.pixels)
    samples = pixels if picture.alpha is None else np.dstack([pixels, picture.alpha])
    samples = samples[:, :, 0] if samples.shape[2] == 1 else samples
    return np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))


def _as_stored(picture: Raster) -> Raster:
    """Undo any scaling, and put the no-data value into the missing pixels and no others."""
    storage = picture.storage
    pixels = np.array(picture.pixels)
    is_missing = np.ma.getmaskarray(picture.pixels)
    if storage.scaling:
        dtype, scales, offsets = storage.scaling
        pixels = (np.where(is_missing, offsets, pixels) - offsets) / scales
        if dtype.kind != "f":
            pixels = pixels.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        pixels = pixels.astype(dtype)
    if storage.no_data is not None:
        if pixels.dtype.kind != "f":
            pixels[pixels == storage.no_data] = storage.no_data + (-1 if storage.no_data > 0 else 1)
        with np.errstate(over="ignore", invalid="ignore"):
            pixels[is_missing] = np.array(storage.no_data).astype(pixels.dtype)
    return replace(picture, pixels=pixels)


def _at_full_range(picture: Raster) -> Raster:
    """Rescale so that white is the dtype's maximum, for a format that can't declare another."""
    if not picture.storage.white:
        return picture
    gain = np.iinfo(picture.pixels.dtype).max / picture.storage.white

    def scaled(values: Array) -> Array:
        return (np.asarray(values) * gain).round().astype(values.dtype)

    alpha = None if picture.alpha is None else scaled(picture.alpha)
    return replace(picture, pixels=scaled(picture.pixels), alpha=alpha).stored(white=None)


def _unmultiplied(picture: Raster) -> Raster:
    if not picture.storage.is_premultiplied or picture.alpha is None:
        return picture
    colours = np.asarray(picture.pixels) / picture.alpha.clip(1) * picture.white
    return replace(
        picture, pixels=colours.round().clip(0, picture.white).astype(picture.pixels.dtype)
    )
