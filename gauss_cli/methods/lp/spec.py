"""The first paper's six models, two with optimised filters, and those of given filters."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.bases.options import DCT, PCA, Basis, Exponent
from gauss_cli.methods.spec import FitFunction, Spec, Takes


class LpOptions(Options):
    """The options of the factorial and the Lp-spherical models."""

    p: Exponent | None = Field(
        None,
        description="A fixed exponent p for every model. By default each model uses its "
        "maximum-likelihood p.",
    )
    components: int = Field(
        5, ge=1, le=50, description="The number of Gaussians in the mixture for the log radius."
    )


class FilterOptions(Options):
    """The options for optimising the filters of cOPT."""

    tolerance: float = Field(
        2e-4, gt=0, description="Stop when a round gains fewer bits per component than this."
    )
    max_rounds: int = Field(
        40,
        ge=1,
        description="The maximum number of rounds of filter steps and a radial fit. Reaching this "
        "limit gives a warning.",
    )


def _load_fit_factorial() -> FitFunction:
    from gauss_cli.methods.lp.fit import fit_factorial

    return fit_factorial


def _load_fit_spherical() -> FitFunction:
    from gauss_cli.methods.lp.fit import fit_spherical

    return fit_spherical


def _load_fit_optimised() -> FitFunction:
    from gauss_cli.methods.lp.fit import fit_optimised

    return fit_optimised


def _load_fit_from_random() -> FitFunction:
    from gauss_cli.methods.lp.fit import fit_from_random

    return fit_from_random


def _spec(
    name: str,
    load_fit: Callable[[], FitFunction],
    basis: str,
    colour: str | None,
    *compared_with: str,
) -> Spec:
    spec = Spec(name, load_fit, Takes.WHITENED_ROWS, basis=basis, colour=colour)
    options: dict[str, type[Options]] = {"lp": LpOptions}
    if load_fit in (_load_fit_optimised, _load_fit_from_random):
        options["filters"] = FilterOptions
    return replace(spec, options=options, compared_with=compared_with)


def specs_of_basis(name: str, *colours: str) -> list[Spec]:
    """The specs of the two models of a basis: with independent responses, and with gain control."""
    first, second = colours or (None, None)
    specs = [
        _spec(name, _load_fit_factorial, name, first, "ICA"),
        _spec(f"c{name}", _load_fit_spherical, name, second, name, "cICA"),
    ]
    return [replace(spec, takes=Takes.PATCHES) for spec in specs]


SPECS = [
    _spec("HAD", _load_fit_factorial, Basis.HAD, "#56B4E9"),
    _spec("SYM", _load_fit_factorial, Basis.SYM, "#E69F00"),
    _spec("ICA", _load_fit_factorial, Basis.ICA, "#66C2A5"),
    _spec("cHAD", _load_fit_spherical, Basis.HAD, "#0072B2"),
    _spec("cSYM", _load_fit_spherical, Basis.SYM, "#D55E00"),
    _spec("cICA", _load_fit_spherical, Basis.ICA, "#009E73", "cSYM", "ICA", "cHAD"),
    _spec("cOPT", _load_fit_optimised, Basis.ICA, "#882255", "cICA"),
    _spec("cOPT-random", _load_fit_from_random, Basis.SYM, "#999933", "cICA"),
    *specs_of_basis(DCT, "#DDAA77", "#8C510A"),
    *specs_of_basis(PCA, "#BBAADD", "#6A3D9A"),
]
# The first paper's Table 1, from the highest loss there to the lowest.
PAPER_MODELS = ("HAD", "SYM", "ICA", "cHAD", "cSYM", "cICA")
# That table gives each model's saving as a percentage of this model's.
REFERENCE_MODEL = "cICA"
