"""`masked` on real typed tables, each of its answers beside a specialist's."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

import gauss_cli
from benchmarks import typed_peers as peers
from benchmarks.measure import GAUSS, cost_of, medians, show, timed, versions
from benchmarks.typed_peers import Cells, read_cells
from gauss_cli.api.estimators.typed import TypedGaussianizer

# Each table's file, and the place of its label.
TABLES = {
    "adult": ("tables/adult-train.csv", -1),
    "credit.a": ("tables/credit.a.arff", -1),
    "credit.g": ("tables/credit.g.arff", -1),
    "hypothyroid": ("tables/hypothyroid.arff", -1),
    "abalone": ("tables/abalone.csv", 0),
    "winequality-red": ("uci/winequality-red.csv", -1),
    "phoneme": ("uci/phoneme.csv", -1),
}
TARGETS = {"abalone": ("tables/abalone.csv", -1), "winequality-red": TABLES["winequality-red"]}
DRAWS = 3
SAMPLES = 100_000


def fit(train: Cells, seed: int) -> TypedGaussianizer:
    answer = {"label" if train.is_category[-1] else "target": -1}
    return gauss_cli.fit(train.x, "masked", types=train.types, seed=seed, **answer)


def samples_of(model: TypedGaussianizer, count: int, seed: int) -> np.ndarray:
    return model.sample(count, seed, as_frame=True).astype(float).to_numpy()


def taught_error(samples: Cells, test: Cells) -> float:
    """The test error in % of a forest that was trained on the samples."""
    forest = RandomForestClassifier(random_state=0)
    forest.fit(test.in_space(samples.x[:, :-1]), samples.x[:, -1])
    return 100 * (1 - forest.score(test.in_space(test.x[:, :-1]), test.x[:, -1]))


def judge_samples(samples: np.ndarray, train: Cells, test: Cells) -> dict[str, float]:
    rows = np.vstack([samples, test.x])
    is_real = np.arange(2 * len(samples)) >= len(samples)
    judge = HistGradientBoostingClassifier(categorical_features=train.is_category, random_state=0)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    both = train.having(np.vstack([train.x, test.x]))
    to_train, to_test = (
        peers.neighbour_distances(both, part.x, samples, 1) for part in (train, test)
    )
    return {
        "synthetic or real, AUC": cross_val_score(
            judge, rows, is_real, cv=folds, scoring="roc_auc"
        ).mean(),
        "taught forest, %": taught_error(train.having(samples), test),
        "nearer to training": np.mean(np.sign(to_test - to_train) + 1) / 2,
    }


def with_swaps(test: Cells, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Every other row has one cell swapped for a different one. Returns its column, or −1."""
    x = test.x.copy()
    swapped = np.full(len(test.x), -1)
    for row in range(0, len(x), 2):
        while swapped[row] < 0:
            j = rng.integers(x.shape[1])
            other = rng.integers(len(x))
            if abs(test.x[other, j] - x[row, j]) > 0:
                x[row, j] = test.x[other, j]
                swapped[row] = j
    return x, swapped


def fill_ratio(fill: Callable[[np.ndarray, int], np.ndarray], train: Cells, test: Cells) -> float:
    """The absolute error of each column's fills over that of its median or mode, averaged."""
    ratios = []
    for j, is_category in enumerate(train.is_category):
        x = test.x[~np.isnan(test.x[:, j])]
        hidden = np.where(np.arange(x.shape[1]) == j, np.nan, x)
        errors = np.abs([fill(hidden, j) - x[:, j], train.usual(j) - x[:, j]])
        ours, usual = (errors > 0 if is_category else errors).mean(axis=1)
        ratios += [ours / usual] if usual else []
    return float(np.mean(ratios))


def judge_classes(probabilities: np.ndarray, test: Cells) -> dict[str, float]:
    labels = test.x[:, -1]
    error = 100 * np.mean(probabilities.argmax(axis=1) != labels)
    return {
        "error, %": error,
        "log-loss": log_loss(labels, probabilities, labels=range(probabilities.shape[1])),
    }


def of_masked(train: Cells, test: Cells, seed: int) -> dict[str, float]:
    model = fit(train, seed)
    x, swapped = with_swaps(test, np.random.default_rng(seed))
    found = model.explain(pd.DataFrame(x))
    probabilities = model.predict_proba(pd.DataFrame(test.x))[:, np.argsort(model.classes_)]
    return {
        **judge_samples(samples_of(model, len(test.x), seed), train, test),
        "swaps, AUC": roc_auc_score(swapped >= 0, found["surprise"]),
        "swaps named": np.mean((found["odd_column"].astype(int) == swapped)[swapped >= 0]),
        "fills": fill_ratio(lambda x, j: model.fill(x)[j].to_numpy(float), train, test),
        **judge_classes(probabilities, test),
    }


def of_peers(train: Cells, test: Cells, seed: int) -> dict[str, float]:
    samples, _ = peers.arf_samples(train, len(test.x), seed)
    x, swapped = with_swaps(test, np.random.default_rng(seed))
    boosting = HistGradientBoostingClassifier(
        categorical_features=train.is_category[:-1], early_stopping=True, random_state=seed
    )
    probabilities = boosting.fit(train.x[:, :-1], train.x[:, -1]).predict_proba(test.x[:, :-1])
    distances = peers.neighbour_distances(train, train.x, x, 5)
    return {
        **judge_samples(samples, train, test),
        "swaps, AUC": roc_auc_score(swapped >= 0, distances),
        "swaps by isolation, AUC": roc_auc_score(swapped >= 0, peers.isolation(train, x)),
        "fills": fill_ratio(lambda x, j: peers.forest_fills(train, x, j), train, test),
        **judge_classes(probabilities, test),
    }


def against_specialists() -> None:
    """masked against ARF, nearest neighbours, forests and boosting, on halves of seven tables."""
    warnings.simplefilter("ignore")
    halves = {name: read_cells(*source).halves(0) for name, source in TABLES.items()}
    for measure in (of_masked, of_peers):
        results = pd.DataFrame({name: measure(*pair, 0) for name, pair in halves.items()})
        show(measure.__name__.removeprefix("of_"), "")
        print(results.assign(mean=results.mean(axis=1)).round(3).to_string(), flush=True)


def against_arfpy() -> None:
    """Seconds to fit halves of seven tables, and to sample 100,000 rows: masked / arfpy."""
    warnings.simplefilter("ignore")

    def show_times(label: str, ours: np.ndarray, theirs: np.ndarray) -> None:
        pairs = zip(ours, theirs, ours / theirs, strict=True)
        show(label, "   ".join("{:5.1f} / {:5.1f} = {:.2f}".format(*pair) for pair in pairs))

    times = []
    for name, source in TABLES.items():
        train, _ = read_cells(*source).halves(0)
        fitting, model = timed(fit, train, 0)
        sampling, _ = timed(model.sample, SAMPLES, 0, as_frame=True)
        times.append([[fitting, sampling], peers.arf_samples(train, SAMPLES, 0)[1]])
        show_times(f"{name}, {len(train.x):,} rows", *times[-1])
    show_times("all seven", *np.sum(times, axis=0))


def on_few_rows() -> None:
    """The error of a forest trained on 1,000 samples, from 150 rows of credit.a, in ten draws."""
    warnings.simplefilter("ignore")
    cells = read_cells(*TABLES["credit.a"])
    errors = []
    for seed in range(10):
        x = np.random.default_rng(seed).permutation(cells.x)
        train = cells.having(x[:150])
        test = cells.having(x[150:])
        versions = samples_of(fit(train, seed), 1000, seed), peers.arf_samples(train, 1000, seed)[0]
        errors.append([taught_error(cells.having(rows), test) for rows in (*versions, train.x)])
    for name, error in zip(
        ["masked", "ARF", "the real rows"], np.mean(errors, axis=0), strict=True
    ):
        show(name, f"{error:.1f}%")


def targets() -> None:
    """A target's R² beside boosting's, and how many its 90% intervals cover, in three halvings."""
    warnings.simplefilter("ignore")
    for name, source in TARGETS.items():
        cells = read_cells(*source, is_class=False)
        figures = []
        for seed in range(DRAWS):
            train, test = cells.halves(seed)
            model = fit(train, seed)
            x = pd.DataFrame(test.x[:, :-1])
            y = test.x[:, -1]
            boosting = HistGradientBoostingRegressor(
                categorical_features=train.is_category[:-1], early_stopping=True, random_state=seed
            ).fit(train.x[:, :-1], train.x[:, -1])
            lower, upper = model.predict_interval(x).T
            scores = [r2_score(y, each.predict(x)) for each in (model, boosting)]
            figures.append([*scores, np.mean((lower <= y) & (y <= upper))])
        show(name, "R² {:.3f} / {:.3f}  covered {:.1%}".format(*np.mean(figures, axis=0)))


def mixed_table(rows: int, columns: int) -> pd.DataFrame:
    """Numbers, counts, categories and dates that share three causes, with a tenth of some gone."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(columns, 3))
    causes = rng.normal(size=(rows, 3))
    frame = {}
    for j, weights in enumerate(mixing):
        values = pd.Series(causes @ weights + rng.normal(size=rows))
        frame[f"c{j}"] = [
            lambda v: np.exp(v / 2).round(2),
            lambda v: (3 * v).abs().round().mask(rng.random(rows) < 0.1),
            lambda v: "kind " + v.round().astype(int).astype(str),
            lambda v: pd.Timestamp("2024-01-01") + pd.to_timedelta((50 * v).round(), "D"),
        ][j % 4](values)
    return pd.DataFrame(frame)


def scaling() -> None:
    """gauss fit of masked on long, wide and awkward tables, with start-up and reading."""
    towns = "town " + pd.Series(np.arange(200_000) % 50_000).astype(str)
    for name, make in {
        "20,000 × 20": lambda: mixed_table(20_000, 20),
        "1,000,000 × 20": lambda: mixed_table(10**6, 20),
        "5,000 × 500": lambda: mixed_table(5000, 500),
        "200,000 × 5, with 50,000 categories": lambda: mixed_table(200_000, 4).assign(town=towns),
    }.items():
        make().to_parquet("mixed.parquet")
        cost = cost_of(*GAUSS, "fit", "mixed.parquet", "mixed.h5")
        show(name, f"{cost.seconds:.1f} s  {cost.megabytes:.0f} MB")


def scoring() -> None:
    """CPU seconds of gauss score on 200,000 rows like the README's, as medians of three."""
    cost_of(*GAUSS, "example", "shop.csv")
    commands = []
    for version, gauss in versions().items():
        cost_of(*gauss, "fit", "shop.csv", f"{version}.h5")
        commands.append([*gauss, "score", f"{version}.h5", "orders.csv", "scored.csv"])
    cost_of(*GAUSS, "sample", "this version.h5", "orders.csv", "--count", "200000")
    for label, flags in [("plain", []), ("with --explain", ["--explain"])]:
        timers = (lambda words=command + flags: cost_of(*words).cpu_seconds for command in commands)
        pairs = zip(versions(), medians(3, *timers), strict=True)
        show(label, "   ".join(f"{version} {seconds:.1f} s" for version, seconds in pairs))
