"""Removes the effect of the given columns Z from both sides, by regression.

I(X; Y | Z) = I((X − m(Z)) / s(Z); (Y − n(Z)) / t(Z) | Z) for any functions m, n, s and t. If these
are the conditional means and spreads, little dependence on Z remains. A density model would
mistake any that it misses for dependence between X and Y.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.blocks import Blocks, find_blocks, find_copies, with_copies
from gauss_cli.methods.information.regression import select_terms
from gauss_cli.methods.information.significance import Features
from gauss_cli.methods.information.terms import Predictors
from gauss_cli.methods.information.variables import (
    Side,
    Variable,
    normal_scores,
    on_side,
    principal_components,
    standardized,
)

# A confounder that is left out does more harm than a useless term, so terms are added readily.
TERM_LEVEL = 0.02
# A row that nearly determines its own prediction, like the only one of a category, is left out.
MAX_LEVERAGE = 0.7
MIN_ROWS = 24
MAX_LOG_SPREAD = 2.5
MAX_INDICES = 2
MAX_PREDICTIONS = 3
FOLDS = 6
# Z determines a column if it leaves less of its variance unexplained, and if more than this
# fraction of neighbouring rows have residuals of the same sign.
MAX_UNEXPLAINED = 0.005
MIN_AGREEMENT = 0.7
NEIGHBOURED_ROWS = 500
# A regression that needs many terms probably misses some. The correlation that this may cause is
# taken to be BIAS times the number of their coefficients per row.
BIAS = 0.35


@dataclass(frozen=True)
class Adjusted:
    """A question after the adjustment for Z.

    Attributes:
        is_kept: Which of the (N,) rows remain. The other attributes cover only those.
        variables: The numeric columns' residuals, the categorical columns as they were, and
            predictions from Z in place of Z.
        features: The residuals of each side's features, for the test.
        explained: The nats per row by which the regression lowered the numeric columns' entropy.
    """

    is_kept: Array
    variables: list[Variable]
    features: list[Features]
    blocks: Blocks
    explained: float


@dataclass(frozen=True)
class _Target:
    """A column as (N, k) regression targets. `continuous` is a number with its ties dequantized."""

    variable: Variable
    matrix: Array
    continuous: Array | None = None


def adjust(
    variables: list[Variable], groups: Array | None, rng: np.random.Generator
) -> Adjusted | None:
    """Regress the columns of X and Y on those of Z. Returns None if Z determines a side."""
    given = on_side(variables, Side.Z)
    sides = [variable for variable in variables if variable.side is not Side.Z]
    copies = find_copies(variables)
    clusters = copies if groups is None else groups
    predictors = Predictors(given, clusters, uses_values=True)
    targets = _choose_scales(predictors, sides, rng)
    matrix = np.hstack([target.matrix for target in targets])
    first = select_terms(predictors, matrix, np.ones(len(matrix)))
    fitted = first.predict(matrix)
    spreads = _spreads(predictors, targets, fitted)

    # Splines of the first predictions model a link function, such as the logistic.
    indices = principal_components(fitted, MAX_INDICES if len(given) > 1 else 0).T
    columns = predictors.variables + [Variable.of(index.round(9), Side.Z) for index in indices]
    # The calendar parts are among the columns already.
    columns = [replace(variable, is_date=False) for variable in columns]
    with_indices = Predictors(columns, clusters, uses_values=True)
    weights = np.exp(-2 * np.log(spreads).mean(axis=1))
    ridge = select_terms(with_indices, matrix, weights, TERM_LEVEL, tuple(first.terms))
    least_squares = ridge.unpenalized()
    leverages = least_squares.leverages()
    is_kept = leverages < MAX_LEVERAGE
    if np.sum(1 - leverages[is_kept]) < MIN_ROWS:
        raise InputError(
            f"{len(is_kept):,} complete rows are too few to adjust for the given columns. Give "
            "fewer columns, or ones with fewer categories."
        )

    fitted = least_squares.predict(matrix)
    if _determines_a_side(given, targets, matrix - fitted):
        return None
    spreads = _spreads(predictors, targets, ridge.predict(matrix))
    scales = spreads * np.sqrt(1 - leverages.clip(max=MAX_LEVERAGE))[:, None]
    residuals = _residual_variables(targets, fitted, scales)
    pairs = _features(predictors, targets, residuals, (matrix - fitted) / scales)

    lost = float(leverages[is_kept].mean())
    bias = BIAS * sum(term.size for term in ridge.terms) / len(is_kept)
    features = [Features(a[is_kept], b[is_kept], bias) for a, b in pairs]
    residuals = [variable.rows(is_kept) for variable in residuals]
    blocks = _blocks(features, None if groups is None else groups[is_kept], rng)
    blocks = with_copies(blocks, None if copies is None else copies[is_kept], rng)

    folds = np.zeros(len(is_kept), int)
    folds[is_kept] = blocks.folds(FOLDS)
    predicted = ridge.predict_out_of_fold(matrix, folds)
    explained = _explained(targets, predicted, spreads)
    summaries = principal_components(predicted[is_kept], MAX_PREDICTIONS).T
    adjusted = residuals + [Variable.of(summary, Side.Z) for summary in summaries]
    return Adjusted(is_kept, adjusted, features, replace(blocks, lost_fraction=lost), explained)


def _choose_scales(
    predictors: Predictors, sides: list[Variable], rng: np.random.Generator
) -> list[_Target]:
    """Use each number's values or its normal scores, whichever Z explains more of."""
    options = [_scales(variable, rng) for variable in sides]
    gains = []
    for targets in zip(*options, strict=True):
        matrix = np.hstack([target.matrix for target in targets])
        ridge = select_terms(predictors, matrix, np.ones(len(matrix)))
        gains.append(
            [_explained([t], ridge.predict(t.matrix), np.ones(t.matrix.shape)) for t in targets]
        )
    return [pair[best] for pair, best in zip(options, np.argmax(gains, axis=0), strict=True)]


def _scales(variable: Variable, rng: np.random.Generator) -> list[_Target]:
    """A column as regression targets: on its original scale, and as normal scores."""
    if variable.is_unordered:
        return [_Target(variable, standardized(variable.linear_features()))] * 2
    rows = len(variable.levels)
    scores = normal_scores(rows)[variable.ranks(rng)]
    values = standardized(variable.values[:, None])
    step = np.diff(np.unique(values)).min()
    dequantized = values[:, 0] + step * (rng.random(rows) - 0.5)
    return [
        _Target(variable, values, dequantized),
        _Target(variable, variable.scores[:, None], scores),
    ]


def _determines_a_side(given: list[Variable], targets: list[_Target], residuals: Array) -> bool:
    """Whether one side's (N, T) residuals are only the regression's error, and not noise.

    They are then tiny, and rows that are neighbours in Z have similar ones.
    """
    is_tiny = residuals.var(axis=0) < MAX_UNEXPLAINED
    if not is_tiny.any():
        return False
    points = np.column_stack([variable.scores for variable in given])
    rows = np.arange(0, len(points), len(points) // NEIGHBOURED_ROWS + 1)
    nearest = KDTree(points).query(points[rows], 2)[1]
    neighbours = np.where(nearest[:, 0] == rows, nearest[:, 1], nearest[:, 0])
    is_smooth = np.mean(residuals[rows] * residuals[neighbours] >= 0, axis=0) > MIN_AGREEMENT
    return any((is_tiny & is_smooth)[_sides(targets) == side].all() for side in (Side.X, Side.Y))


def _sides(targets: list[_Target]) -> Array:
    """The side of each column in the matrix of all targets."""
    return np.repeat([t.variable.side for t in targets], [t.matrix.shape[1] for t in targets])


def _numbers(targets: list[_Target]) -> dict[int, Array]:
    """The numeric targets' dequantized values, by their column in the matrix of all targets."""
    ends = np.cumsum([target.matrix.shape[1] for target in targets])
    pairs = zip(ends.tolist(), targets, strict=True)
    return {end - 1: t.continuous for end, t in pairs if t.continuous is not None}


def _spreads(predictors: Predictors, targets: list[_Target], fitted: Array) -> Array:
    """The residuals' relative spread given Z, (N, T), from a regression of log |residual|."""
    spreads = np.ones(fitted.shape)
    if numbers := _numbers(targets):
        sizes = np.column_stack([np.abs(values - fitted[:, j]) for j, values in numbers.items()])
        logs = np.log(sizes + 0.1 * np.quantile(sizes, 0.25, axis=0) + 1e-12)
        logs -= logs.mean(axis=0)
        predicted = select_terms(predictors, logs, np.ones(len(logs))).predict(logs)
        spreads[:, list(numbers)] = np.exp(predicted.clip(-MAX_LOG_SPREAD, MAX_LOG_SPREAD))
    return spreads


def _residual_variables(targets: list[_Target], fitted: Array, scales: Array) -> list[Variable]:
    """Replace each numeric column by its scaled residual."""
    residuals = ((values - fitted[:, j]) / scales[:, j] for j, values in _numbers(targets).items())
    return [
        t.variable if t.continuous is None else Variable.of(next(residuals), t.variable.side)
        for t in targets
    ]


def _features(
    predictors: Predictors, targets: list[_Target], residuals: list[Variable], linear: Array
) -> list[tuple[Array, Array]]:
    """Each side's linear and nonlinear features, with their conditional means given Z removed."""
    blocks = [variable.nonlinear_features() for variable in residuals]
    nonlinear = np.hstack(blocks)
    if nonlinear.size:
        ridge = select_terms(predictors, nonlinear, np.ones(len(nonlinear)))
        nonlinear = nonlinear - ridge.unpenalized().predict(nonlinear)
    sides = np.array([variable.side for variable in residuals])
    nonlinear_sides = sides.repeat([block.shape[1] for block in blocks])
    return [
        (linear[:, _sides(targets) == side], nonlinear[:, nonlinear_sides == side])
        for side in (Side.X, Side.Y)
    ]


def _blocks(features: list[Features], groups: Array | None, rng: np.random.Generator) -> Blocks:
    """Blocks for the dependence between rows that remains in the residuals."""
    sides = zip((Side.X, Side.Y), features, strict=True)
    columns = [Variable.of(column, side) for side, f in sides for column in f.linear.T]
    return find_blocks(columns, groups, rng)


def _explained(targets: list[_Target], predicted: Array, spreads: Array) -> float:
    """Σ H(x) − H((x − m) / s) − E log s over the numeric targets x, in nats per row."""
    return sum(
        _entropy(values)
        - _entropy((values - predicted[:, j]) / spreads[:, j])
        - np.log(spreads[:, j]).mean()
        for j, values in _numbers(targets).items()
    )


def _entropy(values: Array) -> float:
    """Vasicek's estimate from the spacings of (N,) values, up to a constant that depends on N."""
    padded = np.pad(np.sort(values), 3, mode="edge")
    return float(np.log(padded[6:] - padded[:-6] + 1e-12).mean())
