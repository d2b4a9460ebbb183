"""Say in one line how far the results of `make reproduce` lie from the reference."""

from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parent


def largest_difference(results: Path, table: str, keys: list[str], column: str) -> float:
    """Over all rows of a table. One that only one side has makes it NaN."""
    ours, reference = (
        pd.read_csv(folder / table).set_index(keys)[column]
        for folder in (results, RESULTS / "reference")
    )
    return (ours - reference).abs().max(skipna=False)


def comparison(results: Path) -> str:
    """The line, for a folder that holds the runs `photos` and `elastic`."""
    bits = largest_difference(results, "photos/tables/all.csv", ["model"], "all")
    points = largest_difference(
        results, "elastic/tables/errors.csv", ["dataset", "transform", "classifier"], "error"
    )
    return (
        f"Your losses lie within {bits:.4f} bits of results/reference, and your errors within "
        f"{points:.2f} points."
    )


if __name__ == "__main__":
    print(comparison(RESULTS))
