"""What an experiment on densities found, in sentences."""

from itertools import pairwise

import numpy as np
import pandas as pd

from gauss_cli.methods.registry import PAPER_MODELS
from gauss_cli.report.content import in_words
from gauss_cli.report.densities.frames import YARDSTICK, DensityFrames


def findings(frames: DensityFrames, beside_paper: bool) -> list[str]:
    """`beside_paper` adds whether the first paper's order of the models holds."""
    if not frames.is_scored:
        return ["The models were fitted to all the data, for `gauss apply`. Nothing was scored."]
    loss = frames.losses().set_index("model")["all"]
    sentences = [_best(frames, loss)]
    if frames.is_table:
        return sentences + _information(frames)
    if set(PAPER_MODELS) <= set(frames.models):
        sentences += _the_papers_six(loss, beside_paper)
    return sentences + _contrasts(frames) + _exponent(frames.gains())


def _best(frames: DensityFrames, loss: pd.Series) -> str:
    best, *others = loss[frames.models].sort_values(kind="stable").index
    figure = f"{loss[best]:.3f} bits per component"
    if frames.is_table:
        figure = f"{frames.nats(best).mean():.3f} nats a row"
    start, tests = f"On {frames.facts[0]['data']},", [frames.difference(best, n) for n in others]
    if not others:
        return f"{start} {best} reaches {figure}."
    if not np.isfinite(tests[0].margin):
        return f"{start} {best} has the lowest loss, at {figure}. One split gives no interval."
    if level := [name for name, test in zip(others, tests, strict=True) if not test.is_clear]:
        return f"{start} {in_words([best, *level])} are level within noise; {best} has {figure}."
    return f"{start} the best model is {best}, at {figure}."


def _information(frames: DensityFrames) -> list[str]:
    best = frames.information().sort_values("entropy", kind="stable").iloc[0]
    sentences = [f"By {best['model']}, the entropy is at most {best['entropy']:.2f} bits a row."]
    if np.isfinite(total := best["total_correlation"]):
        sentences.append(
            f"The total correlation, which is the information that the features share, is at least "
            f"about {max(total, 0):.2f} bits a row."
        )
    return sentences


def _the_papers_six(loss: pd.Series, beside_paper: bool) -> list[str]:
    order = " > ".join(loss[list(PAPER_MODELS)].sort_values(ascending=False).index)
    if beside_paper:
        is_same = all(loss[a] > loss[b] for a, b in pairwise(PAPER_MODELS))
        order += ", the paper's order" if is_same else ", which is not the paper's order"
    return [
        f"The six losses fall as {order}.",
        f"Going from SYM to ICA filters saves {loss['SYM'] - loss['ICA']:.3f} bits without gain "
        f"control, and {loss['cSYM'] - loss['cICA']:.3f} with it. Gain control alone, from SYM to "
        f"cSYM, saves {loss['SYM'] - loss['cSYM']:.3f}.",
    ]


def _contrasts(frames: DensityFrames) -> list[str]:
    """The paper's own test, and each extension against the models before it."""
    sentences = []
    for line in frames.contrasts().itertuples():
        entry = frames.config.entry(line.model)
        is_the_papers = line.model == YARDSTICK and line.baseline == entry.compared_with[0]
        if not (is_the_papers or entry.is_extension):
            continue
        side = "below" if line.difference < 0 else "above"
        sentence = f"{line.model} is {abs(line.difference):.3f} bits {side} {line.baseline}"
        if line.p_value >= 0.05:
            sentence += ", which is within noise"
        if np.isfinite(line.p_value):
            sentence += f" (paired t-test, p = {line.p_value:.1e})"
        sentences.append(f"{sentence}.")
    return sentences


def _exponent(gains: pd.DataFrame) -> list[str]:
    return [
        f"{YARDSTICK}'s gain falls with the radius r as 1 / r^{line.kappa:.2f}. A constant σ, if "
        f"one is added, makes up {line.sigma_share:.1%} of the denominator at the median radius."
        for line in gains[gains["model"] == YARDSTICK].itertuples()
    ]
