"""What to tell a user who asks a model for a verb that it lacks."""

from collections.abc import Callable

from gauss_cli.core.errors import InputError, listing, setting
from gauss_cli.methods.registry import MODELS
from gauss_cli.methods.spec import Spec, Takes

NO_P_VALUES = "this model was not checked on held-out rows of a table, so it gives no p-values."

# For each verb: what the model lacks, and which models have it.
Lack = tuple[str, Callable[[Spec], bool]]
NO_DENSITY: Lack = ("has no density", lambda spec: spec.is_invertible)
NO_CELLS: Lack = ("can't tell a cell from the rest of its row", lambda s: s.takes is Takes.CELLS)
NO_PRIOR: Lack = ("can't denoise or fill an image", lambda spec: spec.restores)
LACKS: dict[str, Lack] = {
    "transform": ("has no map", lambda spec: spec.is_invertible),
    "inverse": ("has no inverse", lambda spec: spec.is_invertible),
    "log_density": NO_DENSITY,
    "draw": NO_DENSITY,
    "log_posterior": ("has no classes. Fit one with a label", lambda spec: spec.learns_classes),
    "fill": NO_CELLS,
    "explain": NO_CELLS,
    "prior": NO_PRIOR,
}


def refusal(model: str, verb: str, is_reduced: bool) -> InputError:
    """The error says what would serve. A model that `is_reduced` lost verbs with its dimensions."""
    if verb not in LACKS:
        return InputError(_remedies(model)[verb])
    cause, serves = LACKS[verb]
    if is_reduced and verb in ("inverse", "log_density", "draw"):
        cause = "reduces the dimension, so it has no inverse and no density"
    able = [name for name, spec in MODELS.items() if serves(spec)]
    return InputError(f"{model}: this model {cause}. These models can: {listing(able, 30)}.")


def _remedies(model: str) -> dict[str, str]:
    """For the verbs that depend on how a model was fitted, and not on which one it is."""
    return {
        "p_values": NO_P_VALUES,
        "interval": f"{setting('level')} is for a model that was fitted with a target.",
        "assess": (
            "a model of patches checks whole images. For an array that is one, add --image; for "
            "rows of patches, use `gauss score`."
        ),
        "pixel_bits": (
            "bits per pixel take a model that was fitted to images. This one doesn't know how its "
            "rows were made from pixels, so its density can't be turned into their probability."
        ),
        "with_gaussian_output": (
            f"{setting('gaussian')} is for the models of patches. The output of {model} is as "
            "Gaussian as it can make it."
        ),
        "scanner": (
            "this model holds no preprocessing of images, so it takes rows only. Fit it with "
            "`images`, or keep its patches.h5 beside it."
        ),
        "contrast_scores": (
            "this model's file lacks its training patches' scores, which --by-contrast needs. "
            "Fit it again; in an experiment, with --force."
        ),
    }
