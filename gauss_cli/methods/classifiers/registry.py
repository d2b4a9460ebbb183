"""All classifiers: a line for each folder of them."""

from gauss_cli.methods.spec import ClassifierSpec, Registry

CLASSIFIERS: Registry[ClassifierSpec] = Registry()
CLASSIFIERS.register("gauss_cli.methods.classifiers")

PAPER_CLASSIFIERS = ("W", "L", "nL", "SVM", "P")
