"""The entry and the options of `coupling`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import LAYERS, SECONDS, Spec, Summary, Takes


class CouplingOptions(Options):
    """The sizes and the training of `coupling`."""

    layers: int | None = Field(
        None,
        ge=0,
        le=64,
        description="Coupling layers. By default from the number of rows, and none if the columns "
        "outnumber them.",
    )
    centres: int | None = Field(
        None, ge=1, le=1024, description="Kernels in a layer. By default from the number of rows."
    )
    steps: int | None = Field(
        None, ge=1, description="Training steps. By default from the numbers of rows and classes."
    )
    jitter: float | None = Field(
        None,
        gt=0,
        le=10,
        description="The training noise, in kernel widths. By default 0.3 to 0.45 with labels; "
        "without, it is chosen on held-out training rows.",
    )
    likelihood_weight: float = Field(
        1.0,
        ge=0,
        le=1000,
        description="β: the weight of the likelihood against the classification loss. More gives "
        "a better density and more Gaussian classes, at some cost in accuracy.",
    )


SPEC = Spec(
    "coupling",
    f"{__package__}.fit:fit",
    Takes.NUMBERS_AND_INDICATORS,
    title="kernel coupling flow",
    options={"coupling": CouplingOptions},
    revision=3,
    summary=Summary("coupling", "The size of coupling", (LAYERS, SECONDS)),
    compared_with=("Gaussian",),
    needs_checks=True,
    colour="#CC3311",
)
SPECS = [SPEC]
