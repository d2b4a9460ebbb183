"""The entries of the two baselines."""

from gauss_cli.methods.spec import CLASSIFICATION, DENSITY, PATCHES, Spec, Takes

GAUSSIAN = Spec(
    name="Gaussian",
    title="one Gaussian",
    function="gauss_cli.methods.plain.fit:fit_gaussian",
    takes=Takes.WHITENED_ROWS,
    experiments=(PATCHES, DENSITY),
    colour="#777777",
)
IDENTITY = Spec(
    name="O",
    title="as given",
    function="gauss_cli.methods.plain.fit:fit_identity",
    takes=Takes.NUMBERS,
    experiments=(CLASSIFICATION,),
    colour="#000000",
)
SPECS = [GAUSSIAN, IDENTITY]
