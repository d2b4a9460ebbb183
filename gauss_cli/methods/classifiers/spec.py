"""The registry entries of the built-in classifiers."""

from gauss_cli.methods.spec import ClassifierFunction, ClassifierSpec


def _load_nearest_mean() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.simple import nearest_mean

    return nearest_mean


def _load_linear() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.simple import linear

    return linear


def _load_quadratic() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.simple import quadratic

    return quadratic


def _load_svm() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.simple import svm

    return svm


def _load_perceptron() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.simple import perceptron

    return perceptron


def _load_shrunk() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.simple import shrunk

    return shrunk


def _load_majority() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.prediction import majority

    return majority


def _load_tuned_svm() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.peers import tuned_svm

    return tuned_svm


def _load_logistic() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.peers import logistic

    return logistic


def _load_boosting() -> ClassifierFunction:
    from gauss_cli.methods.classifiers.peers import boosting

    return boosting


SPECS = [
    ClassifierSpec("W", _load_nearest_mean, gains_from_rescaling=True),
    ClassifierSpec("L", _load_linear, title="L (LDA)", is_judge=True, is_baseline=True),
    ClassifierSpec("nL", _load_quadratic, title="nL (QDA)", is_judge=True),
    ClassifierSpec("SVM", _load_svm, gains_from_rescaling=True),
    ClassifierSpec("P", _load_perceptron),
    ClassifierSpec("own", _load_shrunk, is_judge=True, uses_the_models_classes=True),
    ClassifierSpec("majority", _load_majority),
    ClassifierSpec("tuned-SVM", _load_tuned_svm),
    ClassifierSpec("logistic", _load_logistic),
    ClassifierSpec("boosting", _load_boosting),
]
