"""Applies a prior over patches to every patch of an image."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import NoisyDensity, Restorer
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.restoration import levels
from gauss_cli.images.restoration.tiles import Canvas, lattice, patches_of, some_known

STRIDE = 2
BLOCK_PATCHES = 8192
# In an image that is nearly all noise, at least this fraction of the variance counts as signal.
MIN_SIGNAL = 0.05
# An image's sd, over that within a training patch, lies between these if their scales are alike.
USUAL_RATIOS = (0.1, 30)


@dataclass(frozen=True)
class Prior:
    """A model of square patches, with the preprocessing of the images that they came from.

    `typical_size` is the sd of the values in its training patches. `gains` are what an image's
    bands have been multiplied by.
    """

    model: Restorer
    shape: PatchShape
    settings: Preprocessing
    typical_size: float
    gains: Array | float = 1.0

    def check_known(self, pixels: Array, unknown: Array) -> None:
        """Refuse an image with no known pixel, and warn if its scale differs from training's."""
        if unknown.all():
            raise InputError(
                "has no known pixel. A mask is non-zero only where pixels are missing."
            )
        if self.settings.standardize or self.settings.intensity == "log":
            return
        ratio = (
            levels.mean_and_sd(some_known(pixels, unknown))[1]
            / self.settings.scale
            / self.typical_size
        )
        if not USUAL_RATIOS[0] < ratio < USUAL_RATIOS[1]:
            warn(
                f"it varies {ratio:.2g} times as much as the training patches, and may have "
                "another depth. A model with `images.standardize` suits any."
            )

    def unit(self, values: Array, noise_sd: float = 0.0) -> float:
        """The size of one model unit in an image's own units, from a sample of its `values`."""
        if not self.settings.standardize:
            return self.settings.scale if self.settings.intensity == "linear" else 1.0
        sd = levels.mean_and_sd(values)[1]
        return sd * max(1 - min(noise_sd / sd, 1) ** 2, MIN_SIGNAL) ** 0.5 if sd else 1.0

    def planes(self, image: Array) -> list[Array]:
        """The planes of an image that the model sees: for a grey model, a DCT over the bands.

        That separates brightness from colour differences. It is orthonormal, so white noise stays
        white.
        """
        return np.dsplit(image @ self._mixing(image.shape[2]), image.shape[2] // self.shape.bands)

    def denoised(self, image: Array, noisy: NoisyDensity, shift: int) -> Array:
        """Denoise an image: average its patches' posterior means, weighted by their precisions."""
        everywhere = np.ones(image.shape[:2], bool)
        return self._patchwise(image, everywhere, shift, lambda y, _: noisy.posterior(y))

    def completed(self, image: Array, unknown: Array, noisy: NoisyDensity, shift: int) -> Array:
        """Improve the guesses in an image's (H, W) unknown pixels, given the known ones."""
        mended = self._patchwise(
            image, unknown, shift, lambda y, is_wanted: noisy.completion(y, ~is_wanted)
        )
        return np.where(unknown[:, :, None], mended, image)

    def _patchwise(
        self,
        image: Array,
        wanted: Array,
        shift: int,
        estimate: Callable[[Array, Array], tuple[Array, Array]],
    ) -> Array:
        """Apply `estimate` to each patch that touches a wanted pixel, and average the results."""
        side = self.shape.height
        planes = []
        wanted_patches = patches_of(wanted[:, :, None], side)
        grid = np.meshgrid(
            *(lattice(n, STRIDE, shift) for n in wanted_patches.shape[:2]), indexing="ij"
        )
        touches = wanted_patches[*grid].any(axis=(2, 3, 4))
        rows, columns = (places[touches] for places in grid)
        for plane in self.planes(image):
            patches = patches_of(plane, side)
            canvas = Canvas(plane.shape, side)
            for block in blocks(len(rows), BLOCK_PATCHES):
                corners = rows[block], columns[block]
                is_wanted = (
                    wanted_patches[corners].reshape(-1, side**2).repeat(self.shape.bands, axis=1)
                )
                means, variances = estimate(patches[corners].reshape(is_wanted.shape), is_wanted)
                canvas.add(*corners, means, 1 / variances)
            planes.append(canvas.image())
        return np.dstack(planes) @ self._mixing(image.shape[2]).T

    def _mixing(self, bands: int) -> Array:
        identity = np.eye(bands, dtype=np.float32)
        if bands == self.shape.bands:
            return identity
        # The first axis stays that of grey, whatever the gains.
        axes, sizes = np.linalg.qr(scipy.fft.dct(identity * self.gains, norm="ortho"))
        return (axes * np.sign(sizes.diagonal())).astype(np.float32)
