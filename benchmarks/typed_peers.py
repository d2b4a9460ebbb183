"""Real tables as cells, and what the peers of `masked` make of them."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import NearestNeighbors

from benchmarks.measure import DATA
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.tables.reading import read_table

ARF_PYTHON = Path(sys.prefix, "arf/bin/python")
MAX_ROWS = 16_000
MIN_CLASS_ROWS = 20


@dataclass(frozen=True)
class Cells:
    """Rows (N, d) with the label last. A category is a number, and a missing value is NaN."""

    x: np.ndarray
    is_category: np.ndarray

    def having(self, x: np.ndarray) -> "Cells":
        return replace(self, x=np.asarray(x, float))

    @property
    def types(self) -> dict[str, str]:
        return {str(j): "category" for j in np.flatnonzero(self.is_category)}

    def halves(self, seed: int) -> tuple["Cells", "Cells"]:
        x = np.random.default_rng(seed).permutation(self.x)[:MAX_ROWS]
        return self.having(x[: len(x) // 2]), self.having(x[len(x) // 2 : len(x) // 2 * 2])

    def in_space(self, x: np.ndarray) -> np.ndarray:
        """Other rows with numbers standardized, and with indicators for categories and NaN."""
        parts = []
        for ours, values, is_category in zip(self.x.T, x.T, self.is_category, strict=False):
            if is_category:
                parts += [values == value for value in np.unique(ours[~np.isnan(ours)])]
            else:
                parts.append(np.nan_to_num((values - np.nanmean(ours)) / (np.nanstd(ours) or 1)))
            parts += [np.isnan(values)] if np.isnan(ours).any() else []
        return np.column_stack(parts).astype(float)

    def usual(self, j: int) -> float:
        """A column's mode or median."""
        values = pd.Series(self.x[:, j])
        return values.mode()[0] if self.is_category[j] else values.median()


def read_cells(path: str, label: int, is_class: bool = True) -> Cells:
    """Without constant columns, duplicate rows and classes of under 20 rows."""
    keys = FitSettings(label=label) if is_class else FitSettings(target=label)
    if "hypothyroid" in path:
        keys = keys.model_copy(update={"drop": ["TBG"]})
    table = read_table(DATA / path, keys, finds_types=True)
    frame = pd.DataFrame(dict(enumerate([*table.features, table.labels]))).replace("", None)
    frame = frame.loc[:, frame.nunique(dropna=False) > 1].drop_duplicates()
    if is_class:
        labels = frame.iloc[:, -1]
        frame = frame[labels.map(labels.value_counts()) >= MIN_CLASS_ROWS]
    is_category = (frame.dtypes != np.float64).to_numpy()
    for name in frame.columns[is_category]:
        frame[name] = frame[name].astype("category").cat.codes.replace(-1, np.nan)
    return Cells(frame.to_numpy(float), is_category)


def arf_samples(train: Cells, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """ARF's samples snapped to real values, and its seconds to fit and to sample.

    ARF takes no missing values, so they are replaced by a value below all others.
    """
    marks = np.nanmin(train.x, axis=0) - 1 - np.nanstd(train.x, axis=0)
    cells = np.where(np.isnan(train.x), marks, train.x)
    np.savez("arf-in.npz", cells=cells, is_category=train.is_category, count=count)
    script = Path(__file__).with_name("arf_peer.py")
    subprocess.run([ARF_PYTHON, "-I", script, "arf-in.npz", "arf-out.npz", str(seed)], check=True)
    result = np.load("arf-out.npz")
    columns = []
    for real, drawn in zip(cells.T, result["samples"].T, strict=True):
        values = np.unique(real)
        columns.append(values[np.searchsorted((values[1:] + values[:-1]) / 2, drawn)])
    samples = np.column_stack(columns)
    return np.where(samples == marks, np.nan, samples), result["seconds"]


def neighbour_distances(space: Cells, known: np.ndarray, x: np.ndarray, count: int) -> np.ndarray:
    """Each row's mean distance from the nearest `known` rows."""
    index = NearestNeighbors(n_neighbors=count).fit(space.in_space(known))
    return index.kneighbors(space.in_space(x))[0].mean(axis=1)


def isolation(train: Cells, x: np.ndarray) -> np.ndarray:
    forest = IsolationForest(random_state=0).fit(train.in_space(train.x))
    return -forest.score_samples(train.in_space(x))


def forest_fills(train: Cells, x: np.ndarray, j: int) -> np.ndarray:
    """Column j of the rows, from a forest on their other columns."""
    others = Cells(np.delete(train.x, j, axis=1), np.delete(train.is_category, j))
    known = ~np.isnan(train.x[:, j])
    kind = RandomForestClassifier if train.is_category[j] else RandomForestRegressor
    forest = kind(random_state=0).fit(others.in_space(others.x[known]), train.x[known, j])
    return forest.predict(others.in_space(np.delete(x, j, axis=1)))
