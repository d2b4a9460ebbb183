"""What a classifier is given, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gauss_cli.core.models.moments import informative_features
from gauss_cli.core.numerics import Array
from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import ClassifierSpec


@dataclass(frozen=True)
class Trial:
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


def classify(spec: ClassifierSpec, trial: Trial, *options: Options) -> Prediction:
    """Run a classifier on the features that aren't constant or repeated."""
    kept = informative_features(trial.train)
    if len(kept) == 0:
        return majority(trial)
    trial = Trial(trial.train[:, kept], trial.labels, trial.test[:, kept], trial.seed)
    return spec.imported()(trial, *options)


def majority(trial: Trial) -> Prediction:
    """The classes' training shares, for every row."""
    log_priors = np.log(np.bincount(trial.labels) / len(trial.labels))
    return Prediction.from_logs(np.tile(log_priors, (len(trial.test), 1)))
