"""The verdicts of a classification experiment, in sentences."""

import numpy as np
import pandas as pd

from gauss_cli.report.content import in_words

# The classifiers that Gaussianization is for, and that ignore units.
JUDGES = ["L", "nL"]
BASIS = (
    "These verdicts rest on L (LDA) and nL (QDA), since W and the SVM also gain from mere "
    "rescaling. A change counts where its 95% interval leaves out 0."
)


def findings(errors: pd.DataFrame, gaussianity: pd.DataFrame, grids: pd.DataFrame) -> list[str]:
    if errors.empty:
        return ["The transforms were fitted to all rows, for `gauss apply`. Nothing was scored."]
    judged = errors[errors["classifier"].isin(JUDGES)]
    has_judges = len(judged) > 0
    sentences = []
    for dataset, own in (judged if has_judges else errors).groupby("dataset", sort=False):
        parts = _verdicts(own[(own["splits"] > 0) & (own["transform"] != "O")])
        parts += _skewness(gaussianity[gaussianity["dataset"] == dataset])
        parts += _node_share(grids[grids["dataset"] == dataset])
        sentences.append(f"On {dataset}, {' '.join(parts) or 'no transform was scored.'}")
    return sentences + [BASIS] * has_judges


def _verdicts(lines: pd.DataFrame) -> list[str]:
    sentences, unclear = [], []
    for transform, own in lines.groupby("transform", sort=False):
        clear = own[own["change"].abs() > own["change_ci95"]]
        sides = {"helps": clear[clear["change"] < 0], "harms": clear[clear["change"] > 0]}
        if clauses := [f"{verb} {_moves(side)}" for verb, side in sides.items() if len(side)]:
            sentences.append(f"{transform} {', but '.join(clauses)}.")
        else:
            unclear.append(transform)
    if unclear and lines["change_ci95"].isna().all():
        sentences.append(f"one split can't tell the effect of {in_words(unclear)} from noise.")
    elif unclear:
        verb = "make" if len(unclear) > 1 else "makes"
        sentences.append(f"{in_words(unclear)} {verb} no difference beyond noise.")
    return sentences


def _moves(lines: pd.DataFrame) -> str:
    return in_words(
        [
            f"{line.classifier} ({line.error - line.change:z.2f} to {line.error:.2f}% error)"
            for line in lines.itertuples()
        ]
    )


def _skewness(gaussianity: pd.DataFrame) -> list[str]:
    skew = gaussianity.set_index("transform")["mardia_skew"].dropna()
    if "O" not in skew or len(skew) < 2:
        return []
    after = in_words([f"{value:.1f} after {name}" for name, value in skew.drop("O").items()])
    return [
        f"As a multiple of a Gaussian sample's, the skewness goes from {skew['O']:.1f} to {after}."
    ]


def _node_share(grids: pd.DataFrame) -> list[str]:
    grids = grids.set_index("transform").reindex(["G", "accG"])
    share = grids["nodes"]["accG"] / grids["nodes"]["G"]
    if not np.isfinite(share) or grids["cell_size"].nunique() > 1:
        return []
    return [f"accG has {share:.0%} of G's nodes."]
