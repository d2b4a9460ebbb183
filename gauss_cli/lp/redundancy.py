"""The dependence between two responses that whitening and ICA leave."""

import numpy as np

from gauss_cli.numerics import Array

BINS = 21
SHOWN_QUANTILE = 0.98


def neighbours(filters: Array) -> list[int]:
    """The two rows of (n, D) filters whose squared weights overlap the most, in their order."""
    envelopes = filters**2
    envelopes /= np.linalg.norm(envelopes, axis=1, keepdims=True)
    overlaps = np.triu(envelopes @ envelopes.T + 1, 1)
    return [int(i) for i in np.unravel_index(overlaps.argmax(), overlaps.shape)]


def joint_histogram(pair: Array) -> dict[str, Array | float]:
    """Counts (BINS, BINS) of (N, 2) responses in sds, and the correlation of their magnitudes."""
    pair = pair / pair.std(axis=0)
    reach = float(np.quantile(np.abs(pair), SHOWN_QUANTILE))
    counts, _, _ = np.histogram2d(pair[:, 0], pair[:, 1], BINS, [(-reach, reach)] * 2)
    return {"counts": counts, "reach": reach, "correlation": np.corrcoef(np.abs(pair).T)[0, 1]}
