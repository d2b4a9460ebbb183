"""Metrics of a model's predictions, for experiments, held-out checks and `gauss check`.

scikit-learn is imported late, since it is slow to import and a fit without labels doesn't need it.
"""

import warnings
from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.classifiers.prediction import Prediction

CALIBRATION_BINS = 10
# A confusion matrix of more classes can't be read, and isn't stored.
MAX_CONFUSED_CLASSES = 30
# A row is flagged as an anomaly if its p-value is at most this.
ALARM = 0.05
# The default coverage of a prediction interval.
LEVEL = 0.9


def prediction_metrics(prediction: Prediction, truth: Array, classes: int) -> dict[str, Any]:
    """All of an experiment's metrics for a prediction of (M,) labels, as plain values."""
    from sklearn import metrics

    # scikit-learn warns of a predicted class that no test row has, which is harmless here.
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
    """Reduce (N, C) class probabilities to the (N, 3) values that the metrics need.

    For each row: the largest probability, whether its class is right, and the true class's
    probability.
    """
    true = probabilities[np.arange(len(truth)), truth]
    return np.column_stack([probabilities.max(axis=1), probabilities.argmax(axis=1) == truth, true])


def classification_metrics(outcomes: Array) -> dict[str, float]:
    """The error in %, the log-loss, and the expected calibration error Σ_bins |Σ (p − hit)| / N."""
    _, confidence, hits = reliability_bins(outcomes)
    return {
        "error": float(100 * (1 - outcomes[:, 1].mean())),
        "log_loss": _log_loss(outcomes[:, 2]),
        "calibration_error": float(np.abs(confidence - hits).sum() / len(outcomes)),
    }


def reliability_bins(outcomes: Array) -> Array:
    """For ten bins of confidence, (3, 10): the row count, the summed confidence and the hits."""
    return _binned(outcomes[:, 0], outcomes[:, 1])


def regression_metrics(estimates: Array, truth: Array) -> dict[str, float]:
    """The RMSE, R² and interval coverage, from (N, 3) predicted means and interval ends."""
    from sklearn import metrics

    mean, lower, upper = estimates.T
    return {
        "rms_error": float(metrics.root_mean_squared_error(truth, mean)),
        "r2": float(metrics.r2_score(truth, mean)) if truth.var() else np.nan,
        "covered": float(np.mean((lower <= truth) & (truth <= upper))),
    }


def density_metrics(log_densities: Array, p_values: Array | None = None) -> dict[str, float]:
    """The mean of (N,) log densities, and the fraction of p-values at or below ALARM."""
    figures = {"log_density": float(log_densities.mean())}
    if p_values is not None:
        figures["false_alarms"] = float(np.mean(p_values <= ALARM))
    return figures


def advantage(gains: Array) -> float:
    """The z-score of the mean of (N,) paired gains over a baseline. Rounding noise gives 0."""
    return float(gains.mean() / (gains.std() / np.sqrt(len(gains)) + 1e-6))


def _log_loss(true_class_probabilities: Array) -> float:
    """The log-loss in nats, from the (N,) probabilities of the true classes."""
    from sklearn import metrics

    probabilities = true_class_probabilities.astype(float).clip(0, 1)
    return float(metrics.log_loss(np.ones(len(probabilities), int), probabilities, labels=[0, 1]))


def _macro_auc(probabilities: Array, is_true: Array) -> float:
    """The macro-averaged one-vs-rest ROC AUC over the classes that are present."""
    from sklearn import metrics

    present = np.flatnonzero(is_true.any(axis=0))
    if len(present) < 2:
        return np.nan
    # With two classes both AUCs are equal, except for rounding near p = 1.
    if probabilities.shape[1] == 2:
        present = present[1:]
    areas = [metrics.roc_auc_score(is_true[:, c], probabilities[:, c]) for c in present]
    return float(np.mean(areas))


def _binned(probabilities: Array, hits: Array) -> Array:
    """For bins of probability, (3, bins): the count, the sum of p, and the hits."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    sums = (None, probabilities, hits)
    return np.array([np.bincount(bins, weights, CALIBRATION_BINS) for weights in sums])
