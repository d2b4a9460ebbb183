"""The registry entry and the options of `flow`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import LAYERS, SECONDS, FitFunction, Spec, Summary, Takes


class FlowOptions(Options):
    """When `flow` stops adding layers."""

    max_layers: int = Field(40, ge=0, description="The maximum number of ridge layers.")
    patience: int = Field(4, ge=1, description="Stop after this many layers without a gain.")
    max_error_rise: float | None = Field(
        0.5,
        ge=0,
        description="Leave out the warps or the layers if they raise the held-out error of LDA "
        "or QDA by more percentage points than this. `null` keeps whatever makes the classes "
        "more Gaussian.",
    )


def _load_fit() -> FitFunction:
    from gauss_cli.methods.ridge_flow.fit import fit

    return fit


SPEC = Spec(
    "flow",
    _load_fit,
    Takes.NUMBERS,
    title="ridge flow",
    options={"flow": FlowOptions},
    summary=Summary("flow", "The size of flow", (LAYERS, SECONDS)),
    colour="#228833",
)
SPECS = [SPEC]
