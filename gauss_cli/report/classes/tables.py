"""The tables of a classification experiment."""

from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.errors import listing
from gauss_cli.report.classes import fit_tables
from gauss_cli.report.classes.findings import findings
from gauss_cli.report.classes.frames import GRID_COLUMNS, KEYS, ClassFrames, pair_title
from gauss_cli.report.content import (
    Content,
    Exhibit,
    Line,
    Section,
    in_words,
    number,
    with_interval,
    with_sd,
    without_empty_columns,
)
from gauss_cli.report.published import published

CLASSIFIER_TITLES = {"L": "L (LDA)", "nL": "nL (QDA)"}
CALIBRATED = ("linear", "nonlinear")


class ClassTables:
    """Lays out the frames for reading, beside any published figures."""

    def __init__(self, frames: ClassFrames) -> None:
        self.frames, self.config, self.results = frames, frames.config, frames.results
        self.paper = published(self.config.compare_to)
        names = listing((facts["data"] for facts in frames.facts.values()), most=4)
        self.source = f"Data: {names}; {self.results.extent}."

    def content(self) -> Content:
        """All but the figures."""
        frames, source = self.frames, self.source
        errors, grids = frames.errors, frames.fits(GRID_COLUMNS, "elastic")
        scored = list(self.config.datasets) if len(errors) else []
        their_nodes = {name: self._theirs("nodes", name) for name in self.config.datasets}
        sections = [self._summary()] if len(scored) > 1 else []
        sections.append(Section("errors", errors, list(map(self._error_table, scored))))
        if scored and errors["balanced_error"].notna().any():
            sections.append(self._measures())
        sections += [
            self._classes(),
            fit_tables.grids(grids, their_nodes, source),
            fit_tables.gaussianity(frames.gaussianity, source),
        ]
        if len(flows := frames.fits(["layers", "seconds"], "flow")):
            sections.append(fit_tables.sizes("flow", flows, source))
        if len(couplings := frames.fits(["layers", "seconds"], "coupling")):
            sections.append(fit_tables.sizes("coupling", couplings, source))
        title = "Class-wise Gaussianization"
        return Content(title, findings(frames, grids), sections, self._warnings())

    def _theirs(self, part: str, dataset: str) -> dict[str, Any]:
        """The paper's figures go by the built-in set, whatever name the config gives it."""
        settings = self.config.datasets[dataset]
        return {} if settings.rows else self.paper[part].get(settings.builtin, {})

    def _headlines(self) -> pd.DataFrame:
        wanted = pd.DataFrame(self.frames.headline_pairs(), columns=["transform", "classifier"])
        keys = pd.DataFrame({"dataset": list(self.config.datasets)}).merge(wanted, "cross")
        return keys.merge(self.frames.errors, "left", [*KEYS, "classifier"])

    def _summary(self) -> Section:
        lines, pairs = self._headlines(), self.frames.headline_pairs()
        errors, losses = (
            lines[key].to_numpy().reshape(-1, len(pairs)) for key in ("error", "log_loss")
        )
        rows = [
            Line([name, *(number(error, 2) for error in own)])
            for name, own in zip(self.config.datasets, errors, strict=True)
        ]
        rows.append(Line(["Mean", *(number(mean, 2) for mean in errors.mean(axis=0))], opens=True))
        rows.append(Line(["Mean log-loss", *(number(mean, 3) for mean in losses.mean(axis=0))]))
        notes = (
            "A classifier alone sees the data as given. A mean is left empty where a data set was "
            "skipped. The tables below have the sds and the intervals."
        )
        header = ["Data set", *(pair_title(*pair) for pair in pairs)]
        table = Exhibit("Test error in % on all data sets", self.source, notes, header, rows)
        frame = lines[[*KEYS, "classifier", "error", "log_loss"]]
        return Section("summary", frame, [without_empty_columns(table)], leads=True)

    def _error_table(self, dataset: str) -> Exhibit:
        errors, theirs = self.frames.errors, self._theirs("errors", dataset)
        classifiers, rows = self.config.classifiers_after("O"), []
        for transform in dict.fromkeys(pair[0] for pair in self.frames.pairs()):
            own = errors[(errors["dataset"] == dataset) & (errors["transform"] == transform)]
            if not (splits := own["splits"].iloc[0]):
                rows.append(Line([f"{transform}: skipped", *[""] * (len(classifiers) + 1)]))
                continue
            lines = list(own.set_index("classifier").reindex(classifiers).itertuples())
            is_whole = splits == len(self.results.splits)
            label = transform if is_whole else f"{transform} ({splits} splits)"
            cells = [with_sd(line.error, line.error_sd, 2) for line in lines]
            rows.append(Line([label, *cells, number(own["support_vectors"].max(), 1)]))
            if transform != "O":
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
        header = ["Transform", *(CLASSIFIER_TITLES.get(name, name) for name in classifiers), "SVs"]
        facts = self.frames.facts[dataset]
        source = (
            f"Data: {facts['data']}; {facts['train']:,} training and {facts['test']:,} test rows, "
            f"{facts['features']} features; {self.results.extent}."
        )
        title, notes = f"Test error in % on {dataset}", self._error_notes(dataset, bool(theirs))
        return without_empty_columns(Exhibit(title, source, notes, header, rows, subject=dataset))

    def _error_notes(self, dataset: str, compared: bool) -> str:
        overlap, parts = self.frames.overlap(dataset), []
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
        return " ".join(parts)

    def _measures(self) -> Section:
        lines = self._headlines().dropna(subset="error")
        rows = [
            Line(
                [
                    line.dataset,
                    pair_title(line.transform, line.classifier),
                    with_sd(line.balanced_error, line.balanced_error_sd, 2),
                    with_sd(line.log_loss, line.log_loss_sd, 3),
                    with_sd(line.auc, line.auc_sd, 3),
                ]
            )
            for line in lines.itertuples()
        ]
        notes = (
            "Balanced error is the mean of the classes' errors. AUC is the mean for one class "
            "against the rest. errors.csv has these for every classifier."
        )
        header = ["Data set", "Classifier", "Balanced error, %", "Log-loss, nats", "AUC"]
        table = Exhibit("Further measures", self.source, notes, header, rows, labels=2)
        frame = lines[[*KEYS, "classifier", "balanced_error", "log_loss", "auc"]]
        return Section("measures", frame, [without_empty_columns(table)])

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
            "The majority baseline always names the commonest class. It is that of the first split."
        )
        header = ["Data set", "Rows of each class", "Majority's error, %"]
        table = Exhibit("The classes", self.source, notes, header, rows, labels=2)
        return Section("classes", self.frames.class_counts, [without_empty_columns(table)])

    def _warnings(self) -> list[str]:
        datasets, warnings = self.config.datasets, []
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
