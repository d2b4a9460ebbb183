"""The bases' names, and the settings of ICA."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field, model_validator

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


class CustomBasis(Options):
    """A user's own filters. A path alone is short for these settings."""

    path: str = Field(
        description="A `.npy`, `.npz`, `.mat` or `.h5` file with one filter in each row."
    )
    whiten: bool = Field(
        True,
        description="Whether to decorrelate the filters' responses by symmetric whitening, which "
        "changes the filters least. The paper's bases are white too.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value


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
