"""The second paper's five classifiers."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gauss_cli.classwise.moments import Moments, informative_features
from gauss_cli.numerics import Array

GAUSSIAN = {"W": Moments.unit_classes, "L": Moments.pooled_classes, "nL": Moments.own_classes}


@dataclass(frozen=True)
class Prediction:
    labels: Array
    support_vectors: float = np.nan


def classify(name: str, train: Array, labels: Array, test: Array, seed: int) -> Prediction:
    """Train the classifier `name` on (N, d) rows and label (M, d) others."""
    kept = informative_features(train)
    train, test = train[:, kept], test[:, kept]
    if name in GAUSSIAN:
        return Prediction(GAUSSIAN[name](Moments(train, labels)).predict(test))
    if name == "SVM":
        svm = SVC(C=10, gamma="scale").fit(train, labels)
        return Prediction(svm.predict(test), float(svm.n_support_.sum()))
    perceptron = Perceptron(max_iter=100, tol=None, random_state=seed)
    return Prediction(make_pipeline(StandardScaler(), perceptron).fit(train, labels).predict(test))
