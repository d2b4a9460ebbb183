"""What a model keeps of its held-out checks, and what they showed in words."""

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.calibration import Calibration

# A model is better than a baseline if its mean gain is this many standard errors: 5%, one-sided.
CLEAR = 1.645


@stored("Checks")
class Checks:
    """`scores` are the held-out rows' sorted log densities, if the model has a density.

    `novel_share` is the share of new rows that should have a category which training never saw.
    """

    scores: Array | None
    calibration: Calibration | None
    novel_share: float | None = None

    @property
    def ceiling_of_novel(self) -> float:
        """The highest score of such a row, at which it ranks with rows as rare as it is."""
        if self.scores is None or self.novel_share is None:
            return np.inf
        return float(np.quantile(self.scores, self.novel_share))

    def p_values(self, log_densities: Array) -> Array:
        """(1 + the held-out scores at or below each of these) / (1 + their number), (N,)."""
        assert self.scores is not None
        return (1 + np.searchsorted(self.scores, log_densities, "right")) / (1 + len(self.scores))


def sentences(name: str, figures: dict[str, float], simple_density: str) -> list[str]:
    """The held-out `figures` of a model, beside its baselines'."""
    if "rows" not in figures:
        return []
    lines = [f"Checked on {figures['rows']:,.0f} rows that were held out of training:"]
    baselines = {}
    if "error" in figures:
        baselines = {
            "majority": "always naming the commonest class",
            "lda": "linear discriminant analysis",
        }
        lines += [
            "  {error:.1f}% are classified wrongly, with a log-loss of {log_loss:.3f}.",
            "  Linear discriminant analysis has {lda_error:.1f}% and {lda_log_loss:.3f}; always "
            "naming the commonest class, {majority_error:.1f}%.",
            "  The probabilities are off by {calibration_error:.3f} on average.",
        ]
    elif "rms_error" in figures:
        baselines = {"mean": "always predicting the mean"}
        lines += [
            "  The root mean square error is {rms_error:.4g}, against {mean_rms_error:.4g} for "
            "the mean.",
            "  The 90% intervals cover {covered:.0%}.",
        ]
    elif "baseline_log_density" in figures:
        baselines = {"baseline": simple_density}
        lines.append(
            "  The mean log density is {log_density:.2f} nats, against {baseline_log_density:.2f} "
            f"for {baselines['baseline']}."
        )
    lines = [line.format(**figures) for line in lines]
    level = [words for key, words in baselines.items() if figures[f"advantage_over_{key}"] < CLEAR]
    return lines + [f"As far as they can tell, {name} is no better than {w}." for w in level[:1]]
