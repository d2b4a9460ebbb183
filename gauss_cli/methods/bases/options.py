"""The bases' names, and the settings of ICA."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from gauss_cli.core.settings.options import Options

P_RANGE = (0.2, 4.0)
Exponent = Annotated[float, Field(ge=P_RANGE[0], le=P_RANGE[1])]


# Two more bases, which have closed forms.
DCT = "DCT"
PCA = "PCA"


class Basis(StrEnum):
    """The first paper's three whitening bases: Hadamard, symmetric and ICA."""

    HAD = "HAD"
    SYM = "SYM"
    ICA = "ICA"


class IcaOptions(Options):
    """The options for fitting the ICA basis."""

    start: Literal["SYM", "fastica"] = Field(
        "SYM", description="The initial rotation. The paper starts from FastICA, which is slower."
    )
    p: Exponent = Field(0.8, description="The exponent of the cost that ICA minimises.")
    tolerance: float = Field(
        1e-4, gt=0, description="Stop when iterations lower the cost by less than this fraction."
    )
    max_iterations: int = Field(
        300,
        ge=1,
        description="The maximum number of iterations. Reaching this limit gives a warning.",
    )
