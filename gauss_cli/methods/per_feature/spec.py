"""The registry entries of `power` and `quantile`."""

from functools import partial

from gauss_cli.methods.spec import FitFunction, Spec, Takes


def _load_fit_power() -> FitFunction:
    from gauss_cli.methods.per_feature.fit import fit_power

    return fit_power


def _load_fit_quantile() -> FitFunction:
    from gauss_cli.methods.per_feature.fit import fit_quantile

    return fit_quantile


_spec = partial(Spec, takes=Takes.NUMBERS, is_invertible=False)
SPECS = [
    _spec("power", _load_fit_power, title="Yeo–Johnson", colour="#AA4499"),
    _spec("quantile", _load_fit_quantile, title="normal scores", colour="#CCBB44"),
]
