"""What the image readers share. Pixels are (height, width, bands), masked where data is missing."""

from typing import NamedTuple

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array


class Raster(NamedTuple):
    """The pixels, and any alpha (height, width, 1)."""

    pixels: Array
    alpha: Array | None = None

    @property
    def missing(self) -> Array:
        """Where (height, width) the file says that it has no data."""
        by_band = np.broadcast_to(np.ma.getmask(self.pixels), self.pixels.shape)
        return np.asarray(by_band.any(axis=2))

    def turned(self, orientation: int) -> "Raster":
        """As a viewer shows it."""
        alpha = None if self.alpha is None else _upright(self.alpha, orientation)
        return Raster(_upright(self.pixels, orientation), alpha)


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
    """From pixels whose last band is alpha. They are masked where it is 0."""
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
    """The refusal of a shape that can be read in two ways."""
    return InputError(
        f"in the shape {shape} the bands may come first. Set images.band_axis to 0 or 2."
    )
