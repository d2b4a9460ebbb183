"""`gauss denoise` from Python."""

from functools import cache
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from gauss_cli.api import builtin_prior
from gauss_cli.api.estimators.frames import keyword_messages
from gauss_cli.api.estimators.images import as_pixels
from gauss_cli.core.errors import InputError, about, suggestion
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import saved
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.images.outliers import non_finite
from gauss_cli.images.restoration import denoise as denoising
from gauss_cli.images.restoration.noise.choice import Kind
from gauss_cli.images.restoration.rounding import in_output_type


def denoise(image: ArrayLike, sigma: float | None = None, noise: Kind = "auto") -> Array:
    """Remove the noise from an image. It needs no fitted model.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, bands)
        The noisy image, in any units. NaN pixels stay as they are.
    sigma : float, default=None
        The standard deviation of white noise, in the image's units. By default the noise is
        estimated from the image.
    noise : {"auto", "white", "photons", "camera"}, default="auto"
        The kind of noise. By default it is detected.

    Returns
    -------
    ndarray
        The denoised image, with the shape and dtype of `image`. Low photon counts come back as
        floats, because integers are too coarse for the result.

    Examples
    --------
    >>> import numpy as np
    >>> import gauss_cli
    >>> ramp = np.tile(np.linspace(1, 20, 128), (128, 1))
    >>> counts = np.random.default_rng(0).poisson(ramp)
    >>> round(float(np.std(counts - ramp)))
    3
    >>> bool(np.std(gauss_cli.denoise(counts) - ramp) < 0.3)
    True
    """
    return denoise_with(_builtin_prior(), image, sigma, noise)


def denoise_with(fitted: Fitted, image: ArrayLike, sigma: float | None, noise: Kind) -> Array:
    """Check the arguments, and denoise an array with a fitted prior."""
    restorer = require.image_restorer(fitted)
    if noise not in get_args(Kind):
        raise InputError(f"noise {noise!r} is unknown. {suggestion(str(noise), get_args(Kind))}")
    given = np.asarray(image)
    with keyword_messages(), about("image"):
        pixels = as_pixels(given)
        if sigma is not None and not 0 <= sigma < np.inf:
            raise InputError(f"its noise can't have an sd of {sigma}.")
        restorer.scanner().check_size(pixels)
        missing = non_finite(pixels)
        denoised = denoising.denoise(restorer.prior(), pixels, missing, noise, sigma)
    return in_output_type(denoised, given.dtype, allows_floats=True).reshape(given.shape).copy()


@cache
def _builtin_prior() -> Fitted:
    return saved.read(builtin_prior.PATH, None)
