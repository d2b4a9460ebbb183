"""The entry and the options of dnICA."""

from pydantic import Field

from gauss_cli.methods.spec import (
    DENSITY,
    PATCHES,
    Spec,
    Takes,
)
from gauss_cli.options import Basis, Options


class DivisiveOptions(Options):
    """The training of dnICA."""

    steps: int = Field(1000, ge=1, description="Adam steps.")
    batch: int = Field(500, ge=1, description="Rows in a step.")
    subtract: bool = Field(
        True, description="Subtract a linear prediction from each response before dividing it."
    )


SPEC = Spec(
    name="dnICA",
    title="learned divisive normalization",
    function="gauss_cli.methods.divisive.fit:fit",
    options={"divisive": DivisiveOptions},
    basis=Basis.ICA,
    compared_with=("cICA",),
    is_extension=True,
    takes=Takes.WHITENED_ROWS,
    experiments=(PATCHES, DENSITY),
    colour="#CC79A7",
)
SPECS = [SPEC]
