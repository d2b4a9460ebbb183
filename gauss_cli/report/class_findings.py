"""The verdicts of a classification experiment, in sentences."""

from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.report.content import in_words


def findings(errors: pd.DataFrame, gaussianity: pd.DataFrame, grids: pd.DataFrame) -> list[str]:
    if errors.empty:
        return [
            "The transforms were fitted to all the data, for `gauss apply`. Nothing was scored."
        ]
    sentences = []
    for dataset, own in errors[errors["splits"] > 0].groupby("dataset", sort=False):
        changed = own[own["transform"] != "O"].groupby("transform", sort=False)
        parts = [_verdict(transform, lines) for transform, lines in changed]
        parts += _skewness(gaussianity[gaussianity["dataset"] == dataset])
        parts += _node_share(grids[grids["dataset"] == dataset])
        best = own.loc[own["error"].idxmin()]
        lowest = (
            f"the lowest error is {best['error']:.2f}%, "
            f"by {best['classifier']} on {best['transform']}."
        )
        sentences.append(" ".join([f"On {dataset}, {lowest}", *parts]))
    return sentences


def _verdict(transform: str, lines: pd.DataFrame) -> str:
    """A change counts where its 95% interval leaves out 0."""
    if lines["change_ci95"].isna().all():
        return f"One split can't tell whether {transform} helps."
    clear = lines[lines["change"].abs() > lines["change_ci95"]]
    clauses = [
        f"{verb} " + in_words([_move(line) for line in side.itertuples()])
        for verb, side in [
            ("helps", clear[clear["change"] < 0]),
            ("harms", clear[clear["change"] > 0]),
        ]
        if len(side)
    ]
    if not clauses:
        return f"With {transform}, no error changes by more than noise."
    return f"{transform} {', but '.join(clauses)}."


def _move(line: Any) -> str:
    return f"{line.classifier} ({line.error - line.change:.2f} to {line.error:.2f}%)"


def _skewness(gaussianity: pd.DataFrame) -> list[str]:
    skew = gaussianity.set_index("transform")["mardia_skew"].dropna()
    if "O" not in skew or len(skew) < 2:
        return []
    after = in_words([f"{value:.1f} after {name}" for name, value in skew.drop("O").items()])
    return [f"The classes' skewness is {skew['O']:.1f} times a Gaussian sample's, and {after}."]


def _node_share(grids: pd.DataFrame) -> list[str]:
    grids = grids.set_index("transform").reindex(["G", "accG"])
    share = grids["nodes"]["accG"] / grids["nodes"]["G"]
    if not np.isfinite(share) or grids["cell_size"].nunique() > 1:
        return []
    return [f"accG has {share:.0%} of G's nodes."]
