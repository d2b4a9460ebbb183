"""`gauss example`: a small synthetic table to try the commands on."""

from pathlib import Path

import numpy as np
import pandas as pd

from gauss_cli.core.errors import InputError
from gauss_cli.storage import atomic, writers

ROWS = 500
COUNTRIES = {"Lyon": "France", "Nice": "France", "Graz": "Austria", "Bern": "Switzerland"}


def orders(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """A synthetic table of shop orders, with dates, categories, counts and missing values.

    The town determines the country. Older customers are more often members, and members give a
    rating more often.
    """
    age = rng.integers(18, 80, count)
    town = pd.Series(rng.choice(list(COUNTRIES), count, p=[0.35, 0.3, 0.25, 0.1]))
    member = rng.random(count) < age / 100
    items = 1 + rng.poisson(1 + member)
    is_unrated = rng.random(count) < np.where(member, 0.05, 0.4)
    columns = {
        "day": np.datetime64("2024-01-01")
        + np.sort(rng.integers(0, 366, count)).astype("timedelta64[D]"),
        "town": town,
        "country": town.map(COUNTRIES),
        "age": age,
        "member": member,
        "items": items,
        "price": (items * rng.lognormal(2 + age / 50, 0.2)).round(2),
        "rating": pd.Series(rng.integers(1, 6, count), dtype="Int64").mask(is_unrated),
    }
    return pd.DataFrame(columns)


def write(target: Path) -> str:
    """Write the example table. Returns a short description of it."""
    writers.check_suffix(target, [".csv"])
    if target.exists():
        raise InputError(f"{target} exists already, and was not overwritten. Give another name.")
    table = orders(np.random.default_rng(0), ROWS)
    atomic.write(atomic.named_output(target, []), table.to_csv(index=False))
    return f"{ROWS} synthetic orders"
