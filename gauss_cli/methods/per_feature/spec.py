"""The registry entries of `power` and `quantile`."""

from functools import partial

from gauss_cli.methods.spec import Spec, Takes

_spec = partial(Spec, takes=Takes.NUMBERS, is_invertible=False)
SPECS = [
    _spec("power", f"{__package__}.fit:fit_power", title="Yeo–Johnson", colour="#AA4499"),
    _spec("quantile", f"{__package__}.fit:fit_quantile", title="normal scores", colour="#CCBB44"),
]
