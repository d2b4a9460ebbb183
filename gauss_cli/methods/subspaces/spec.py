"""The registry entries and the options of `ISA` and `nested`."""

from collections.abc import Callable

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.spec import FitFunction, Spec, Statistic, Summary, Takes


class SubspaceOptions(Options):
    """The options for the groups and the filters of `ISA` and `nested`."""

    groups: int | None = Field(
        None,
        ge=1,
        description="The number of groups. By default it is chosen by the Bayesian information "
        "criterion. Where that gives 1, as in natural images, `ISA` takes 4.",
    )
    rounds: int = Field(
        4,
        ge=0,
        description="The number of rounds of rotating the filters and refitting the density.",
    )


SHOWN = (
    Statistic("groups", "Groups", 1),
    Statistic("least_p", "Least p", 2),
    Statistic("greatest_p", "Greatest p", 2),
)


def _load_fit_isa() -> FitFunction:
    from gauss_cli.methods.subspaces.fit import fit_isa

    return fit_isa


def _load_fit_nested() -> FitFunction:
    from gauss_cli.methods.subspaces.fit import fit_nested

    return fit_nested


def _spec(
    name: str, load_fit: Callable[[], FitFunction], title: str, colour: str, *compared_with: str
) -> Spec:
    return Spec(
        name,
        load_fit,
        Takes.WHITENED_ROWS,
        title=title,
        options={"subspaces": SubspaceOptions},
        summary=SUMMARY,
        basis=Basis.ICA,
        compared_with=compared_with,
        is_extension=True,
        colour=colour,
    )


SUMMARY = Summary("subspaces", "The groups of responses", SHOWN)
SPECS = [
    _spec("ISA", _load_fit_isa, "independent Lp-spherical groups", "#117733", "ICA", "cICA"),
    _spec("nested", _load_fit_nested, "a norm of the groups' norms", "#661100", "cICA"),
]
