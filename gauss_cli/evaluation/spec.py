"""How a classifier is described without importing it."""

from dataclasses import dataclass

from gauss_cli.methods.spec import Entry


@dataclass(frozen=True, kw_only=True)
class ClassifierSpec(Entry):
    """A classifier. Its function(trial, *options) returns a `Prediction`.

    Attributes:
        is_judge: Whether Gaussianization is meant for it, so that verdicts rest on it.
        gains_from_rescaling: Whether a mere change of units can help it.
        uses_the_models_classes: Whether a transform's own classes decide, where it has any.
    """

    is_judge: bool = False
    gains_from_rescaling: bool = False
    uses_the_models_classes: bool = False
