"""The estimator of a model of whole images."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gauss_cli.api.estimators.base import Seed, seed_of
from gauss_cli.api.estimators.images import as_pixels, check_image
from gauss_cli.core.errors import about
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import saved
from gauss_cli.fitting.fitted.images import FittedToImages


class ImageGaussianizer:
    """A fitted `pixelwise` model, as `gauss_cli.fit` and `gauss_cli.load` return it.

    An image is an array of shape (height, width) or (height, width, bands), of 8 or 16 bits.
    """

    def __init__(self, fitted: FittedToImages) -> None:
        self.fitted_ = fitted

    def transform(self, image: ArrayLike) -> Array:
        """Gaussianize an image.

        Parameters
        ----------
        image : array-like
            Integers of the training images' type.

        Returns
        -------
        ndarray of floats
            White Gaussian noise of the image's shape, as far as the model fits the image.
        """
        with about("image"):
            return self.fitted_.transform_image(as_pixels(image)).reshape(np.shape(image))

    def inverse_transform(self, z: ArrayLike) -> Array:
        """Transform the output of `transform` back to the image, exactly.

        Parameters
        ----------
        z : array-like of floats

        Returns
        -------
        ndarray
            The image, in the training images' type.
        """
        with about("z"):
            return self.fitted_.inverse_image(as_pixels(z)).reshape(np.shape(z))

    def pixel_bits(self, image: ArrayLike) -> Array:
        """Compute the bits that each pixel costs, as `gauss score` does.

        Parameters
        ----------
        image : array-like

        Returns
        -------
        ndarray of shape (height, width)
        """
        with about("image"):
            return self.fitted_.pixel_bits(as_pixels(image))

    def check(self, image: ArrayLike) -> dict[str, Any]:
        """Count an image's bits per pixel, beside those of PNG and JPEG XL.

        Parameters
        ----------
        image : array-like

        Returns
        -------
        dict
            The same result as `gauss check --json`.
        """
        return check_image(self.fitted_, image)

    def sample(self, size: tuple[int, int] = (256, 256), random_state: Seed = None) -> Array:
        """Draw a texture.

        Parameters
        ----------
        size : (int, int), default=(256, 256)
            The height and the width.
        random_state : int, RandomState or None, default=None

        Returns
        -------
        ndarray of shape (height, width), or (height, width, bands) for a model of colour images
        """
        pixels = self.fitted_.sample_image(*size, np.random.default_rng(seed_of(random_state)))
        return pixels[:, :, 0] if self.fitted_.bands == 1 else pixels

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file, which `load` and the commands can read.

        Parameters
        ----------
        path : str or path-like
            A file name that ends in .h5.
        """
        saved.write_named(Path(path), self.fitted_)
