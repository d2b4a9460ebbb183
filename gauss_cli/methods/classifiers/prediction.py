"""The input and the output of a classifier in an experiment."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gauss_cli.core.models.moments import informative_features
from gauss_cli.core.numerics import Array
from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import ClassifierSpec


@dataclass(frozen=True)
class ClassificationSplit:
    """Training rows (N, d) with their class indices (N,), and test rows (M, d)."""

    train: Array
    labels: Array
    test: Array
    seed: int


@dataclass(frozen=True)
class Prediction:
    """Predicted class indices (M,), any probabilities (M, C), and a `summary` for reports."""

    labels: Array
    probabilities: Array | None = None
    summary: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_logs(cls, log_posterior: Array) -> "Prediction":
        """The prediction of the most probable classes, from (M, C) log probabilities."""
        return cls(log_posterior.argmax(axis=1), np.exp(log_posterior))

    @classmethod
    def from_estimator(cls, estimator: Any, test: Array) -> "Prediction":
        """The prediction of a fitted scikit-learn classifier for (M, d) test rows."""
        has_probabilities = hasattr(estimator, "predict_proba")
        probabilities = estimator.predict_proba(test) if has_probabilities else None
        return cls(np.asarray(estimator.predict(test)).astype(int), probabilities)


def classify(spec: ClassifierSpec, data: ClassificationSplit, *options: Options) -> Prediction:
    """Run a classifier on the features that aren't constant or repeated."""
    kept = informative_features(data.train)
    if len(kept) == 0:
        return majority(data)
    data = ClassificationSplit(data.train[:, kept], data.labels, data.test[:, kept], data.seed)
    return spec.load_function()(data, *options)


def majority(data: ClassificationSplit) -> Prediction:
    """Predict the training class frequencies for every test row."""
    log_priors = np.log(np.bincount(data.labels) / len(data.labels))
    return Prediction.from_logs(np.tile(log_priors, (len(data.test), 1)))
