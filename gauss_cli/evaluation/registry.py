"""All classifiers: a line for each folder of them."""

from gauss_cli.evaluation.spec import ClassifierSpec
from gauss_cli.methods.spec import Registry

CLASSIFIERS: Registry[ClassifierSpec] = Registry()
CLASSIFIERS.register("gauss_cli.evaluation.classifiers")

PAPER_CLASSIFIERS = ("W", "L", "nL", "SVM", "P")
