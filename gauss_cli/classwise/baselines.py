"""scikit-learn's transforms, which treat each feature alone and ignore the classes.

They are kept as their fitted arrays, since result files hold no pickles.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import yeojohnson
from sklearn.preprocessing import PowerTransformer, QuantileTransformer

from gauss_cli.errors import InputError
from gauss_cli.numerics import Array

MAX_QUANTILES = 1000


class _OneWay:
    def inverse(self, z: Array) -> Array:
        raise InputError("scikit-learn's transforms have no inverse here. `flow`, G and accG do.")


@dataclass(frozen=True)
class Power(_OneWay):
    """PowerTransformer: Yeo–Johnson with one exponent a feature, then standardized."""

    exponents: Array
    mean: Array
    sd: Array

    @classmethod
    def fit(cls, x: Array) -> "Power":
        transformer = PowerTransformer(standardize=False)
        z = transformer.fit_transform(x)
        return cls(transformer.lambdas_, z.mean(axis=0), np.where(np.ptp(z, 0), z.std(axis=0), 1))

    def forward(self, x: Array) -> Array:
        columns = [yeojohnson(*pair) for pair in zip(x.T, self.exponents, strict=True)]
        return (np.column_stack(columns) - self.mean) / self.sd


@dataclass(frozen=True)
class Quantile(_OneWay):
    """QuantileTransformer with a normal output. `quantiles` is (levels, d)."""

    quantiles: Array

    @classmethod
    def fit(cls, x: Array) -> "Quantile":
        return cls(_quantile_transformer(min(len(x), MAX_QUANTILES)).fit(x).quantiles_)

    def forward(self, x: Array) -> Array:
        # The quantiles of the stored quantiles are themselves, so this restores the transformer.
        return _quantile_transformer(len(self.quantiles)).fit(self.quantiles).transform(x)


def _quantile_transformer(levels: int) -> QuantileTransformer:
    return QuantileTransformer(n_quantiles=levels, output_distribution="normal", subsample=None)
