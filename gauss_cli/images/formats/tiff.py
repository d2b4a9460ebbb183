"""Reads TIFF files with tifffile, and obeys their tags."""

import logging
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.numerics import Array
from gauss_cli.images.formats import pixels as common

ORIENTATION = 274
GDAL_METADATA = 42112
GDAL_NODATA = 42113
# The resolution, GeoTIFF's tags and the RPC coefficients say where the pixels lie.
PLACING_TAGS = (282, 283, 296, 33550, 33922, 34264, 34735, 34736, 34737, 50844)
# The document's name, the camera, the date, the artist, the copyright, and GDAL's tags.
DESCRIBING_TAGS = (269, 271, 272, 306, 315, 33432, GDAL_METADATA, GDAL_NODATA)
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)

# We read the no-data value ourselves, and its complaints about that would only confuse.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


def page_sizes(path: Path, band_axis: int | None) -> list[tuple[int, int]]:
    """The distinct sizes of a TIFF's pages. Empty if it has only one page."""
    with tifffile.TiffFile(path) as file:
        main = _main_series(file)
        pages = sum(_pages(series, *_image_axes(series, band_axis)) for series in main)
        return list(dict.fromkeys(_size(series, band_axis) for series in main if pages > 1))


def read_tiff(
    path: Path, band_axis: int | None, size: tuple[int, int] | None = None
) -> common.Raster:
    """Read a TIFF with all its planes and samples as bands, or only the pages of one `size`.

    Previews are left out. A mask page marks missing data.
    """
    with tifffile.TiffFile(path) as file:
        main = [s for s in _main_series(file) if size in (None, _size(s, band_axis))]
        axes = [_image_axes(series, band_axis) for series in main]
        sizes = {_size(series, band_axis) for series in main}
        if len(sizes) != 1:
            raise InputError("its pages differ in size, so they aren't bands of one scene.")
        ((height, width),) = sizes
        common.check_size(height, width, sum(prod(s.shape) for s in main) // (height * width))
        parts = [_bands(*both, band_axis) for both in zip(main, axes, strict=True)]
        pixels = np.ma.concatenate([part.pixels for part in parts], axis=2)
        for series in file.series:
            if series.keyframe.is_mask and series.shape == (height, width):
                pixels[series.asarray() == 0] = np.ma.masked
        page = main[0].keyframe
        pages = sum(
            _pages(series, *image_axes) for series, image_axes in zip(main, axes, strict=True)
        )
        picture = common.Raster(pixels, parts[0].alpha, _storage(page, pages))
        picture = picture.stored(description=_description(main, picture))
        picture = _calibrated(picture, page.tags.valueof(GDAL_METADATA))
        return picture.turned(int(page.tags.valueof(ORIENTATION, 1)))


def _main_series(file: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    return [s for s in file.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)]


def _size(series: tifffile.TiffPageSeries, band_axis: int | None) -> tuple[int, int]:
    y, x = _image_axes(series, band_axis)
    return series.shape[y], series.shape[x]


def _pages(series: tifffile.TiffPageSeries, y: int, x: int) -> int:
    return prod(series.shape[i] for i in range(min(y, x)) if series.axes[i] != "S")


def _storage(page: tifffile.TiffPage, pages: int) -> common.Storage:
    is_short = page.dtype is not None and page.dtype.kind == "u" and page.bitspersample % 8
    is_palette = page.photometric == PHOTOMETRIC.PALETTE
    # A picture that was turned no longer lies on its map as it did.
    codes = DESCRIBING_TAGS + (PLACING_TAGS if page.tags.valueof(ORIENTATION, 1) == 1 else ())
    tags = (tag for tag in page.tags if tag.code in codes)
    return common.Storage(
        white=2**page.bitspersample - 1 if is_short and not is_palette else None,
        profile=page.iccprofile,
        is_tiff=True,
        tiff_tags=tuple(
            _as_written(tag) for tag in tags if not (is_palette and tag.code == GDAL_NODATA)
        ),
        is_premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
        is_rgb=page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE),
        pages=pages,
        no_data=None if is_palette else _no_data(page),
    )


def _as_written(tag: tifffile.TiffTag) -> tuple[Any, ...]:
    """A tag as tifffile's writer takes it. That accepts text outside ASCII only as bytes."""
    value = tag.value.encode() if isinstance(tag.value, str) else tag.value
    return tag.code, tag.dtype, tag.count, value, True


def _description(main: list[tifffile.TiffPageSeries], picture: common.Raster) -> bytes | None:
    """The file's description, unless it gives a layout that the output won't have.

    ImageJ, OME and tifffile name the axes there.
    """
    series = main[0]
    page = series.keyframe
    height, width, bands = picture.pixels.shape
    samples = bands // picture.storage.pages + (picture.alpha is not None)
    is_same_layout = (
        len(main) == 1
        and page.tags.valueof(ORIENTATION, 1) == 1
        and page.shape == ((height, width, samples) if samples > 1 else (height, width))
    )
    gives_layout = series.kind in ("imagej", "ome", "shaped")
    return (
        page.description.encode()
        if page.description and (is_same_layout or not gives_layout)
        else None
    )


def _no_data(page: tifffile.TiffPage) -> float | None:
    text = page.tags.valueof(GDAL_NODATA)
    return None if text is None else float(text.replace(",", "."))


def _image_axes(series: tifffile.TiffPageSeries, band_axis: int | None) -> tuple[int, int]:
    """The indices of a TIFF series' vertical and horizontal axes."""
    axes = series.axes
    shape = series.shape
    # tifffile stores any array it is given. Then the axes' names say nothing of their meaning.
    is_bare_array = series.kind == "shaped" and axes in ("QYX", "SYX", "YXS")
    if is_bare_array and band_axis is not None and (axes == "QYX" or min(shape) > 4):
        y, x = (axis for axis in range(3) if axis != band_axis % 3)
        return y, x
    if is_bare_array and axes == "QYX" and not common.may_have_bands_first(shape):
        if shape[2] < min(shape[:2]):
            return 0, 1
        if shape[0] > min(shape[1:]):
            raise common.unclear_bands(shape)
    if series.kind == "shaped" and "Q" in axes and sum(side > 4 for side in shape) > 3:
        raise InputError(f"an array of shape {shape} is not one image.")
    return axes.index("Y"), axes.index("X")


def _bands(
    series: tifffile.TiffPageSeries, image_axes: tuple[int, int], band_axis: int | None
) -> common.Raster:
    """Read one TIFF series as a `Raster`, with its alpha, no-data value and colour space."""
    page = series.keyframe
    values = series.asarray()
    if values.dtype.kind not in "biuf":
        raise InputError(f"it holds {values.dtype} values, not real numbers.")
    extras = enumerate(page.extrasamples, start=page.samplesperpixel - len(page.extrasamples))
    alpha = [sample for sample, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED]
    opacity = None
    if alpha and "S" in series.axes:
        axis = series.axes.index("S")
        opacity = np.take(values, alpha[:1], axis)
        if _is_plainly_alpha(opacity, page.bitspersample):
            values = np.delete(values, alpha, axis)
            values = np.ma.masked_array(values, np.broadcast_to(opacity == 0, values.shape).copy())
        elif band_axis is None:
            values = np.delete(values, alpha, axis)
            warn(
                f"its band {alpha[0] + 1} is marked as alpha, and is left out, but doesn't look "
                "like it. To keep it as a band, set `images.band_axis: 2`."
            )
        else:
            opacity = None

    def bands_last(samples: Array) -> Array:
        samples = samples.transpose(*image_axes, *np.setdiff1d(range(samples.ndim), image_axes))
        return samples.reshape(*samples.shape[:2], -1)

    values = bands_last(values)
    no_data = _no_data(page)
    if no_data is not None:
        values = common.without_value(values, no_data)
    return common.Raster(
        _shown(values, page), None if opacity is None else bands_last(opacity)[:, :, :1]
    )


def _shown(values: Array, page: tifffile.TiffPage) -> Array:
    """Convert values from the page's colour space to grey or RGB."""
    space = page.photometric
    is_decoded_to_rgb = page.compression in JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    if space in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        return values
    if space == PHOTOMETRIC.YCBCR and is_decoded_to_rgb:
        return values
    if space == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T >> 8 if page.colormap.max() > 255 else page.colormap.T
        shown = colours.astype(np.uint8)[np.ma.getdata(values).astype(int)].reshape(
            *values.shape[:2], -1
        )
        return np.ma.masked_array(shown, np.repeat(np.ma.getmaskarray(values), 3, axis=2))
    if space == PHOTOMETRIC.MINISWHITE and values.dtype.kind == "b":
        # tifffile saves a boolean array so by default, though its maker meant True for white.
        if values.mean() < 0.5:
            warn("is white wherever it stores 0, which is most of it, and is read as it is shown.")
        return ~values
    if space == PHOTOMETRIC.MINISWHITE and values.dtype.kind == "u":
        return 2**page.bitspersample - 1 - values
    name = str(getattr(space, "name", space))
    plainly = {"SEPARATED": "CMYK", "MINISWHITE": "white-is-zero, with no greatest value"}
    raise InputError(f"its colour space is {plainly.get(name, name)}. Save it as grey or RGB.")


def _is_plainly_alpha(values: Array, bits: int) -> bool:
    """Whether a band is really alpha: mostly clear or opaque. tifffile marks any fourth band so."""
    opaque = 1 if values.dtype.kind == "f" else 2**bits - 1
    return (values == opaque).any() and np.isin(values, [0, opaque]).mean() > 0.5


def _calibrated(picture: common.Raster, metadata: str | None) -> common.Raster:
    """Apply the scale and offset that GDAL's metadata may give each band."""
    pixels = picture.pixels
    items = ElementTree.fromstring(metadata).iter("Item") if metadata else ()
    given = {(item.get("role"), item.get("sample")): item.text for item in items}
    bands = list(map(str, range(pixels.shape[2])))
    scales = np.array([float(given.get(("scale", band)) or 1) for band in bands])
    offsets = np.array([float(given.get(("offset", band)) or 0) for band in bands])
    if (scales == 1).all() and not offsets.any():
        return picture
    computed = replace(picture, pixels=pixels * scales + offsets)
    return computed.stored(scaling=(pixels.dtype, scales, offsets), white=None)
