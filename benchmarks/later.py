"""`masked` on the last third of a series, after a fit to the earlier two thirds."""

import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import gauss_cli
from benchmarks.measure import DATA, show

REAL = {"flights": "passengers", "seaice": "Extent", "dowjones": "Price"}
DAYS = 1350
DRAWS = 10
STATIONARY = ("white noise", "AR(1), 0.5", "AR(1), 0.8", "AR(1), 0.9", "annual cycle", "counts")


def series(kind: str, rng: np.random.Generator) -> np.ndarray:
    noise = rng.normal(size=DAYS)
    days = np.arange(DAYS)
    if kind.startswith("AR"):
        return lfilter([1], [1, -float(kind.split()[-1])], noise)
    return {
        "white noise": noise,
        "annual cycle": noise + 5 * np.sin(2 * np.pi * days / 365.25),
        "counts": rng.poisson(3, DAYS),
        "linear trend": noise + 10 * days / DAYS,
        "exponential growth": np.exp(3 * days / DAYS + noise / 10),
        "trend that stops": noise + 10 * np.minimum(days / DAYS, 0.45),
        "random walk": noise.cumsum(),
        "random walk with drift": (noise + 0.15).cumsum(),
    }[kind]


def earlier_and_later(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    cut = 2 * len(table) // 3
    return table[:cut], table[cut:]


def daily(**columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"day": pd.date_range("2015", periods=DAYS), **columns}).round(
        dict.fromkeys(columns, 3)
    )


def coverage(table: pd.DataFrame, target: str, seed: int) -> float:
    earlier, later = earlier_and_later(table)
    model = gauss_cli.fit(earlier, target=target, seed=seed)
    return later[target].between(*model.predict_interval(later.drop(columns=target)).T).mean()


def intervals() -> None:
    """The fraction of later rows that 90% intervals cover: real series, and ten of each kind."""
    warnings.simplefilter("ignore")
    for name, target in REAL.items():
        table = pd.read_csv(DATA / f"everyday/{name}.csv")
        show(
            f"{name}, three seeds", "  ".join(f"{coverage(table, target, s):.0%}" for s in range(3))
        )
    moving = ["linear trend", "exponential growth", "trend that stops", "random walk"]
    for kind in ["white noise", "AR(1), 0.9", "annual cycle", *moving, "random walk with drift"]:
        tables = (daily(y=series(kind, np.random.default_rng(seed))) for seed in range(DRAWS))
        show(kind, f"{np.mean([coverage(table, 'y', 0) for table in tables]):.0%}")


def alarms() -> None:
    """The fraction of later rows with p_value ≤ 0.05, and how often `check` reports drift."""
    warnings.simplefilter("ignore")
    for kind in [*STATIONARY, "linear trend"]:
        flagged = []
        drifts = 0
        for seed in range(DRAWS):
            rng = np.random.default_rng(seed)
            first = series(kind, rng)
            earlier, later = earlier_and_later(daily(a=first, b=first + series(kind, rng)))
            model = gauss_cli.fit(earlier)
            flagged.append(np.mean(model.p_values(later) <= 0.05))
            found = model.check(later)
            drifts += bool(found["moved"] or found["moved_pairs"])
        spread = f"{min(flagged):.1%} to {max(flagged):.1%}"
        show(kind, f"{np.mean(flagged):.1%} ({spread})  drift in {drifts} of {DRAWS}")
