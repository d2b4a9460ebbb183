"""The redundancy of patches: the bits per value that a model saves over independent pixels."""

import numpy as np

from gauss_cli.core.models.patch_shape import dc_axes
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.core.numerics.entropy import column_entropies


def pixel_entropies(patches: Array, dc_count: int) -> dict[str, float]:
    """The entropies in nats that `redundancy` needs, from (N, D) test patches.

    `pixels` is Σᵢ H(xᵢ). `dc` is the entropy of the DC coefficients (patch means), which no model
    covers: the sum over their principal axes, as if those were independent. Both are NaN if the
    values are so coarsely quantized that the estimator fails.
    """
    # Overlapping patches repeat pixels, so the window is wide.
    half_window = min(round(np.sqrt(len(patches))), (len(patches) - 1) // 2)
    axes = dc_axes(patches.shape[1], dc_count)
    dc = in_blocks(lambda rows: rows @ axes, patches)
    if dc_count > 1:
        dc = dc @ np.linalg.eigh(np.cov(dc.T)).eigenvectors
    pixels = column_entropies(patches, half_window).sum()
    dc_entropy = column_entropies(dc, half_window).sum()
    if not np.isfinite([pixels, dc_entropy]).all():
        return {"pixels": np.nan, "dc": np.nan}
    return {"pixels": float(pixels), "dc": float(dc_entropy)}


def redundancy(entropies: dict[str, float], log_density: float, size: int) -> float:
    """The bits per value that a model saves over independent pixels.

    It is (Σᵢ H(xᵢ) + E log p(AC) − H(DC)) / (D ln 2), where E log p(AC) is the model's mean test
    log density in nats.
    """
    return (entropies["pixels"] + log_density - entropies["dc"]) / (size * np.log(2))
