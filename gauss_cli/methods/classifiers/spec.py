"""The registry entries of the built-in classifiers."""

from gauss_cli.methods.spec import ClassifierSpec

SIMPLE, PEERS = (f"gauss_cli.methods.classifiers.{name}" for name in ("simple", "peers"))
SPECS = [
    ClassifierSpec("W", f"{SIMPLE}:nearest_mean", gains_from_rescaling=True),
    ClassifierSpec("L", f"{SIMPLE}:linear", title="L (LDA)", is_judge=True, is_baseline=True),
    ClassifierSpec("nL", f"{SIMPLE}:quadratic", title="nL (QDA)", is_judge=True),
    ClassifierSpec("SVM", f"{SIMPLE}:svm", gains_from_rescaling=True),
    ClassifierSpec("P", f"{SIMPLE}:perceptron"),
    ClassifierSpec("own", f"{SIMPLE}:shrunk", is_judge=True, uses_the_models_classes=True),
    ClassifierSpec("majority", "gauss_cli.methods.classifiers.prediction:majority"),
    ClassifierSpec("tuned-SVM", f"{PEERS}:tuned_svm"),
    ClassifierSpec("logistic", f"{PEERS}:logistic"),
    ClassifierSpec("boosting", f"{PEERS}:boosting"),
]
