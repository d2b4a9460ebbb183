"""The classifiers that need no tuning."""

from collections.abc import Callable
from functools import partial

from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gauss_cli.core.models.compose import GaussianClasses
from gauss_cli.core.models.moments import Moments
from gauss_cli.methods.classifiers.trial import Prediction, Trial


def _bayes_rule(classes_of: Callable[[Moments], GaussianClasses], trial: Trial) -> Prediction:
    classes = classes_of(Moments(trial.train, trial.labels))
    return Prediction.from_logs(classes.log_posterior(trial.test))


nearest_mean = partial(_bayes_rule, Moments.identity_classes)
linear = partial(_bayes_rule, Moments.pooled_classes)
quadratic = partial(_bayes_rule, Moments.sample_covariance_classes)
shrunk = partial(_bayes_rule, Moments.shrunk_classes)


def svm(trial: Trial) -> Prediction:
    """An RBF-SVM on the features as they are."""
    fitted = SVC(C=10, gamma="scale").fit(trial.train, trial.labels)
    summary = {"support_vectors": float(fitted.n_support_.sum())}
    return Prediction(fitted.predict(trial.test), summary=summary)


def perceptron(trial: Trial) -> Prediction:
    """A perceptron on standardized features."""
    unit = Perceptron(max_iter=100, tol=None, random_state=trial.seed)
    fitted = make_pipeline(StandardScaler(), unit).fit(trial.train, trial.labels)
    return Prediction(fitted.predict(trial.test))
