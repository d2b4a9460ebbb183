"""The registry entry and the options of `GMM`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import FitFunction, Spec, Statistic, Summary, Takes


class MixtureOptions(Options):
    """The size and the training of `GMM`."""

    components: int | None = Field(
        None,
        ge=1,
        le=2000,
        description="The number of components. The default is the number of training rows "
        "divided by 20 times the dimension, but at most 200, and fewer beyond 86 dimensions.",
    )
    ridge: float = Field(
        1e-7,
        gt=0,
        le=1,
        description="A ridge that is added to each variance, as a fraction of the data's variance.",
    )
    steps: int = Field(
        6, ge=1, description="The number of EM steps after each round of splitting components."
    )


def _load_fit() -> FitFunction:
    from gauss_cli.methods.mixture.training import fit

    return fit


SPECS = [
    Spec(
        "GMM",
        _load_fit,
        Takes.WHITENED_ROWS,
        title="a mixture of Gaussians",
        options={"gmm": MixtureOptions},
        summary=Summary("gmm", "The mixture", (Statistic("components", "Components", 0),)),
        compared_with=("cICA", "dnICA"),
        is_extension=True,
        restores=True,
        colour="#6699CC",
    )
]
