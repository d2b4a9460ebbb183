"""A whole image's code length under a model of patches."""

from functools import partial
from typing import Any

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Density, PixelByPixel
from gauss_cli.core.models.standardized import invertible
from gauss_cli.core.numerics import Array
from gauss_cli.images.coding.levels import Plane, levels_of
from gauss_cli.images.coding.overlapping import add_pixel_bits
from gauss_cli.images.coding.tiles import add_tile_bits
from gauss_cli.images.options import Preprocessing


def pixel_bits(model: Density, shape: PatchShape, settings: Preprocessing, pixels: Array) -> Array:
    """The bits (H, W) that each of (H, W, bands) pixels costs, with the header spread over them.

    Their sum is −log₂ of the image's probability, or an upper bound on that.
    """
    bands = pixels.shape[2]
    if shape.bands not in (1, bands):
        raise InputError(f"has {bands} band(s), but the model's patches have {shape.bands}.")
    levels = levels_of(pixels, settings)
    groups = np.dsplit(pixels, bands // shape.bands)
    bits = np.full(pixels.shape[:2], levels.header_bits / pixels[:, :, 0].size, np.float32)
    for group, reference in zip(groups, [None, *groups[:-1]], strict=True):
        plane = Plane(levels, group, reference)
        if isinstance(model, PixelByPixel):
            add_pixel_bits(model, shape, plane, bits)
        else:
            add_tile_bits(partial(_with_dc, model), shape, plane, bits)
    return bits


def _with_dc(model: Any, patches: Array) -> Array:
    """The model's log density of (N, D) patches, plus that of DC under its training Gaussian."""
    dc, _ = model.filters.split(patches)
    spread = invertible(model.dc_spread)
    scores = np.linalg.solve(spread, dc.T)
    log_height = -np.linalg.slogdet(np.sqrt(2 * np.pi) * spread).logabsdet
    return model.log_density(patches) + log_height - 0.5 * (scores**2).sum(axis=0)
