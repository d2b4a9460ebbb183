"""Benchmarks of mutual information."""

import subprocess
import sys
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from benchmarks.everyday_tasks import DEPENDENT, INDEPENDENT
from benchmarks.measure import GAUSS, cost_of, show
from gauss_cli import mutual_information
from gauss_cli.core.errors import collected_warnings

TASKS_PYTHON = Path(sys.prefix, "bmi/bin/python")
ROWS = 10_000
SEEDS = (0, 1, 2)
EVERYDAY_SEED = 100
DRAWS = 40
NEIGHBOURS = 10
# Trees are no help in many dimensions, so Kraskov's estimator gets fewer rows there.
KRASKOV_DIMENSIONS = 5
KRASKOV_ROWS = 3000


def kraskov(x: np.ndarray, y: np.ndarray) -> float:
    """The first estimator of Kraskov, Stögbauer & Grassberger (2004), in nats."""
    rows = len(x) if x.shape[1] + y.shape[1] <= KRASKOV_DIMENSIONS else KRASKOV_ROWS
    x, y = ((side[:rows] - side.mean(axis=0)) / side.std(axis=0) for side in (x, y))
    both = np.hstack([x, y])
    radii = np.nextafter(KDTree(both).query(both, [NEIGHBOURS + 1], p=np.inf)[0][:, 0], 0)
    counts = [
        KDTree(side).query_ball_point(side, radii, np.inf, return_length=True) for side in (x, y)
    ]
    return digamma(NEIGHBOURS) + digamma(rows) - digamma(counts).sum(axis=0).mean()


def on_the_public_tasks() -> None:
    """The 40 tasks of benchmark-mi, in nats, beside Kraskov's estimator."""
    script = Path(__file__).with_name("information_tasks.py")
    for seed in SEEDS:
        subprocess.run([TASKS_PYTHON, "-I", script, "tasks", str(ROWS), str(seed)], check=True)
        results = pd.DataFrame(map(_on_a_task, sorted(Path("tasks").glob("*.npz"))))
        for name in ("gauss", "Kraskov"):
            errors = (results[name] - results["truth"]).abs()
            close = (errors <= 0.1 * results["truth"]).sum()
            show(f"Seed {seed}, {name}", f"mean error {errors.mean():.4f}; {close} within 10%")
        covered = results["truth"].between(results["low"], results["high"]).sum()
        seconds = results["seconds"]
        show(f"Seed {seed}, intervals", f"{covered} of {len(results)} cover the truth")
        show(f"Seed {seed}, CPU s", f"median {seconds.median():.2f}, most {seconds.max():.1f}")
        for row in results.query("abs(gauss - truth) > 0.1 * truth").itertuples():
            show(f"  {row.task} ", f"{row.gauss:.3f} for {row.truth:.3f}")


def _on_a_task(path: Path) -> dict[str, object]:
    task = np.load(path)
    x = task["x"].astype(float)
    y = task["y"].astype(float)
    start = process_time()
    found = mutual_information(x, y)
    seconds = process_time() - start
    nats = np.log(2) * np.array([found.bits, found.low, found.high])
    facts = {"task": path.stem, "truth": float(task["nats"]), "seconds": seconds}
    return facts | dict(zip(["gauss", "low", "high"], nats, strict=True), Kraskov=kraskov(x, y))


def pairs_and_long_tables() -> None:
    """The command on all pairs of 20 columns, and on one pair of a million rows."""
    rng = np.random.default_rng(0)
    source = rng.normal(size=(ROWS, 1))
    noise = rng.normal(size=(ROWS, 20))
    tables = {
        "correlated": source + noise,
        "counts": rng.poisson(np.exp(1 + (source + noise) / 3)),
        "every pair curved": np.sin(source * np.linspace(1, 3, 20) + np.arange(20)) + 0.3 * noise,
    }
    for name, rows in tables.items():
        np.save("pairs.npy", rows)
        cost = cost_of(*GAUSS, "information", "pairs.npy")
        show(f"190 pairs, {name}", f"{cost.cpu_seconds:.0f} CPU s")
    pd.DataFrame(rng.normal(size=(10**6, 2)).cumsum(axis=1), columns=["a", "b"]).to_csv("long.csv")
    cost = cost_of(*GAUSS, "information", "long.csv", "--between", "a", "--and", "b")
    show("A million rows", f"{cost.cpu_seconds:.1f} CPU s, {cost.megabytes:.0f} MB")


def on_everyday_tasks() -> None:
    """Small, serial, grouped and confounded data, in bits, beside scikit-learn's estimator."""
    for title, tasks in {"No information": INDEPENDENT, "Information": DEPENDENT}.items():
        results = pd.DataFrame(
            {"task": name, **_on_a_draw(*task(np.random.default_rng([EVERYDAY_SEED, draw])))}
            for name, task in tasks.items()
            for draw in range(DRAWS)
        )
        means = results.groupby("task", sort=False).mean()
        means.loc["Mean"] = means.mean()
        means.loc["Mean where scikit-learn applies"] = means.drop("Mean").dropna().mean()
        print(f"{title}\n{means.round(3).to_string()}")


def _on_a_draw(arguments: dict[str, object], truth: float) -> dict[str, float]:
    start = process_time()
    with collected_warnings():
        found = mutual_information(**arguments)
    return {
        "truth": truth,
        "bits": found.bits,
        "error": abs(found.bits - truth),
        "covered": found.low <= truth <= found.high,
        "found": found.p_value <= 0.05,
        "CPU s": process_time() - start,
        "scikit-learn's error": abs(_scikit_learns_bits(arguments) - truth),
    }


def _scikit_learns_bits(arguments: dict[str, object]) -> float:
    """Its estimator takes one column a side and nothing given. For other tasks this is NaN."""
    if "given" in arguments or np.ndim(arguments["x"]) > 1:
        return np.nan
    x, y = (pd.Series(arguments[side]) for side in "xy")
    is_discrete = [side.dtype.kind not in "fM" for side in (x, y)]
    x, y = (side.cat.codes if side.dtype == "category" else pd.to_numeric(side) for side in (x, y))
    estimator = mutual_info_classif if is_discrete[1] else mutual_info_regression
    nats = estimator(x.to_frame(), y, discrete_features=is_discrete[0], random_state=0)[0]
    return nats / np.log(2)
