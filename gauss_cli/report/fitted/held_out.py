"""The results of a fit's held-out checks, in sentences."""

from gauss_cli.core.models.protocols import Conditional
from gauss_cli.fitting.fitted.base import Fitted

# A model beats a baseline if the z-score of its mean gain is this large: p = 0.05, one-sided.
MIN_Z_SCORE = 1.645


def held_out_lines(fitted: Fitted) -> list[str]:
    """The model's held-out metrics beside those of simple baselines. Empty if it has none."""
    metrics = fitted.held_out
    if "rows" not in metrics:
        return []

    templates = ["Checked on {rows:,.0f} rows that were held out of training:"]
    baselines = {}
    if "error" in metrics:
        baselines = {
            "majority": "always predicting the most frequent class",
            "lda": "linear discriminant analysis",
        }
        templates += [
            "  The error rate is {error:.1f}%, and the log-loss is {log_loss:.3f}.",
            "  For linear discriminant analysis they are {lda_error:.1f}% and {lda_log_loss:.3f}.",
            "  Always predicting the most frequent class gives {majority_error:.1f}% error.",
            "  The expected calibration error is {calibration_error:.3f}.",
        ]
    elif "rms_error" in metrics:
        baselines = {"mean": "always predicting the mean"}
        templates += [
            "  The root mean square error is {rms_error:.4g}, against {mean_rms_error:.4g} for "
            "predicting the mean.",
            "  The 90% prediction intervals cover {covered:.0%} of the rows.",
        ]
    elif "baseline_log_density" in metrics:
        simple = "independent columns" if isinstance(fitted.model, Conditional) else "one Gaussian"
        baselines = {"baseline": simple}
        templates.append(
            "  The mean log density is {log_density:.2f} nats, against {baseline_log_density:.2f} "
            f"for {simple}."
        )

    for key, baseline in baselines.items():
        if metrics[f"advantage_over_{key}"] < MIN_Z_SCORE:
            templates.append(f"{fitted.name} is not significantly better than {baseline}.")
            break
    if "latest_rows" in metrics:
        templates += [
            "Checked on the latest {latest_rows:,.0f} rows, by a fit to the earlier ones:",
            "  The root mean square error is {latest_rms_error:.4g}, against "
            "{latest_mean_rms_error:.4g} for predicting the mean.",
            "  The 90% prediction intervals cover {latest_covered:.0%} of the rows.",
        ]
    return [template.format(**metrics) for template in templates]
