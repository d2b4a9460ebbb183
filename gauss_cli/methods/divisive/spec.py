"""The registry entry and the options of dnICA."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.spec import FitFunction, Spec, Takes


class DivisiveOptions(Options):
    """The training of dnICA."""

    steps: int = Field(1000, ge=1, description="The number of training steps.")
    batch: int = Field(500, ge=1, description="The number of rows in a minibatch.")
    subtract: bool = Field(
        True, description="Subtract a linear prediction from each response before dividing it."
    )


def _load_fit() -> FitFunction:
    from gauss_cli.methods.divisive.fit import fit

    return fit


SPEC = Spec(
    "dnICA",
    _load_fit,
    Takes.WHITENED_ROWS,
    title="learned divisive normalization",
    options={"divisive": DivisiveOptions},
    basis=Basis.ICA,
    compared_with=("cICA", "nested"),
    is_extension=True,
    colour="#CC79A7",
)
SPECS = [SPEC]
