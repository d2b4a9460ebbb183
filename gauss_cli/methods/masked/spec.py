"""The registry entry and the options of `masked`."""

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import SECONDS, FitFunction, Spec, Statistic, Summary, Takes


class MaskedOptions(Options):
    """The sizes and the training of `masked`."""

    steps: int | None = Field(
        None,
        ge=1,
        description="The maximum number of training steps, by default chosen from the size of "
        "the table. Early stopping usually ends training sooner.",
    )
    width: int | None = Field(
        None,
        ge=1,
        le=2048,
        description="The number of hidden units per layer, by default chosen from the number of "
        "rows.",
    )
    bins: int | None = Field(
        None,
        ge=2,
        le=256,
        description="The number of bins per numeric column, by default chosen from the number of "
        "rows.",
    )


STEPS = Statistic(
    "steps", "Steps", 0, with_sd=True, note="The steps were chosen by early stopping."
)


def _load_fit() -> FitFunction:
    from gauss_cli.methods.masked.fit import fit

    return fit


SPEC = Spec(
    "masked",
    _load_fit,
    Takes.CELLS,
    title="each column given the others",
    options={"masked": MaskedOptions},
    summary=Summary("masked", "The training of masked", (STEPS, SECONDS)),
    compared_with=("Gaussian",),
    needs_checks=True,
    revision=3,
    colour="#44AA99",
)
SPECS = [SPEC]
