"""The bits in an image with no model: by `pixelwise` untrained, and as independent pixels."""

import numpy as np
from scipy.special import gammaln

from gauss_cli.core.numerics import Array
from gauss_cli.images.coding.levels import bits_with_header, compact_levels, level_counts
from gauss_cli.methods.pixelwise import coder


def pixel_bits(pixels: Array) -> Array:
    """The bits (H, W) of each of (H, W, bands) pixels, in a code that learns as it goes."""
    return bits_with_header(coder.pixel_bits, pixels)


def independent_bits(pixels: Array) -> float:
    """The length in bits of a code for (H, W, bands) pixels that knows no neighbour and no band.

    Each band is coded by its histogram so far, with a pseudocount a for each of its K levels:
    P = Γ(K a) / Γ(K a + N) · Πᵥ Γ(a + nᵥ) / Γ(a). A header picks the best a. Unlike the entropy of
    the histogram, this is not biased low when there are few pixels for each level.
    """
    levels, bits = compact_levels(pixels)
    pseudocounts = 4.0 ** np.arange(-4, 4)[:, None]
    for band in np.dsplit(levels, levels.shape[2]):
        counts = np.trim_zeros(level_counts(band))
        prior = len(counts) * pseudocounts[:, 0]
        log_probabilities = (gammaln(counts + pseudocounts) - gammaln(pseudocounts)).sum(axis=1)
        log_probabilities += gammaln(prior) - gammaln(prior + counts.sum())
        header_bits = 2 * 8 * levels.itemsize + np.log2(len(pseudocounts))
        bits += header_bits - log_probabilities.max() / np.log(2)
    return float(bits)
