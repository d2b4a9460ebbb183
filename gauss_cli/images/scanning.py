"""Cutting a new image into patches like those that a model was trained on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics import Array, thinned
from gauss_cli.core.progress import metered
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.preprocessing import PreparedImage, prepare


@dataclass(frozen=True)
class Scanner:
    """Cuts images into patches as in training.

    `watch` is called on a sample, to check its scale.
    """

    settings: Preprocessing
    shape: PatchShape
    watch: Callable[[Array], None]

    def read(self, path: Path, key: str | None) -> Raster:
        """Read an image with the layout settings of the training images. `key` names its array."""
        from gauss_cli.images.reading import read_picture  # Tables needn't import its libraries.

        return read_picture(path, self.settings.with_key(key))

    def check_size(self, pixels: Array) -> None:
        """Refuse (H, W, bands) pixels from which no patch can be cut."""
        height, width, bands = pixels.shape
        if height < self.shape.height or width < self.shape.width:
            raise InputError(f"is {height}×{width} pixels, smaller than a patch.")
        if self.shape.bands not in (1, bands):
            raise InputError(
                f"has {bands} band(s), but the model's patches have {self.shape.bands}."
            )

    def scan(self, picture: Raster, stride: int | None) -> tuple[PreparedImage, Iterator[Array]]:
        """The preprocessed image, and each line's (across, D) patches with NaN for missing pixels.

        Without a stride they are tiles, which don't overlap.
        """
        pixels = np.asarray(picture.pixels)
        self.check_size(pixels)
        if self.settings.bands == "keep" and pixels.shape[2] != self.shape.bands:
            raise InputError(f"has {pixels.shape[2]} bands, but the model's patches have one.")
        side = self.shape.height
        if stride is None and (pixels.shape[0] % side or pixels.shape[1] % side):
            warn(
                f"the last rows and columns fill no whole tile of {side}×{side}, and are left out."
            )

        # The dither is the same on every call, so that results repeat.
        rng = np.random.default_rng(0)
        missing = picture.missing
        image = prepare(pixels, missing, self.settings, rng)
        step = stride or side
        values = np.where(missing[:, :, None], np.nan, image.values)
        windows = sliding_window_view(values, self.shape.sides)[::step, ::step]
        some = image.finish(thinned(windows, 16).reshape(-1, self.shape.size), rng)
        whole = some[~np.isnan(some).any(axis=1)]
        if len(whole):
            self.watch(whole)
        lines = metered(windows, "Scanning patches", len(windows))
        return image, (image.finish(line.reshape(-1, self.shape.size), rng) for line in lines)
