"""The tables of a classification experiment."""

from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.config.schema import ClassificationConfig
from gauss_cli.report.class_findings import findings
from gauss_cli.report.class_frames import ClassFrames
from gauss_cli.report.content import (
    Content,
    Row,
    Section,
    Table,
    in_words,
    number,
    with_interval,
    with_sd,
    without_empty_columns,
)
from gauss_cli.report.published import published
from gauss_cli.report.results import Results

CLASSIFIER_TITLES = {"L": "L (LDA)", "nL": "nL (QDA)"}
CALIBRATED = ("linear", "nonlinear")


class ClassTables:
    def __init__(self, results: Results, config: ClassificationConfig) -> None:
        self.results, self.config = results, config
        self.paper = published(config.compare_to)
        self.frames = ClassFrames(results, config)
        names = ", ".join(facts["data"] for facts in self.frames.facts.values())
        self.source = f"Data: {names}; {results.extent}."

    def content(self) -> Content:
        errors, gaussianity = self.frames.errors(), self.frames.gaussianity()
        grids, flows = self.frames.grids(), self.frames.flows()
        tables = [self._error_table(name, errors) for name in self.config.datasets if len(errors)]
        sections = [
            Section("errors", errors, tables),
            Section("grids", grids, [self._grid_table(grids)] if len(grids) else []),
            Section(
                "gaussianity", gaussianity, [self._gaussianity_table(gaussianity)] if tables else []
            ),
        ]
        if len(flows):
            sections.append(Section("flow", flows, [self._flow_table(flows)]))
        sentences = findings(errors, gaussianity, grids)
        return Content("Class-wise Gaussianization", sentences, sections, self._warnings())

    def _theirs(self, part: str, dataset: str) -> dict[str, Any]:
        """The paper's figures go by the built-in set, whatever name the config gives it."""
        settings = self.config.datasets[dataset]
        return {} if settings.rows else self.paper[part].get(settings.builtin, {})

    def _error_table(self, dataset: str, errors: pd.DataFrame) -> Table:
        classifiers, theirs = self.config.classifiers, self._theirs("errors", dataset)
        rows = []
        for transform in self.config.transforms:
            own = errors[(errors["dataset"] == dataset) & (errors["transform"] == transform)]
            lines = list(own.itertuples())
            if not (splits := lines[0].splits):
                rows.append(Row([f"{transform}: skipped", *[""] * (len(classifiers) + 1)]))
                continue
            label = transform + f" ({splits} splits)" * (splits < len(self.results.splits))
            cells = [with_sd(line.error, line.error_sd, 2) for line in lines]
            rows.append(Row([label, *cells, number(own["support_vectors"].max(), 1)]))
            if transform != "O":
                changes = [with_interval(line.change, line.change_ci95, 2) for line in lines]
                rows.append(Row(["change from O", *changes, ""], minor=True))
            if figures := theirs.get(transform):
                cells = [number(figures[name], 2) for name in classifiers]
                vectors = str(figures["support_vectors"]) * ("SVM" in classifiers)
                rows.append(Row(["paper", *cells, vectors], minor=True))
        header = ["Transform", *(CLASSIFIER_TITLES.get(name, name) for name in classifiers), "SVs"]
        caption = self._error_caption(dataset, bool(theirs))
        return without_empty_columns(Table(f"Test error in % on {dataset}", caption, header, rows))

    def _error_caption(self, dataset: str, compared: bool) -> str:
        facts, overlap = self.frames.facts[dataset], self.frames.overlap(dataset)
        parts = [
            f"Data: {facts['data']}; {facts['train']:,} training and {facts['test']:,} test rows, "
            f"{facts['features']} features; {self.results.extent}."
        ]
        if len(self.results.splits) > 1 and np.isfinite(overlap):
            parts.append(
                "Brackets hold the sd over splits, and ± the paired change's 95% interval"
                + (
                    ", with Nadeau & Bengio's correction for overlapping splits."
                    if overlap
                    else "."
                )
            )
        if "SVM" in self.config.classifiers:
            parts.append("SVs: the SVM's support vectors.")
        if compared:
            parts.append("Paper: Condurache & Mertins (2013), on one split of their own data.")
        skipped = self.frames.skipped[dataset]
        for why in dict.fromkeys(skipped.values()):
            parts.append(f"Skipped {in_words([t for t in skipped if skipped[t] == why])}: {why}")
        return " ".join(parts)

    def _grid_table(self, grids: pd.DataFrame) -> Table:
        rows = []
        for line in grids.itertuples():
            theirs = self._theirs("nodes", line.dataset).get(line.transform, np.nan)
            cells = [
                with_sd(line.nodes, line.nodes_sd, 0) or "skipped",
                number(theirs, 0),
                number(line.cell_size, 2),
                number(line.tau, 1),
                number(line.iterations, 0),
                number(line.finest_iterations, 0),
                number(line.seconds, 2),
            ]
            rows.append(Row([line.dataset, line.transform, *cells]))
        header = ["Data set", "Transform", "Nodes", "Paper: nodes", "c", "τ"]
        header += ["Iterations", "At full grid", "Seconds"]
        caption = (
            f"{self.source} Each node counts once. "
            + "c is the scale-free cell size. " * bool(grids["cell_size"].notna().any())
            + "τ is the most points in a box. " * bool(grids["tau"].notna().any())
            + "Iterations are all of the solver's; those at the full grid leave out coarser levels "
            "and the repair of folds. Seconds are for one fit."
        )
        return without_empty_columns(Table("Grid sizes", caption, header, rows, labels=2))

    def _gaussianity_table(self, gaussianity: pd.DataFrame) -> Table:
        rows = [
            Row(
                [
                    line.dataset,
                    line.transform,
                    with_sd(line.henze_zirkler, line.henze_zirkler_sd, 2)
                    if line.splits
                    else "skipped",
                    with_sd(line.mardia_skew, line.mardia_skew_sd, 2),
                    with_sd(line.mardia_kurtosis, line.mardia_kurtosis_sd, 2),
                ]
            )
            for line in gaussianity.itertuples()
        ]
        header = ["Data set", "Transform", "Henze–Zirkler", "Mardia skewness", "Mardia kurtosis"]
        caption = (
            f"{self.source} Means over the classes' test rows. For Gaussian classes Henze–Zirkler "
            "stays below about 1, but it says nothing from about 13 features on. Mardia's "
            "statistics are divided by their Gaussian expectations, so 1 is ideal. A class needs "
            "more test rows than features to be measured."
        )
        return Table("How Gaussian the classes are", caption, header, rows, labels=2)

    def _flow_table(self, flows: pd.DataFrame) -> Table:
        rows = [
            Row([line.dataset, with_sd(line.layers, line.layers_sd, 1), number(line.seconds, 2)])
            for line in flows.itertuples()
        ]
        caption = f"{self.source} Ridge layers that held-out training rows supported."
        return Table("The flow's size", caption, ["Data set", "Layers", "Seconds"], rows)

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
            for name, dataset in datasets.items()
            if self.config.has_one_split(dataset) and self.config.holdout != "none"
        ]
        return warnings
