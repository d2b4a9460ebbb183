from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import Spec, Statistic, Summary, Takes


class ToyOptions(Options):
    scale: float = Field(1.0, gt=0, description="The width.")


OWN = {
    "options": {"toy": ToyOptions},
    "summary": Summary("toys", "The toys' widths", (Statistic("width", "Toy width", 2),)),
}
SPECS = [
    Spec(
        "Cauchy",
        f"{__package__}.fit:fit_cauchy",
        Takes.WHITENED_ROWS,
        compared_with=("SYM",),
        **OWN,
    ),
    Spec("asinh", f"{__package__}.fit:fit_asinh", Takes.NUMBERS, title="a toy map", **OWN),
]
