"""How good a model's answers are: in experiments, in the held-out checks and in `gauss check`.

scikit-learn is imported late, since it is slow to import and a fit without labels doesn't need it.
"""

import warnings
from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.classifiers.trial import Prediction

CALIBRATION_BINS = 10
# A confusion matrix of more classes can't be read, and isn't stored.
MAX_CONFUSED_CLASSES = 30
# A row raises an alarm if its p-value is this low.
ALARM = 0.05
# The share of targets that an interval covers by default.
LEVEL = 0.9


def prediction_metrics(prediction: Prediction, truth: Array, classes: int) -> dict[str, Any]:
    """All of an experiment's scores for a prediction of (M,) labels, as plain values."""
    from sklearn import metrics

    # It warns of a predicted class that no test row has, which is no fault here.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        confusion = metrics.confusion_matrix(truth, prediction.labels, labels=range(classes))
        balanced_accuracy = metrics.balanced_accuracy_score(truth, prediction.labels)
    scores: dict[str, Any] = prediction.summary | {
        "error": 100 * np.mean(prediction.labels != truth),
        "balanced_error": 100 * (1 - balanced_accuracy),
    }
    if classes <= MAX_CONFUSED_CLASSES:
        scores["confusion"] = confusion.tolist()
    probabilities = prediction.probabilities
    if probabilities is not None:
        is_true = truth[:, None] == np.arange(probabilities.shape[1])
        scores["log_loss"] = _log_loss(probabilities[is_true])
        scores["auc"] = _macro_auc(probabilities, is_true)
        scores["calibration"] = _binned(probabilities.ravel(), is_true.ravel()).tolist()
    return scores


def outcomes(probabilities: Array, truth: Array) -> Array:
    """All that `classification_metrics` needs of (N, C) probabilities, as (N, 3).

    For each row: the largest probability, whether its class is right, and the true class's.
    """
    true = probabilities[np.arange(len(truth)), truth]
    return np.column_stack([probabilities.max(axis=1), probabilities.argmax(axis=1) == truth, true])


def classification_metrics(outcomes: Array) -> dict[str, float]:
    """The error in %, the log-loss, and the calibration error Σ_bins |Σ (p − hit)| / N."""
    _, confidence, hits = reliability_bins(outcomes)
    return {
        "error": float(100 * (1 - outcomes[:, 1].mean())),
        "log_loss": _log_loss(outcomes[:, 2]),
        "calibration_error": float(np.abs(confidence - hits).sum() / len(outcomes)),
    }


def reliability_bins(outcomes: Array) -> Array:
    """For ten bins of the largest probability, (3, 10): the count, its sum, and the hits."""
    return _binned(outcomes[:, 0], outcomes[:, 1])


def regression_metrics(estimates: Array, truth: Array) -> dict[str, float]:
    """The root mean square error, R² and the share covered, for (N, 3) means and interval ends."""
    from sklearn import metrics

    mean, lower, upper = estimates.T
    return {
        "rms_error": float(metrics.root_mean_squared_error(truth, mean)),
        "r2": float(metrics.r2_score(truth, mean)) if truth.var() else np.nan,
        "covered": float(np.mean((lower <= truth) & (truth <= upper))),
    }


def density_metrics(log_densities: Array, p_values: Array | None = None) -> dict[str, float]:
    """The mean of (N,) log densities, and the share of any p-values that raise an alarm."""
    figures = {"log_density": float(log_densities.mean())}
    if p_values is not None:
        figures["false_alarms"] = float(np.mean(p_values <= ALARM))
    return figures


def advantage(gains: Array) -> float:
    """The mean of (N,) paired gains over a baseline, in standard errors. Rounding gives none."""
    return float(gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-6))


def _log_loss(true_class_probabilities: Array) -> float:
    """−mean log p in nats, from the (N,) probabilities that the true classes got."""
    from sklearn import metrics

    probabilities = true_class_probabilities.astype(float).clip(0, 1)
    return float(metrics.log_loss(np.ones(len(probabilities), int), probabilities, labels=[0, 1]))


def _macro_auc(probabilities: Array, is_true: Array) -> float:
    """The mean, over the classes present, of the ROC area for one class against the rest."""
    from sklearn import metrics

    present = np.flatnonzero(is_true.any(axis=0))
    if len(present) < 2:
        return np.nan
    # With two classes both areas are one, but for rounding near p = 1.
    if probabilities.shape[1] == 2:
        present = present[1:]
    areas = [metrics.roc_auc_score(is_true[:, c], probabilities[:, c]) for c in present]
    return float(np.mean(areas))


def _binned(probabilities: Array, hits: Array) -> Array:
    """For bins of probability, (3, bins): the count, the sum of p, and the hits."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    sums = (None, probabilities, hits)
    return np.array([np.bincount(bins, weights, CALIBRATION_BINS) for weights in sums])
