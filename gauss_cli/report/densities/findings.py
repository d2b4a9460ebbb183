"""What an experiment on patches found, in sentences."""

from itertools import pairwise

import numpy as np
import pandas as pd

from gauss_cli.methods.lp.spec import PAPER_MODELS, REFERENCE_MODEL
from gauss_cli.report.densities.shared import NOT_SCORED, DensityReport, in_doubt

# The entropy of N pixel values is overestimated by up to about this many bits, over √N.
ENTROPY_BIAS = 3


def findings(
    report: DensityReport, losses: pd.DataFrame, gains: pd.DataFrame, beside_paper: bool
) -> list[str]:
    """The findings of a patch experiment. `beside_paper` adds whether the paper's ranking holds."""
    if not report.is_scored:
        return [NOT_SCORED]
    by_model = losses.set_index("model").loc[report.models]
    loss = by_model["all"]
    sentences = [report.verdict(f"{loss.min():.3f} bits per component")]
    most = by_model["redundancy"].max()
    bound = most - ENTROPY_BIAS / np.sqrt(report.facts["test"])
    if bound >= 0.01:
        sentences.append(f"The patches' redundancy is at least about {bound:.2f} bits per pixel.")
    elif np.isfinite(bound):
        sentences.append("The patches show no redundancy beyond the error of its estimate.")
    if set(PAPER_MODELS) <= set(report.models):
        sentences += _the_papers_six(loss, beside_paper)
    return sentences + _contrasts(report) + _exponent(gains)


def _the_papers_six(loss: pd.Series, beside_paper: bool) -> list[str]:
    order = " > ".join(loss[list(PAPER_MODELS)].sort_values(ascending=False).index)
    if beside_paper:
        is_same = all(loss[a] > loss[b] for a, b in pairwise(PAPER_MODELS))
        order += ", the paper's order" if is_same else ", which is not the paper's order"
    return [
        f"From the highest loss to the lowest, the six models rank {order}.",
        f"Going from SYM to ICA filters saves {loss['SYM'] - loss['ICA']:.3f} bits without gain "
        f"control, and {loss['cSYM'] - loss['cICA']:.3f} with it. Gain control alone, from SYM to "
        f"cSYM, saves {loss['SYM'] - loss['cSYM']:.3f}.",
    ]


def _contrasts(report: DensityReport) -> list[str]:
    """Sentences on the paper's own test, and on each extension against its baselines."""
    sentences = []
    for line in report.contrasts().itertuples():
        spec = report.config.spec(line.model)
        is_the_papers = line.model == REFERENCE_MODEL and line.baseline != spec.basis
        if not (is_the_papers or spec.is_extension):
            continue
        side = "below" if line.difference < 0 else "above"
        sentence = f"{line.model} is {abs(line.difference):.3f} bits {side} {line.baseline}"
        if line.p_value >= 0.05:
            test = report.difference(line.model, line.baseline)
            sentence = f"{line.model} is {in_doubt(test, line.baseline)}"
        elif np.isfinite(line.p_value):
            sentence += f" (paired t-test, p = {line.p_value:.1e})"
        sentences.append(f"{sentence}.")
    return sentences


def _exponent(gains: pd.DataFrame) -> list[str]:
    return [
        f"{REFERENCE_MODEL}'s gain falls with the radius r as 1 / r^{line.kappa:.2f}. A constant "
        f"σ, if one is added, makes up {line.sigma_share:.1%} of the denominator at the median "
        "radius."
        for line in gains[gains["model"] == REFERENCE_MODEL].itertuples()
    ]
