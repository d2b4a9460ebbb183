"""The classifiers: the second paper's five, the majority baseline and two strong peers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gauss_cli.models.moments import Moments, informative_features
from gauss_cli.numerics import Array

GAUSSIAN = {
    "W": Moments.unit_classes,
    "L": Moments.pooled_classes,
    "nL": Moments.own_classes,
    # For a transform that has learned no classes.
    "own": Moments.shrunk_classes,
}


@dataclass(frozen=True)
class Prediction:
    """Class numbers (M,), and probabilities (M, C) where the classifier has them."""

    labels: Array
    probabilities: Array | None = None
    support_vectors: float = np.nan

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


def classify(name: str, train: Array, labels: Array, test: Array, seed: int) -> Prediction:
    """Train the classifier `name` on (N, d) rows and label (M, d) others."""
    kept = informative_features(train)
    if name == "majority" or len(kept) == 0:
        log_priors = np.log(np.bincount(labels) / len(labels))
        return Prediction.from_logs(np.tile(log_priors, (len(test), 1)))
    train, test = train[:, kept], test[:, kept]
    if name in GAUSSIAN:
        return Prediction.from_logs(GAUSSIAN[name](Moments(train, labels)).log_posterior(test))
    if name == "SVM":
        svm = SVC(C=10, gamma="scale").fit(train, labels)
        return Prediction(svm.predict(test), support_vectors=float(svm.n_support_.sum()))
    if name == "P":
        perceptron = Perceptron(max_iter=100, tol=None, random_state=seed)
        scaled = make_pipeline(StandardScaler(), perceptron).fit(train, labels)
        return Prediction(scaled.predict(test))
    from gauss_cli.evaluation import peers  # Slow to import, and seldom needed.

    fit = {"tuned-SVM": peers.fit_tuned_svm, "boosting": peers.fit_boosting}[name]
    return Prediction.from_estimator(fit(train, labels, seed), test)
