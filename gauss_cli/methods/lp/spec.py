"""The first paper's six models, and two with optimised filters."""

from pydantic import Field

from gauss_cli.methods.spec import (
    DENSITY,
    PATCHES,
    Spec,
    Takes,
)
from gauss_cli.options import Basis, Exponent, Options


class LpOptions(Options):
    """The factorial and the Lp-spherical models."""

    p: Exponent | None = Field(
        None, description="A fixed p for every model. By default each takes its best."
    )
    components: int = Field(5, ge=1, le=50, description="Gaussians in the mixture for log r.")


class FilterOptions(Options):
    """The optimisation of filters in cOPT."""

    tolerance: float = Field(
        2e-4, gt=0, description="Stop when a round gains fewer bits per component than this."
    )
    max_rounds: int = Field(
        40, ge=1, description="Rounds of filter steps and a radial fit. Stop here, with a warning."
    )


def _spec(
    name: str,
    title: str,
    fit: str,
    basis: Basis,
    colour: str,
    *compared_with: str,
    turns: bool = False,
) -> Spec:
    return Spec(
        name=name,
        title=title,
        function=f"gauss_cli.methods.lp.fit:fit_{fit}",
        options={"lp": LpOptions, "filters": FilterOptions} if turns else {"lp": LpOptions},
        takes=Takes.WHITENED_ROWS,
        experiments=(PATCHES, DENSITY),
        basis=basis,
        compared_with=compared_with,
        colour=colour,
    )


HAD, SYM, ICA = Basis
SPECS = [
    _spec("HAD", "factorial, Hadamard filters", "factorial", HAD, "#56B4E9"),
    _spec("SYM", "factorial, symmetric filters", "factorial", SYM, "#E69F00"),
    _spec("ICA", "factorial, ICA filters", "factorial", ICA, "#66C2A5"),
    _spec("cHAD", "Lp-spherical, Hadamard filters", "spherical", HAD, "#0072B2"),
    _spec("cSYM", "Lp-spherical, symmetric filters", "spherical", SYM, "#D55E00"),
    _spec("cICA", "Lp-spherical, ICA filters", "spherical", ICA, "#009E73", "cSYM", "ICA"),
    _spec(
        "cOPT", "Lp-spherical, optimised filters", "optimised", ICA, "#882255", "cICA", turns=True
    ),
    _spec(
        "cOPT-random",
        "the same from a random start",
        "from_random",
        SYM,
        "#999933",
        "cICA",
        turns=True,
    ),
]
# The first paper's Table 1, from the highest loss there to the lowest.
PAPER_MODELS = ("HAD", "SYM", "ICA", "cHAD", "cSYM", "cICA")
# That table gives each model's saving as a share of this one's.
YARDSTICK = "cICA"
