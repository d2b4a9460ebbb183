"""Measures against scikit-learn's, and against closed forms."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from gauss_cli.core.numerics.entropy import column_entropies
from gauss_cli.fitting.measures import prediction_metrics
from gauss_cli.methods.classifiers.prediction import Prediction


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_match_scikit_learn(classes, rng):
    truth = rng.choice(classes, 500, p=rng.dirichlet(5 * np.ones(classes)))
    counts = rng.integers(4, size=(500, classes)) + np.eye(classes)[truth] * (
        rng.random((500, 1)) < 0.8
    )
    counts[counts.sum(axis=1) == 0] = 1
    p = counts / counts.sum(axis=1, keepdims=True)
    found = prediction_metrics(Prediction(p.argmax(axis=1), p), truth, classes)
    accuracy = metrics.balanced_accuracy_score(truth, p.argmax(axis=1))
    assert found["balanced_error"] == pytest.approx(100 * (1 - accuracy))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, p))
    scores = p[:, 1] if classes == 2 else p
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr"))
    assert found["confusion"] == metrics.confusion_matrix(truth, p.argmax(axis=1)).tolist()


def test_column_entropies_are_unbiased(rng):
    laws = [stats.norm(), stats.t(5), stats.uniform(), stats.expon()]
    rows = np.column_stack([law.rvs(200_000, random_state=rng) for law in laws])
    found = np.mean([column_entropies(part) for part in np.split(rows, 20)], axis=0)
    assert found == pytest.approx([law.entropy() for law in laws], abs=0.006)
