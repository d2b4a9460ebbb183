"""The entries of `power` and `quantile`."""

from gauss_cli.methods.spec import CLASSIFICATION, Spec, Takes

SPECS = [
    Spec(
        name="power",
        title="Yeo–Johnson",
        function="gauss_cli.methods.per_feature.fit:fit_power",
        is_invertible=False,
        takes=Takes.NUMBERS,
        experiments=(CLASSIFICATION,),
        colour="#AA4499",
    ),
    Spec(
        name="quantile",
        title="normal scores",
        function="gauss_cli.methods.per_feature.fit:fit_quantile",
        is_invertible=False,
        takes=Takes.NUMBERS,
        experiments=(CLASSIFICATION,),
        colour="#CCBB44",
    ),
]
