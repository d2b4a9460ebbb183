"""The shape of an image patch, and its DC components: the mean of each colour band."""

import operator
from collections.abc import Sequence
from math import isqrt, prod

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array


@stored("PatchShape")
class PatchShape:
    """The size of a patch. It is flattened line by line, with each pixel's bands adjacent."""

    height: int
    width: int
    bands: int = 1

    def __str__(self) -> str:
        return "×".join(map(str, self.sides if self.bands > 1 else self.sides[:2]))

    @property
    def sides(self) -> tuple[int, int, int]:
        """The shape of a patch as an array."""
        return self.height, self.width, self.bands

    @property
    def size(self) -> int:
        """D, the number of values in a flattened patch."""
        return self.height * self.width * self.bands

    def mirrored(self, rows: Array) -> Array:
        """Flip (N, D) flattened patches from left to right."""
        return rows.reshape(-1, *self.sides)[:, :, ::-1].reshape(rows.shape)


def shape_of_rows(stored: Sequence[int], given: Sequence[int] | None) -> PatchShape | None:
    """The patch shape of an array whose rows have the shape `stored`.

    A `given` shape must match the rows. Without one, rows of a square size are grey square patches,
    and other rows have no patch shape.
    """
    size = prod(stored)
    if given is None:
        side = isqrt(size)
        return PatchShape(side, side) if side**2 == size > 1 else None
    shape = PatchShape(*given)
    long_sides = ([side for side in sides if side > 1] for sides in (stored, given))
    if shape.size != size or (len(stored) > 1 and operator.ne(*long_sides)):
        raise InputError(
            f"a row has the shape {tuple(stored)}, but a patch is {shape}. A patch's bands must "
            "come last."
        )
    return shape


def bands_of(shape: PatchShape | None) -> int:
    """The number of bands in a patch. Rows of unknown shape count as one band."""
    return shape.bands if shape else 1


def without_dc(rows: Array, bands: int) -> Array:
    """Subtract from (N, D) patches the mean (DC) of each band in each patch."""
    pixels = rows.reshape(len(rows), -1, bands)
    return (pixels - pixels.mean(axis=1, keepdims=True)).reshape(rows.shape)


def dc_axes(size: int, bands: int) -> Array:
    """The DC directions (size, bands): for each band, the unit vector that is constant on it."""
    if bands == 0:
        return np.zeros((size, 0))
    return np.tile(np.eye(bands), (size // bands, 1)) * (size / bands) ** -0.5


def ac_basis(size: int, bands: int = 1) -> Array:
    """An orthonormal basis (size, size − bands) of the patches whose bands have zero mean.

    It comes from the QR decomposition of the identity, with the DC directions put first.
    """
    seed = np.eye(size)
    seed[:, :bands] = dc_axes(size, bands) > 0
    return np.linalg.qr(seed).Q[:, bands:]
