"""The estimator attributes and methods of models of image patches."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gauss_cli.core.models.transform import KeptDensity
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.methods.bases.patch_model import NormDensity, PatchModel
from gauss_cli.methods.lp.radial import RadialMap

if TYPE_CHECKING:
    from gauss_cli.images.restoration.noise.choice import Kind


class OnPatches:
    """A mixin for patch models. Attributes that a model lacks raise AttributeError."""

    @property
    def _fitted(self) -> Fitted:
        raise NotImplementedError

    @property
    def filters_(self) -> Array:
        """The linear filters, of shape (n, height, width[, bands]), or (n, d) for rows of a table.

        A filter's response is its inner product with a row, after the training mean is subtracted.
        """
        fitted = self._fitted
        matrix = self._patch_model("filters_").filters.matrix
        filters = np.zeros((len(matrix), fitted.schema.width))
        filters[:, getattr(fitted.model, "columns", slice(None))] = matrix
        if fitted.shape is None:
            return filters
        sides = fitted.shape.sides
        return filters.reshape(-1, *(sides if fitted.shape.bands > 1 else sides[:2]))

    @property
    def p_(self) -> float:
        """The exponent of an Lp model's norm."""
        return float(self._lp_density("p_").p)

    @property
    def kappa_(self) -> float:
        """κ of the power law c / r^κ that best fits an Lp model's gain; 0 without gain control."""
        density = self._lp_density("kappa_")
        return density.kappa() if isinstance(density, RadialMap) else 0.0

    def denoise(
        self, image: ArrayLike, sigma: float | None = None, noise: "Kind" = "auto"
    ) -> Array:
        """Remove the noise from an image. This needs a `GMM` that was fitted to images.

        Parameters
        ----------
        image : array-like of shape (height, width) or (height, width, bands)
        sigma : float, default=None
            The standard deviation of white noise, in the image's units. By default it is estimated.
        noise : {"auto", "white", "photons", "camera"}, default="auto"

        Returns
        -------
        ndarray
            The denoised image, as `gauss_cli.denoise` returns it.
        """
        from gauss_cli.api.estimators.denoising import denoise_with  # Slow to import.

        return denoise_with(self._fitted, image, sigma, noise)

    def _patch_model(self, attribute: str) -> PatchModel:
        model = self._fitted.model
        if isinstance(model, KeptDensity):
            model = model.inner
        if not isinstance(model, PatchModel):
            raise AttributeError(f"{self._fitted.name} has no filters, and so no {attribute}.")
        return model

    def _lp_density(self, attribute: str) -> NormDensity:
        density = self._patch_model(attribute).density
        if not isinstance(density, NormDensity):
            raise AttributeError(
                f"{self._fitted.name} is not an Lp model, and so has no {attribute}."
            )
        return density
