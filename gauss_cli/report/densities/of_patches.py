"""The report of an experiment on image patches."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import PatchConfig
from gauss_cli.core.errors import listing
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.redundancy import redundancy
from gauss_cli.methods.lp.spec import PAPER_MODELS, REFERENCE_MODEL
from gauss_cli.methods.spec import Statistic
from gauss_cli.report.content import Content, Exhibit, Picture, Section, tabulated, with_rule_over
from gauss_cli.report.densities.figures import gains_by_image, patch_figures
from gauss_cli.report.densities.findings import findings
from gauss_cli.report.densities.shared import MODEL, DensityReport
from gauss_cli.report.published import published
from gauss_cli.report.results import Results
from gauss_cli.report.summary import Evidence, over_splits

LOSSES = [
    Statistic("p", "p", 2),
    Statistic("all", "ALL", 4, with_sd=True),
    Statistic("diff_pix", "ALL − PIX", 4, with_sd=True),
    Statistic("percent", f"% of {REFERENCE_MODEL}'s", 2, with_sd=True),
    Statistic("train_all", "Training ALL", 4),
    Statistic("nats", "Nats", 2),
    Statistic("redundancy", "Redundancy", 3, with_sd=True),
    Statistic("their_all", "Paper: ALL", 4),
    Statistic("their_diff_pix", "Paper: ALL − PIX", 4, with_sd=True),
    Statistic("their_percent", "Paper: %", 2, with_sd=True),
]
GAIN = [
    Statistic("kappa", "κ, power law", 3, with_sd=True),
    Statistic("saturating_kappa", "κ, with σ", 3, with_sd=True),
    Statistic("sigma", "σ", 2, with_sd=True),
    Statistic("sigma_share", "σ's fraction, %", 2, with_sd=True),
]


class PatchReport(DensityReport):
    """The first paper's tables, beside any published figures."""

    config: PatchConfig

    def __init__(self, results: Results, config: PatchConfig) -> None:
        super().__init__(results, config)
        self.source[0] = self._sets() or self.source[0]
        self._is_benchmark = bool(self.paper["nats"])
        self._other_size = None
        side = self.paper["patch_size"]
        if side and config.patch_shape(self.facts["dimensions"]) != PatchShape(side, side):
            self._other_size = side
            self.paper = published(None)

    def _sets(self) -> str:
        """A description of the training and the test images, or "" if they are the same."""
        held_out = [facts["held_out"] for facts in self._facts]
        if not held_out[0]:
            return ""
        trained = self.facts.get("trained_on")
        training = listing(trained) if trained else f"the others of {self.facts['data']}"
        sets = f"Tested on {listing(held_out[0])}, and trained on {training}"
        if all(names == held_out[0] for names in held_out):
            return sets
        return f"{sets}, in split {next(iter(self.results.splits))}; other splits hold out others"

    @property
    def beside_paper(self) -> bool:
        """Whether the first paper's Table 1 is shown beside our results."""
        return bool(self.paper["percent"])

    @property
    def overlap(self) -> float:
        """Nadeau & Bengio's test/train ratio: 0 unless splits share test images."""
        images = self.config.images
        if not images:
            return super().overlap
        if self.config.holdout != "images" or images.test_paths:
            return 0.0
        held = len(self.facts["held_out"])
        return held / (self.facts["images"] - held)

    @cached_property
    def by_image(self) -> pd.DataFrame:
        """Each model's mean loss over an image's test patches. Older results may have none."""
        rows = []
        for place, (facts, scores) in enumerate(zip(self._facts, self.scores, strict=True)):
            if not all("by_image" in scores[name] for name in self.models):
                return pd.DataFrame()
            for name in self.models:
                pairs = zip(facts["test_patches"], scores[name]["by_image"], strict=True)
                for (image, count), loss in pairs:
                    own_units = self.in_own_units(loss, place)
                    rows.append([image, name, loss * count, count, own_units * count])
        frame = pd.DataFrame(rows, columns=["image", "model", "all", "patches", "own_units"])
        sums = frame.groupby(["image", "model"], sort=False, as_index=False).sum()
        means = sums[["all", "own_units"]].div(sums["patches"], axis=0)
        return sums.assign(**means).sort_values("image", kind="stable")

    def evidence(self, model: str) -> Evidence:
        """A model's test losses for paired tests: by image if those are held out, else by split."""
        if not self.facts["held_out"] or self.by_image.empty:
            return super().evidence(model)
        model_rows = self.by_image[self.by_image["model"] == model].set_index("image")
        return Evidence(model_rows["own_units"], weights=model_rows["patches"])

    @cached_property
    def _facts(self) -> list[dict[str, Any]]:
        return [file.read("about") for file in self.results.files("extract-patches")]

    def content(self) -> Content:
        """The report's findings, tables and warnings, without its figures."""
        losses = self.losses(["PIX", *self.models]).merge(self._redundancies(), how="left")
        gains = self._gains()
        sections = [Section("all", losses, [self._patch_table(losses)]), *self.common_sections()]
        sentences = findings(self, losses, gains, self.beside_paper)
        if self._is_benchmark and self.is_scored:
            sections.insert(0, self._benchmark(losses))
            best = sections[0].frame.sort_values("nats").iloc[-1]
            sentences.insert(
                0, f"On the benchmark's scale, {best['model']} has {best['nats']:.2f} nats."
            )
        if len(gains):
            sections.append(Section("gain", gains, [self._gain_table(gains)]))
        if len(self.by_image):
            sections.append(Section("images", self.by_image.drop(columns="own_units"), []))
        return Content("Models of image patches", sentences, sections, self.warnings())

    def figures(self) -> Iterator[Picture]:
        """The report's figures: those of the paper, samples, and the gains by image."""
        yield from patch_figures(self)
        if len(self.by_image) and len(self.models) > 1:
            yield gains_by_image(self.by_image, self.models, bool(self.facts["held_out"]))

    def _redundancies(self) -> pd.DataFrame:
        """The columns of all.csv for each model's redundancy. That of PIX is 0 by definition."""
        rows = [["PIX", 0.0 if self.is_scored else np.nan]]
        for place, file in enumerate(self.results.files("fit-lp") if self.is_scored else ()):
            entropies = file.read("entropies")
            for name in self.models:
                rows.append(
                    [name, redundancy(entropies, self.nats(name)[place], self.facts["dimensions"])]
                )
        frame = pd.DataFrame(rows, columns=["model", "redundancy"])
        return over_splits(frame, ["model"]).drop(columns="splits")

    def _sizes(self) -> list[str]:
        is_unseen = self.facts["held_out"]
        origin = (
            " from images that were not trained on" if is_unseen else " drawn from the same data"
        )
        return self.source_with_sizes("values", origin if self.config.images else "")

    def _patch_table(self, losses: pd.DataFrame) -> Exhibit:
        lines = losses[losses["model"].ne("PIX") | self.is_scored].set_index("model")
        paper = self.paper
        savings = ["diff_pix", "diff_pix_sd", "percent", "percent_sd", "redundancy"]
        lines.loc[lines.index == "PIX", savings] = np.nan
        lines["train_all"] = np.nan if self.is_scored else lines["train_all"]
        # The paper gives ALL itself only where it compares optimised filters.
        lines["their_all"] = pd.Series(
            paper["all"] if len(paper["all"].keys() & self.models) > 1 else {}, dtype=float
        )
        for key in ("diff_pix", "percent"):
            lines = lines.join(pd.DataFrame(paper[key], [f"their_{key}", f"their_{key}_sd"]).T)
        extensions = [name for name in self.models if self.config.spec(name).is_extension]
        names = [f"{name} (extension)" if name in extensions else name for name in lines.index]
        title = "Average log loss (ALL) in bits per component"
        table = tabulated(
            title, self._sizes(), self._notes(), lines.assign(model=names), MODEL, LOSSES
        )
        return with_rule_over(table, len(lines.index.intersection(["PIX", *PAPER_MODELS])))

    def _notes(self) -> list[str]:
        notes = [
            "Means, with the sd over splits in brackets. Lower ALL is better, and a Gaussian has "
            "2.047. PIX is the pixels' marginal entropy, and a c marks contrast gain control. "
            "Nats are a test row's log density in its own units. Redundancy is the bits per "
            "pixel that a model saves over independent pixels, including the patch mean (DC). "
            "Unlike ALL, it can be compared between runs."
        ]
        for spec in map(self.config.spec, self.models):
            if spec.is_extension:
                notes.append(f"{spec.name}, {spec.title}, is not in the paper.")
        if self.beside_paper:
            notes.append(
                "Paper: Sinz & Bethge (2008), Table 1, on 15×15 patches of eight Bristol scenes."
            )
        return notes if self.is_scored else []

    def _benchmark(self, losses: pd.DataFrame) -> Section:
        """The BSDS300 table, in the literature's convention of dropping the last pixel."""
        frame = losses.loc[losses["model"] != "PIX", ["model", "nats", "nats_sd", "splits"]]
        size = self.facts["dimensions"]
        bands = max(self.config.dc_count(size), 1)
        frame = frame.assign(nats=frame["nats"] + bands * np.log(size / bands) / 2)
        frame = frame.sort_values("nats", kind="stable")
        theirs = self.paper["nats"]
        others = [name for name in theirs if name not in self.models]
        lines = pd.concat([frame, pd.DataFrame({"model": others})])
        notes = (
            "The mean log density of a patch without its mean and its last pixel, which is our "
            "nats plus ½ ln D for D pixels. Higher is better. Ours are not the official patches, "
            "and the original conversion to grey is unknown, so allow half a nat against a "
            "published figure. Those hold for 8×8 patches of the test images, and better ones "
            "may exist."
        )
        shown = [Statistic("nats", "Ours", 2, with_sd=True), Statistic("theirs", "Published", 2)]
        lines = lines.assign(theirs=lines["model"].map(theirs))
        table = tabulated(
            "The BSDS300 benchmark, in nats", self._sizes(), [notes], lines, MODEL, shown
        )
        return Section("benchmark", frame, [with_rule_over(table, len(frame))])

    def _gains(self) -> pd.DataFrame:
        splits = [file.read("gains") for file in self.results.files("fit-lp")]
        rows = [
            split_gains[name] | {"model": name}
            for split_gains in splits
            for name in self.models
            if name in split_gains
        ]
        return over_splits(pd.DataFrame(rows, columns=["model", *(s.key for s in GAIN)]), ["model"])

    def _gain_table(self, gains: pd.DataFrame) -> Exhibit:
        notes = [
            "Two fits to the gain at the training rows' radii r: the power law c / r^κ, and c / "
            "(σ + r^κ). σ's fraction is its part of that denominator at the median r."
        ]
        if self.paper["kappa"]:
            notes.append(
                "Paper: κ from {:.2f} to {:.2f}, and σ about 0.".format(*self.paper["kappa"])
            )
        shown = gains.assign(**100 * gains[["sigma_share", "sigma_share_sd"]])
        return tabulated("The gain function", self.source, notes, shown, MODEL, GAIN)

    def warnings(self) -> list[str]:
        """The report's warnings, including how the images differ from the paper's."""
        config = self.config
        results = self.results
        warnings = super().warnings()
        shape = config.patch_shape(self.facts["dimensions"])
        if shape and config.vectors and not config.vectors.shape:
            warnings.append(
                f"The rows are read as patches of {shape}. If each is one line, such as a sound, "
                f"set `vectors.shape: [1, {shape.size}]`."
            )
        if self._other_size:
            warnings.append(
                f"The published figures are of grey patches of {self._other_size}×"
                f"{self._other_size}, and so are not shown beside these."
            )
        if self.beside_paper and not self.facts["bristol_layout"]:
            warnings.append(
                "Stand-in data: the paper's figures come from the Bristol scenes, and ours don't. "
                "Compare the order of the models, not the values."
            )
        bands = [count for count in self.facts.get("bands", ()) if count > 1]
        if bands and config.images and config.images.bands == "mean":
            how = "turned into luma" if config.images.grey == "luma" else "averaged"
            warnings.append(f"Some images have {listing(bands)} bands, which were {how}.")
        tested = [image for facts in self._facts for image in facts["held_out"]]
        is_drawn = config.holdout == "images" and config.images and not config.images.test_paths
        distinct = len(set(tested))
        if is_drawn and distinct < len(tested):
            warnings.append(
                f"The splits shared test images: their {len(tested)} tests are of {distinct} "
                "images. `holdout: image-folds` tests each image once."
            )
        if flat := np.mean([facts["flat"] for facts in self._facts]):
            action = "dropped" if config.vectors else "drawn again"
            warnings.append(
                f"Flat patches, which have no density, were {action}: {flat:,.6g} per split."
            )
        if self.is_scored and config.sweep.p and not results.has_every("sweep-p"):
            warnings.append("There is no sweep over p, so its figure is left out.")
        return warnings
