"""The types that all image readers return. Pixels are (height, width, bands) masked arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array


@dataclass(frozen=True)
class Storage:
    """How a file stored its pixels, so that the output can be stored in the same way.

    Attributes:
        white: The greatest value, where that is less than the type's.
        profile: An ICC colour profile.
        png_chunks: The other chunks of a PNG that say what its colours and its size mean.
        is_tiff: Whether it was one. Only a TIFF has scales, or a depth that isn't whole bytes.
        tiff_tags: Those of a TIFF that place it on a map or on paper, as tifffile writes them.
        is_premultiplied: Whether the colours have been multiplied by their alpha.
        is_rgb: Whether three bands of a page are colours.
        pages: How many pages or planes share the bands.
        no_data: The stored value of a missing pixel.
        scaling: The stored type, and each band's scale and offset, if the pixels were computed.
        is_one_bit: Whether a PNG had only black and white, which is read as 0 and 255.
        dpi: The resolution of a JPEG or a BMP, across and down.
        description: A TIFF's description, where ImageJ and OME name its axes and their units.
    """

    white: int | None = None
    profile: bytes | None = None
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()
    is_tiff: bool = False
    tiff_tags: tuple[tuple[Any, ...], ...] = ()
    is_premultiplied: bool = False
    is_rgb: bool = True
    pages: int = 1
    no_data: float | None = None
    scaling: tuple[np.dtype, Array, Array] | None = None
    is_one_bit: bool = False
    dpi: tuple[float, float] | None = None
    description: bytes | None = None


@dataclass(frozen=True)
class Raster:
    """An image: its pixels, any alpha (height, width, 1), and how its file stored them."""

    pixels: Array
    alpha: Array | None = None
    storage: Storage = Storage()

    @property
    def missing(self) -> Array:
        """The (height, width) mask of the pixels that the file marks as having no data."""
        by_band = np.broadcast_to(np.ma.getmask(self.pixels), self.pixels.shape)
        return np.asarray(by_band.any(axis=2))

    @property
    def white(self) -> float:
        """The value of white, and of an opaque alpha."""
        dtype = self.pixels.dtype
        return self.storage.white or (np.iinfo(dtype).max if dtype.kind in "iu" else 1)

    def turned(self, orientation: int) -> "Raster":
        """The image rotated or flipped by its Exif or TIFF orientation, as a viewer shows it."""
        alpha = None if self.alpha is None else _upright(self.alpha, orientation)
        return replace(self, pixels=_upright(self.pixels, orientation), alpha=alpha)

    def stored(self, **facts: Any) -> "Raster":
        """A copy of the image with some fields of its `Storage` replaced."""
        return replace(self, storage=replace(self.storage, **facts))

    def restored(self, pixels: Array, filled: Array | bool = False) -> "Raster":
        """A copy with new pixels.

        Those in the (height, width) mask `filled` become valid and opaque.
        """
        is_filled = np.broadcast_to(filled, pixels.shape[:2])[:, :, None]
        alpha = self.alpha
        if alpha is not None:
            alpha = alpha.copy()
            alpha[is_filled] = self.white
        if self.storage.white:
            pixels = np.minimum(pixels, self.storage.white)
        mask = np.ma.getmaskarray(self.pixels) & ~is_filled
        return replace(self, pixels=np.ma.masked_array(pixels, mask), alpha=alpha)


def check_size(height: int, width: int, bands: int = 1) -> None:
    """Refuse an image that is too large, before it is decoded."""
    limits.check(height * width, limits.IMAGE_PIXELS, "pixels", "Cut the image into tiles.")
    limits.check(height * width * bands, limits.IMAGE_VALUES, "values", "Use fewer bands.")


def _upright(pixels: Array, orientation: int) -> Array:
    """The pixels as a viewer shows them, by the orientation tag of TIFF and Exif."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def with_alpha(samples: Array) -> Raster:
    """A `Raster` from samples whose last band is alpha. Fully transparent pixels are masked."""
    colours = samples[:, :, :-1]
    alpha = samples[:, :, -1:]
    is_clear = np.broadcast_to(alpha == 0, colours.shape).copy()
    return Raster(np.ma.masked_array(colours, is_clear), alpha)


def without_value(pixels: Array, no_data: float) -> Array:
    """The pixels, masked where they hold the file's no-data value."""
    if pixels.dtype.kind != "f":
        return np.ma.masked_where(pixels == no_data, pixels)
    # The value is written in decimals, often with too few digits for the extremes of float32.
    is_missing = np.isclose(
        pixels.astype(float), no_data, rtol=1e-6 if abs(no_data) > 1e30 else 0, atol=0
    )
    with np.errstate(over="ignore"):
        return np.ma.masked_where(is_missing | (pixels == pixels.dtype.type(no_data)), pixels)


def may_have_bands_first(shape: tuple[int, ...]) -> bool:
    """Whether a 3-D shape looks like (bands, height, width)."""
    first, middle, last = shape
    return 2 * first <= min(middle, last) or middle == last != first


def unclear_bands(shape: tuple[int, ...]) -> InputError:
    """The error for an array whose band axis is ambiguous."""
    return InputError(
        f"in the shape {shape} the bands may come first. Set images.band_axis to 0 or 2."
    )
