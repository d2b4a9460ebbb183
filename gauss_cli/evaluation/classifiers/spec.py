"""The built-in classifiers' entries."""

from gauss_cli.evaluation.spec import ClassifierSpec

SIMPLE, PEERS = (f"gauss_cli.evaluation.classifiers.{name}" for name in ("simple", "peers"))
SPECS = [
    ClassifierSpec(name="W", function=f"{SIMPLE}:nearest_mean", gains_from_rescaling=True),
    ClassifierSpec(name="L", title="L (LDA)", function=f"{SIMPLE}:linear", is_judge=True),
    ClassifierSpec(name="nL", title="nL (QDA)", function=f"{SIMPLE}:quadratic", is_judge=True),
    ClassifierSpec(name="SVM", function=f"{SIMPLE}:svm", gains_from_rescaling=True),
    ClassifierSpec(name="P", function=f"{SIMPLE}:perceptron"),
    ClassifierSpec(
        name="own", function=f"{SIMPLE}:shrunk", is_judge=True, uses_the_models_classes=True
    ),
    ClassifierSpec(name="majority", function="gauss_cli.evaluation.trial:majority"),
    ClassifierSpec(name="tuned-SVM", function=f"{PEERS}:tuned_svm"),
    ClassifierSpec(name="boosting", function=f"{PEERS}:boosting"),
]
