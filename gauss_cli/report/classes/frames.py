"""A classification experiment's scores as data frames, aggregated over its splits."""

from collections import Counter
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import ClassificationConfig, has_one_split
from gauss_cli.core.numerics import Array
from gauss_cli.methods.classifiers.registry import CLASSIFIERS
from gauss_cli.methods.registry import AS_GIVEN
from gauss_cli.methods.spec import Summary
from gauss_cli.report.results import Results
from gauss_cli.report.summary import Evidence, Paired, over_splits, paired

KEYS = ["dataset", "transform"]
GAUSSIANITY_COLUMNS = ["henze_zirkler", "mardia_skew", "mardia_kurtosis"]
MEASURES = ["balanced_error", "log_loss", "auc"]
# Classes are unbalanced where the largest has this many times the rows of the smallest.
UNBALANCED = 3


class Pipeline(NamedTuple):
    """A transform followed by a classifier, by their names."""

    transform: str
    classifier: str

    @property
    def is_plain(self) -> bool:
        """Whether the classifier sees the untransformed rows."""
        return self.transform == AS_GIVEN

    @property
    def title(self) -> str:
        """The name for tables and legends, such as "G + L"."""
        return self.classifier if self.is_plain else f"{self.transform} + {self.classifier}"


class ClassFrames:
    """The scores of all data sets, transforms and classifiers.

    `skipped` says why any are missing.
    """

    def __init__(self, results: Results, config: ClassificationConfig) -> None:
        self.results = results
        self.config = config
        self._indexes = [file.read("index") for file in results.files("elastic-gaussianize")]
        stored = {facts["name"]: facts for facts in self._indexes[0]["datasets"]}
        self.facts = {name: stored[name] for name in config.datasets}
        self.numbers = {name: number for number, name in enumerate(stored)}
        self._fits = [fit for index in self._indexes for fit in index["fits"]]
        scores = [file.read("scores") for file in results.files("classify")]
        self._gaussianity = [row for split in scores for row in split["gaussianity"]]
        # For each data set, transform and classifier, its scores by split.
        self._scores: dict[tuple[str, str, str], dict[int, dict[str, Any]]] = {}
        for split, split_scores in enumerate(scores):
            for row in split_scores["errors"]:
                key = row["dataset"], row["transform"], row["classifier"]
                self._scores.setdefault(key, {})[split] = row
        self.skipped: dict[str, dict[str, str]] = {name: {} for name in config.datasets}
        for fit in self._fits:
            if "skipped" in fit:
                self.skipped[fit["dataset"]].setdefault(fit["transform"], fit["skipped"])

    def overlap(self, dataset: str) -> float:
        """The test/train size ratio for Nadeau & Bengio's correction.

        It is 0 if each split has new data, and NaN if all splits are identical.
        """
        settings = self.config.datasets[dataset]
        facts = self.facts[dataset]
        if has_one_split(settings, self.config.holdout):
            return np.nan
        if self.config.holdout == "folds" and not settings.is_synthetic:
            return 1 / (self.config.splits - 1)
        return 0.0 if settings.is_synthetic else facts["test"] / facts["train"]

    def pairs(self) -> list[Pipeline]:
        """All listed combinations of a transform and a classifier, with the peers last."""
        pairs = [
            Pipeline(*both) for both in product(self.config.transforms, self.config.classifiers)
        ]
        return list(dict.fromkeys(pairs + self.peers()))

    def peers(self) -> list[Pipeline]:
        """The comparison classifiers of `peers`, which run on the untransformed rows."""
        return [Pipeline(AS_GIVEN, peer) for peer in self.config.peers]

    def rivals(self) -> list[Pipeline]:
        """The transforms' baselines: plain LDA or else the main classifier, and the peers."""
        baselines = [n for n in self.config.classifiers if self.config.classifier(n).is_baseline]
        plain = [Pipeline(AS_GIVEN, name) for name in baselines or [self.lead_classifier()]]
        return list(dict.fromkeys(plain + self.peers()))

    def judges(self) -> list[str]:
        """The listed classifiers that assume Gaussian classes, on which verdicts rest."""
        return [name for name in self.config.classifiers if self.config.classifier(name).is_judge]

    def lead_classifier(self) -> str:
        """The main classifier, which represents a transform where there is no room for all."""
        return max(self.judges(), key=list(CLASSIFIERS).index, default=self.config.classifiers[0])

    def headline_pairs(self) -> list[Pipeline]:
        """The results to highlight: baselines, and the main classifier after each transform."""
        lead = self.lead_classifier()
        config = self.config
        judges = [n for n in self.judges() if not config.classifier(n).uses_the_models_classes]
        plain = [
            Pipeline(AS_GIVEN, name) for name in judges or [lead] if AS_GIVEN in config.transforms
        ]
        return list(
            dict.fromkeys(plain + self.peers() + [Pipeline(name, lead) for name in config.maps])
        )

    def scores_of(self, dataset: str, transform: str, classifier: str) -> list[dict[str, Any]]:
        """One row of stored scores for each split that has it."""
        return list(self._scores.get((dataset, transform, classifier), {}).values())

    def change(self, dataset: str, transform: str, classifier: str, measure: str) -> Paired:
        """The paired change in one metric that a transform brings to a classifier."""
        return self._paired(
            dataset, self._after_and_before(dataset, transform, classifier), measure
        )

    def _after_and_before(
        self, dataset: str, transform: str, classifier: str
    ) -> list[tuple[dict, dict]]:
        """Each split's scores after a transform, paired with those on its input rows."""
        given = self._scores.get((dataset, AS_GIVEN, classifier), {})
        rows = self._scores.get((dataset, transform, classifier), {})
        return [(row, row.get("reduced", given[split])) for split, row in rows.items()]

    def against(self, dataset: str, ours: Pipeline, theirs: Pipeline, measure: str) -> Paired:
        """The paired difference between two transforms, each with a classifier."""
        return self.evidence(dataset, *ours, measure).minus(
            self.evidence(dataset, *theirs, measure)
        )

    def evidence(self, dataset: str, transform: str, classifier: str, measure: str) -> Evidence:
        """One metric of one transform and classifier, for each split."""
        rows = self._scores.get((dataset, transform, classifier), {})
        numbers = list(self.results.splits)
        values = pd.Series({numbers[i]: row.get(measure) for i, row in rows.items()}, dtype=float)
        return Evidence(values, self.overlap(dataset), self.facts[dataset].get("groups"))

    def _paired(self, dataset: str, pairs: list[tuple[dict, dict]], measure: str) -> Paired:
        differences = np.array([a.get(measure, np.nan) - b.get(measure, np.nan) for a, b in pairs])
        if len(differences) == 0:
            return Paired(np.nan)
        return paired(differences, self.overlap(dataset), self.facts[dataset].get("groups"))

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The table errors.csv: each classifier's metrics after each transform, over the splits."""
        rows = [
            after | {"change": after["error"] - before["error"]}
            for key in self._scores
            for after, before in self._after_and_before(*key)
        ]
        wanted = [(name, *pair) for name in self.config.datasets for pair in self.pairs() if rows]
        columns = ["error", "support_vectors", "change", *MEASURES]
        frame = self._summed_up(rows, columns, wanted, [*KEYS, "classifier"])
        later = [name + suffix for name in MEASURES for suffix in ("", "_sd")]
        frame = frame[[*frame.columns.drop(later), *later]]
        margins = [self.change(*key, "error").margin for key in wanted]
        frame.insert(frame.columns.get_loc("splits"), "change_ci95", margins)
        balanced = [self.change(*key, "balanced_error") for key in wanted]
        return frame.assign(
            balanced_change=[change.mean for change in balanced],
            balanced_change_ci95=[change.margin for change in balanced],
        )

    @cached_property
    def gaussianity(self) -> pd.DataFrame:
        """The table gaussianity.csv: the classes' normality statistics after each transform."""
        transforms = [AS_GIVEN, *self.config.maps] if self._gaussianity else ()
        wanted = list(product(self.config.datasets, transforms))
        return self._summed_up(self._gaussianity, GAUSSIANITY_COLUMNS, wanted, KEYS)

    def of_fits(self, summary: Summary) -> pd.DataFrame:
        """The fit statistics of the transforms that have this summary table."""
        names = [
            name for name in self.config.transforms if self.config.spec(name).summary is summary
        ]
        rows = [fit for fit in self._fits if "skipped" not in fit]
        wanted = list(product(self.config.datasets, names))
        return self._summed_up(rows, summary.columns, wanted, KEYS)

    def of_classifiers(self, summary: Summary) -> pd.DataFrame:
        """The statistics of the classifiers that have this summary table."""
        pairs = [p for p in self.pairs() if self.config.classifier(p.classifier).summary is summary]
        wanted = [(name, *pair) for name in self.config.datasets for pair in pairs if self._scores]
        rows = [row for key in wanted for row in self.scores_of(*key)]
        return self._summed_up(rows, summary.columns, wanted, [*KEYS, "classifier"])

    @cached_property
    def class_counts(self) -> pd.DataFrame:
        """classes.csv: the training and test rows of each class, in the first split."""
        file = self.results.files("elastic-gaussianize")[0]
        rows = []
        for name, facts in self.facts.items():
            group = f"datasets/{self.numbers[name]}"
            labels = file.read(f"{group}/labels")
            is_train = file.read(f"{group}/trains")
            count = len(facts["classes"])
            sides = (np.bincount(labels[side], minlength=count) for side in (is_train, ~is_train))
            rows += [[name, *line] for line in zip(facts["classes"], *sides, strict=True)]
        return pd.DataFrame(rows, columns=["dataset", "class", "train", "test"])

    def counts_of(self, dataset: str) -> pd.DataFrame:
        """The training and test row counts of each class of one data set."""
        return self.class_counts[self.class_counts["dataset"] == dataset]

    def is_unbalanced(self, dataset: str) -> bool:
        """Whether a data set's classes are so unbalanced that the error can hide a rare class."""
        totals = self.counts_of(dataset)[["train", "test"]].sum(axis=1)
        return bool(totals.max() >= UNBALANCED * totals.min())

    def majority_error(self, dataset: str) -> float:
        """The test error in % of always predicting the majority class, in the first split."""
        counts = self.counts_of(dataset)
        return 100 * (1 - counts["test"].iloc[counts["train"].argmax()] / counts["test"].sum())

    def confusion(self, dataset: str, transform: str, classifier: str) -> Array | None:
        """The confusion matrix (true, predicted), summed over the splits, or None if not stored."""
        total: Counter[tuple[str, str]] = Counter()
        for split, row in self._scores.get((dataset, transform, classifier), {}).items():
            # Which rare classes are left out can differ between splits.
            names = self._indexes[split]["datasets"][self.numbers[dataset]]["classes"]
            pairs = product(names, names)
            total.update(dict(zip(pairs, np.ravel(row.get("confusion", [])), strict=False)))
        classes = self.facts[dataset]["classes"]
        return np.array([[total[a, b] for b in classes] for a in classes]) if total else None

    def _summed_up(
        self, rows: list[dict], columns: list[str], wanted: list[tuple], keys: list[str]
    ) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=keys + columns).astype(dict.fromkeys(columns, float))
        frame = pd.DataFrame(wanted, columns=keys).merge(over_splits(frame, keys), "left", keys)
        reasons = [self.skipped[d].get(t, "") for d, t in frame[KEYS].itertuples(index=False)]
        return frame.assign(splits=frame["splits"].fillna(0).astype(int), skipped=reasons)
