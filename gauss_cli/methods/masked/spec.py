"""The entry and the options of `masked`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import SECONDS, Spec, Statistic, Summary, Takes


class MaskedOptions(Options):
    """The sizes and the training of `masked`."""

    steps: int | None = Field(
        None,
        ge=1,
        description="The most training steps. By default from the size of the table. "
        "Held-out rows stop it sooner.",
    )
    width: int | None = Field(
        None, ge=1, le=2048, description="The network's units. By default from the number of rows."
    )
    bins: int | None = Field(
        None, ge=2, le=256, description="A number's bins. By default from the number of rows."
    )


STEPS = Statistic("steps", "Steps", 0, with_sd=True, note="Held-out training rows chose the steps.")
SPEC = Spec(
    "masked",
    f"{__package__}.fit:fit",
    Takes.CELLS,
    title="each column given the others",
    options={"masked": MaskedOptions},
    summary=Summary("masked", "The training of masked", (STEPS, SECONDS)),
    compared_with=("Gaussian",),
    needs_checks=True,
    revision=2,
    colour="#44AA99",
)
SPECS = [SPEC]
