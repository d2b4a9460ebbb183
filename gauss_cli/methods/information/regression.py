"""A flexible regression: ridge on spline and interaction terms that are selected stepwise.

Each term has a separate ridge penalty, which maximises the marginal likelihood (MacKay, 1992). All
targets use the same terms and penalties.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

import numpy as np
from scipy.special import chdtrc

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.information.terms import Predictors, Term
from gauss_cli.methods.information.variables import principal_components

MAX_ROUNDS = 8
TERMS_PER_ROUND = 4
# The selected terms may have this many coefficients, and at most a third as many as there are rows.
MAX_COEFFICIENTS = 300
# New terms are tested against this many principal components of the residuals.
MAX_SCREENED_TARGETS = 6
PENALTY_ITERATIONS = 6
MIN_PENALTY = 1e-3
MAX_PENALTY = 1e8
FAMILY_WISE_LEVEL = 0.2
CHUNK_ROWS = 1000


@dataclass(frozen=True)
class Ridge:
    """Weighted ridge regression: minimises Σᵢ wᵢ (yᵢ − xᵢβ)² + Σⱼ λⱼ βⱼ².

    Attributes:
        design: The (N, p) design matrix. Its first column is the intercept.
        weights: The rows' (N,) weights w. A row with weight 0 is held out.
        penalties: The (p,) penalties λ.
        terms: The terms that were selected.
    """

    design: Array
    weights: Array
    penalties: Array
    terms: list[Term]

    def predict(self, targets: Array) -> Array:
        """Fit (N, T) targets, and predict them for all N rows."""
        moments = _moments(self.design, self.weights, targets)
        coefficients = np.linalg.solve(self._precision, moments)
        return np.vstack([rows @ coefficients for _, rows in _chunks(self.design)])

    def predict_out_of_fold(self, targets: Array, folds: Array) -> Array:
        """Predict each row's (N, T) targets from the other folds, with the same penalties."""
        predictions = np.empty(targets.shape)
        for fold in range(folds.max() + 1):
            held = folds == fold
            predictions[held] = replace(self, weights=self.weights * ~held).predict(targets)[held]
        return predictions

    def unpenalized(self) -> "Ridge":
        """The same regression without a penalty, whose residuals are orthogonal to its terms."""
        return replace(self, penalties=self.penalties.clip(max=MIN_PENALTY))

    def leverages(self) -> Array:
        """The weight (N,) of each row's target in its own prediction."""
        covariance = np.linalg.inv(self._precision)
        forms = [np.sum(rows @ covariance * rows, axis=1) for _, rows in _chunks(self.design)]
        return self.weights * np.concatenate(forms)

    @cached_property
    def _precision(self) -> Array:
        return _gram(self.design, self.weights) + np.diag(self.penalties)


def select_terms(
    predictors: Predictors,
    targets: Array,
    weights: Array,
    level: float | None = None,
    start: tuple[Term, ...] = (),
) -> Ridge:
    """Build a regression of (N, T) targets by adding terms that explain its residuals.

    A term is added if its p-value is below `level`. By default that is Bonferroni's level for the
    number of candidates. The terms in `start` are always included.
    """
    fixed = predictors.fixed_blocks()
    terms = list(start)
    budget = min(MAX_COEFFICIENTS, int(np.count_nonzero(weights)) // 3)
    for _ in range(MAX_ROUNDS):
        ridge = _tuned(fixed, terms, targets, weights)
        residuals = np.sqrt(weights)[:, None] * (targets - ridge.predict(targets))
        max_size = budget - sum(term.size for term in terms)
        new_terms = _best_terms(predictors, terms, residuals, weights, max_size, level)
        if not new_terms:
            return ridge
        terms = terms + new_terms
    return _tuned(fixed, terms, targets, weights)


def _best_terms(
    predictors: Predictors,
    present: list[Term],
    residuals: Array,
    weights: Array,
    max_size: int,
    level: float | None,
) -> list[Term]:
    """The significant terms with the best AIC, on distinct columns, that fit in `max_size`."""
    residuals = principal_components(residuals, MAX_SCREENED_TARGETS)
    weighted = residuals.T * np.sqrt(weights * np.mean(weights > 0))
    names = {term.name for term in present}
    candidates = [t for t in predictors.candidates(residuals, max_size) if t.name not in names]
    design_effect = _design_effect(weighted, predictors.groups)
    significant = []
    for term in candidates:
        explained, freedom = _explained_by_bins(term.bins(), weighted, weights)
        if predictors.is_group_level(term):
            # Otherwise any term that identifies the groups would be significant.
            explained /= design_effect
        if chdtrc(freedom, explained) < (level or FAMILY_WISE_LEVEL / len(candidates)):
            significant.append((explained - 2 * freedom, term))

    best: list[Term] = []
    used_columns: set[int] = set()
    for _, term in sorted(significant, key=itemgetter(0), reverse=True):
        columns = {basis.column for basis in term.bases}
        if term.size <= max_size and not columns & used_columns:
            best.append(term)
            used_columns |= columns
            max_size -= term.size
    return best[:TERMS_PER_ROUND]


def _design_effect(residuals: Array, groups: Array | None) -> float:
    """How much the groups inflate the variance of a sum of (T, N) residuals."""
    if groups is None or not residuals.size:
        return 1.0
    sums = np.array([np.bincount(groups, column) for column in residuals])
    return max(float((sums**2).sum() / (residuals**2).sum()), 1.0)


def _explained_by_bins(bins: Array, weighted: Array, weights: Array) -> tuple[float, int]:
    """The ANOVA χ² of (T, N) weighted residuals over (N,) bins, and its degrees of freedom."""
    totals = np.bincount(bins, weights)
    is_filled = totals > 0
    squares = sum(np.bincount(bins, column) ** 2 for column in weighted) + np.zeros(len(totals))
    explained = (squares[is_filled] / totals[is_filled]).sum()
    return explained, max(int(is_filled.sum()) - 1, 1) * len(weighted)


def _tuned(fixed: list[Array], terms: list[Term], targets: Array, weights: Array) -> Ridge:
    """A ridge regression with one penalty per block, found by MacKay's update λ ← γσ² / ‖β‖².

    γ is the block's effective number of parameters, and σ² the residual variance.
    """
    parts = [np.ones((len(targets), 1)), *fixed, *(term.matrix() for term in terms)]
    sizes = np.array([block.shape[1] for block in parts])
    starts = sizes.cumsum() - sizes
    design = np.hstack(parts, dtype=np.float32)
    gram = _gram(design, weights)
    moments = _moments(design, weights, targets)
    squares = weights @ targets**2
    penalties = np.r_[MIN_PENALTY, np.full(len(parts) - 1, 3.0)]
    for _ in range(PENALTY_ITERATIONS):
        covariance = np.linalg.inv(gram + np.diag(penalties.repeat(sizes)))
        coefficients = covariance @ moments
        parameters = sizes - penalties * np.add.reduceat(np.diag(covariance), starts)
        errors = squares - np.sum(coefficients * (2 * moments - gram @ coefficients), axis=0)
        freedom = max(np.count_nonzero(weights) - parameters.sum(), 1)
        variances = errors.clip(1e-9 * squares + 1e-30) / freedom
        norms = np.add.reduceat(coefficients**2 / variances, starts).mean(axis=1)
        penalties[1:] = (parameters / (norms + 1e-30)).clip(MIN_PENALTY, MAX_PENALTY)[1:]
    return Ridge(design, weights, penalties.repeat(sizes), terms)


def _gram(design: Array, weights: Array) -> Array:
    """Xᵀ W X, of shape (p, p)."""
    gram = np.zeros((design.shape[1], design.shape[1]))
    for chunk, rows in _chunks(design):
        rows *= np.sqrt(weights[chunk, None])
        gram += rows.T @ rows
    return gram


def _moments(design: Array, weights: Array, targets: Array) -> Array:
    """Xᵀ W Y, of shape (p, T)."""
    weighted = weights[:, None] * targets
    return np.sum([rows.T @ weighted[chunk] for chunk, rows in _chunks(design)], axis=0)


def _chunks(design: Array) -> Iterator[tuple[slice, Array]]:
    """Yield a few rows at a time in float64. The whole design is in float32, to save memory."""
    for chunk in blocks(len(design), CHUNK_ROWS):
        yield chunk, design[chunk].astype(float)
