"""What the reports on patches and on the density of a table have in common."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import ModelsConfig
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.lp.spec import REFERENCE_MODEL
from gauss_cli.methods.registry import from_tree
from gauss_cli.methods.spec import summaries
from gauss_cli.report.content import (
    Exhibit,
    Line,
    Section,
    in_words,
    number,
    tabulated,
    with_interval,
    without_empty_columns,
)
from gauss_cli.report.published import published
from gauss_cli.report.results import Results
from gauss_cli.report.summary import Evidence, Paired, over_splits
from gauss_cli.storage import store, trees

MODEL = {"Model": "model"}
# Two models are equivalent if the interval of their difference in ALL is within this.
LEVEL_BITS = 0.01
NOT_SCORED = "The models were fitted to all the data, for `gauss apply`. Nothing was scored."


class DensityReport:
    """The base of both density reports. `scores` holds each split's losses by model.

    `facts` describes the first split's rows.
    """

    def __init__(self, results: Results, config: ModelsConfig) -> None:
        self.results = results
        self.config = config
        self.models = config.in_report_order(config.models)
        self.is_scored = config.holdout != "none"
        self.facts = results.files("extract-patches")[0].read("about")
        self.scores = [file.read("scores") for file in results.files("fit-lp")]
        self._bases = [file.read(f"bases/{Basis.SYM}") for file in results.files("whiten")]
        self.paper = published(config.compare_to)
        self.source = [f"Data: {self.facts['data']}", results.extent]

    @property
    def overlap(self) -> float:
        """The test/train size ratio for Nadeau & Bengio's correction.

        NaN if the splits are identical.
        """
        return (
            np.nan if self.config.splits_are_identical else self.facts["test"] / self.facts["train"]
        )

    def nats(self, name: str) -> Array:
        """A model's mean test log density in each split: n · (log_scale − ALL · ln 2)."""
        losses = np.array([split_scores[name].get("test", np.nan) for split_scores in self.scores])
        log_scales = np.array([basis["log_scale"] for basis in self._bases])
        sizes = np.array([len(basis["matrix"]) for basis in self._bases])
        return sizes * (log_scales - np.log(2) * losses)

    def losses(self, names: list[str]) -> pd.DataFrame:
        """The table all.csv: the named models' losses, averaged over the splits."""
        rows = []
        for split, scores in enumerate(self.scores):
            test = {name: model_scores.get("test", np.nan) for name, model_scores in scores.items()}
            for name in names:
                saving = test[name] - test["PIX"]
                percent = 100 * saving / (test.get(REFERENCE_MODEL, np.nan) - test["PIX"]) + 0.0
                # With DC removed, the pixels' own entropy is of another space than the models'.
                nats = np.nan if name == "PIX" else self.nats(name)[split]
                model_scores = scores[name]
                rows.append(
                    [
                        name,
                        model_scores["p"],
                        test[name],
                        saving,
                        percent,
                        model_scores["train"],
                        nats,
                    ]
                )
        columns = ["model", "p", "all", "diff_pix", "percent", "train_all", "nats"]
        frame = over_splits(pd.DataFrame(rows, columns=columns), ["model"])
        return frame[[*frame.columns.drop(["nats", "nats_sd"]), "nats", "nats_sd"]]

    def difference(self, model: str, baseline: str) -> Paired:
        """The paired difference between two models' test losses, in bits per component."""
        return self.evidence(model).minus(self.evidence(baseline))

    def evidence(self, model: str) -> Evidence:
        """A model's test loss by split, in bits per component and in the rows' own units."""
        losses = [
            self.in_own_units(split_scores[model]["test"], i)
            for i, split_scores in enumerate(self.scores)
        ]
        values = pd.Series(losses, list(self.results.splits))
        return Evidence(values, self.overlap, self.facts.get("groups"))

    def in_own_units(self, loss: float, split_place: int) -> float:
        """Convert a split's loss (ALL) from its whitened scale to the rows' own units."""
        return loss - self._bases[split_place]["log_scale"] / np.log(2)

    def all_evidence(self) -> dict[tuple[str, ...], Evidence]:
        """Every model's test losses, for a comparison with another run."""
        if not self.is_scored:
            return {}
        files = self.results.files("extract-patches")
        dimensions = len(self._bases[0]["matrix"])
        tested = {
            file.header.split: trees.digest(
                [store.read_evenly_spaced(file.path, "test", 100), dimensions]
            )
            for file in files
        }
        return {(name,): replace(self.evidence(name), tested=tested) for name in self.models}

    def contrasts(self) -> pd.DataFrame:
        """The table significance.csv: a paired test of each model against its baselines."""
        rows = []
        for model in self.models if self.is_scored else ():
            for baseline in self.config.spec(model).compared_with:
                if baseline in self.models:
                    test = self.difference(model, baseline)
                    rows.append([model, baseline, test.mean, test.margin, test.t, test.p_value])
        columns = ["model", "baseline", "difference", "difference_ci95", "t", "p_value"]
        return pd.DataFrame(rows, columns=columns)

    def common_sections(self) -> Iterator[Section]:
        """The shared sections: paired differences, and each model's fit statistics."""
        tests = self.contrasts()
        if len(tests):
            yield Section("significance", tests, [self._contrast_table(tests)])
        for summary in summaries(self.config.entries()):
            names = [name for name in self.models if self.config.spec(name).summary is summary]
            rows = [split[name] | {"model": name} for split in self.scores for name in names]
            frame = over_splits(pd.DataFrame(rows, columns=["model", *summary.columns]), ["model"])
            table = tabulated(summary.title, self.source, [], frame, MODEL, summary.shown)
            yield Section(summary.name, frame, [table])

    def source_with_sizes(self, unit: str, origin: str = "") -> list[str]:
        """The caption's clauses with the sample sizes.

        `origin` says where the test rows come from.
        """
        facts = self.facts
        (data, extent) = self.source
        tests = f"{facts['test']:,} test rows{origin}" if self.is_scored else "none held out"
        sizes = f"{facts['train']:,} training rows of {facts['dimensions']} {unit}, and {tests}"
        return [data, f"{extent}. {sizes}"]

    def ranking(self) -> list[str]:
        """The model names, from the lowest test loss to the highest."""
        return sorted(self.models, key=lambda name: -self.nats(name).mean())

    def verdict(self, figure: str) -> str:
        """A sentence that names the best model and its result, which is given as text."""
        best, *others = self.ranking()
        start = "On unseen images," if self.facts.get("held_out") else f"On {self.facts['data']},"
        tests = [self.difference(best, n) for n in others]
        if not others:
            return f"{start} {best} reaches {figure}."
        if not np.isfinite(tests[0].margin):
            return f"{start} {best} has the lowest loss, at {figure}. One split gives no interval."
        unclear = {name: t for name, t in zip(others, tests, strict=True) if not t.is_significant}
        if not unclear:
            return f"{start} the best model is {best}, at {figure}."
        clauses = [in_doubt(test, name) for name, test in unclear.items()]
        return f"{start} {best} has the lowest loss, at {figure}. It is {in_words(clauses)}."

    def warnings(self) -> list[str]:
        """The report's warnings about the validity of its figures."""
        if self.config.splits_are_identical and len(self.results.splits) > 1:
            return ["Every split has the same rows, so the sds understate the uncertainty."]
        return []

    def first_models(self) -> dict[str, Any]:
        """The fitted models of the first split, except custom ones, which are not stored."""
        stored = self.results.files("fit-lp")[0].read("models")
        return {name: from_tree(stored[name]) for name in self.models if name in stored}

    def real_rows(self, count: int) -> Array:
        """Some of the first split's test rows, or else of its training rows."""
        path = self.results.files("extract-patches")[0].path
        return store.read_evenly_spaced(path, "test" if self.is_scored else "train", count)

    def _contrast_table(self, tests: pd.DataFrame) -> Exhibit:
        rows = []
        for line in tests.itertuples():
            is_the_papers = [line.model, line.baseline] == self.paper["tested_pair"]
            cells = [
                f"{line.model} − {line.baseline}",
                with_interval(line.difference, line.difference_ci95, 4),
                number(line.t, 1),
                f"{line.p_value:.1e}" if np.isfinite(line.p_value) else "",
                f"{self.paper['p_value']:.1e}" if is_the_papers else "",
            ]
            rows.append(Line(cells))
        notes = ["Two-sided t-tests, paired over splits; ± is the 95% interval."]
        images = self.evidence(self.models[0]).weights
        if tests["t"].isna().all():
            notes = ["One split gives no interval."]
        elif images is not None:
            notes = [f"Two-sided t-tests, paired over {len(images)} images; ± is the 95% interval."]
        elif self.overlap > 0:
            notes.append("It allows for the overlap between splits (Nadeau & Bengio's correction).")
        else:
            notes.append("It reflects the variation between splits of this data only.")
        header = ["Models", "Difference in ALL", "t", "p-value", "Paper: p-value"]
        return without_empty_columns(
            Exhibit("Paired differences", self.source, notes, header, rows)
        )


def samples_of(models: dict[str, Any], count: int) -> dict[str, Array]:
    """Samples from each model, always drawn with the same seed."""
    return {name: model.sample(count, np.random.default_rng(0)) for name, model in models.items()}


def in_doubt(test: Paired, rival: str) -> str:
    """A phrase for a difference in loss that is not significant: equivalent or inconclusive."""
    if test.is_within(LEVEL_BITS):
        return f"equivalent to {rival}"
    return f"inconclusive against {rival} ({test.interval(3)} bits per component)"
