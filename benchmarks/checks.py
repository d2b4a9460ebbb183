"""The held-out checks: probabilities, p-values, the output's scale, wide tables, and their cost."""

import warnings
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import gauss_cli
from benchmarks.measure import DATA, show, timed
from benchmarks.tables import first_split, uci
from benchmarks.typed import TABLES
from benchmarks.typed_peers import Cells, read_cells
from gauss_cli.api.estimators.base import Gaussianizer
from gauss_cli.fitting import measures
from gauss_cli.methods.classifiers.peers import fit_logistic

MODELS = ("coupling", "masked")
CATEGORICAL = ("adult", "credit.a", "credit.g", "hypothyroid", "horse-colic")
SPLITS = 5
MAX_TRAINING_ROWS = 5000


@cache
def cells_of(name: str) -> Cells:
    if name == "horse-colic":
        # The label is whether the lesion was surgical. The later columns give that away.
        raw = pd.read_csv(DATA / "tables/horse-colic.csv", header=None, na_values="?")
        x = np.column_stack([raw.iloc[:, :22].drop(columns=2), raw[23] - 1])
        return Cells(x, np.arange(x.shape[1]) == x.shape[1] - 1)
    if name in TABLES:
        return read_cells(*TABLES[name])
    rows = first_split(uci()[name].model_copy(update={"max_train": None})).rows
    x = np.column_stack([rows.x, rows.labels])
    return Cells(x, np.arange(x.shape[1]) == x.shape[1] - 1)


def fit(cells: Cells, model: str, labelled: bool, **options: object) -> Gaussianizer:
    x = cells.x if labelled else cells.x[:, :-1]
    types = {name: kind for name, kind in cells.types.items() if int(name) < x.shape[1]}
    return gauss_cli.fit(pd.DataFrame(x), model, -1 if labelled else None, types=types, **options)


def calibration() -> None:
    """The expected calibration error over five pooled folds, beside tuned logistic regression's."""
    warnings.simplefilter("ignore")
    errors = {}
    for name in CATEGORICAL:
        cells = cells_of(name)
        labels = cells.x[:, -1].astype(int)
        outcomes = {rule: [] for rule in (*MODELS, "logistic")}
        for trains, tests in StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels):
            train = cells.having(cells.x[trains])
            test = cells.x[tests, :-1]
            logistic = fit_logistic(train.in_space(train.x[:, :-1]), labels[trains], 0)
            probabilities = {"logistic": logistic.predict_proba(train.in_space(test))}
            for model in MODELS:
                fitted = fit(train, model, labelled=True)
                probabilities[model] = fitted.predict_proba(pd.DataFrame(test))[
                    :, np.argsort(fitted.classes_)
                ]
            for rule, ours in outcomes.items():
                ours.append(measures.outcomes(probabilities[rule], labels[tests]))
        errors[name] = {
            r: measures.classification_metrics(np.vstack(ours))["calibration_error"]
            for r, ours in outcomes.items()
        }
        show(name, "  ".join(f"{rule} {error:.3f}" for rule, error in errors[name].items()))
    show("mean", "  ".join(f"{r} {e:.3f}" for r, e in pd.DataFrame(errors).mean(axis=1).items()))


def alarms_of(name: str, model: str, labelled: bool) -> tuple[float, float]:
    """Over random halves: the fraction of test rows that are flagged, and the median sd of z."""
    cells = cells_of(name)
    figures = []
    for seed in range(SPLITS):
        train, test = cells.halves(seed)
        train = train.having(train.x[:MAX_TRAINING_ROWS])
        fitted = fit(train, model, labelled, seed=seed, rare_classes="drop")
        rows = pd.DataFrame(test.x[:, :-1])
        sds = fitted.transform(rows).std(axis=0)
        figures.append([np.mean(fitted.p_values(rows) <= 0.05), np.median(sds)])
    return tuple(np.mean(figures, axis=0))


def alarms() -> None:
    """The fraction of new rows with p_value ≤ 0.05, with labels and without; and z's sd."""
    warnings.simplefilter("ignore")
    for name, model in product(dict.fromkeys([*uci(), *TABLES]), MODELS):
        (labelled, _), (alone, sd) = (alarms_of(name, model, each) for each in (True, False))
        show(
            f"{name}, {len(cells_of(name).x):,} rows: {model}",
            f"{labelled:.1%}  {alone:.1%}  sd {sd:.2f}",
        )


def wide() -> None:
    """100 rows in which 15 columns are shifted by 1 in one class: coupling / logistic."""
    warnings.simplefilter("ignore")
    for d in (300, 1999):
        figures = []
        for seed in range(10):
            labels = np.arange(2100) % 2
            x = np.random.default_rng(seed).normal(size=(2100, d)) + np.outer(
                labels, np.arange(d) < 15
            )
            seconds, ours = timed(gauss_cli.CouplingGaussianizer().fit, x[:100], labels[:100])
            both = (
                rule.predict_proba(x[100:])
                for rule in (ours, fit_logistic(x[:100], labels[:100], 0))
            )
            ours, theirs = (
                measures.classification_metrics(measures.outcomes(p, labels[100:])) for p in both
            )
            figures.append(
                [ours["error"], theirs["error"], ours["log_loss"], theirs["log_loss"], seconds]
            )
        show(
            f"{d:,} columns",
            "{:.1f}% / {:.1f}%  log-loss {:.3f} / {:.3f}  {:.1f} s".format(
                *np.mean(figures, axis=0)
            ),
        )
    letter = cells_of("letter")
    show(
        "letter, 5,000 rows",
        f"{timed(fit, letter.having(letter.x[:5000]), 'coupling', True)[0]:.1f} s",
    )


def cost() -> None:
    """A fit's time with the checks over that without, with labels and without."""
    warnings.simplefilter("ignore")
    for (name, rows), model in product(
        [("iris", 150), ("diabetes", 768), ("abalone", 4177), ("adult", 5000)], MODELS
    ):
        cells = cells_of(name)
        cells = cells.having(cells.x[:rows])
        ratios = []
        for labelled in (True, False):
            checked, plain = (
                timed(fit, cells, model, labelled, checks=c)[0] for c in (True, False)
            )
            ratios.append(f"{checked:.1f} s / {plain:.1f} s = {checked / plain:.1f}")
        show(f"{name}, {rows:,} rows: {model}", "   ".join(ratios))
