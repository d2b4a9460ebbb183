from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import Spec, Statistic, Summary, Takes


class ToyOptions(Options):
    scale: float = Field(1.0, gt=0, description="The width.")


def _load_fit_cauchy():
    from tests.toys.model.fit import fit_cauchy

    return fit_cauchy


def _load_fit_asinh():
    from tests.toys.model.fit import fit_asinh

    return fit_asinh


OWN = {
    "options": {"toy": ToyOptions},
    "summary": Summary("toys", "The toys' widths", (Statistic("width", "Toy width", 2),)),
}
SPECS = [
    Spec("Cauchy", _load_fit_cauchy, Takes.WHITENED_ROWS, compared_with=("SYM",), **OWN),
    Spec("asinh", _load_fit_asinh, Takes.NUMBERS, title="a toy map", **OWN),
]
