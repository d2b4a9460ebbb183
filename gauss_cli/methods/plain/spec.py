"""The registry entries of the two baselines."""

from gauss_cli.methods.spec import Spec, Takes

GAUSSIAN = Spec(
    "Gaussian",
    f"{__package__}.fit:fit_gaussian",
    Takes.WHITENED_ROWS,
    title="one Gaussian",
    colour="#777777",
)
IDENTITY = Spec(
    "O", f"{__package__}.fit:fit_identity", Takes.NUMBERS, title="as given", colour="#000000"
)
SPECS = [GAUSSIAN, IDENTITY]
