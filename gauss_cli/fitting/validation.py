"""The held-out checks of a fit to a table: by folds if it is small, and by one part if large.

The held-out rows calibrate the probabilities, set the scale of a flow's output, and give the scores
behind p-values. A large table's model is the one that never saw them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gauss_cli.core import progress
from gauss_cli.core.errors import InputError, collected_warnings, warn
from gauss_cli.core.models.protocols import Classifier, Conditional, Density, Trained
from gauss_cli.core.models.shrunk import fit_shrunk
from gauss_cli.core.models.transform import ClassFlow, KeptDensity
from gauss_cli.core.numerics import Array, in_blocks, shuffled, splits
from gauss_cli.fitting import measures
from gauss_cli.fitting.calibration import Calibration, LinearRule, fit_blend
from gauss_cli.fitting.checks import Checks
from gauss_cli.fitting.fitted import LEVEL, Fitted
from gauss_cli.fitting.measures import advantage
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.training import CodedRows

MIN_ROWS, LARGE_ROWS = 20, 5000
# A small table's folds are fitted until this many rows have been held out.
FOLDS, ENOUGH_ROWS = 5, 1500
# A large table holds out one of this many parts, or a smaller one of this many rows.
PARTS, MAX_HELD_ROWS = 10, 5000
# No wild row may decide the output's scale.
MAX_DEVIATION = 10
# A column's held-out variance counts for half when it rests on this many rows.
TRUSTED_ROWS = 200

# From training rows, any spare rows, and the latest fit's choices.
Trainer = Callable[[CodedRows, CodedRows | None, Any], Trained]


@dataclass(frozen=True)
class Fold:
    """A fit to the `training` rows, and the rows that were `held` out of it."""

    training: CodedRows
    held: CodedRows
    fit: Trained

    @property
    def model(self) -> Any:
        """The model that knows nothing of the held rows."""
        return self.fit.blind or self.fit.model


def fit_by_folds(
    rows: CodedRows, train: Trainer, rng: np.random.Generator
) -> tuple[Trained, list[Fold]]:
    """The fit to keep, and the folds that check it. There are none if the rows don't allow them."""
    folds: list[Fold] = []
    try:
        masks = _training_masks(rows, rng)
        for number, trains in enumerate(masks, 1):
            training, held = rows.only(trains), rows.only(~trains)
            with progress.within(f"check {number} of {len(masks)}"), collected_warnings() as said:
                fit = train(training, held, folds[-1].fit.choices if folds else None)
            folds.append(Fold(training, held, fit))
    except InputError as error:
        fit = train(rows, None, None)
        warn(f"The model was not checked on held-out rows, so it has no p-values: {error}")
        return fit, []
    # Groups can make the part too large to do without.
    if len(rows.x) < LARGE_ROWS or len(held.x) > 1.5 * len(rows.x) / PARTS:
        return train(rows, None, folds[-1].fit.choices), folds
    for message in said:
        warn(message)
    return fit, folds


def _training_masks(rows: CodedRows, rng: np.random.Generator) -> list[Array]:
    if (count := len(rows.x)) < MIN_ROWS:
        raise InputError(f"that takes {MIN_ROWS} rows.")
    parts, used = FOLDS, min(-(-ENOUGH_ROWS * FOLDS // count), FOLDS)
    if count >= LARGE_ROWS:
        parts, used = splits.fold_count(count, PARTS, MAX_HELD_ROWS), 1
    order = shuffled([*rows.x.T, rows.labels], rng)
    strata = rows.labels if rows.classes else np.zeros(count, int)
    masks = (splits.outside_part(strata, rows.groups, order, parts, part) for part in range(used))
    if not (usable := [trains for trains in masks if not trains.all()]):
        raise InputError("no class can spare a row.")
    return usable


def checked(fitted: Fitted, rows: CodedRows, folds: list[Fold], sets_scale: bool) -> Fitted:
    """The fitted model with all that its folds showed."""
    figures: dict[str, float] = {"rows": sum(len(fold.held.x) for fold in folds)}
    scores = calibration = None
    if isinstance(fitted.model, Conditional):
        fits = (replace(f.fit, blind=f.model.in_units_of(fitted.model)) for f in folds)
        folds = [replace(fold, fit=fit) for fold, fit in zip(folds, fits, strict=True)]
    share = 1.0 if folds[0].fit.model is fitted.model else len(folds[0].training.x) / len(rows.x)
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(fitted.model, Density):
            scores = _scores(fitted, folds, [fold.held for fold in folds])
            figures |= measures.of_scores(scores)
            scores = _as_of_more_rows(fitted, folds, scores, share)
        if rows.classes:
            calibration, of_classes = _calibrated(fitted, rows, folds)
            figures |= of_classes
        elif rows.schema.target:
            figures |= _of_target(folds)
        elif scores is not None:
            figures |= _of_density(folds)
    model = fitted.model
    if sets_scale and isinstance(model, ClassFlow):
        # Overfitting falls as 1 / N, and the model has seen more rows than those of the folds.
        model = model.scaled(_spread(folds) ** -share)
    elif sets_scale and isinstance(model, Conditional):
        model = model.scaled(_column_spreads(folds) ** -share)
    checks = Checks(scores, calibration)
    return replace(fitted, model=model, held_out=figures, checks=checks)


def _scores(fitted: Fitted, folds: list[Fold], parts: list[CodedRows]) -> Array:
    """The sorted log densities of a part of the rows under each fold's model."""
    scores = [
        replace(fitted, model=fold.model).log_density(Batch(part.x, [], part.as_cells().x))
        for fold, part in zip(folds, parts, strict=True)
    ]
    return np.sort(np.concatenate(scores))


def _as_of_more_rows(fitted: Fitted, folds: list[Fold], scores: Array, share: float) -> Array:
    """The sorted held-out scores that a model of all rows should give, if folds saw a `share`.

    As in Akaike's criterion, the best model scores midway between a fit's held-out and training
    rows, and the distance falls as 1 / N.
    """
    if share == 1:
        return scores
    trained = _scores(fitted, folds, [fold.training for fold in folds])
    alike = np.quantile(trained, (np.arange(len(scores)) + 0.5) / len(scores))
    return scores + (1 - share) * (alike - scores) / 2


def _calibrated(
    fitted: Fitted, rows: CodedRows, folds: list[Fold]
) -> tuple[Calibration, dict[str, float]]:
    is_category = rows.schema.is_indicator & rows.schema.keeps_cells
    rules = [LinearRule.fit(f.training.x, f.training.labels, is_category) for f in folds]
    own, linear = (
        np.concatenate(
            [in_blocks(rule.log_posterior, f.held.x) for rule, f in zip(each, folds, strict=True)]
        )
        for each in ([fold.model for fold in folds], rules)
    )
    labels = np.concatenate([fold.held.labels for fold in folds])
    priors = np.bincount(rows.labels) / len(rows.labels)
    siblings: tuple[Classifier, ...] = tuple(
        f.model for f in folds if f.fit.model is not fitted.model
    )
    rule = LinearRule.fit(rows.x, rows.labels, is_category) if siblings else rules[0]
    calibration = Calibration(priors, *fit_blend(own, linear, labels, priors), rule, siblings)

    blended, true = calibration.blended([own], linear), (np.arange(len(labels)), labels)
    of_linear = measures.of_classes(measures.outcomes(np.exp(linear), labels))
    # The linear rule is judged at its best too, or it would lose by being too sure.
    tempered = Calibration(priors, *fit_blend(linear, linear, labels, priors), rule, ())
    return calibration, measures.of_classes(measures.outcomes(np.exp(blended), labels)) | {
        "lda_error": of_linear["error"],
        "lda_log_loss": of_linear["log_loss"],
        "majority_error": float(100 * np.mean(labels != priors.argmax())),
        "advantage_over_lda": advantage((blended - tempered.blended([linear], linear))[true]),
        "advantage_over_majority": advantage((blended - np.log(priors))[true]),
    }


def _of_target(folds: list[Fold]) -> dict[str, float]:
    estimates = np.concatenate([fold.model.estimate(fold.held.x, LEVEL) for fold in folds])
    truth = np.concatenate([fold.held.labels for fold in folds])
    squares = np.concatenate([(f.held.labels - f.training.labels.mean()) ** 2 for f in folds])
    gains = (squares - (estimates[:, 0] - truth) ** 2) / (squares.mean() or 1)
    return measures.of_target(estimates, truth) | {
        "mean_rms_error": float(np.sqrt(squares.mean())),
        "advantage_over_mean": advantage(gains),
    }


def _of_density(folds: list[Fold]) -> dict[str, float]:
    """The baseline is on the model's own scale: that of its columns, or of cells."""
    own, simple = [], []
    for fold in folds:
        model, training = fold.model, fold.training
        if isinstance(model, Conditional):
            baseline = model.independent()
        else:
            gaussian = fit_shrunk(training.x[:, model.columns], training.labels)
            baseline = KeptDensity(model.columns, gaussian, None)
        own.append(in_blocks(model.log_density, fold.held.x))
        simple.append(in_blocks(baseline.log_density, fold.held.x))
    gains = np.concatenate(own) - np.concatenate(simple)
    return {
        "log_density": float(np.concatenate(own).mean()),
        "baseline_log_density": float(np.concatenate(simple).mean()),
        "advantage_over_baseline": advantage(gains),
    }


def _spread(folds: list[Fold]) -> float:
    """The median column's sd, for the held-out rows around their classes' means."""
    squares, counts = np.zeros((2, folds[0].held.x.shape[1]))
    for fold in folds:
        columns, means = fold.model.columns, fold.model.gaussians.means
        deviations = (
            in_blocks(fold.model.forward, fold.held.x)[:, columns] - means[fold.held.labels]
        )
        squares[columns] += (deviations.clip(-MAX_DEVIATION, MAX_DEVIATION) ** 2).sum(axis=0)
        counts[columns] += len(deviations)
    # Most columns may be rare indicators, of which the held-out rows show too little.
    return max(float(np.median(np.sqrt(squares[counts > 0] / counts[counts > 0]))), 0.5)


def _column_spreads(folds: list[Fold]) -> Array:
    """Each column's sd for the held-out rows, drawn toward 1 if they are few."""
    z = np.vstack([fold.model.forward(fold.held.x[np.lexsort(fold.held.x.T)]) for fold in folds])
    squares = (z.clip(-MAX_DEVIATION, MAX_DEVIATION) ** 2).sum(axis=0)
    return np.sqrt((squares + TRUSTED_ROWS) / (len(z) + TRUSTED_ROWS))
