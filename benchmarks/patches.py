"""Benchmarks of the patches experiment, at the paper's sizes."""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from picard import picard
from sklearn.decomposition import FastICA

from benchmarks.measure import (
    DATA,
    GAUSS,
    Cost,
    cost_of,
    medians,
    run,
    show,
    table,
    timed,
    versions,
)
from gauss_cli.core.models.whitening import fit_whitening
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.ica import FINE_SMOOTHING, ROUGH_ITERATIONS, fit_ica
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.bases.options import IcaOptions
from gauss_cli.methods.bases.rotation import descend, rotation_objective, sum_of_powers
from gauss_cli.methods.lp.distributions import GeneralizedNormal, fit_best_p
from gauss_cli.storage import store

SCENES = DATA / "vanhateren"
IMAGES = {"builtin": "photos"}
if any(SCENES.glob("*.iml")):
    IMAGES = {"paths": str(SCENES / "*.iml"), "crop": 256, "intensity": "log"}
CONFIG = {"experiment": "patches", "splits": 1, "images": IMAGES}


@cache
def one_split() -> Cost:
    return run("one", **CONFIG)


@cache
def whitened() -> tuple[Array, Array]:
    """The training and test rows that every ICA gets: whitened, in float32."""
    one_split()
    path = Path("results/one/split-000/patches.h5")
    train = store.read(path, "train")
    test = store.read(path, "test")
    whitening = fit_whitening(train, dc_count=1)
    return whitening.responses(train), whitening.responses(test)


def test_loss(rotation: Array) -> float:
    train, test = (Norms(rows @ rotation.T.astype("f4")) for rows in whitened())
    distribution, _ = fit_best_p(GeneralizedNormal.fit, train, None)
    return distribution.loss(test(distribution.p))


def fastica() -> FastICA:
    """scikit-learn's defaults, except that it is spared the whitening."""
    with warnings.catch_warnings(action="ignore"):
        return FastICA(whiten=False, random_state=0).fit(whitened()[0])


def ica() -> None:
    """ICA on one split, with the test ALL of each result."""
    train, _ = whitened()

    def ours() -> tuple[Array, str]:
        descent = fit_ica(train, IcaOptions(), np.random.default_rng(0))
        count = f"{ROUGH_ITERATIONS} rough at most and {descent.iterations} full iterations"
        return descent.point, f"{count}, converged: {descent.converged}"

    def scikit_learns() -> tuple[Array, str]:
        model = fastica()
        converged = model.n_iter_ < model.max_iter
        return model.components_, f"{model.n_iter_} iterations, converged: {converged}"

    def picard_o() -> tuple[Array, str]:
        options = {"ortho": True, "whiten": False, "max_iter": 100, "random_state": 0}
        with warnings.catch_warnings(record=True, action="always") as caught:
            _, rotation, _, last = picard(train.T.astype(float), return_n_iter=True, **options)
        converged = not any("converge" in str(warning.message) for warning in caught)
        return rotation, f"{last + 1} iterations, converged: {converged}"

    methods = {"gauss": ours, "FastICA": scikit_learns, "Picard-O": picard_o}
    outcomes = {name: timed(method) for name, method in methods.items()}
    for name, (seconds, (rotation, effort)) in outcomes.items():
        ratio = seconds / outcomes["gauss"][0]
        show(name, f"{seconds:6.1f} s  {ratio:4.1f}×  ALL {test_loss(rotation):.4f}  {effort}")

    identity = np.eye(train.shape[1])
    objective = rotation_objective(train, IcaOptions().p, FINE_SMOOTHING, sum_of_powers)
    matrix = identity.astype("f4")
    count = 20
    iterations, products = medians(
        3,
        lambda: timed(descend, objective, identity, 0.0, count)[0],
        lambda: sum(timed(lambda: (train @ matrix).T @ train)[0] for _ in range(count)),
    )
    show("an iteration / its two float32 products", f"{iterations / products:.2f}")


def whole_run() -> None:
    """One split of the six models, start-up and report included. Times are medians of three."""
    whitened()
    ours, theirs = medians(3, lambda: run("one", **CONFIG).seconds, lambda: timed(fastica)[0])
    losses = table("one", "all").set_index("model")["all"]
    show("gauss run / FastICA alone", f"{ours:.1f} s / {theirs:.1f} s = {ours / theirs:.2f}")
    show("test ALL", "  ".join(f"{name} {loss:.3f}" for name, loss in losses.items()))


def cores_and_start_up() -> None:
    """Ten splits on one core and on two, then the commands that compute nothing."""
    one, two = (run(f"ten-{jobs}", jobs, **CONFIG | {"splits": 10}).seconds for jobs in (1, 2))
    show("ten splits, one core / two cores", f"{one:.1f} s / {two:.1f} s = {one / two:.2f}")
    commands = {
        "import sklearn.svm": [sys.executable, "-c", "import sklearn.svm"],
        "gauss --help": [*GAUSS, "--help"],
        "gauss run, with nothing to do": [*GAUSS, "run", "ten-2.yaml"],
    }
    times = medians(
        9, *(lambda words=words: cost_of(*words).seconds for words in commands.values())
    )
    for label, seconds in zip(commands, times, strict=True):
        show(label, f"{seconds:6.2f} s  {seconds / times[0]:.2f} of the import")


def report() -> None:
    """The report of `photos` in two splits, start-up included. Times are medians of five."""
    timers = {}
    for number, (version, command) in enumerate(versions().items()):
        cost_of(*command, "run", "photos", "--set", "splits=2", "--out", f"photos-{number}")
        words = [*command, "report", f"photos-{number}", "--force"]
        timers[version] = lambda words=words: cost_of(*words).seconds
    times = medians(5, *timers.values())
    for version, seconds in zip(timers, times, strict=True):
        show(version, f"{seconds:.1f} s  {seconds / times[-1]:.2f}")


def scaling() -> None:
    """A whole run on ten times the patches. The allowance is twice their size plus 400 MB."""
    costs = {
        1: one_split(),
        10: run("large", **CONFIG, patches={"train": 400_000, "test": 500_000}),
    }
    for factor, cost in costs.items():
        allowance = 2 * factor * 90_000 * 225 * 4 / 1e6 + 400
        time = f"{cost.seconds / costs[1].seconds:5.1f}× the time"
        show(
            f"{factor * 90_000:,} patches", f"{time}  {cost.megabytes:,.0f} of {allowance:,.0f} MB"
        )


def apply_memory() -> None:
    """gauss apply of cICA, on ten times the rows."""
    one_split()
    rows = store.read(Path("results/one/split-000/patches.h5"), "test")
    for factor in (1, 10):
        np.save("x.npy", np.tile(rows, (factor, 1)))
        model = ["results/one/split-000/fit-lp.h5", "--model", "cICA"]
        cost = cost_of(*GAUSS, "apply", *model, "x.npy", "z.npy")
        show(f"{factor * len(rows):,} rows", f"{cost.seconds:6.1f} s  {cost.megabytes:.0f} MB")
