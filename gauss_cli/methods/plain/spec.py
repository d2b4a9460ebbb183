"""The registry entries of the two baselines."""

from gauss_cli.methods.spec import FitFunction, Spec, Takes


def _load_fit_gaussian() -> FitFunction:
    from gauss_cli.methods.plain.fit import fit_gaussian

    return fit_gaussian


def _load_fit_identity() -> FitFunction:
    from gauss_cli.methods.plain.fit import fit_identity

    return fit_identity


GAUSSIAN = Spec(
    "Gaussian", _load_fit_gaussian, Takes.WHITENED_ROWS, title="one Gaussian", colour="#777777"
)
IDENTITY = Spec("O", _load_fit_identity, Takes.NUMBERS, title="as given", colour="#000000")
SPECS = [GAUSSIAN, IDENTITY]
