"""Benchmarks on labelled tables, and of reading them."""

import warnings
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, GAUSS, cost_of, medians, run, show, table, timed, versions
from gauss_cli import CouplingGaussianizer, GaussianizingClassifier
from gauss_cli.config import loading
from gauss_cli.experiment.stages.catalog import STAGES
from gauss_cli.experiment.stages.tables import SplitTable, load_table
from gauss_cli.experiment.stages.task import Task
from gauss_cli.methods.classifiers.peers import fit_tuned_svm
from gauss_cli.tables.builtin import warped
from gauss_cli.tables.options import Dataset, TableReading
from gauss_cli.tables.reading import read_table


def uci() -> dict[str, Dataset]:
    """The sixteen data sets of the built-in config, with their paths under DATA."""
    return {
        name: dataset.model_copy(
            update={"path": dataset.path and str(DATA / dataset.path.removeprefix("data/"))}
        )
        for name, dataset in loading.load("uci")[0].datasets.items()
    }


def first_split(dataset: Dataset) -> SplitTable:
    """Split 0, as `gauss run uci` has it."""
    config = loading.load("uci")[0]
    return load_table(dataset, config, Task(Path(), STAGES["classify"], 0, 0), labelled=True)


def against_the_svm() -> None:
    """coupling's fit against the SVM's search and final fit, on one split of sixteen tables."""
    warnings.simplefilter("ignore")
    times = {}
    for name, dataset in uci().items():
        data = first_split(dataset)
        x = data.rows.x[data.is_train]
        labels = data.rows.labels[data.is_train]
        test = data.rows.x[~data.is_train]
        ours, model = timed(GaussianizingClassifier().fit, x, labels)
        unchecked, _ = timed(CouplingGaussianizer(checks=False).fit, x, labels)
        theirs, svm = timed(fit_tuned_svm, x, labels, 0)
        times[name] = len(x), ours, unchecked, theirs
        mapping = model.gaussianizer_
        sds = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
        error = np.abs((mapping.inverse_transform(mapping.transform(test)) - test) / sds).max()
        show(name, f"{ours:5.1f} s / {theirs:5.1f} s  round trip {error:.0e} sd")
        if name == "letter":
            quick, slow = medians(
                3, *(lambda m=m, t=test: timed(m.predict, t)[0] for m in (model, svm))
            )
            show("  predicting its test rows", f"{slow / quick:.0f} times faster")
    ratios = np.array([ours / theirs for _, ours, _, theirs in times.values()])
    spread = f"{ratios.min():.2f} to {ratios.max():.2f}, median {np.median(ratios):.2f}"
    show("per table", f"{spread}; slower on {np.sum(ratios > 1)}")
    by_rows = sorted(times.values())
    for label, part in [("all sixteen", by_rows), ("the five largest", by_rows[-5:])]:
        _, ours, unchecked, theirs = np.sum(part, axis=0)
        show(
            label, f"{ours / theirs:.2f} of {theirs:.1f} s; without checks {unchecked / theirs:.2f}"
        )


def scaling() -> None:
    """gauss fit of coupling on 20 features, start-up included."""
    costs = []
    for rows in (20_000, 200_000):
        x, labels = warped(np.random.default_rng(0), rows, d=20)
        pd.DataFrame(x).add_prefix("x").assign(kind=labels).to_parquet("long.parquet")
        costs.append(cost_of(*GAUSS, "fit", "long.parquet", "long.h5", "--label", "kind"))
        ratio = costs[-1].seconds / costs[0].seconds
        show(
            f"{rows:,} rows",
            f"{costs[-1].seconds:.1f} s  {ratio:.1f}×  {costs[-1].megabytes:.0f} MB",
        )


def flow_on_letter() -> None:
    """flow on 5,000 rows of letter, in two splits."""
    dataset = {"path": str(DATA / "uci/letter.arff"), "train_fraction": 0.25}
    config = {"experiment": "classification", "splits": 2, "datasets": {"letter": dataset}}
    for version, command in versions().items():
        run("letter", command=command, transforms=["flow"], classifiers=["nL"], **config)
        seconds = table("letter", "flow")["seconds"][0]
        error = table("letter", "errors")["error"][0]
        show(version, f"{seconds:.1f} s  nL {error:.2f}%")


def reading() -> None:
    """A million rows of 20 columns, against pandas' own readers. Both may use threads."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(10**6, 19)).round(5)).add_prefix("x")
    frame["kind"] = rng.choice(["ash", "birch"], len(frame))
    frame.to_parquet("big.parquet")
    frame.to_csv("big.csv", index=False)
    Path("quoted.csv").write_text(Path("big.csv").read_text().replace("ash", '"ash"'))
    for name, theirs in [
        ("big.csv", pd.read_csv),
        ("quoted.csv", pd.read_csv),
        ("big.parquet", pd.read_parquet),
    ]:
        times = []
        for read in [partial(read_table, settings=TableReading(label="kind")), theirs] * 5:
            start = process_time()
            times.append([timed(read, Path(name))[0], process_time() - start])
        ours, pandas = np.median(np.reshape(times, (5, 2, 2)), axis=0)
        wall, cpu = ours / pandas
        show(name, f"{ours[0]:.2f} s / {pandas[0]:.2f} s = {wall:.1f}; in CPU time {cpu:.1f}")
