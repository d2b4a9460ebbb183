"""A test of independence between two sides, from the correlations of their features.

The features may be residuals given Z. The test is then the generalised covariance measure (Shah &
Peters, 2020).
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincc, ndtr, stdtr

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.blocks import (
    Blocks,
    Cause,
    group_effects,
    runs_of,
    serial_effects,
)
from gauss_cli.methods.information.variables import Variable, principal_components, standardized

# How the significance level is divided among the tests. Most dependence is monotone.
LINEAR_WEIGHT = 0.6
NONLINEAR_WEIGHT = 0.3
HELD_OUT_WEIGHT = 0.1
CHANGES_WEIGHT = 0.2
# The sum-of-squares test uses this many principal components of a side's features, and merges
# blocks until it has at most MAX_BLOCKS.
MAX_COMPONENTS = 40
MAX_BLOCKS = 200
MAX_TESTED_PAIRS = 20
# Series that are worth fewer independent rows, such as trends, often correlate by chance. Only
# their changes can be tested.
MIN_ROWS_OF_A_SERIES = 12
MIN_CHANGES = 20
MIN_P_VALUE = 1e-300


@dataclass(frozen=True)
class Features:
    """One side's `linear` (N, a) and `nonlinear` (N, b) features.

    `bias` is the correlation that the errors of a regression on Z could cause.
    """

    linear: Array
    nonlinear: Array
    bias: float = 0.0

    @classmethod
    def of(cls, variables: list[Variable]) -> "Features":
        """The features of some columns, with nothing given."""
        linear = np.hstack([variable.linear_features() for variable in variables])
        return cls(linear, np.hstack([variable.nonlinear_features() for variable in variables]))


def p_value(x: Features, y: Features, blocks: Blocks, held_out_p: float) -> float:
    """Combine the tests by weighted Bonferroni: p = minᵢ pᵢ · Σⱼ wⱼ / wᵢ.

    `held_out_p` is the p-value of the model's held-out likelihood ratio. It detects dependence
    that no pair of features shows.
    """
    bias = max(x.bias, y.bias)
    if blocks.independent_rows < (MIN_ROWS_OF_A_SERIES if blocks.cause is Cause.SERIES else 3):
        return float(np.clip(_test_of_changes(x.linear, y.linear, blocks, bias), MIN_P_VALUE, 1))
    tests = [(LINEAR_WEIGHT, _feature_test(x.linear, y.linear, blocks, bias))]
    tests.append((HELD_OUT_WEIGHT, held_out_p))
    if x.nonlinear.size or y.nonlinear.size:
        all_x, all_y = (np.hstack([side.linear, side.nonlinear]) for side in (x, y))
        tests.append((NONLINEAR_WEIGHT, _feature_test(all_x, all_y, blocks, bias)))
    if blocks.cause in (Cause.SERIES, Cause.GROUPS):
        tests.append((CHANGES_WEIGHT, _test_of_changes(x.linear, y.linear, blocks, bias)))
    total = sum(weight for weight, _ in tests)
    return float(np.clip(min(p * total / weight for weight, p in tests), MIN_P_VALUE, 1))


def q_values(p_values: Array) -> Array:
    """Benjamini–Hochberg's adjustment of m p-values: qᵢ = min of m p₍ⱼ₎ / j over p₍ⱼ₎ ≥ pᵢ."""
    descending = np.argsort(-p_values)
    scaled = p_values[descending] * len(p_values) / np.arange(len(p_values), 0, -1)
    return np.minimum.accumulate(scaled)[descending.argsort()]


def _test_of_changes(x: Array, y: Array, blocks: Blocks, bias: float) -> float:
    """Test the differences between successive rows, which slow series have many more of."""
    is_kept = np.ones(len(x) - 1, bool) if blocks.groups is None else np.diff(blocks.groups) == 0
    rows = int(is_kept.sum())
    if rows < MIN_CHANGES:
        return 1.0
    changes_x, changes_y = (standardized(_rank_changes(side)[is_kept]) for side in (x, y))
    effect = serial_effects(changes_x, changes_y).max()
    change_blocks = Blocks(
        runs_of(rows, effect), effect, Cause.SERIES, lost_fraction=blocks.lost_fraction
    )
    return _feature_test(changes_x, changes_y, change_blocks, bias)


def _rank_changes(features: Array) -> Array:
    """Differences of successive ranks (N − 1, k). Normal scores would jump at a trend's ends."""
    ranks = [np.sort(column).searchsorted(column) for column in features.T]
    return np.diff(np.transpose(ranks), axis=0).astype(float)


def _feature_test(x: Array, y: Array, blocks: Blocks, bias: float) -> float:
    """Test the largest correlation, for sparse dependence, and their sum of squares, for dense."""
    x = standardized(x)
    y = standardized(y)
    largest = _largest_correlation_test(x, y, blocks, bias)
    if x.shape[1] == y.shape[1] == 1:
        return largest
    return 2 * min(largest, _sum_of_squares_test(x, y, blocks, bias))


def _largest_correlation_test(x: Array, y: Array, blocks: Blocks, bias: float) -> float:
    """Bonferroni's p-value over all pairs of standardized features (N, a) and (N, b)."""
    correlations = x.T @ y / len(x)
    strongest = np.argsort(-np.abs(correlations), axis=None)[:MAX_TESTED_PAIRS]
    pairs = zip(*np.unravel_index(strongest, correlations.shape), strict=True)
    smallest = min(_correlation_test(x[:, [i]], y[:, [j]], blocks, bias) for i, j in pairs)
    return smallest * correlations.size


def _correlation_test(x: Array, y: Array, blocks: Blocks, bias: float) -> float:
    """The two-sided p-value of the correlation r between two standardized (N, 1) features.

    Fisher's z = atanh(r) √(n − 3) uses the effective sample size n. Its tail allows for the
    skewness that rare categories cause. For dependent rows or residuals, r must also be
    significant by its cluster-robust standard error.
    """
    products = (x * y)[:, 0]
    r = products.mean()
    size = np.clip(abs(r) - bias, 0, 1 - 1e-12)
    effect = blocks.design_effect
    if blocks.cause is not Cause.NONE:
        effect = serial_effects(x, y).item()
    if blocks.groups is not None:
        effect = max(effect, group_effects(x, y, blocks.groups).item())
    rows = len(x) * (1 - blocks.lost_fraction) / effect
    skewness = np.sign(r) * np.mean(x * x * x) * np.mean(y * y * y) / np.sqrt(rows)
    p = _upper_tail(np.arctanh(size) * np.sqrt(max(rows - 3, 0)), max(skewness, 0))
    if blocks.cause is not Cause.NONE or blocks.lost_fraction:
        # These are the terms of r's influence function.
        error = blocks.standard_error(products - r * (x**2 + y**2)[:, 0] / 2) / (1 - size**2)
        p = max(p, stdtr(blocks.degrees_of_freedom, -np.arctanh(size) / (error + 1e-12)))
    return 2 * p


def _sum_of_squares_test(x: Array, y: Array, blocks: Blocks, bias: float) -> float:
    """Test the squared correlations of the whitened features, as χ² and ANOVA tests do.

    With Sᵢ the sum of x yᵀ over block i, the statistic is Σ_{i≠j} ⟨Sᵢ, Sⱼ⟩. Its variance and
    skewness are those under random sign flips of the blocks.
    """
    x, y = (principal_components(side, MAX_COMPONENTS) for side in (x, y))
    rows = len(x)
    if not x.size or not y.size:
        return 1.0
    labels = blocks.labels * min(blocks.count, MAX_BLOCKS) // blocks.count
    membership = csr_array((np.ones(rows), (labels, np.arange(rows))))
    sums = np.hstack([membership @ (y * column[:, None]) for column in x.T])
    inner = sums @ sums.T
    np.fill_diagonal(inner, 0)
    variance = 2 * (inner**2).sum()
    skewness = 8 * np.sum(inner @ inner * inner) / (variance + 1e-30) ** 1.5
    # Sign flips understate the variance if an expected combination of categories never occurs.
    sd = np.sqrt(max(variance, 2 * sums.shape[1] * rows**2))
    # Residuals of one regression are correlated between blocks, which adds to the mean.
    lost = blocks.lost_fraction / (1 - blocks.lost_fraction)
    excess = (np.sqrt(max(inner.sum() - lost * (sums**2).sum(), 0)) - bias * rows).clip(0) ** 2
    return _upper_tail(excess / sd / (1 + lost), max(skewness, np.sqrt(8 / sums.shape[1])))


def _upper_tail(z: float, skewness: float) -> float:
    """P(Z > z) for a gamma distribution with mean 0, variance 1 and this skewness."""
    if skewness < 1e-3:
        return float(ndtr(-z))
    shape = 4 / skewness**2
    return float(gammaincc(shape, shape + z * np.sqrt(shape)))
