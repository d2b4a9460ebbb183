"""classify: test errors and Gaussianity, before and after each transform."""

from dataclasses import asdict
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from gauss_cli.config.experiments import ClassificationConfig
from gauss_cli.core.errors import about
from gauss_cli.core.models.protocols import Conditional
from gauss_cli.core.models.transform import ClassMap
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.recipes import part_name
from gauss_cli.experiment.stages.task import Task
from gauss_cli.fitting.checks import Checks
from gauss_cli.fitting.measures import prediction_metrics
from gauss_cli.fitting.normality import class_normality
from gauss_cli.methods import custom
from gauss_cli.methods.classifiers.prediction import ClassificationSplit, Prediction, classify
from gauss_cli.methods.registry import from_tree
from gauss_cli.storage import store
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.schema import Schema

KEYS = ("dataset", "transform", "classifier")
# The scores of a transform that was skipped.
SKIPPED = {"errors": None, "gaussianity": None}


def compute(config: ClassificationConfig, task: Task, parts: Parts) -> Tree:
    """Score each classifier after each transform, and measure how Gaussian the classes are."""
    stored_scores = cache(partial(store.read, name="scores"))

    def copy(path: Path, *key: str) -> Tree:
        scores = stored_scores(path)
        errors = [row for row in scores["errors"] if tuple(map(row.get, KEYS)) == key]
        gaussianity = [r for r in scores["gaussianity"] if tuple(map(r.get, KEYS[:2])) == key[:2]]
        return {"errors": errors[0], "gaussianity": gaussianity[0]} if errors else SKIPPED

    errors = []
    gaussianity = []
    for number, facts in enumerate(task.read("elastic-gaussianize", "index")["datasets"]):
        data = task.read("elastic-gaussianize", f"datasets/{number}")
        for transform in config.scored_transforms():
            given = {"z": data["x"]}
            group = data["transforms"].get(transform) if transform in config.maps else given
            score = (
                _TransformedData(data, group, config, task).score if group else lambda *_: SKIPPED
            )
            keys = [
                (facts["name"], transform, c) for c in sorted(config.classifiers_after(transform))
            ]
            found = [parts.get(part_name(*key), copy, score, *key) for key in keys]
            errors += [rows["errors"] for rows in found if group]
            gaussianity += [found[0]["gaussianity"]] if group else []
    return {"scores": {"errors": errors, "gaussianity": gaussianity}}


class _TransformedData:
    """A data set's rows after one transform."""

    def __init__(self, data: Tree, group: Tree, config: ClassificationConfig, task: Task) -> None:
        self.data = data
        self.z = group["z"]
        self.config = config
        self.task = task
        self.model = model = from_tree(group["model"]) if "model" in group else None
        self.checks: Checks | None = from_tree(group.get("checks"))
        is_reduced = isinstance(model, ClassMap) and model.reduction
        self.reduced = model.reduced(data["x"]) if model and is_reduced else None
        # The rows are taken in an order that doesn't depend on the file's.
        order = np.lexsort([*data["x"].T, data["labels"]])
        self.train = order[data["trains"][order]]
        self.test = order[~data["trains"][order]]

    def score(self, dataset: str, transform: str, classifier: str) -> Tree:
        """Score one classifier on these rows. Returns its metrics and the normality statistics."""
        key: Tree = {"dataset": dataset, "transform": transform}
        with about(part_name(dataset, transform, classifier)):
            row = key | {"classifier": classifier} | self._measure(classifier, self.z, self.model)
            # A gain that a reduction brings by itself is not the transform's.
            if self.reduced is not None:
                row["reduced"] = self._measure(classifier, self.reduced, None)
        return {"errors": row, "gaussianity": key | self._gaussianity}

    def _measure(self, classifier: str, z: Array, model: ClassMap | None) -> Tree:
        labels = self.data["labels"]
        spec = self.config.classifier(classifier)
        seed = int(self.task.rng("perceptron").integers(2**31))
        split_data = ClassificationSplit(z[self.train], labels[self.train], z[self.test], seed)
        if classifier in self.config.custom:
            arguments = self.config.custom[classifier], "classifiers", self.task.rng(classifier)
            fitted = custom.fitted(*arguments, split_data.train, split_data.labels)
            prediction = Prediction.from_estimator(fitted, split_data.test)
        elif spec.uses_the_models_classes and model:
            prediction = Prediction.from_logs(self._own_log_posterior(model))
        else:
            prediction = classify(spec, split_data, *spec.options_in(self.config))
        return prediction_metrics(prediction, labels[self.test], labels.max() + 1)

    def _own_log_posterior(self, model: ClassMap) -> Array:
        """The test rows' log class probabilities under the transform's own classifier."""
        if not (self.checks and self.checks.calibration):
            return model.log_posterior_after(self.z[self.test])
        rows = EncodedRows.from_tree(self.data, [])
        x = rows.as_cells().x if isinstance(model, Conditional) else rows.x
        return in_blocks(partial(self.checks.calibration.log_posterior, model), x[self.test])

    @cached_property
    def _gaussianity(self) -> Tree:
        z = self.z[self.test]
        labels = self.data["labels"][self.test]
        # Categories can't be Gaussian, so the measures are of the numeric features.
        if z.shape[1] == self.data["x"].shape[1]:
            z = z[:, ~Schema.from_tree(self.data["schema"]).is_indicator]
        row = asdict(class_normality(z, labels))
        if self.reduced is not None:
            row["reduced_skew"] = class_normality(self.reduced[self.test], labels).mardia_skew
        return row
