"""The scores of density models, summed up over the splits."""

import numpy as np
import pandas as pd

from gauss_cli.config.experiments import DensityConfig, ModelsConfig, has_one_split
from gauss_cli.report.results import Results
from gauss_cli.report.summary import Paired, over_splits, paired

GAIN_COLUMNS = ["kappa", "saturating_kappa", "sigma", "sigma_share"]
# The first paper gives each model's saving as a share of this one's.
YARDSTICK = "cICA"


class DensityFrames:
    """`facts` are those of each split's rows, and `scores` hold each model's ALL."""

    def __init__(self, results: Results, config: ModelsConfig) -> None:
        self.results, self.config = results, config
        self.models = config.in_table_order(config.models)
        self.is_scored, self.is_table = config.holdout != "none", isinstance(config, DensityConfig)
        self.facts = [file.read("about") for file in results.files("extract-patches")]
        self.scores = [file.read("scores") for file in results.files("fit-lp")]
        self._gains = [file.read("gains") for file in results.files("fit-lp")]
        self._bases = [file.read("bases/SYM") for file in results.files("whiten")]

    def nats(self, name: str) -> np.ndarray:
        """A model's mean test log density in each split: n · (log_scale − ALL · ln 2)."""
        return np.array(
            [
                len(basis["matrix"])
                * (basis["log_scale"] - np.log(2) * own[name].get("test", np.nan))
                for own, basis in zip(self.scores, self._bases, strict=True)
            ]
        )

    def losses(self) -> pd.DataFrame:
        """all.csv."""
        rows = []
        names = self.models if self.is_table else ["PIX", *self.models]
        for split, scores in enumerate(self.scores):
            test = {name: own.get("test", np.nan) for name, own in scores.items()}
            for name in names:
                saving = test[name] - test["PIX"]
                percent = 100 * saving / (test.get(YARDSTICK, np.nan) - test["PIX"]) + 0.0
                # With DC removed, the pixels' own entropy is of another space than the models'.
                nats = np.nan if name == "PIX" else self.nats(name)[split]
                own = scores[name]
                rows.append([name, own["p"], test[name], saving, percent, own["train"], nats])
        columns = ["model", "p", "all", "diff_pix", "percent", "train_all", "nats"]
        frame = over_splits(pd.DataFrame(rows, columns=columns), ["model"])
        return frame[[*frame.columns.drop(["nats", "nats_sd"]), "nats", "nats_sd"]]

    def information(self) -> pd.DataFrame:
        """information.csv: H = −nats / ln 2, and the features' own entropies minus H."""
        rows = [
            [name, -nats / np.log(2), (nats - of_features) / np.log(2)]
            for name in self.models
            for nats, of_features in zip(self.nats(name), self.nats("PIX"), strict=True)
        ]
        columns = ["model", "entropy", "total_correlation"]
        return over_splits(pd.DataFrame(rows, columns=columns), ["model"])

    def difference(self, model: str, baseline: str) -> Paired:
        """The paired difference of two models' ALL."""
        gaps = [scores[model]["test"] - scores[baseline]["test"] for scores in self.scores]
        return paired(np.array(gaps), self.overlap, self.facts[0].get("groups"))

    def contrasts(self) -> pd.DataFrame:
        """significance.csv: each model against those that its entry names."""
        rows = []
        for model in self.models if self.is_scored else ():
            for baseline in self.config.entry(model).compared_with:
                if baseline in self.models:
                    test = self.difference(model, baseline)
                    rows.append([model, baseline, test.mean, test.margin, test.t, test.p_value])
        columns = ["model", "baseline", "difference", "difference_ci95", "t", "p_value"]
        return pd.DataFrame(rows, columns=columns)

    def gains(self) -> pd.DataFrame:
        """gain.csv."""
        rows = [
            [name, *(gains[name][column] for column in GAIN_COLUMNS)]
            for gains in self._gains
            for name in self.models
            if name in gains
        ]
        frame = pd.DataFrame(rows, columns=["model", *GAIN_COLUMNS])
        return over_splits(frame, ["model"]) if rows else frame

    @property
    def overlap(self) -> float:
        """Test size / training size where splits share their data, and NaN where they are one."""
        config, facts = self.config, self.facts[0]
        if isinstance(config, DensityConfig):
            if has_one_split(config.table, config.holdout):
                return np.nan
            return 0.0 if config.table.is_synthetic else facts["test"] / facts["train"]
        if config.vectors:
            return np.nan if config.splits_are_alike else facts["test"] / facts["train"]
        if config.holdout != "images" or (config.images and config.images.test_paths):
            return 0.0
        held = len(facts["held_out"])
        return held / (facts["images"] - held)
