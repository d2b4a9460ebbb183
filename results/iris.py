"""Sum up the sweeps of `make iris`: which settings reach the paper's 0%, and whether they help."""

from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parent
SETTING = ["transform", "elastic.alpha", "elastic.lam"]


def errors_of(folder: Path) -> pd.DataFrame:
    """nL's error after G and accG, and its change from O, by setting."""
    rows = pd.read_csv(folder / "tables/errors.csv")
    return rows[rows["transform"] != "O"].set_index(SETTING)[["error", "change", "change_ci95"]]


def summary(paper: pd.DataFrame, random: pd.DataFrame) -> list[str]:
    """A line for each error that a setting has on the paper's split, and two on random splits."""
    lines = [f"{(paper.error == 0).sum()} of {len(paper)} settings reach 0% on the paper's split."]
    for error, settings in paper.groupby("error"):
        changes = random.change[settings.index]
        lines.append(
            f"{len(settings)} have {error:.2f}% error there. On random splits they change it by "
            f"{changes.mean():+.2f} points, from {changes.min():+.2f} to {changes.max():+.2f}."
        )
    helping = (random.change + random.change_ci95 < 0).sum()
    harming = (random.change - random.change_ci95 > 0).sum()
    lines.append(f"By their 95% intervals on random splits, {helping} help and {harming} harm.")
    return lines


if __name__ == "__main__":
    sweeps = [errors_of(RESULTS / name) for name in ("iris-paper", "iris-random")]
    print("\n".join(summary(*sweeps)))
