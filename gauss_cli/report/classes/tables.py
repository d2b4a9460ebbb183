"""The tables of a classification experiment."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import ClassificationConfig
from gauss_cli.core.errors import listing
from gauss_cli.methods.grids.spec import SUMMARY as GRIDS
from gauss_cli.methods.registry import AS_GIVEN
from gauss_cli.methods.spec import Statistic, summaries
from gauss_cli.report.classes.findings import findings
from gauss_cli.report.classes.frames import KEYS, ClassFrames, Pipeline
from gauss_cli.report.content import (
    Content,
    Exhibit,
    Line,
    Picture,
    Section,
    in_words,
    number,
    tabulated,
    with_interval,
    with_sd,
    without_empty_columns,
)
from gauss_cli.report.published import published
from gauss_cli.report.results import Results
from gauss_cli.report.summary import Evidence

LABELS = {"Data set": "dataset", "Transform": "transform", "Classifier": "classifier"}
MEASURES = [
    Statistic("balanced_error", "Balanced error, %", 2, with_sd=True),
    Statistic("log_loss", "Log-loss, nats", 3, with_sd=True),
    Statistic("auc", "AUC", 3, with_sd=True),
]
GAUSSIANITY = [
    Statistic("henze_zirkler", "Henze–Zirkler", 2, with_sd=True),
    Statistic("mardia_skew", "Mardia skewness", 2, with_sd=True),
    Statistic("mardia_kurtosis", "Mardia kurtosis", 2, with_sd=True),
]
CALIBRATED = ("linear", "nonlinear")


class ClassReport:
    """The report of a classification experiment, beside any published figures."""

    def __init__(self, results: Results, config: ClassificationConfig) -> None:
        self.frames = ClassFrames(results, config)
        self.config = config
        self.results = results
        self.paper = published(config.compare_to)
        names = listing((facts["data"] for facts in self.frames.facts.values()), max_items=4)
        self.source = [f"Data: {names}", results.extent]

    def content(self) -> Content:
        """The report's findings, tables and warnings, without its figures."""
        errors = self.frames.errors
        grids = self._grids()
        scored = list(self.config.datasets) if len(errors) else []
        sections = [self._summary()] if len(scored) > 1 else []
        sections.append(Section("errors", errors, list(map(self._error_table, scored))))
        if scored and errors["balanced_error"].notna().any():
            sections.append(self._measures())
        sections += [self._classes(), grids, self._gaussianity(), *self._summaries()]
        sentences = findings(self.frames, grids.frame)
        return Content("Class-wise Gaussianization", sentences, sections, self._warnings())

    def figures(self) -> Iterator[Picture]:
        """The report's figures: one across all data sets, and then several for each."""
        from gauss_cli.report.classes.figures import class_figures  # Slow to import.

        return class_figures(self.frames)

    def all_evidence(self) -> dict[tuple[str, ...], Evidence]:
        """The test error of each classifier after each transform, on each data set."""
        keys = ((name, *pair) for name in self.config.datasets for pair in self.frames.pairs())
        return {
            key: self.frames.evidence(*key, "error") for key in keys if self.frames.scores_of(*key)
        }

    def _summaries(self) -> Iterator[Section]:
        for summary in summaries(self.config.entries()):
            frame = self.frames.of_fits(summary)
            frame = frame if len(frame) else self.frames.of_classifiers(summary)
            if summary is not GRIDS and len(frame):
                # A transform is named only where it isn't the table's one subject.
                is_shared = "classifier" in frame or frame["transform"].nunique() > 1
                labels = _labels(frame if is_shared else ["dataset"])
                table = tabulated(summary.title, self.source, [], frame, labels, summary.shown)
                yield Section(summary.name, frame, [table])

    def _grids(self) -> Section:
        """The table of grid sizes, as in the second paper.

        Its file is written even with no grid.
        """
        frame = self.frames.of_fits(GRIDS)
        (nodes, *others) = GRIDS.shown
        theirs = [self._theirs("nodes", d).get(t, np.nan) for d, t in frame[KEYS].to_numpy()]
        shown = [nodes, Statistic("theirs", "Paper: nodes", 0), *others]
        table = tabulated(
            GRIDS.title, self.source, [], frame.assign(theirs=theirs), _labels(KEYS), shown
        )
        return Section(GRIDS.name, frame, [table] if len(frame) else [])

    def _gaussianity(self) -> Section:
        frame = self.frames.gaussianity
        title = "How Gaussian the classes are"
        notes = [
            "Means over the classes' test rows, for the numeric features. For Gaussian classes "
            "Henze–Zirkler stays below about 1, but it says nothing from about 13 features on. "
            "Mardia's statistics are divided by their Gaussian expectations, so 1 is ideal. A "
            "class needs more test rows than features to be measured."
        ]
        table = tabulated(title, self.source, notes, frame, _labels(KEYS), GAUSSIANITY)
        return Section("gaussianity", frame, [table] if len(frame) else [])

    def _theirs(self, part: str, dataset: str) -> dict[str, Any]:
        """The paper's figures for a data set, looked up by its built-in name."""
        settings = self.config.datasets[dataset]
        return {} if settings.rows else self.paper[part].get(settings.builtin, {})

    def _headlines(self) -> pd.DataFrame:
        wanted = pd.DataFrame(self.frames.headline_pairs(), columns=["transform", "classifier"])
        keys = pd.DataFrame({"dataset": list(self.config.datasets)}).merge(wanted, "cross")
        return keys.merge(self.frames.errors, "left", [*KEYS, "classifier"])

    def _summary(self) -> Section:
        lines = self._headlines()
        pairs = self.frames.headline_pairs()
        errors, losses = (
            lines[key].to_numpy().reshape(-1, len(pairs)) for key in ("error", "log_loss")
        )
        rows = [
            Line([name, *(number(error, 2) for error in dataset_errors)])
            for name, dataset_errors in zip(self.config.datasets, errors, strict=True)
        ]
        rows.append(Line(["Mean", *(number(mean, 2) for mean in errors.mean(axis=0))], opens=True))
        rows.append(Line(["Mean log-loss", *(number(mean, 3) for mean in losses.mean(axis=0))]))
        notes = (
            "A classifier without a transform sees the original data. A mean is left empty where "
            "a data set was skipped. The tables below have the sds and the intervals."
        )
        header = ["Data set", *(pair.title for pair in pairs)]
        table = Exhibit("Test error in % on all data sets", self.source, [notes], header, rows)
        frame = lines[[*KEYS, "classifier", "error", "log_loss"]]
        return Section("summary", frame, [without_empty_columns(table)], leads=True)

    def _error_table(self, dataset: str) -> Exhibit:
        errors = self.frames.errors
        theirs = self._theirs("errors", dataset)
        classifiers = self.config.classifiers_after(AS_GIVEN)
        rows = []
        for transform in dict.fromkeys(pair.transform for pair in self.frames.pairs()):
            transform_errors = errors[
                (errors["dataset"] == dataset) & (errors["transform"] == transform)
            ]
            splits = transform_errors["splits"].iloc[0]
            if not splits:
                rows.append(Line([f"{transform}: skipped", *[""] * (len(classifiers) + 1)]))
                continue
            lines = list(transform_errors.set_index("classifier").reindex(classifiers).itertuples())
            is_whole = splits == len(self.results.splits)
            label = transform if is_whole else f"{transform} ({splits} splits)"
            cells = [with_sd(line.error, line.error_sd, 2) for line in lines]
            rows.append(Line([label, *cells, number(transform_errors["support_vectors"].max(), 1)]))
            if transform in self.config.maps:
                changes = [with_interval(line.change, line.change_ci95, 2) for line in lines]
                is_reduced = (
                    "reduced" in self.frames.scores_of(dataset, transform, classifiers[0])[0]
                )
                label = "change from the reduced rows" if is_reduced else "change from O"
                rows.append(Line([label, *changes, ""], minor=True))
            if figures := theirs.get(transform):
                cells = [number(figures.get(name, np.nan), 2) for name in classifiers]
                vectors = str(figures["support_vectors"]) if "SVM" in classifiers else ""
                rows.append(Line(["paper", *cells, vectors], minor=True))
        header = [
            "Transform",
            *(self.config.classifier(name).title or name for name in classifiers),
            "SVs",
        ]
        facts = self.frames.facts[dataset]
        sizes = f"{facts['train']:,} training and {facts['test']:,} test rows"
        source = [
            f"Data: {facts['data']}",
            f"{sizes}, {facts['features']} features",
            self.results.extent,
        ]
        title = f"Test error in % on {dataset}"
        notes = self._error_notes(dataset, bool(theirs))
        return without_empty_columns(Exhibit(title, source, notes, header, rows, subject=dataset))

    def _error_notes(self, dataset: str, compared: bool) -> list[str]:
        overlap = self.frames.overlap(dataset)
        parts = []
        if groups := self.frames.facts[dataset].get("groups"):
            parts.append(f"None of the {groups:,} groups is on both sides of a split.")
        if len(self.results.splits) > 1 and np.isfinite(overlap):
            sentence = "Brackets hold the sd over splits, and ± the paired change's 95% interval"
            if overlap:
                sentence += ", with Nadeau & Bengio's correction for overlapping splits"
            parts.append(f"{sentence}.")
        if "SVM" in self.config.classifiers:
            parts.append("SVs: the SVM's support vectors.")
        if compared:
            parts.append("Paper: Condurache & Mertins (2013), on one split of their own data.")
        skipped = self.frames.skipped[dataset]
        for why in dict.fromkeys(skipped.values()):
            parts.append(f"Skipped {in_words([t for t in skipped if skipped[t] == why])}: {why}")
        return parts

    def _measures(self) -> Section:
        lines = self._headlines().dropna(subset="error")
        titles = [Pipeline(*both).title for both in lines[["transform", "classifier"]].to_numpy()]
        notes = (
            "Balanced error is the mean of the classes' errors. AUC is the mean for one class "
            "against the rest. errors.csv has these for every classifier."
        )
        shown = lines.assign(classifier=titles)
        labels = _labels(["dataset", "classifier"])
        table = tabulated("Further measures", self.source, [notes], shown, labels, MEASURES)
        return Section("measures", lines[[*LABELS.values(), *(m.key for m in MEASURES)]], [table])

    def _classes(self) -> Section:
        rows = []
        for name in self.config.datasets:
            counts = self.frames.counts_of(name)
            sizes = zip(counts["class"], counts["train"] + counts["test"], strict=True)
            by_size = sorted(sizes, key=lambda size: -size[1])
            texts = [f"{label}: {count:,}" for label, count in by_size]
            if len(texts) > 6:
                texts = [*texts[:3], f"{len(texts) - 5} more", *texts[-2:]]
            error = self.frames.majority_error(name) if counts["test"].any() else np.nan
            rows.append(Line([name, ", ".join(texts), number(error, 2)]))
        notes = (
            "The majority baseline always predicts the most frequent class. It is that of the "
            "first split."
        )
        header = ["Data set", "Rows per class", "Majority baseline error, %"]
        table = Exhibit("The classes", self.source, [notes], header, rows, labels=2)
        return Section("classes", self.frames.class_counts, [without_empty_columns(table)])

    def _warnings(self) -> list[str]:
        datasets = self.config.datasets
        warnings = []
        if any(dataset.builtin in CALIBRATED for dataset in datasets.values()):
            warnings.append(
                "Stand-in data: Condurache & Mertins don't give their synthetic sets or constants. "
                "`linear`, `nonlinear`, α and the grid's span were calibrated toward their tables, "
                "so agreement there is no independent confirmation."
            )
        warnings += [
            f"{name} has one fixed split, so its changes have no interval and may be noise."
            for name in datasets
            if np.isnan(self.frames.overlap(name)) and self.config.holdout != "none"
        ]
        return warnings


def _labels(keys: Container[str]) -> dict[str, str]:
    return {header: key for header, key in LABELS.items() if key in keys}
