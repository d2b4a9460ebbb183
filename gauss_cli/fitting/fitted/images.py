"""A fitted model of whole images, which takes their integers as they are."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError
from gauss_cli.core.models.protocols import ImageModel
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.images.coding.levels import bits_with_header, signed, unsigned
from gauss_cli.images.options import Preprocessing
from gauss_cli.storage.trees import Tree

NO_ROWS = "this is a model of whole images, so it takes and gives no rows."


@dataclass(frozen=True, kw_only=True)
class FittedToImages(Fitted):
    """A model of whole images. Its `rows` are the training pixels.

    Attributes:
        images: How its training images were read.
        dtype: The name of their integer type, which the inverse transform and samples have too.
        bands: The most bands that a training image had, and so the number in a sample.
    """

    # `pixel_bits` is the length of a code, and no upper bound.
    has_exact_code: ClassVar[bool] = True

    model: ImageModel
    images: Preprocessing
    dtype: str
    bands: int

    @property
    def takes_images(self) -> bool:
        """Always true."""
        return True

    def pixel_bits(self, pixels: Array) -> Array:
        """The code length (H, W) in bits of each pixel of an (H, W, bands) integer image."""
        return bits_with_header(self.model.pixel_bits, pixels)

    def transform_image(self, pixels: Array) -> Array:
        """Gaussianize (H, W, bands) pixels. The dequantization noise is the same on every call."""
        if pixels.dtype.name != self.dtype:
            raise InputError(
                f"holds {pixels.dtype.name} values, but the model was fitted to {self.dtype}, and "
                "its inverse gives those. Fit a model to images of this type."
            )
        return self.model.transform(unsigned(pixels), np.random.default_rng(0))

    def inverse_image(self, z: Array) -> Array:
        """Transform (H, W, bands) Gaussianized values back to pixels."""
        if z.ndim != 3 or z.dtype.kind != "f" or not np.isfinite(z).all():
            raise InputError("is not a Gaussianized image: finite floats in the shape of an image.")
        return signed(self.model.inverse_transform(z), np.dtype(self.dtype))

    def sample_image(self, height: int, width: int, rng: np.random.Generator) -> Array:
        """Draw an image of (height, width, bands) pixels."""
        if min(height, width) < 1:
            raise InputError(f"an image can't have {height}×{width} pixels.")
        limits.check(height * width, limits.IMAGE_PIXELS, "pixels", "Ask for a smaller size.")
        levels = self.model.sample_image((height, width, self.bands), rng)
        return signed(levels, np.dtype(self.dtype))

    def _standardized_model(self) -> ImageModel:
        return self.model

    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Refuse, since the model has no rows."""
        raise InputError(NO_ROWS)

    def columns_of(self, x: Array, outcomes: Array, as_text: bool) -> list[pa.Array]:
        """Refuse, since the model has no rows."""
        raise InputError(NO_ROWS)

    def warn_of_scale(self, x: Array) -> None:
        """Refuse, since the model has no rows."""
        raise InputError(NO_ROWS)

    def source_tree(self) -> Tree:
        """How images are read, and their type."""
        return {"images": self.images.plain(), "dtype": self.dtype, "bands": self.bands}

    def kept_trees(self) -> Tree:
        """Nothing, since the model keeps no statistics of its training images."""
        return {}
