"""Benchmarks of densities on unlabelled tables."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import QuantileTransformer

from benchmarks.measure import run, show, table, timed
from benchmarks.tables import first_split, uci
from gauss_cli import CouplingGaussianizer
from gauss_cli.core.numerics import Array, ties
from gauss_cli.fitting.normality import class_normality

SIX = ("phoneme", "vowel", "breast-cancer", "diabetes", "winequality-red", "pendigits")


def halves(names: tuple[str, ...]) -> Iterator[tuple[str, Array, Array]]:
    """Distinct rows, with ties spread and standardized, in two random halves."""
    warnings.simplefilter("ignore")
    for name in names:
        rng = np.random.default_rng(0)
        x = np.unique(
            first_split(uci()[name].model_copy(update={"max_train": None})).rows.x, axis=0
        )
        x = stats.zscore(ties.spread(x, ties.tie_spacings(x), rng))
        yield name, *np.array_split(rng.permutation(x), 2)


def validated_mixture(x: Array) -> GaussianMixture:
    """Its size and its regularisation are chosen on a fifth of the rows."""
    held, rest = np.split(x, [len(x) // 5])
    candidates = [
        GaussianMixture(size, reg_covar=ridge, random_state=0)
        for size in (1, 2, 4, 8, 16, 32, 64)
        for ridge in (1e-6, 1e-3, 1e-2, 1e-1)
    ]
    return max(candidates, key=lambda mixture: mixture.fit(rest).score(held)).fit(x)


def against_mixtures() -> None:
    """Held-out nats, and Mardia's skewness ratio, on six real tables."""
    for name, train, test in halves(SIX):
        ours = CouplingGaussianizer().fit(train)
        mixture = validated_mixture(train)
        quantile = QuantileTransformer(output_distribution="normal").fit(train)
        one_class = np.zeros(len(test), int)
        skews = [
            class_normality(m.transform(test), one_class).mardia_skew for m in (ours, quantile)
        ]
        show(
            name,
            f"coupling {ours.score(test):6.2f}  mixture {mixture.score(test):6.2f}  "
            f"skewness {skews[0]:.1f}, quantile {skews[1]:.1f}",
        )


def against_sinflow() -> None:
    """Held-out nats and the time of the fit, both at their defaults."""
    from sinflow import Flow

    for name, train, test in halves(("phoneme", "winequality-red", "pendigits")):
        seconds, ours = timed(CouplingGaussianizer().fit, train)
        theirs = Flow(random_state=0)
        their_seconds, _ = timed(theirs.fit, train)
        show(
            name,
            f"coupling {ours.score(test):6.2f} in {seconds:5.1f} s  "
            f"sinflow {theirs.log_prob(test).mean():6.2f} in {their_seconds:5.1f} s",
        )


def total_correlation() -> None:
    """The best model's estimate in bits over five draws of 20,000 rows, and the closed form."""
    config = {"experiment": "density", "splits": 1, "table": {"path": "rows.parquet"}}
    for d in (3, 10, 30):
        shape = 0.7 ** np.abs(np.subtract.outer(range(d), range(d)))
        distributions = {
            "Gaussian": (stats.multivariate_normal(cov=shape), stats.norm()),
            "Student's t": (stats.multivariate_t(shape=shape, df=5), stats.t(5)),
        }
        for name, (joint, marginal) in distributions.items():
            found = []
            for seed in range(5):
                rows = joint.rvs(20_000, random_state=seed)
                pd.DataFrame(rows).add_prefix("x").to_parquet("rows.parquet")
                run("rows", **config, models=["Gaussian", "cSYM", "cICA"])
                found.append(table("rows", "information")["total_correlation"].max())
            truth = (d * marginal.entropy() - joint.entropy()) / np.log(2)
            show(f"{name}, {d} dimensions", f"{np.mean(found):.3f}, against {truth:.3f}")
