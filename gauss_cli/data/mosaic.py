"""Patches side by side in one picture."""

from math import ceil, isqrt

import numpy as np

from gauss_cli.numerics import Array


def mosaic(rows: Array, across: int) -> Array:
    """(n, side²) rows as square tiles, each scaled to a peak of ±1, with NaN between them."""
    side, down = isqrt(rows.shape[1]), ceil(len(rows) / across)
    tiles = np.full((down * across, side + 1, side + 1), np.nan)
    scaled = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-30)
    tiles[: len(rows), :side, :side] = scaled.reshape(-1, side, side)
    lines = tiles.reshape(down, across, side + 1, side + 1).transpose(0, 2, 1, 3)
    return lines.reshape(down * (side + 1), -1)
