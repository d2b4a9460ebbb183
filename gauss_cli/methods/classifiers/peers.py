"""The strong classifiers that ours are compared with."""

import warnings
from itertools import product

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.splits import outside_part
from gauss_cli.fitting.measures import log_loss
from gauss_cli.methods.classifiers.trial import Prediction, Trial

COSTS, GAMMAS_TIMES_D = (1, 10, 100), (0.1, 0.3, 1, 3, 10)
LOGISTIC_COSTS = np.geomspace(1e-3, 1e3, 13)
# The search holds a kernel matrix of this many rows at most.
MAX_SEARCH_ROWS = 5000


def fit_tuned_svm(x: Array, labels: Array, seed: int) -> Pipeline:
    """An RBF-SVM on standardized features, with C and γ by cross-validation, and Platt scaling."""
    chosen = np.random.default_rng(seed).permutation(len(x))[:MAX_SEARCH_ROWS]
    squares = euclidean_distances(StandardScaler().fit_transform(x)[chosen], squared=True)
    y = labels[chosen]
    fold_count = min(3 if len(x) > 1000 else 5, np.bincount(y).max())
    mistakes = dict.fromkeys(product(COSTS, GAMMAS_TIMES_D), 0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", ".*probability.* deprecated|.*prob[AB]_", FutureWarning)
        folds = list(StratifiedKFold(fold_count).split(y, y))
        for gamma in GAMMAS_TIMES_D:
            kernel = np.exp(-gamma / x.shape[1] * squares)
            for train, test in folds:
                among_training, to_test = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)]
                for cost in COSTS:
                    svm = SVC(C=cost, kernel="precomputed").fit(among_training, y[train])
                    mistakes[cost, gamma] += int((svm.predict(to_test) != y[test]).sum())
        cost, gamma = min(mistakes, key=mistakes.__getitem__)
        svm = SVC(C=cost, gamma=gamma / x.shape[1], random_state=seed)
        # libsvm's pairwise probabilities have the lower log-loss. scikit-learn is retiring them.
        if "probability" in svm.get_params():
            svm.set_params(probability=True)
        else:
            svm = CalibratedClassifierCV(svm, cv=2, ensemble=False)
        return make_pipeline(StandardScaler(), svm).fit(x, labels)


def tuned_svm(trial: Trial) -> Prediction:
    """What that SVM says of the test rows."""
    return Prediction.from_estimator(
        fit_tuned_svm(trial.train, trial.labels, trial.seed), trial.test
    )


def fit_logistic(x: Array, labels: Array, seed: int) -> Pipeline:
    """Logistic regression on standardized features, with its ridge by held-out log-loss."""
    z, order = StandardScaler().fit_transform(x), np.random.default_rng(seed).permutation(len(x))
    losses, folds = np.zeros(len(LOGISTIC_COSTS)), min(5, len(x))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for trains in (outside_part(labels, None, order, folds, fold) for fold in range(folds)):
            model = LogisticRegression(max_iter=300, warm_start=True)
            for i, cost in enumerate(LOGISTIC_COSTS if not trains.all() else ()):
                model.set_params(C=cost).fit(z[trains], labels[trains])
                given = model.predict_proba(z[~trains])
                losses[i] += len(given) * log_loss(given[np.arange(len(given)), labels[~trains]])
        best = LogisticRegression(C=LOGISTIC_COSTS[losses.argmin()], max_iter=1000)
        return make_pipeline(StandardScaler(), best).fit(x, labels)


def logistic(trial: Trial) -> Prediction:
    """What that regression says of the test rows."""
    return Prediction.from_estimator(
        fit_logistic(trial.train, trial.labels, trial.seed), trial.test
    )


def boosting(trial: Trial) -> Prediction:
    """scikit-learn's histogram gradient boosting, at its defaults."""
    trees = HistGradientBoostingClassifier(random_state=trial.seed)
    return Prediction.from_estimator(trees.fit(trial.train, trial.labels), trial.test)
