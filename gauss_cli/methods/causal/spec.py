"""The registry entry and the options of `causal`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import FitFunction, Spec, Takes


class CausalOptions(Options):
    """The network and the training of `causal`."""

    steps: int = Field(
        2000, ge=1, description="The number of training steps. More steps keep lowering the loss."
    )
    width: int = Field(96, ge=1, le=1024, description="The number of channels in the network.")
    depth: int = Field(2, ge=0, le=16, description="The number of blocks in the network.")
    batch_pixels: int = Field(
        4096,
        ge=1,
        le=2**20,
        description="The number of pixels in a minibatch, rounded to whole patches.",
    )
    rate: float = Field(0.005, gt=0, le=0.1, description="The peak learning rate.")


def _load_fit() -> FitFunction:
    from gauss_cli.methods.causal.training import fit

    return fit


SPEC = Spec(
    "causal",
    _load_fit,
    Takes.PATCHES,
    title="a pixel-by-pixel Gaussianizer",
    options={"causal": CausalOptions},
    compared_with=("cICA", "dnICA"),
    is_extension=True,
    colour="#332288",
)
SPECS = [SPEC]
