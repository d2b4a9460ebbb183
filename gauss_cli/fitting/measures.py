"""How good a classifier's predictions are."""

from typing import Any

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.classifiers.trial import Prediction

CALIBRATION_BINS = 10
# A confusion matrix of more classes can't be read, and isn't stored.
MAX_CONFUSED_CLASSES = 30


def measure(prediction: Prediction, truth: Array, classes: int) -> dict[str, Any]:
    """All scores of one prediction of (M,) labels, as plain values for the store."""
    wrong, counts = prediction.labels != truth, np.bincount(truth, minlength=classes)
    class_errors = np.bincount(truth, wrong, classes)[counts > 0] / counts[counts > 0]
    scores: dict[str, Any] = prediction.summary | {
        "error": 100 * np.mean(wrong),
        "balanced_error": 100 * class_errors.mean(),
    }
    if classes <= MAX_CONFUSED_CLASSES:
        pairs = np.bincount(truth * classes + prediction.labels, minlength=classes**2)
        scores["confusion"] = pairs.reshape(classes, classes).tolist()
    if (probabilities := prediction.probabilities) is not None:
        scores["log_loss"] = log_loss(probabilities[np.arange(len(truth)), truth])
        scores["auc"] = macro_auc(probabilities, truth)
        scores["calibration"] = calibration(probabilities, truth).tolist()
    return scores


def log_loss(of_true_classes: Array) -> float:
    """−mean log p, in nats. As in scikit-learn, p counts as 2⁻⁵² at least."""
    return float(-np.log(np.maximum(of_true_classes, np.finfo(float).eps)).mean())


def macro_auc(probabilities: Array, truth: Array) -> float:
    """The mean, over the classes present, of the ROC area for one class against the rest.

    With n rows in a class and m outside, it is (their rank sum − n (n + 1) / 2) / (n m).
    """
    from scipy.stats import rankdata  # Slow to import.

    present = np.unique(truth)
    if len(present) < 2:
        return np.nan
    # With two classes both areas are one, as in scikit-learn, but for rounding near p = 1.
    present = present[1:] if probabilities.shape[1] == 2 else present
    members, ranks = truth[:, None] == present, rankdata(probabilities[:, present], axis=0)
    inside = members.sum(axis=0)
    wins = (ranks * members).sum(axis=0) - inside * (inside + 1) / 2
    return float(np.mean(wins / (inside * (len(truth) - inside))))


def calibration(probabilities: Array, truth: Array) -> Array:
    """For bins of predicted probability, (3, bins): the count, the sum of p, and the hits."""
    hits = truth[:, None] == np.arange(probabilities.shape[1])
    return _binned(probabilities.ravel(), hits.ravel())


def outcomes(probabilities: Array, truth: Array) -> Array:
    """For each row: the largest probability, whether its class is right, and the true one's."""
    true = probabilities[np.arange(len(truth)), truth]
    return np.column_stack([probabilities.max(axis=1), probabilities.argmax(axis=1) == truth, true])


def by_sureness(outcomes: Array) -> Array:
    """For ten bins of the largest probability, (3, 10): the count, its sum, and the hits."""
    return _binned(outcomes[:, 0], outcomes[:, 1])


def _binned(probabilities: Array, hits: Array) -> Array:
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    sums = (None, probabilities, hits)
    return np.array([np.bincount(bins, weights, CALIBRATION_BINS) for weights in sums])


def of_classes(outcomes: Array) -> dict[str, float]:
    """The error in %, the log-loss, and the calibration error Σ_bins |Σ (p − hit)| / N."""
    _, sureness, hits = by_sureness(outcomes)
    return {
        "error": float(100 * (1 - outcomes[:, 1].mean())),
        "log_loss": log_loss(outcomes[:, 2]),
        "calibration_error": float(np.abs(sureness - hits).sum() / len(outcomes)),
    }


def of_target(estimates: Array, truth: Array) -> dict[str, float]:
    """The root mean square error, R² and the share covered, for (N, 3) means and interval ends."""
    mean, lower, upper = estimates.T
    square = np.mean((mean - truth) ** 2)
    return {
        "rms_error": float(np.sqrt(square)),
        "r2": float(1 - square / truth.var()) if truth.var() else np.nan,
        "covered": float(np.mean((lower <= truth) & (truth <= upper))),
    }
