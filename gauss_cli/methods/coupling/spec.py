"""The registry entry and the options of `coupling`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import LAYERS, SECONDS, FitFunction, Spec, Summary, Takes


class CouplingOptions(Options):
    """The sizes and the training of `coupling`."""

    layers: int | None = Field(
        None,
        ge=0,
        le=64,
        description="The number of coupling layers, by default chosen from the number of rows. "
        "It is 0 if there are more columns than rows.",
    )
    centres: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="The number of kernels per layer, by default chosen from the number of rows.",
    )
    steps: int | None = Field(
        None,
        ge=1,
        description="The number of training steps, by default chosen from the numbers of rows "
        "and classes.",
    )
    jitter: float | None = Field(
        None,
        gt=0,
        le=10,
        description="The sd of the noise added to training rows, in kernel bandwidths. The "
        "default is 0.3 to 0.45 with labels. Without labels it is chosen on held-out rows.",
    )
    likelihood_weight: float = Field(
        1.0,
        ge=0,
        le=1000,
        description="β: the weight of the likelihood against the classification loss. More gives "
        "a better density and more Gaussian classes, at some cost in accuracy.",
    )


def _load_fit() -> FitFunction:
    from gauss_cli.methods.coupling.fit import fit

    return fit


SPEC = Spec(
    "coupling",
    _load_fit,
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
