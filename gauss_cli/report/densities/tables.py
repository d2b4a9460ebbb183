"""The tables of an experiment on patches, or on the density of a table."""

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import PatchConfig
from gauss_cli.errors import listing
from gauss_cli.methods.registry import PAPER_MODELS
from gauss_cli.report.content import (
    Content,
    Exhibit,
    Line,
    Section,
    number,
    with_interval,
    with_sd,
    without_empty_columns,
)
from gauss_cli.report.densities.findings import findings
from gauss_cli.report.densities.frames import YARDSTICK, DensityFrames
from gauss_cli.report.published import published

NO_FIGURE = (np.nan, np.nan)


class DensityTables:
    """Lays out the frames for reading, beside any published figures."""

    def __init__(self, frames: DensityFrames) -> None:
        self.frames, self.config, self.facts = frames, frames.config, frames.facts[0]
        self.paper = published(self.config.compare_to)
        self.beside_paper = bool(self.paper["percent"])
        self.source = f"Data: {self.facts['data']}; {frames.results.extent}."

    def content(self) -> Content:
        """All but the figures."""
        frames = self.frames
        losses, tests = frames.losses(), frames.contrasts()
        table = self._row_table(losses) if frames.is_table else self._patch_table(losses)
        sections = [Section("all", losses, [table])]
        sentences = findings(frames, self.beside_paper)
        if self.paper["nats"] and frames.is_scored:
            sections.insert(0, self._benchmark(losses))
            best = sections[0].frame.sort_values("nats").iloc[-1]
            sentences.insert(
                0, f"On the benchmark's scale, {best['model']} has {best['nats']:.2f} nats."
            )
        if frames.is_table and frames.is_scored:
            sections.append(self._information())
        if len(tests):
            sections.append(Section("significance", tests, [self._contrast_table(tests)]))
        if len(gains := frames.gains()) and not frames.is_table:
            sections.append(Section("gain", gains, [self._gain_table(gains)]))
        title = "Densities of a table" if frames.is_table else "Models of image patches"
        return Content(title, sentences, sections, self._warnings())

    def _sizes(self, unit: str) -> str:
        facts = self.facts
        sizes = f"{self.source} {facts['train']:,} training rows of {facts['dimensions']} {unit}"
        if not self.frames.is_scored:
            return f"{sizes}, and none held out."
        origin = ""
        if "images" in facts:
            is_unseen = bool(facts["held_out"])
            origin = (
                " from images that were not trained on"
                if is_unseen
                else " drawn from the same data"
            )
        return f"{sizes}, and {facts['test']:,} test rows{origin}."

    def _row_table(self, losses: pd.DataFrame) -> Exhibit:
        rows = [
            Line(
                [
                    line.model,
                    with_sd(line.nats, line.nats_sd, 3),
                    with_sd(line.all, line.all_sd, 4),
                    number(line.train_all, 4),
                ]
            )
            for line in losses.itertuples()
        ]
        notes = (
            "Means, with the sd over splits in brackets. Nats are the log density of a test row in "
            "the table's own units: higher is better. ALL is the loss in bits per feature, on the "
            "scale where a Gaussian has 2.047: lower is better."
        )
        header = ["Model", "Nats", "ALL", "Training ALL"]
        table = Exhibit(
            "How well each model fits the rows", self._sizes("features"), notes, header, rows
        )
        return without_empty_columns(table)

    def _information(self) -> Section:
        frame = self.frames.information()
        rows = [
            Line(
                [
                    line.model,
                    with_sd(line.entropy, line.entropy_sd, 2),
                    with_sd(line.total_correlation, line.total_correlation_sd, 2),
                ]
            )
            for line in frame.itertuples()
        ]
        notes = (
            "Each model's test loss is an upper bound on the entropy. The total correlation is the "
            "sum of the features' own entropies minus that bound, so read it from the row with the "
            "lowest entropy."
        )
        header = ["Model", "Entropy", "Total correlation"]
        table = Exhibit("Information in bits a row", self.source, notes, header, rows)
        return Section("information", frame, [table])

    def _patch_table(self, losses: pd.DataFrame) -> Exhibit:
        scored, paper = self.frames.is_scored, self.paper
        header = ["Model", "p", "ALL", "ALL − PIX", f"% of {YARDSTICK}'s", "Training ALL", "Nats"]
        header += ["Paper: ALL", "Paper: ALL − PIX", "Paper: %"]
        # The paper gives ALL itself only where it compares optimised filters.
        shows_their_loss = len(paper["all"].keys() & set(self.frames.models)) > 1
        rows: list[Line] = []
        for line in losses[losses["model"].ne("PIX") | scored].itertuples():
            name, is_model = line.model, line.model != "PIX"
            ours = [
                with_sd(line.all, line.all_sd, 4),
                with_sd(line.diff_pix, line.diff_pix_sd, 4) if is_model else "",
                with_sd(line.percent, line.percent_sd, 2) if is_model else "",
                "" if scored else number(line.train_all, 4),
                number(line.nats, 2),
            ]
            theirs = [
                number(paper["all"].get(name, np.nan), 4) if shows_their_loss else "",
                with_sd(*paper["diff_pix"].get(name, NO_FIGURE), 4),  # type: ignore[call-arg]
                with_sd(*paper["percent"].get(name, NO_FIGURE), 2),  # type: ignore[call-arg]
            ]
            is_past_the_six = is_model and name not in PAPER_MODELS
            opens = is_past_the_six and bool(rows) and not any(row.opens for row in rows)
            if is_model and self.config.entry(name).is_extension:
                name += " (extension)"
            rows.append(Line([name, number(line.p, 2), *ours, *theirs], opens=opens))
        title = "Average log loss (ALL) in bits per component"
        return without_empty_columns(
            Exhibit(title, self._sizes("values"), self._notes(), header, rows)
        )

    def _notes(self) -> str:
        if not self.frames.is_scored:
            return ""
        parts = [
            "Means, with the sd over splits in brackets. Lower ALL is better, and a Gaussian has",
            "2.047. PIX is the pixels' own entropy; a c marks contrast gain control. Nats are a "
            "test",
            "row's log density in its own units.",
        ]
        for entry in map(self.config.entry, self.frames.models):
            if entry.is_extension:
                parts.append(f"{entry.name}, {entry.title}, is not in the paper.")
        if self.beside_paper:
            parts.append("Paper: Sinz & Bethge (2008), Table 1, on eight Bristol scenes.")
        return " ".join(parts)

    def _benchmark(self, losses: pd.DataFrame) -> Section:
        """The literature drops a patch's last pixel, where we take orthonormal coordinates."""
        frame = losses.loc[losses["model"] != "PIX", ["model", "nats", "nats_sd", "splits"]]
        frame = frame.assign(nats=frame["nats"] + np.log(self.facts["dimensions"]) / 2)
        frame = frame.sort_values("nats", kind="stable")
        theirs = dict(self.paper["nats"])
        rows = [
            Line(
                [
                    line.model,
                    with_sd(line.nats, line.nats_sd, 2),
                    number(theirs.pop(line.model, np.nan), 2),
                ]
            )
            for line in frame.itertuples()
        ]
        rows += [Line([n, "", number(theirs[n], 2)], opens=i == 0) for i, n in enumerate(theirs)]
        notes = (
            "The mean log density of a patch without its mean and its last pixel, which is our "
            "nats plus ½ ln D for D pixels. Higher is better. Ours are not the official patches, "
            "and the original conversion to grey is unknown, so allow half a nat against a "
            "published figure. Those hold for 8×8 patches of the test images, and better ones "
            "may exist."
        )
        header = ["Model", "Ours", "Published"]
        table = Exhibit(
            "The BSDS300 benchmark, in nats", self._sizes("values"), notes, header, rows
        )
        return Section("benchmark", frame, [table])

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
        notes = "Two-sided t-tests, paired over splits; ± is the 95% interval. "
        if tests["t"].isna().all():
            notes = "One split gives no interval."
        elif self.frames.overlap > 0:
            notes += "It allows for the overlap between splits (Nadeau & Bengio's correction)."
        else:
            notes += "It speaks of this data alone."
        header = ["Models", "Difference in ALL", "t", "p-value", "Paper: p-value"]
        return without_empty_columns(
            Exhibit("Paired differences", self.source, notes, header, rows)
        )

    def _gain_table(self, gains: pd.DataFrame) -> Exhibit:
        rows = [
            Line(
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
        notes = (
            "Two fits to the gain at the training rows' radii r: the power law c / r^κ, and "
            "c / (σ + r^κ). σ's share is its part of that denominator at the median r."
        )
        if self.paper["kappa"]:
            notes += " Paper: κ from {:.2f} to {:.2f}, and σ about 0.".format(*self.paper["kappa"])
        header = ["Model", "κ, power law", "κ, with σ", "σ", "σ's share, %"]
        return Exhibit("The gain function", self.source, notes, header, rows)

    def _warnings(self) -> list[str]:
        config, results, warnings = self.config, self.frames.results, []
        if config.splits_are_alike and len(results.splits) > 1:
            warnings.append("Every split has the same rows, so the sds understate the uncertainty.")
        if not isinstance(config, PatchConfig):
            if tied := self.facts["tied"]:
                warnings.append(
                    f"{tied} features repeat values, which would inflate a likelihood. Each value "
                    "was spread uniformly over its feature's median gap, alike for all models."
                )
            return warnings
        if self.beside_paper and not self.facts["bristol_layout"]:
            warnings.append(
                "Stand-in data: the paper's figures come from the Bristol scenes, and ours don't. "
                "Compare the order of the models, not the values."
            )
        if bands := [count for count in self.facts.get("bands", ()) if count > 1]:
            is_luma = config.images and config.images.grey == "luma"
            how = "turned into luma" if is_luma else "averaged"
            warnings.append(f"Some images have {listing(bands)} bands, which were {how}.")
        if flat := np.mean([facts["flat"] for facts in self.frames.facts]):
            fate = "dropped" if config.vectors else "drawn again"
            warnings.append(
                f"Flat patches, which have no density, were {fate}: {flat:,.6g} a split."
            )
        if self.frames.is_scored and config.sweep.p and not results.has_every("sweep-p"):
            warnings.append("There is no sweep over p, so its figure is left out.")
        return warnings
