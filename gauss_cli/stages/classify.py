"""classify: test errors and Gaussianity, before and after each transform."""

from dataclasses import asdict

import numpy as np

from gauss_cli.classwise.classifiers import classify
from gauss_cli.classwise.normality import class_normality
from gauss_cli.config.schema import ClassificationConfig
from gauss_cli.io.store import Tree
from gauss_cli.numerics import Array
from gauss_cli.stages.task import Task


def compute(config: ClassificationConfig, task: Task) -> Tree:
    seed = int(task.rng("perceptron").integers(2**31))
    errors, gaussianity = [], []
    for number, facts in enumerate(task.read("elastic-gaussianize", "index")["datasets"]):
        data = task.read("elastic-gaussianize", f"datasets/{number}")
        # Every change is measured from O, whether or not its row was asked for.
        versions = {"O": data["x"]}
        versions |= {name: fit["z"] for name, fit in data["transforms"].items()}
        train, test = (
            _in_sorted_order(data, data["trains"]),
            _in_sorted_order(data, ~data["trains"]),
        )
        labels = data["labels"]
        for transform, z in versions.items():
            row = {"dataset": facts["name"], "transform": transform}
            gaussianity.append(row | asdict(class_normality(z[test], labels[test])))
            for name in sorted(config.classifiers):
                prediction = classify(name, z[train], labels[train], z[test], seed)
                scores = {
                    "error": 100 * np.mean(prediction.labels != labels[test]),
                    "support_vectors": prediction.support_vectors,
                }
                errors.append(row | {"classifier": name} | scores)
    return {"scores": {"errors": errors, "gaussianity": gaussianity}}


def _in_sorted_order(data: Tree, chosen: Array) -> Array:
    """The chosen rows' numbers, in an order that doesn't depend on the file's."""
    rows = np.flatnonzero(chosen)
    return rows[np.lexsort([*data["x"][rows].T, data["labels"][rows]])]
