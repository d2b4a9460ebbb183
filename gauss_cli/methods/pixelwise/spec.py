"""The registry entry and the options of `pixelwise`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import FitFunction, Spec, Takes


class PixelwiseOptions(Options):
    """The network and the training of `pixelwise`."""

    steps: int | None = Field(
        None,
        ge=1,
        description="The number of training steps. The default is ten passes over the pixels, "
        "within 500 to 14,000 steps.",
    )
    width: int = Field(64, ge=1, le=1024, description="The number of channels in the network.")
    depth: int = Field(3, ge=1, le=16, description="The number of hidden layers.")
    rate: float = Field(0.004, gt=0, le=0.1, description="The peak learning rate.")


def _load_fit() -> FitFunction:
    from gauss_cli.methods.pixelwise.training import fit

    return fit


SPEC = Spec(
    "pixelwise",
    _load_fit,
    Takes.IMAGES,
    title="an autoregressive model of whole images",
    options={"pixelwise": PixelwiseOptions},
    is_extension=True,
)
SPECS = [SPEC]
