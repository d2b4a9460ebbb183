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
from gauss_cli.images.restoration.tiles import Canvas, Corners, lattice, patches_of, some_known

# The distance between patches, for denoising and for inpainting.
DENOISING_STRIDE = 4
INPAINTING_STRIDE = 2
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

    def denoised(self, image: Array, noisy: NoisyDensity, round_: int) -> Array:
        """Denoise an image: average its patches' posterior means, weighted by their precisions."""
        rows, columns = _corners(image, self.shape.height, DENOISING_STRIDE, round_)
        return self._averaged(image, rows, columns, lambda y, _: noisy.posterior(y))

    def completed(self, image: Array, unknown: Array, noisy: NoisyDensity, round_: int) -> Array:
        """Improve the guesses in an image's (H, W) unknown pixels, given the known ones."""
        side = self.shape.height
        holes = patches_of(unknown[:, :, None], side)
        rows, columns = _corners(image, side, INPAINTING_STRIDE, round_)
        has_hole = holes[rows, columns].any(axis=(1, 2, 3))

        def complete(y: Array, corners: Corners) -> tuple[Array, Array]:
            is_known = ~holes[corners].reshape(len(y), -1).repeat(self.shape.bands, axis=1)
            return noisy.completion(y, is_known)

        mended = self._averaged(image, rows[has_hole], columns[has_hole], complete)
        return np.where(unknown[:, :, None], mended, image)

    def _averaged(
        self,
        image: Array,
        rows: Array,
        columns: Array,
        estimate: Callable[[Array, Corners], tuple[Array, Array]],
    ) -> Array:
        """Apply `estimate` to the patches at these (N,) top left corners, and average them."""
        side = self.shape.height
        planes = []
        for plane in self.planes(image):
            values = plane.ravel()
            canvas = Canvas(plane.shape, side)
            for block in blocks(len(rows), BLOCK_PATCHES):
                corners = rows[block], columns[block]
                indices = canvas.indices(*corners)
                means, variances = estimate(values[indices], corners)
                canvas.add(indices, means, 1 / variances)
            planes.append(canvas.image())
        return np.dstack(planes) @ self._mixing(image.shape[2]).T

    def _mixing(self, bands: int) -> Array:
        identity = np.eye(bands, dtype=np.float32)
        if bands == self.shape.bands:
            return identity
        # The first axis stays that of grey, whatever the gains.
        axes, sizes = np.linalg.qr(scipy.fft.dct(identity * self.gains, norm="ortho"))
        return (axes * np.sign(sizes.diagonal())).astype(np.float32)


def _corners(image: Array, side: int, stride: int, round_: int) -> Corners:
    """The top left corners of a grid of patches. Every other round, it moves by half a stride."""
    stride = min(stride, side)
    shift = round_ % 2 * (stride // 2)
    lattices = (lattice(length - side + 1, stride, shift) for length in image.shape[:2])
    rows, columns = np.meshgrid(*lattices, indexing="ij")
    return rows.ravel(), columns.ravel()
