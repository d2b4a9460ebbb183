"""classify: test errors and Gaussianity, before and after each transform."""

from dataclasses import asdict
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from gauss_cli import legacy
from gauss_cli.config.experiments import ClassificationConfig
from gauss_cli.data.schema import Schema
from gauss_cli.errors import about
from gauss_cli.evaluation.measures import measure
from gauss_cli.evaluation.normality import class_normality
from gauss_cli.evaluation.trial import Prediction, Trial, classify
from gauss_cli.io import store
from gauss_cli.io.store import Tree
from gauss_cli.methods import custom
from gauss_cli.models.transform import ClassMap
from gauss_cli.numerics import Array
from gauss_cli.stages.parts import Parts
from gauss_cli.stages.recipes import part_name
from gauss_cli.stages.task import Task


def compute(config: ClassificationConfig, task: Task, parts: Parts) -> Tree:
    """A row of scores for each classifier after each transform, and one of Gaussianity for that."""
    stored_scores = cache(partial(store.read, name="scores"))

    def copy(key: Tree, path: Path) -> Tree:
        """Each table's row for this key. Those of Gaussianity name no classifier."""
        return {
            table: next(
                (row for row in rows if all(row.get(k, key[k]) == key[k] for k in key)), None
            )
            for table, rows in stored_scores(path).items()
        }

    errors, gaussianity = [], []
    for number, facts in enumerate(task.read("elastic-gaussianize", "index")["datasets"]):
        data = legacy.dataset(task.sibling("elastic-gaussianize").path, number)
        for transform in config.scored_transforms():
            version, found = _Version(facts, data, transform, config, task), []
            for classifier in sorted(config.classifiers_after(transform)):
                key = version.key | {"classifier": classifier}
                name = part_name(facts["name"], transform, classifier)
                found.append(
                    parts.get(name, partial(copy, key), partial(version.score, classifier))
                )
            # A transform that was skipped has no scores.
            if found[0]["errors"]:
                errors += [rows["errors"] for rows in found]
                gaussianity.append(found[0]["gaussianity"])
    return {"scores": {"errors": errors, "gaussianity": gaussianity}}


class _Version:
    """A data set's rows after one transform."""

    def __init__(
        self, facts: Tree, data: Tree, transform: str, config: ClassificationConfig, task: Task
    ) -> None:
        self.key = {"dataset": facts["name"], "transform": transform}
        self.data, self.config, self.task = data, config, task
        self.class_count = len(facts["classes"])
        self.group = (
            data["transforms"].get(transform) if transform in config.maps else {"z": data["x"]}
        )

    def score(self, classifier: str) -> Tree:
        """The classifier's row of scores, with this version's row of Gaussianity."""
        if self.group is None:
            return {"errors": None, "gaussianity": None}
        with about(part_name(self.key["dataset"], self.key["transform"], classifier)):
            row = self.key | {"classifier": classifier}
            row |= self._measure(classifier, self.group["z"], self._model)
            # A gain that a reduction brings by itself is not the transform's.
            if self._reduced is not None:
                row["reduced"] = self._measure(classifier, self._reduced, None)
        return {"errors": row, "gaussianity": self._gaussianity}

    def _measure(self, classifier: str, z: Array, model: ClassMap | None) -> Tree:
        train, test = self._sides
        labels, spec = self.data["labels"], self.config.classifier(classifier)
        if classifier in self.config.custom:
            settings, rng = self.config.custom[classifier], self.task.rng(classifier)
            estimator = custom.build(settings, "classifiers", rng)
            fitted = custom.fitted(estimator, z[train], labels[train])
            prediction = Prediction.from_estimator(fitted, z[test])
        elif spec.uses_the_models_classes and model:
            prediction = Prediction.from_logs(model.log_posterior_after(z[test]))
        else:
            seed = int(self.task.rng("perceptron").integers(2**31))
            trial = Trial(z[train], labels[train], z[test], seed)
            prediction = classify(spec, trial, *spec.options_in(self.config))
        return measure(prediction, labels[test], self.class_count)

    @cached_property
    def _model(self) -> ClassMap | None:
        return legacy.model(self.group["model"]) if "model" in self.group else None

    @cached_property
    def _reduced(self) -> Array | None:
        return (
            self._model.reduced(self.data["x"]) if self._model and self._model.reduction else None
        )

    @cached_property
    def _gaussianity(self) -> Tree:
        _, test = self._sides
        z, labels = self.group["z"][test], self.data["labels"][test]
        # Categories can't be Gaussian, so the measures are of the numeric features.
        if z.shape[1] == self.data["x"].shape[1]:
            z = z[:, ~Schema.from_tree(self.data["schema"]).is_indicator]
        row = self.key | asdict(class_normality(z, labels))
        if self._reduced is not None:
            row["reduced_skew"] = class_normality(self._reduced[test], labels).mardia_skew
        return row

    @cached_property
    def _sides(self) -> tuple[Array, Array]:
        """The training and the test rows, in an order that doesn't depend on the file's."""
        order = np.lexsort([*self.data["x"].T, self.data["labels"]])
        trains = self.data["trains"][order]
        return order[trains], order[~trains]
