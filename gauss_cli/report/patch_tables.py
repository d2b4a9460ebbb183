"""The tables of a patches experiment, and the sentences that sum them up."""

from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pandas as pd

from gauss_cli.config.schema import PatchConfig
from gauss_cli.options import MODELS, PAPER_MODELS
from gauss_cli.report.content import (
    Content,
    Row,
    Section,
    Table,
    number,
    with_interval,
    with_sd,
    without_empty_columns,
)
from gauss_cli.report.published import published
from gauss_cli.report.results import Results
from gauss_cli.report.summary import over_splits, paired

# Each model with the one that it should improve on. The first pair is the paper's test.
CONTRASTS = [
    ("cICA", "cSYM"),
    ("cICA", "ICA"),
    ("cOPT", "cICA"),
    ("cOPT-random", "cICA"),
    ("dnICA", "cICA"),
]
GAIN_COLUMNS = ["kappa", "saturating_kappa", "sigma", "sigma_share"]
HOLDOUTS = {
    "patches": "drawn from the same data",
    "images": "from images that were not trained on",
}


class PatchTables:
    def __init__(self, results: Results, config: PatchConfig) -> None:
        self.results, self.config = results, config
        self.paper = published(config.compare_to)
        self.facts = [file.read("about") for file in results.files("extract-patches")]
        self.source = f"Data: {self.facts[0]['data']}; {results.extent}."
        self.models = sorted(config.models, key=MODELS.index)
        fits = results.files("fit-lp")
        self.scores = [file.read("scores") for file in fits]
        self.gains = [file.read("gains") for file in fits]

    def content(self) -> Content:
        losses, tests, gains = self._losses(), self._contrasts(), self._gains()
        sections = [Section("all", losses, [self._loss_table(losses)])]
        if len(tests):
            sections.append(Section("significance", tests, [self._contrast_table(tests)]))
        if len(gains):
            sections.append(Section("gain", gains, [self._gain_table(gains)]))
        findings = [*self._ranking(losses), *self._improvements(tests), *self._exponent(gains)]
        return Content("Lp-spherical models", findings, sections, self._warnings())

    def _losses(self) -> pd.DataFrame:
        rows = []
        for scores in self.scores:
            test = {name: scores.get(name, {}).get("test", np.nan) for name in ["PIX", *MODELS]}
            for name in ["PIX", *self.models]:
                gain = test[name] - test["PIX"]
                percent = 100 * gain / (test["cICA"] - test["PIX"]) + 0.0
                rows.append(
                    [name, scores[name]["p"], test[name], gain, percent, scores[name]["train"]]
                )
        columns = ["model", "p", "all", "diff_pix", "percent", "train_all"]
        return over_splits(pd.DataFrame(rows, columns=columns), ["model"])

    def _loss_table(self, losses: pd.DataFrame) -> Table:
        scored = self.config.holdout != "none"
        header = ["Model", "p", "ALL", "ALL − PIX", "% of cICA's", "Training ALL"]
        header += ["Paper: ALL", "Paper: ALL − PIX", "Paper: %"]
        rows: list[Row] = []
        for line in losses[losses["model"].ne("PIX") | scored].itertuples():
            name = line.model
            ours = [
                with_sd(line.all, line.all_sd, 4),
                with_sd(line.diff_pix, line.diff_pix_sd, 4) if name != "PIX" else "",
                with_sd(line.percent, line.percent_sd, 2) if name != "PIX" else "",
                "" if scored else number(line.train_all, 4),
            ]
            theirs = [
                number(self.paper["all"].get(name, np.nan), 4) if "cOPT" in self.models else "",
                with_sd(*self.paper["diff_pix"].get(name, [np.nan] * 2), 4),  # type: ignore[call-arg]
                with_sd(*self.paper["percent"].get(name, [np.nan] * 2), 2),  # type: ignore[call-arg]
            ]
            below_the_six = name not in ("PIX", *PAPER_MODELS)
            first_below = below_the_six and bool(rows) and not any(row.opens for row in rows)
            label = name + " (extension)" * (name == "dnICA")
            rows.append(Row([label, number(line.p, 2), *ours, *theirs], opens=first_below))
        table = Table(
            "Average log loss (ALL) in bits per component", self._loss_caption(), header, rows
        )
        return without_empty_columns(table)

    def _loss_caption(self) -> str:
        facts = self.facts[0]
        sizes = f"{facts['train']:,} training rows of {facts['dimensions']} values"
        if self.config.holdout == "none":
            return f"{self.source} {sizes}, and none held out."
        origin = "" if self.config.vectors else " " + HOLDOUTS[self.config.holdout]
        parts = [
            f"{self.source} {sizes}, and {facts['test']:,} test rows{origin}.",
            "Means, with the sd over splits in brackets. Lower is better. PIX is the pixels' own",
            "entropy; a c marks contrast gain control.",
        ]
        if "dnICA" in self.models:
            parts.append("dnICA, learned divisive normalization, is not in the paper.")
        if self.paper["citation"]:
            parts.append("Paper: Sinz & Bethge (2008), Table 1, on eight Bristol scenes.")
        return " ".join(parts)

    def _contrasts(self) -> pd.DataFrame:
        rows = []
        for model, baseline in CONTRASTS:
            if {model, baseline} <= set(self.models) and self.config.holdout != "none":
                gaps = [scores[model]["test"] - scores[baseline]["test"] for scores in self.scores]
                test = asdict(paired(np.array(gaps), self._overlap()))
                difference = {"difference": test.pop("mean"), "difference_ci95": test.pop("margin")}
                rows.append({"model": model, "baseline": baseline} | difference | test)
        return pd.DataFrame(rows)

    def _overlap(self) -> float:
        """Splits of a few images or of one file of rows share most of their data."""
        if self.config.splits_are_alike:
            return np.nan
        if self.config.vectors:
            return self.facts[0]["test"] / self.facts[0]["train"]
        held = len(self.facts[0]["held_out"])
        return held / (self.facts[0]["images"] - held)

    def _contrast_table(self, tests: pd.DataFrame) -> Table:
        rows = []
        for line in tests.itertuples():
            theirs = self.paper["p_value"] if (line.model, line.baseline) == CONTRASTS[0] else None
            cells = [
                f"{line.model} − {line.baseline}",
                with_interval(line.difference, line.difference_ci95, 4),
                number(line.t, 1),
                f"{line.p_value:.1e}" if np.isfinite(line.p_value) else "",
                f"{theirs:.1e}" if theirs else "",
            ]
            rows.append(Row(cells))
        scope = (
            "It allows for the overlap between splits (Nadeau & Bengio's correction)."
            if self._overlap() > 0
            else "It speaks of this data, and not of other scenes."
        )
        caption = (
            f"{self.source} Two-sided t-tests, paired over splits; ± is the 95% interval. {scope}"
        )
        header = ["Models", "Difference in ALL", "t", "p-value", "Paper: p-value"]
        return without_empty_columns(Table("Paired differences", caption, header, rows))

    def _gains(self) -> pd.DataFrame:
        rows = [
            [name, *(gains[name][column] for column in GAIN_COLUMNS)]
            for gains in self.gains
            for name in self.models
            if name in gains
        ]
        frame = pd.DataFrame(rows, columns=["model", *GAIN_COLUMNS])
        return over_splits(frame, ["model"]) if rows else frame

    def _gain_table(self, gains: pd.DataFrame) -> Table:
        rows = [
            Row(
                [
                    line.model,
                    with_sd(line.kappa, line.kappa_sd, 3),
                    with_sd(line.saturating_kappa, line.saturating_kappa_sd, 3),
                    with_sd(line.sigma, line.sigma_sd, 2),
                    with_sd(100 * line.sigma_share, 100 * line.sigma_share_sd, 2),
                ]
            )
            for line in gains.itertuples()
        ]
        caption = (
            f"{self.source} Two fits to the gain at the training rows' radii r: the power law "
            "c / r^κ, and c / (σ + r^κ). σ's share is its part of that denominator at the median r."
        )
        if self.paper["kappa"]:
            caption += " Paper: κ from {:.2f} to {:.2f}, and σ about 0.".format(
                *self.paper["kappa"]
            )
        header = ["Model", "κ, power law", "κ, with σ", "σ", "σ's share, %"]
        return Table("The gain function", caption, header, rows)

    def _ranking(self, losses: pd.DataFrame) -> list[str]:
        if self.config.holdout == "none":
            return [
                "The models were fitted to all the data, for `gauss apply`. Nothing was scored."
            ]
        loss = losses.set_index("model")["all"]
        best = loss[self.models].idxmin()
        findings = [
            f"On {self.facts[0]['data']}, the best model is {best}, "
            f"at {loss[best]:.3f} bits per component."
        ]
        if set(PAPER_MODELS) <= set(self.models):
            order = " > ".join(loss[list(PAPER_MODELS)].sort_values(ascending=False).index)
            same = all(loss[a] > loss[b] for a, b in pairwise(PAPER_MODELS))
            verdict = "the paper's order" if same else "which is not the paper's order"
            findings += [
                f"The six losses fall as {order}"
                + (f", {verdict}." if self.paper["citation"] else "."),
                f"Going from SYM to ICA filters saves {loss['SYM'] - loss['ICA']:.3f} bits without "
                f"gain control, and {loss['cSYM'] - loss['cICA']:.3f} with it. Gain control alone, "
                f"from SYM to cSYM, saves {loss['SYM'] - loss['cSYM']:.3f}.",
            ]
        return findings

    def _improvements(self, tests: pd.DataFrame) -> list[str]:
        findings = []
        for line in tests.itertuples():
            if (line.model, line.baseline) in (CONTRASTS[0], CONTRASTS[-1]):
                side = "below" if line.difference < 0 else "above"
                evidence = f" (paired t-test, p = {line.p_value:.1e})" * bool(np.isfinite(line.t))
                findings.append(
                    f"{line.model} is {abs(line.difference):.3f} bits {side} "
                    f"{line.baseline}{evidence}."
                )
        return findings

    def _exponent(self, gains: pd.DataFrame) -> list[str]:
        return [
            f"cICA's gain falls with the radius r as 1 / r^{line.kappa:.2f}. A constant σ, if one "
            f"is added, makes up {line.sigma_share:.1%} of the denominator at the median radius."
            for line in gains[gains["model"] == "cICA"].itertuples()
        ]

    def _warnings(self) -> list[str]:
        warnings = []
        if self.paper["citation"] and not self.facts[0]["bristol_layout"]:
            warnings.append(
                "Stand-in data: the paper's figures come from the Bristol scenes, and ours don't. "
                "Compare the order of the models, not the values."
            )
        if flat := np.mean([facts["flat"] for facts in self.facts]):
            fate = "dropped" if self.config.vectors else "drawn again"
            warnings.append(
                f"Flat patches, which have no density, were {fate}: {flat:,.6g} a split."
            )
        if self.config.splits_are_alike and len(self.facts) > 1:
            warnings.append("Every split has the same rows, so the sds understate the uncertainty.")
        return warnings
