"""The strong classifiers that ours are compared with."""

import warnings

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, make_scorer
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.splits import part_training_mask
from gauss_cli.methods.classifiers.prediction import ClassificationSplit, Prediction

COSTS = (1, 10, 100)
GAMMAS_TIMES_D = (0.1, 0.3, 1, 3, 10)
LOGISTIC_COSTS = np.geomspace(1e-3, 1e3, 13)
# The search holds a kernel matrix of this many rows at most.
MAX_SEARCH_ROWS = 5000


def fit_tuned_svm(x: Array, labels: Array, seed: int) -> Pipeline:
    """An RBF-SVM on standardized features, with C and γ by cross-validation, and Platt scaling."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", ".*probability.* deprecated|.*prob[AB]_", FutureWarning)
        cost, gamma = _best_cost_and_gamma(StandardScaler().fit_transform(x), labels, seed)
        svm = SVC(C=cost, gamma=gamma, random_state=seed)
        # libsvm's pairwise probabilities have the lower log-loss. scikit-learn is retiring them.
        if "probability" in svm.get_params():
            svm.set_params(probability=True)
        else:
            svm = CalibratedClassifierCV(svm, cv=2, ensemble=False)
        return make_pipeline(StandardScaler(), svm).fit(x, labels)


def _best_cost_and_gamma(z: Array, labels: Array, seed: int) -> tuple[float, float]:
    """Grid-search C and γ. The search over C runs once per γ, to share one kernel matrix."""
    chosen = np.random.default_rng(seed).permutation(len(z))[:MAX_SEARCH_ROWS]
    squares = euclidean_distances(z[chosen], squared=True)
    search = GridSearchCV(
        SVC(kernel="precomputed"),
        {"C": COSTS},
        scoring=make_scorer(accuracy_score, normalize=False),
        cv=min(3 if len(z) > 1000 else 5, np.bincount(labels[chosen]).max()),
        refit=False,
        error_score="raise",
    )
    gammas = np.array(GAMMAS_TIMES_D) / z.shape[1]
    hits = np.empty((len(COSTS), len(gammas)))
    for j, gamma in enumerate(gammas):
        search.fit(np.exp(-gamma * squares), labels[chosen])
        hits[:, j] = search.cv_results_["mean_test_score"]
    best_cost, best_gamma = np.unravel_index(hits.argmax(), hits.shape)
    return COSTS[best_cost], gammas[best_gamma]


def tuned_svm(data: ClassificationSplit) -> Prediction:
    """Fit the tuned SVM to the training rows, and predict the test rows."""
    return Prediction.from_estimator(fit_tuned_svm(data.train, data.labels, data.seed), data.test)


def fit_logistic(x: Array, labels: Array, seed: int) -> Pipeline:
    """Logistic regression on standardized features, with C chosen by cross-validated log-loss."""
    order = np.random.default_rng(seed).permutation(len(x))
    count = min(5, len(x))
    masks = [part_training_mask(labels, None, order, count, fold) for fold in range(count)]
    folds = [(np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in masks if not mask.all()]
    summed_log_loss = make_scorer(
        log_loss,
        greater_is_better=False,
        response_method="predict_proba",
        normalize=False,
        labels=np.unique(labels),
    )
    cost = LOGISTIC_COSTS[0]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if folds:
            search = GridSearchCV(
                LogisticRegression(max_iter=300),
                {"C": LOGISTIC_COSTS},
                scoring=summed_log_loss,
                cv=folds,
                refit=False,
                error_score="raise",
            )
            cost = search.fit(StandardScaler().fit_transform(x), labels).best_params_["C"]
        best = LogisticRegression(C=cost, max_iter=1000)
        return make_pipeline(StandardScaler(), best).fit(x, labels)


def logistic(data: ClassificationSplit) -> Prediction:
    """Fit the tuned logistic regression to the training rows, and predict the test rows."""
    return Prediction.from_estimator(fit_logistic(data.train, data.labels, data.seed), data.test)


def boosting(data: ClassificationSplit) -> Prediction:
    """Predict the test rows by scikit-learn's histogram gradient boosting, at its defaults."""
    trees = HistGradientBoostingClassifier(random_state=data.seed)
    return Prediction.from_estimator(trees.fit(data.train, data.labels), data.test)
