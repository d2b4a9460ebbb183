"""The classifiers that need no tuning."""

from collections.abc import Callable
from functools import partial

from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gauss_cli.core.models.compose import GaussianClasses
from gauss_cli.core.models.moments import Moments
from gauss_cli.methods.classifiers.prediction import ClassificationSplit, Prediction


def _bayes_rule(
    classes_of: Callable[[Moments], GaussianClasses], data: ClassificationSplit
) -> Prediction:
    classes = classes_of(Moments(data.train, data.labels))
    return Prediction.from_logs(classes.log_posterior(data.test))


nearest_mean = partial(_bayes_rule, Moments.identity_classes)
linear = partial(_bayes_rule, Moments.pooled_classes)
quadratic = partial(_bayes_rule, Moments.sample_covariance_classes)
shrunk = partial(_bayes_rule, Moments.shrunk_classes)


def svm(data: ClassificationSplit) -> Prediction:
    """Predict the test rows by an RBF-SVM with C = 10 on the unscaled features."""
    fitted = SVC(C=10, gamma="scale").fit(data.train, data.labels)
    summary = {"support_vectors": float(fitted.n_support_.sum())}
    return Prediction(fitted.predict(data.test), summary=summary)


def perceptron(data: ClassificationSplit) -> Prediction:
    """Predict the test rows by a perceptron on standardized features."""
    unit = Perceptron(max_iter=100, tol=None, random_state=data.seed)
    fitted = make_pipeline(StandardScaler(), unit).fit(data.train, data.labels)
    return Prediction(fitted.predict(data.test))
