"""What a classifier is given, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gauss_cli.core.models.moments import informative_features
from gauss_cli.core.numerics import Array
from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import ClassifierSpec


@dataclass(frozen=True)
class ClassificationSplit:
    """Training rows (N, d) with their class numbers (N,), and test rows (M, d)."""

    train: Array
    labels: Array
    test: Array
    seed: int


@dataclass(frozen=True)
class Prediction:
    """Class numbers (M,), and probabilities (M, C) if there are any. `summary` goes to reports."""

    labels: Array
    probabilities: Array | None = None
    summary: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_logs(cls, log_posterior: Array) -> "Prediction":
        """The likeliest classes."""
        return cls(log_posterior.argmax(axis=1), np.exp(log_posterior))

    @classmethod
    def from_estimator(cls, estimator: Any, test: Array) -> "Prediction":
        """What a fitted scikit-learn classifier says of (M, d) rows."""
        has_probabilities = hasattr(estimator, "predict_proba")
        probabilities = estimator.predict_proba(test) if has_probabilities else None
        return cls(np.asarray(estimator.predict(test)).astype(int), probabilities)


def classify(
    spec: ClassifierSpec, split_data: ClassificationSplit, *options: Options
) -> Prediction:
    """Run a classifier on the features that aren't constant or repeated."""
    kept = informative_features(split_data.train)
    if len(kept) == 0:
        return majority(split_data)
    split_data = ClassificationSplit(
        split_data.train[:, kept], split_data.labels, split_data.test[:, kept], split_data.seed
    )
    return spec.imported()(split_data, *options)


def majority(split_data: ClassificationSplit) -> Prediction:
    """The classes' training shares, for every row."""
    log_priors = np.log(np.bincount(split_data.labels) / len(split_data.labels))
    return Prediction.from_logs(np.tile(log_priors, (len(split_data.test), 1)))
