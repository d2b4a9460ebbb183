"""The errors for asking a model to do something that it can't, which name the models that can."""

from collections.abc import Callable

from gauss_cli.core.errors import InputError, listing
from gauss_cli.core.models.protocols import (
    Classifier,
    Conditional,
    Density,
    ImageModel,
    Invertible,
    Map,
    Restorer,
)
from gauss_cli.methods.registry import MODELS
from gauss_cli.methods.spec import Spec, Takes

NO_P_VALUES = "this model was not checked on held-out rows of a table, so it gives no p-values."

# For each protocol: what a model without it lacks, and a test for the models that implement it.
MISSING_ABILITIES: dict[type, tuple[str, Callable[[Spec], bool]]] = {
    Map: ("has no transform", lambda spec: spec.is_invertible),
    Invertible: ("has no inverse", lambda spec: spec.is_invertible),
    Density: ("has no density", lambda spec: spec.is_invertible),
    Classifier: ("has no classes. Fit one with a label", lambda spec: spec.learns_classes),
    Conditional: (
        "can't predict a cell from the rest of its row",
        lambda spec: spec.takes is Takes.CELLS,
    ),
    ImageModel: ("is not a model of whole images", lambda spec: spec.takes is Takes.IMAGES),
    Restorer: ("can't denoise or fill an image", lambda spec: spec.restores),
}


def unsupported(model: str, protocol: type, is_reduced: bool = False) -> InputError:
    """The error for a model that doesn't implement a protocol.

    `is_reduced` says that the model reduces the dimension, which rules out an inverse.
    """
    cause, implements = MISSING_ABILITIES[protocol]
    if is_reduced and protocol in (Invertible, Density):
        cause = "reduces the dimension, so it has no inverse and no density"
    able = [name for name, spec in MODELS.items() if implements(spec)]
    return InputError(f"{model}: this model {cause}. These models can: {listing(able, 30)}.")
