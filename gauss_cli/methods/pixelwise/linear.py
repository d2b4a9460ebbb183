"""Predicts a pixel linearly from its earlier neighbours, by local weighted least squares.

Each row is cut into tiles. A tile's coefficients are fitted to the tiles above it and beside those,
and to the tile on its left. Earlier rows count less and less. The two classes compute the same
predictions, in different orders.
"""

from math import ceil

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.pixelwise.bands import Band

# The regressors are this many neighbours in the pixel's own band, and then, for each reference
# band, the pixel itself and its nearest neighbours.
OWN_REGRESSORS = 12
REFERENCE_NEIGHBOURS = 4
TILE = 8
DECAY = 0.88
NEXT_TILE_WEIGHT = 0.5
RIDGE = 0.5
MIN_CONTRAST = 6.0
# A pixel depends on the row above up to the end of the next tile. So pixels with the same
# column + SKEW · row don't depend on each other.
SKEW = 2 * TILE


class RowPredictor:
    """Predicts a band whose levels are known, several whole rows at a time."""

    def __init__(self, band: Band) -> None:
        self.band = band
        self.moments = _no_moments(band)

    def predict(self, places: Array) -> Array:
        """The predicted values (N,) of the next rows. It stores their residuals in the band."""
        width = self.band.shape[1]
        means, x = _regressors(self.band, places)
        values = self.band.values.take(places)
        rows = _in_tiles(_weighted(x, values - means), width)
        row_moments = rows @ rows.mT
        blended = np.empty_like(row_moments)
        for row, latest in enumerate(row_moments):
            above = self.moments.copy()
            self.moments[1:-1] = DECAY * above[1:-1] + latest
            blended[row] = above[1:-1] + NEXT_TILE_WEIGHT * (self.moments[:-2] + above[2:])
        by_tile = _solve(blended)[:, :, None] @ _in_tiles(x, width)
        predictions = means + by_tile.reshape(len(by_tile), -1)[:, :width].ravel()
        self.band.residuals.put(places, values - predictions)
        return predictions


class WavefrontPredictor:
    """Predicts a band while it is decoded, for pixels with the same column + SKEW · row at once."""

    def __init__(self, band: Band) -> None:
        self.band = band
        self.moments = _no_moments(band)
        self.coefficients = np.zeros((len(self.moments), self.moments.shape[1] - 1))

    def predict(self, places: Array, columns: Array) -> Array:
        """The predicted values (N,) of the next wavefront. Call `learn` once they are decoded."""
        self.tiles = columns // TILE + 1
        if columns[0] % TILE == 0:
            beside = self.moments[self.tiles - 1] + self.moments[self.tiles + 1]
            blended = self.moments[self.tiles] + NEXT_TILE_WEIGHT * beside
            self.coefficients[self.tiles] = _solve(blended)
            self.moments[self.tiles] *= DECAY
        self.means, self.x = _regressors(self.band, places)
        return self.means + (self.coefficients[self.tiles].T * self.x).sum(axis=0)

    def learn(self, places: Array, predictions: Array) -> None:
        """Learn from the wavefront's values, and store their residuals in the band."""
        values = self.band.values.take(places)
        rows = _weighted(self.x, values - self.means).T
        self.moments[self.tiles] += rows[:, :, None] * rows[:, None, :]
        self.band.residuals.put(places, values - predictions)


def _no_moments(band: Band) -> Array:
    """Zero moments (tiles + 2, K + 1, K + 1). The first and the last tile lie outside the band."""
    size = OWN_REGRESSORS + len(band.references) * (1 + REFERENCE_NEIGHBOURS) + 1
    return np.zeros((ceil(band.shape[1] / TILE) + 2, size, size), band.values.dtype)


def _regressors(band: Band, places: Array) -> tuple[Array, Array]:
    """The local mean (N,) of the band's values, and the regressors (K, N) relative to it."""
    means, own = band.differences(places, OWN_REGRESSORS)
    rows = [own]
    for reference in band.references:
        reference_means, differences = reference.differences(places, REFERENCE_NEIGHBOURS)
        rows += [(reference.values.take(places) - reference_means)[None], differences]
    return means, np.concatenate(rows)


def _weighted(x: Array, targets: Array) -> Array:
    """The regressors with the targets below them, (K + 1, N), over their mean absolute size.

    Pixels of high contrast have large errors, so this weights them less.
    """
    rows = np.concatenate([x, targets[None]])
    return rows / (np.abs(rows).mean(axis=0) + MIN_CONTRAST)


def _solve(moments: Array) -> Array:
    """The ridge coefficients (..., K), from the moments (..., K + 1, K + 1) of weighted rows."""
    ridge = RIDGE * np.eye(moments.shape[-1] - 1, dtype=moments.dtype)
    return np.linalg.solve(moments[..., :-1, :-1] + ridge, moments[..., :-1, -1:])[..., 0]


def _in_tiles(x: Array, width: int) -> Array:
    """Reshape (K, rows · width) to (rows, tiles, K, TILE). The last tile is padded with zeros."""
    tiles = ceil(width / TILE)
    padded = np.pad(x.reshape(len(x), -1, width), [(0, 0), (0, 0), (0, tiles * TILE - width)])
    return np.ascontiguousarray(padded.reshape(len(x), -1, tiles, TILE).transpose(1, 2, 0, 3))
