"""Bases that are defined by explicit filters: the DCT, PCA, and a user's own."""

from functools import reduce

import numpy as np
from scipy.fft import dct
from scipy.linalg import polar

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.patch_shape import PatchShape, without_dc
from gauss_cli.core.models.whitening import Whitening
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.options import DCT

# The relative tolerance for a constant filter or a missing direction, to suit float32 files.
TOLERANCE = 1e-5


def dct_filters(size: int, shape: PatchShape | None) -> Array:
    """The orthonormal DCT-II along each axis of a patch, or else along the row: (D, D)."""
    sides = shape.sides if shape and shape.size == size else (size,)
    return reduce(np.kron, (dct(np.eye(side), norm="ortho", axis=0) for side in sides))


def pca_filters(symmetric: Whitening) -> Array:
    """The principal axes (n, D) of the mean-free patches, by decreasing variance."""
    return np.linalg.svd(symmetric.matrix, full_matrices=False).Vh[::-1]


def ac_filters(filters: Array, dc_count: int) -> Array:
    """Remove the mean (DC) from (M, D) filters, and normalize them to unit length: (n, D).

    Constant filters are dropped. The others must span the n = D − dc_count dimensions exactly, or
    their responses have no density.
    """
    size = filters.shape[1]
    lengths = np.linalg.norm(filters, axis=1)
    ac = without_dc(filters, dc_count) if dc_count else filters
    ac_lengths = np.linalg.norm(ac, axis=1)
    varies = ac_lengths > TOLERANCE * lengths
    ac = ac[varies] / ac_lengths[varies, None]
    wanted = size - dc_count
    rank = np.linalg.matrix_rank(ac, TOLERANCE) if len(ac) else 0
    if not len(ac) == rank == wanted:
        fault = "not complete" if rank < wanted else "overcomplete"
        raise InputError(
            f"its {len(ac)} filters that are not constant have rank {rank}, so the basis is "
            f"{fault}, and has no density. Patches of {size} values need exactly {wanted} "
            "independent ones."
        )
    return ac


def basis_of(filters: Array, symmetric: Whitening, whiten: bool = False) -> Whitening:
    """A basis from given filters, each scaled so that its training responses have variance 1.

    The responses y = M s of whitened rows s may correlate, and the density of a patch gains
    log |det M|, which goes into `log_scale`. To `whiten` them, M is replaced by the nearest
    rotation, (M Mᵀ)^(−1/2) M.
    """
    mixing = ac_filters(filters, symmetric.dc_count) @ np.linalg.pinv(symmetric.matrix)
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    if whiten:
        return symmetric.rotated(polar(mixing)[0])
    log_scale = symmetric.log_scale + float(np.linalg.slogdet(mixing).logabsdet) / len(mixing)
    return Whitening(symmetric.mean, mixing @ symmetric.matrix, log_scale, symmetric.dc_sd)


def built_in_basis(name: str, symmetric: Whitening, shape: PatchShape | None) -> Whitening:
    """The DCT or the PCA basis, which have closed forms."""
    if name == DCT:
        return basis_of(dct_filters(len(symmetric.mean), shape), symmetric)
    return basis_of(pca_filters(symmetric), symmetric)
