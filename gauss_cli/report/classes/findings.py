"""The verdicts of a classification experiment, in sentences."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.methods.registry import AS_GIVEN
from gauss_cli.report.classes.frames import ClassFrames
from gauss_cli.report.content import in_words
from gauss_cli.report.summary import Paired

# The wording for Mardia's skewness up to each limit, as a multiple of a Gaussian sample's.
DISTANCES = {1.5: "close to Gaussian", 3: "still not Gaussian", np.inf: "still far from Gaussian"}
# Each metric's wording, unit and digits, and the largest difference that counts as equivalent.
MEASURES = {"error": ("In error", "points", 2, 1.0), "log_loss": ("In log-loss", "nats", 3, 0.02)}
LEVEL_ERROR = MEASURES["error"][-1]


def findings(frames: ClassFrames, grids: pd.DataFrame) -> list[str]:
    """The report's findings: any guessed labels, and then a paragraph on each data set."""
    sentences = [
        f"On {name}, no `label` was given, so column {facts['guessed_label']!r} was taken as the "
        "label. If that is not the class, set `label`."
        for name, facts in frames.facts.items()
        if facts.get("guessed_label")
    ]
    if frames.errors.empty:
        return [
            *sentences,
            "The transforms were fitted to all rows, for `gauss apply`. Nothing was scored.",
        ]
    judges = frames.judges()
    for dataset in frames.config.datasets:
        parts = _verdicts(frames, dataset, judges or frames.config.classifiers)
        parts += _against_rivals(frames, dataset)
        parts.append(f"The majority baseline has {frames.majority_error(dataset):.2f}% error.")
        parts += _skewness(frames.gaussianity[frames.gaussianity["dataset"] == dataset])
        parts += _node_ratio(grids[grids["dataset"] == dataset])
        sentences.append(f"On {dataset}, {' '.join(parts)}")
    basis = (
        "A change is reported if its 95% interval excludes 0 and it is more than one test row. "
        "Two results are equivalent only if the interval stays within 1 point of error, or 0.02 "
        "nats."
    )
    if judges and any(
        frames.config.classifier(n).gains_from_rescaling for n in frames.config.classifiers
    ):
        basis = (
            f"These verdicts rest on {in_words(judges)}, since W and the SVM also gain from mere "
            f"rescaling. {basis}"
        )
    return [*sentences, basis]


def _verdicts(frames: ClassFrames, dataset: str, judges: list[str]) -> list[str]:
    errors = frames.errors
    is_judged = (errors["dataset"] == dataset) & errors["classifier"].isin(judges)
    lines = errors[
        is_judged & (errors["splits"] > 0) & errors["transform"].isin(frames.config.maps)
    ]
    sentences = []
    unclear = []
    level = []
    for transform, transform_lines in lines.groupby("transform", sort=False):
        clauses: dict[str, list[str]] = {"helps": [], "harms": [], "has a mixed effect on": []}
        for line in transform_lines.itertuples():
            if verdict := _verdict(frames, line):
                clauses[verdict[0]].append(f"{line.classifier} ({verdict[1]})")
        effects = [f"{verb} {in_words(moves)}" for verb, moves in clauses.items() if moves]
        if "reduced" in frames.scores_of(dataset, transform, judges[0])[0]:
            transform = f"{transform}, compared with the reduced rows that it received,"
        if effects:
            sentences.append(f"{transform} {', but '.join(effects)}.")
        elif transform_lines["change_ci95"].isna().all():
            unclear.append(transform)
        elif wide := _wide_intervals(frames, transform_lines):
            sentences.append(f"{transform}'s effect is inconclusive: {in_words(wide)}.")
        else:
            level.append(transform)
    if unclear:
        sentences.append(f"one split is not enough to test the effect of {in_words(unclear)}.")
    if level:
        verb = "make" if len(level) > 1 else "makes"
        sentences.append(f"{in_words(level)} {verb} no significant difference.")
    return sentences or ["no transform was scored."]


def _wide_intervals(frames: ClassFrames, lines: pd.DataFrame) -> list[str]:
    """Phrases for the changes in error whose 95% intervals still allow a large effect."""
    changes = {
        name: frames.change(dataset, transform, name, "error")
        for dataset, transform, name in lines[["dataset", "transform", "classifier"]].to_numpy()
    }
    return [
        f"{change.interval(2)} points for {classifier}"
        for classifier, change in changes.items()
        if not change.is_within(LEVEL_ERROR)
    ]


def _verdict(frames: ClassFrames, line: Any) -> tuple[str, str] | None:
    """A verb such as "helps" with its evidence, or None if the change is not significant."""
    one_row = 100 / frames.facts[line.dataset]["test"]
    is_significant = abs(line.change) > line.change_ci95 and abs(line.change) > one_row
    evidence = f"{line.error - line.change:z.2f} to {line.error:.2f}% error"
    if not frames.is_unbalanced(line.dataset) or np.isnan(line.balanced_change):
        return ("helps" if line.change < 0 else "harms", evidence) if is_significant else None

    if not is_significant and not abs(line.balanced_change) > max(
        line.balanced_change_ci95, one_row
    ):
        return None
    before = line.balanced_error - line.balanced_change
    evidence += f", {before:z.2f} to {line.balanced_error:.2f}% balanced error"
    rarest, recall_before, recall = _rare_recall(frames, line)
    if recall < recall_before - 0.005:
        evidence += (
            f"; recall of the rare class {rarest!r} falls from {recall_before:.2f} to {recall:.2f}"
        )
    if line.change * line.balanced_change < 0:
        return "has a mixed effect on", f"the two measures disagree: {evidence}"
    if line.change + line.balanced_change > 0:
        return "harms", evidence
    return "has a mixed effect on" if recall < recall_before - 0.02 else "helps", evidence


def _rare_recall(frames: ClassFrames, line: Any) -> tuple[str, float, float]:
    """The rarest class, and its recall before and after the transform."""
    counts = frames.counts_of(line.dataset)
    rarest = int(np.argmin(counts["train"].where(counts["test"] > 0, np.inf)))
    recalls = []
    for transform in (AS_GIVEN, line.transform):
        confusion = frames.confusion(line.dataset, transform, line.classifier)
        recalls.append(
            np.nan if confusion is None else confusion[rarest, rarest] / confusion[rarest].sum()
        )
    return counts["class"].iloc[rarest], recalls[0], recalls[1]


def _against_rivals(frames: ClassFrames, dataset: str) -> list[str]:
    sentences = []
    for pair, measure in product(frames.headline_pairs(), MEASURES):
        tests = {r.title: frames.against(dataset, pair, r, measure) for r in frames.rivals()}
        least = 100 / frames.facts[dataset]["test"] if measure == "error" else 0
        clauses = [
            _comparison(test, rival, measure, least)
            for rival, test in tests.items()
            if np.isfinite(test.margin)
        ]
        if clauses and not pair.is_plain:
            sentences.append(f"{MEASURES[measure][0]}, {pair.title} is {in_words(clauses)}.")
    return sentences


def _comparison(test: Paired, rival: str, measure: str, least: float) -> str:
    _, unit, digits, tolerance = MEASURES[measure]
    if test.is_significant and abs(test.mean) > max(least, 10**-digits):
        side = "ahead of" if test.mean < 0 else "behind"
        return f"{abs(test.mean):.{digits}f} {unit} {side} {rival}"
    if test.is_within(tolerance):
        return f"equivalent to {rival}"
    return f"inconclusive against {rival} ({test.interval(digits)} {unit})"


def _skewness(gaussianity: pd.DataFrame) -> list[str]:
    skew = gaussianity.set_index("transform")["mardia_skew"].dropna()
    if AS_GIVEN not in skew or len(skew) < 2:
        return []
    before = skew[AS_GIVEN]
    after = skew.drop(AS_GIVEN)
    values = in_words([f"{value:.1f} after {name}" for name, value in after.items()])
    distance = next(words for limit, words in DISTANCES.items() if after.min() <= limit)
    if len(after) > 1:
        distance += " at best"
    return [
        f"The skewness, where Gaussian classes have 1, goes from {before:.1f} to {values}: by "
        f"this measure the classes are {distance}."
    ]


def _node_ratio(grids: pd.DataFrame) -> list[str]:
    """A sentence on the adaptive grid's node count, relative to the static grid's."""
    grids = grids[grids["nodes"].notna()]
    static = grids[grids["tau"].isna()]
    adaptive = grids[grids["tau"].notna()]
    if static.empty or adaptive.empty or grids["cell_size"].nunique() > 1:
        return []
    small = adaptive.iloc[0]
    large = static.iloc[0]
    ratio = small["nodes"] / large["nodes"]
    return [f"{small['transform']} has {ratio:.0%} of {large['transform']}'s nodes."]
