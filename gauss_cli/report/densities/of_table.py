"""The report on the density of a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import DensityConfig
from gauss_cli.core.models.protocols import Conditional
from gauss_cli.core.numerics import Array
from gauss_cli.methods.spec import Statistic
from gauss_cli.report.content import Content, Picture, Section, tabulated
from gauss_cli.report.densities.shared import MODEL, NOT_SCORED, DensityReport, samples_of
from gauss_cli.report.drawing import colour_of, panels, picture, short
from gauss_cli.report.summary import over_splits
from gauss_cli.tables.schema import Schema

SHOWN_ROWS = 600
LOSSES = [
    Statistic("nats", "Nats", 3, with_sd=True),
    Statistic("all", "ALL", 4, with_sd=True),
    Statistic("train_all", "Training ALL", 4),
]
INFORMATION = [
    Statistic("entropy", "Entropy", 2, with_sd=True),
    Statistic("total_correlation", "Total correlation", 2, with_sd=True),
]
SHARED = ["total_correlation", "total_correlation_sd"]


class TableReport(DensityReport):
    """The report on a table's density: which model fits best, and the total correlation."""

    config: DensityConfig

    @property
    def overlap(self) -> float:
        """The test/train ratio for Nadeau & Bengio's correction, or 0 for synthetic data."""
        return 0.0 if self.config.table.is_synthetic else super().overlap

    def content(self) -> Content:
        """The report's findings, tables and warnings, without its figures."""
        sections = [self._losses()]
        sentences = [NOT_SCORED]
        warnings = self.warnings()
        if self.is_scored:
            sections.append(self._information())
            sentences = self._findings(sections[-1].frame)
        if tied := self.facts["tied"]:
            warnings.append(
                f"{tied} features repeat values, which would inflate a likelihood. They were "
                "dequantized for all models, with uniform noise as wide as the median spacing of "
                "their values."
            )
        sections += self.common_sections()
        return Content("Densities of a table", sentences, sections, warnings)

    def figures(self) -> Iterator[Picture]:
        """The report's figure: each model's samples beside real rows, in the first split."""
        fit = self.results.files("fit-lp")[0]
        real = self.real_rows(SHOWN_ROWS)
        yield _sampled_rows(real, self.first_models(), fit.read("source"), fit.header.split)

    def _losses(self) -> Section:
        frame = self.losses(self.models)
        title = "How well each model fits the rows"
        notes = [
            "Means, with the sd over splits in brackets. Nats are the log density of a test row in "
            "the table's own units: higher is better. ALL is the loss in bits per feature, on the "
            "scale where a Gaussian has 2.047: lower is better."
        ]
        source = self.source_with_sizes("features")
        return Section("all", frame, [tabulated(title, source, notes, frame, MODEL, LOSSES)])

    def _information(self) -> Section:
        """The table of the entropy H = −nats / ln 2, and the total correlation Σ H(feature) − H."""
        rows = [
            [name, -nats / np.log(2), (nats - of_features) / np.log(2)]
            for name in self.models
            for nats, of_features in zip(self.nats(name), self.nats("PIX"), strict=True)
        ]
        columns = ["model", "entropy", "total_correlation"]
        frame = over_splits(pd.DataFrame(rows, columns=columns), ["model"])
        is_found = frame["total_correlation"] > 0
        shown = frame.assign(**{key: frame[key].where(is_found) for key in SHARED})
        frame = shown.assign(total_correlation=frame["total_correlation"].clip(lower=0))
        notes = [
            "Each model's test loss is an upper bound on the entropy. The total correlation is "
            "the sum of the features' marginal entropies minus that bound, so read it from the "
            "row with the lowest entropy. It is empty for a model that is no better than "
            "independent features."
        ]
        table = tabulated(
            "Information in bits per row", self.source, notes, shown, MODEL, INFORMATION
        )
        return Section("information", frame, [table])

    def _findings(self, information: pd.DataFrame) -> list[str]:
        name = self.ranking()[0]
        best = information.set_index("model").loc[name]
        sentences = [
            self.verdict(f"{self.nats(name).mean():.3f} nats per row"),
            f"By {name}, the entropy is at most {best['entropy']:.2f} bits per row.",
        ]
        total = best["total_correlation"]
        if total > 0:
            sentences.append(
                "The total correlation, which is the information that the features share, is at "
                f"least about {total:.2f} bits per row."
            )
        elif total == 0:
            sentences.append(
                "No model is better than independent features, so none shows a total correlation."
            )
        return sentences


def _sampled_rows(real: Array, models: dict[str, Any], source: dict, split: int) -> Picture:
    schema = Schema.from_tree(source["schema"])
    names = np.array(schema.encoded_names)[source["kept"]]
    numeric = np.flatnonzero(~schema.is_indicator[source["kept"]])
    pair = _most_dependent(real, numeric if len(numeric) > 1 else np.arange(len(names)))
    versions = {"Real rows": real} | samples_of(models, len(real))
    for name in (name for name in models if isinstance(models[name], Conditional)):
        versions[name] = schema.encode_cells(versions[name])[:, source["kept"]]
    figure, axes = panels(len(versions), 4, (2.7, 2.7))
    for panel, (name, rows) in zip(axes, versions.items(), strict=True):
        colour = colour_of(name) if name in models else "black"
        if len(pair) == 1:
            panel.hist(rows[:, pair[0]], np.histogram_bin_edges(real[:, pair[0]], 30), color=colour)
        else:
            panel.plot(*rows[:, pair].T, ".", color=colour, markersize=3, alpha=0.5)
            panel.set(xlim=axes[0].get_xlim(), ylim=axes[0].get_ylim())
        labels = [*(short(names[j]) for j in pair), "Rows"]
        panel.set(title=name, xlabel=labels[0], ylabel=labels[1])
    caption = (
        f"Rows of split {split}, and as many from each model, along the two features whose ranks "
        "correlate most. Samples outside the real rows' range are not shown."
    )
    return picture("samples", "Samples beside real rows", caption, figure)


def _most_dependent(rows: Array, candidates: Array) -> Array:
    if len(candidates) < 2:
        return candidates
    strengths = np.abs(np.corrcoef(rows[:, candidates].argsort(axis=0).argsort(axis=0).T))
    best = np.unravel_index(np.triu(strengths + 1, 1).argmax(), strengths.shape)
    return candidates[list(best)]
