"""The entry and the options of `GMM`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import Spec, Statistic, Summary, Takes


class MixtureOptions(Options):
    """The size and the training of `GMM`."""

    components: int | None = Field(
        None,
        ge=1,
        le=2000,
        description="K. By default one for every 20 training rows a dimension: at most 200, and "
        "fewer past 86 dimensions.",
    )
    ridge: float = Field(
        1e-7, gt=0, le=1, description="Added to each variance, in units of the rows' own."
    )
    steps: int = Field(6, ge=1, description="Steps of EM after each round of splitting.")


SPECS = [
    Spec(
        "GMM",
        f"{__package__}.training:fit",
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
