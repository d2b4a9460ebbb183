"""The registry entry and the options of dnICA."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.spec import Spec, Takes


class DivisiveOptions(Options):
    """The training of dnICA."""

    steps: int = Field(1000, ge=1, description="The number of training steps.")
    batch: int = Field(500, ge=1, description="The number of rows in a minibatch.")
    subtract: bool = Field(
        True, description="Subtract a linear prediction from each response before dividing it."
    )


SPEC = Spec(
    "dnICA",
    f"{__package__}.fit:fit",
    Takes.WHITENED_ROWS,
    title="learned divisive normalization",
    options={"divisive": DivisiveOptions},
    basis=Basis.ICA,
    compared_with=("cICA", "nested"),
    is_extension=True,
    colour="#CC79A7",
)
SPECS = [SPEC]
