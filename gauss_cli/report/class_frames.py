"""A classification experiment's scores, summed up over its splits."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from gauss_cli.config.schema import ClassificationConfig
from gauss_cli.report.results import Results
from gauss_cli.report.summary import over_splits, paired

KEYS = ["dataset", "transform"]
GRID_COLUMNS = [
    "nodes",
    "seconds",
    "iterations",
    "finest_iterations",
    "cg_iterations",
    "cell_size",
    "tau",
    "objective",
    "min_determinant",
]
GAUSSIANITY_COLUMNS = ["henze_zirkler", "mardia_skew", "mardia_kurtosis"]


class ClassFrames:
    """Every combination that was asked for has a row. `skipped` says why one lacks splits."""

    def __init__(self, results: Results, config: ClassificationConfig) -> None:
        self.config = config
        indexes = [file.read("index") for file in results.files("elastic-gaussianize")]
        self.facts = {facts["name"]: facts for facts in indexes[0]["datasets"]}
        self.facts = {name: self.facts[name] for name in config.datasets}
        self._fits = [fit for index in indexes for fit in index["fits"]]
        self._scores = [file.read("scores") for file in results.files("classify")]
        self.skipped: dict[str, dict[str, str]] = {name: {} for name in config.datasets}
        for fit in self._fits:
            if "skipped" in fit:
                self.skipped[fit["dataset"]].setdefault(fit["transform"], fit["skipped"])

    def overlap(self, dataset: str) -> float:
        """Test rows / training rows where splits share a sample, and NaN where they are one."""
        settings, facts = self.config.datasets[dataset], self.facts[dataset]
        if self.config.has_one_split(settings):
            return np.nan
        return 0.0 if settings.is_synthetic else facts["test"] / facts["train"]

    def errors(self) -> pd.DataFrame:
        rows = []
        for scores in self._scores:
            lines = scores["errors"]
            before = {
                (r["dataset"], r["classifier"]): r["error"] for r in lines if r["transform"] == "O"
            }
            rows += [
                r | {"change": r["error"] - before[r["dataset"], r["classifier"]]} for r in lines
            ]
        transforms = self.config.transforms if rows else []
        columns = ["error", "support_vectors", "change"]
        frame = self._summed_up(rows, columns, transforms, self.config.classifiers)
        margins = {
            key: paired(group["change"].to_numpy(), self.overlap(key[0])).margin
            for key, group in (pd.DataFrame(rows).groupby([*KEYS, "classifier"]) if rows else [])
        }
        keys = frame[[*KEYS, "classifier"]].itertuples(index=False)
        frame.insert(
            frame.columns.get_loc("splits"), "change_ci95", [margins.get(k, np.nan) for k in keys]
        )
        return frame

    def gaussianity(self) -> pd.DataFrame:
        rows = [row for scores in self._scores for row in scores["gaussianity"]]
        transforms = list(dict.fromkeys(["O", *self.config.transforms])) if rows else []
        return self._summed_up(rows, GAUSSIANITY_COLUMNS, transforms)

    def grids(self) -> pd.DataFrame:
        return self._fitted(GRID_COLUMNS, ["G", "accG"])

    def flows(self) -> pd.DataFrame:
        return self._fitted(["layers", "seconds"], ["flow"])

    def _fitted(self, columns: list[str], transforms: list[str]) -> pd.DataFrame:
        rows = [fit for fit in self._fits if "skipped" not in fit]
        return self._summed_up(
            rows, columns, [t for t in self.config.transforms if t in transforms]
        )

    def _summed_up(
        self, rows: list[dict], columns: list[str], transforms: Sequence[str], *more: Sequence[str]
    ) -> pd.DataFrame:
        keys = [*KEYS, "classifier"] if more else KEYS
        frame = pd.DataFrame(rows, columns=keys + columns).astype(dict.fromkeys(columns, float))
        wanted = pd.DataFrame(product(self.config.datasets, transforms, *more), columns=keys)
        frame = wanted.merge(over_splits(frame, keys), how="left", on=keys)
        reasons = [self.skipped[d].get(t, "") for d, t in frame[KEYS].itertuples(index=False)]
        return frame.assign(splits=frame["splits"].fillna(0).astype(int), skipped=reasons)
