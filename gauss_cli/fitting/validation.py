"""Validates a fit to a table: by cross-validation if it is small, and by one holdout if large.

The held-out rows calibrate the class probabilities, set the scale of a flow's output, and give the
reference scores for p-values. A large table's final model is the one that never saw them, and
`masked` is the ensemble of its folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from gauss_cli.core import progress
from gauss_cli.core.errors import InputError, collected_warnings, warn
from gauss_cli.core.models.protocols import Classifier, Conditional, Density, Model, Trained
from gauss_cli.core.numerics import Array, in_blocks, shuffled, splits
from gauss_cli.fitting import measures
from gauss_cli.fitting.calibration import Calibration, LinearRule, fit_blend
from gauss_cli.fitting.checks import Checks
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.fitting.measures import LEVEL, advantage
from gauss_cli.fitting.method_runner import MethodRunner
from gauss_cli.methods.spec import Takes
from gauss_cli.tables.categories import Category
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.new_rows import Batch

MIN_ROWS = 20


@dataclass(frozen=True)
class ValidationFold:
    """One fold: a `model` fitted to the `training` rows, and the `held`-out rows.

    `is_in_model` is true if the final model is this one, or is an ensemble that includes it.
    """

    training: EncodedRows
    held: EncodedRows
    model: Model
    is_in_model: bool


def fit_with_folds(
    rows: EncodedRows, training: MethodRunner
) -> tuple[Trained, list[ValidationFold]]:
    """Fit the final model and its validation folds. Too few rows give no folds, and a warning."""
    try:
        masks = _training_masks(rows, training.rng.spawn(1)[0])
        if training.spec.takes is not Takes.CELLS:
            return _fit_in_turn(rows, masks, training)
    except InputError as error:
        fit = training.on_table(rows)
        warn(f"The model was not checked on held-out rows, so it has no p-values: {error}")
        return fit, []
    fit = training.on_cells(rows, masks)
    pairs = zip(masks, fit.fold_models, strict=True)
    return fit, [
        ValidationFold(rows.only(is_train), rows.only(~is_train), part, True)
        for is_train, part in pairs
    ]


def _fit_in_turn(
    rows: EncodedRows, masks: list[Array], training: MethodRunner
) -> tuple[Trained, list[ValidationFold]]:
    """Fit each fold in turn, and then refit to all rows unless the table is large."""
    is_large = splits.is_single_holdout(masks[0])
    folds = []
    hyperparameters = None
    for number, is_train in enumerate(masks, 1):
        training_rows = rows.only(is_train)
        held = rows.only(~is_train)
        with progress.within(f"fold {number} of {len(masks)}"), collected_warnings() as messages:
            fit = training.on_table(training_rows, held, hyperparameters)
        hyperparameters = fit.hyperparameters
        folds.append(ValidationFold(training_rows, held, fit.model, is_large))
    if not is_large:
        return training.on_table(rows, None, hyperparameters), folds
    for message in messages:
        warn(message)
    return fit, folds


def _training_masks(rows: EncodedRows, rng: np.random.Generator) -> list[Array]:
    if len(rows.x) < MIN_ROWS:
        raise InputError(f"that needs at least {MIN_ROWS} rows.")
    strata = rows.labels if rows.classes else np.zeros(len(rows.x), int)
    masks = splits.validation_training_masks(
        strata, rows.groups, shuffled([*rows.x.T, rows.labels], rng)
    )
    if not masks:
        raise InputError("no class has enough rows to hold one out.")
    return masks


def checked(
    fitted: FittedToTable, rows: EncodedRows, folds: list[ValidationFold], sets_scale: bool
) -> FittedToTable:
    """Add the results of validation to a fitted model: metrics, calibration and output scale."""
    # An ensemble of folds does about as well as one fit to all their rows.
    is_single_holdout = len(folds) == 1 and folds[0].is_in_model
    training_fraction = 1.0 if is_single_holdout else len(folds[0].training.x) / len(rows.x)
    figures: dict[str, float] = {"rows": sum(len(fold.held.x) for fold in folds)}
    scores = calibration = None
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(fitted.model, Density):
            scores = _scores(fitted, folds, [fold.held for fold in folds])
            figures |= measures.density_metrics(scores)
            scores = _extrapolated_scores(fitted, folds, scores, training_fraction)
        if rows.classes:
            calibration, classification_metrics = _calibrated(fitted, rows, folds)
            figures |= classification_metrics
        elif rows.schema.target:
            figures |= _target_metrics(folds)
        elif scores is not None:
            figures |= _density_gain_metrics(fitted, folds)

    model = fitted.model
    if sets_scale:
        model = fitted.with_unit_output(
            [(fold.model, fold.held) for fold in folds], training_fraction
        )
    checks = Checks(scores, calibration, _unseen_category_rate(rows))
    return replace(fitted, model=model, held_out=figures, checks=checks)


def _unseen_category_rate(rows: EncodedRows) -> float:
    """The Good–Turing estimate of unseen categories: the fraction of rows with a singleton."""
    categories = (column for column in rows.schema.columns if isinstance(column, Category))
    return min(sum(column.counts.count(1) for column in categories) / len(rows.x), 1)


def _scores(fitted: FittedToTable, folds: list[ValidationFold], parts: list[EncodedRows]) -> Array:
    """The sorted log densities of each fold's given rows under that fold's model."""
    scores = [
        replace(fitted, model=fold.model).log_density(Batch(part.x, [], part.as_cells().x))
        for fold, part in zip(folds, parts, strict=True)
    ]
    return np.sort(np.concatenate(scores))


def _extrapolated_scores(
    fitted: FittedToTable, folds: list[ValidationFold], scores: Array, training_fraction: float
) -> Array:
    """Extrapolate sorted held-out scores from the folds' training size to that of all rows.

    As in Akaike's criterion, the best model scores midway between a fit's held-out and training
    rows, and that distance falls as 1 / N.
    """
    if training_fraction == 1:
        return scores
    trained = _scores(fitted, folds, [fold.training for fold in folds])
    training_quantiles = np.quantile(trained, (np.arange(len(scores)) + 0.5) / len(scores))
    return scores + (1 - training_fraction) * (training_quantiles - scores) / 2


def _calibrated(
    fitted: FittedToTable, rows: EncodedRows, folds: list[ValidationFold]
) -> tuple[Calibration, dict[str, float]]:
    is_category = rows.schema.is_category
    models = [cast(Classifier, fold.model) for fold in folds]
    rules = [LinearRule.fit(f.training.x, f.training.labels, is_category) for f in folds]
    model_log_proba = _held_log_posteriors(models, folds)
    linear = _held_log_posteriors(rules, folds)
    labels = np.concatenate([fold.held.labels for fold in folds])
    priors = np.bincount(rows.labels) / len(rows.labels)
    siblings = tuple(cast(Classifier, fold.model) for fold in folds if not fold.is_in_model)
    rule = LinearRule.fit(rows.x, rows.labels, is_category) if len(folds) > 1 else rules[0]
    calibration = Calibration(
        priors, *fit_blend(model_log_proba, linear, labels, priors), rule, siblings
    )

    blended = calibration.blended([model_log_proba], linear)
    true = (np.arange(len(labels)), labels)
    linear_metrics = measures.classification_metrics(measures.outcomes(np.exp(linear), labels))
    # The linear baseline is calibrated too, or it would lose by being overconfident.
    tempered = Calibration(priors, *fit_blend(linear, linear, labels, priors), rule, ())
    return calibration, measures.classification_metrics(
        measures.outcomes(np.exp(blended), labels)
    ) | {
        "lda_error": linear_metrics["error"],
        "lda_log_loss": linear_metrics["log_loss"],
        "majority_error": float(100 * np.mean(labels != priors.argmax())),
        "advantage_over_lda": advantage((blended - tempered.blended([linear], linear))[true]),
        "advantage_over_majority": advantage((blended - np.log(priors))[true]),
    }


def _held_log_posteriors(rules: Sequence[Classifier], folds: list[ValidationFold]) -> Array:
    """Each fold's log class probabilities for its held-out rows, concatenated to (N, C)."""
    pairs = zip(rules, folds, strict=True)
    return np.concatenate([in_blocks(rule.log_posterior, fold.held.x) for rule, fold in pairs])


def _target_metrics(folds: list[ValidationFold]) -> dict[str, float]:
    estimates = np.concatenate(
        [cast(Conditional, fold.model).predict_target(fold.held.x, LEVEL) for fold in folds]
    )
    truth = np.concatenate([fold.held.labels for fold in folds])
    squares = np.concatenate([(f.held.labels - f.training.labels.mean()) ** 2 for f in folds])
    gains = (squares - (estimates[:, 0] - truth) ** 2) / (squares.mean() or 1)
    return measures.regression_metrics(estimates, truth) | {
        "mean_rms_error": float(np.sqrt(squares.mean())),
        "advantage_over_mean": advantage(gains),
    }


def _density_gain_metrics(fitted: FittedToTable, folds: list[ValidationFold]) -> dict[str, float]:
    """The mean held-out log density of the model and of a simple baseline, and their z-score."""
    model_scores = []
    baseline_scores = []
    for fold in folds:
        baseline = fitted.baseline(fold.model, fold.training)
        model_scores.append(in_blocks(cast(Density, fold.model).log_density, fold.held.x))
        baseline_scores.append(in_blocks(baseline.log_density, fold.held.x))
    gains = np.concatenate(model_scores) - np.concatenate(baseline_scores)
    return {
        "log_density": float(np.concatenate(model_scores).mean()),
        "baseline_log_density": float(np.concatenate(baseline_scores).mean()),
        "advantage_over_baseline": advantage(gains),
    }
