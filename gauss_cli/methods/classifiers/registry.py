"""The registry of all classifiers."""

from gauss_cli.methods.spec import ClassifierSpec, Registry

CLASSIFIERS: Registry[ClassifierSpec] = Registry()
CLASSIFIERS.register("gauss_cli.methods.classifiers")

PAPER_CLASSIFIERS = ("W", "L", "nL", "SVM", "P")
