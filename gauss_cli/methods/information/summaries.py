"""Replaces a side of many columns by its out-of-fold predictions of the other side.

I(X; Y) ≥ I(t(X); Y) for any summary t. A joint density spends its parameters on every column, so
it misses a weak code in many columns, or a few relevant columns among many. A regression doesn't.
"""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.blocks import Blocks
from gauss_cli.methods.information.regression import select_terms
from gauss_cli.methods.information.significance import Features
from gauss_cli.methods.information.terms import Predictors
from gauss_cli.methods.information.variables import (
    FEW_VALUES,
    Side,
    Variable,
    on_side,
    standardized,
)

# Long tables lose little by fewer folds.
FOLDS = 6
FEW_FOLDS = 3
MANY_ROWS = 3000
MAX_DIMENSIONS = 6
# A further dimension is kept if its predictions correlate with the truth by this many sds.
MIN_Z = 3
# The second side is summarised too if it has more columns than this.
MAX_COLUMNS = 4


@dataclass(frozen=True)
class Summaries:
    """A question's variables with summaries that were fitted `out_of_fold`, or `in_sample`."""

    out_of_fold: list[Variable]
    in_sample: list[Variable]


def summarise(
    variables: list[Variable], features: list[Features], blocks: Blocks
) -> Summaries | None:
    """Summarise the wider side, or both if both are wide. Returns None if neither is."""
    narrower, wider = sorted((Side.X, Side.Y), key=lambda side: _width(on_side(variables, side)))
    if _width(on_side(variables, wider)) == 1:
        return None
    sides = [wider, narrower] if len(on_side(variables, narrower)) > MAX_COLUMNS else [wider]
    kept = [variable for variable in variables if variable.side not in sides]
    out_of_fold, in_sample = kept.copy(), kept.copy()
    for side in sides:
        targets = _targets(features[1 - side])
        predictors = Predictors(on_side(variables, side), blocks.groups, uses_values=False)
        held, trained = _predictions(predictors, targets, blocks)
        axes = _predictable_axes(held, targets, blocks)
        out_of_fold += [Variable.of(column, side) for column in (held @ axes).T]
        in_sample += [Variable.of(column, side) for column in (trained @ axes).T]
    return Summaries(out_of_fold, in_sample)


def _width(variables: list[Variable]) -> float:
    """Count a side's columns and calendar features. A column of many categories counts 1.5."""
    many = sum(v.is_category and v.count > FEW_VALUES for v in variables)
    return sum(1 + len(variable.calendar_parts()) for variable in variables) + many / 2


def _targets(features: Features) -> Array:
    """A side's linear features. A single number also gets a feature for its spread."""
    is_single = features.linear.shape[1] == 1
    return standardized(np.hstack([features.linear, features.nonlinear[:, : int(is_single)]]))


def _predictions(predictors: Predictors, targets: Array, blocks: Blocks) -> tuple[Array, Array]:
    """Predict each row's targets (N, T) twice: from models that never saw it, and that did."""
    folds = blocks.folds(FOLDS if len(targets) < MANY_ROWS else FEW_FOLDS)
    count = folds.max() + 1
    held, trained = np.zeros((2, *targets.shape))
    for fold in range(count):
        is_held = folds == fold
        predictions = select_terms(predictors, targets, 1.0 * ~is_held).predict(targets)
        # The intercepts differ between folds, in a way that is correlated with the held-out rows.
        predictions -= predictions.mean(axis=0)
        held[is_held] = predictions[is_held]
        trained[~is_held] += predictions[~is_held] / (count - 1)
    return held, trained


def _predictable_axes(predictions: Array, targets: Array, blocks: Blocks) -> Array:
    """The principal axes (T, k) of the predictions along which they agree with the targets."""
    axes = np.linalg.eigh(predictions.T @ predictions).eigenvectors[:, ::-1][:, :MAX_DIMENSIONS]
    correlations = np.mean(standardized(predictions @ axes) * standardized(targets @ axes), axis=0)
    is_kept = correlations * np.sqrt(blocks.independent_rows) > MIN_Z
    is_kept[0] = correlations[0] > 0
    return axes[:, is_kept]
