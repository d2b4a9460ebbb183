"""scikit-learn's transforms, which treat each feature alone and ignore the classes.

They are kept as their fitted arrays, since result files hold no pickles.
"""

import numpy as np
from scipy.stats import yeojohnson
from sklearn.preprocessing import PowerTransformer, QuantileTransformer

from gauss_cli.core.errors import listing, warn
from gauss_cli.core.models.protocols import LabelledRows, Trained
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array

MAX_QUANTILES = 1000


@stored("Power")
class Power:
    """scikit-learn's PowerTransformer: Yeo–Johnson for each feature, then standardization."""

    exponents: Array
    mean: Array
    sd: Array

    def forward(self, x: Array) -> Array:
        """Transform (N, d) rows by Yeo–Johnson, and standardize them."""
        columns = [yeojohnson(*pair) for pair in zip(x.T, self.exponents, strict=True)]
        return (np.column_stack(columns) - self.mean) / self.sd


@stored("Quantile")
class Quantile:
    """QuantileTransformer with a normal output. `quantiles` is (levels, d)."""

    quantiles: Array

    def forward(self, x: Array) -> Array:
        """Transform each feature of (N, d) rows to its normal scores."""
        transformer = _quantile_transformer(len(self.quantiles))
        # Fitting again to the quantiles would round them, and so move the ties among them.
        transformer.quantiles_ = self.quantiles
        transformer.references_ = np.linspace(0, 1, len(self.quantiles))
        return transformer.transform(x)


def fit_power(training: LabelledRows, rng: np.random.Generator) -> Trained:
    """Fit each feature's Yeo–Johnson exponent by maximum likelihood."""
    x = training.rows
    transformer = PowerTransformer(standardize=False)
    z = transformer.fit_transform(x)
    merged = [j for j in range(x.shape[1]) if len(np.unique(z[:, j])) < len(np.unique(x[:, j]))]
    if merged:
        warn(
            f"Rounding merges distinct values of feature {listing(merged)} (from 0), as happens "
            "when they lie far from 0 for their spread. Centre such features first."
        )
    sds = np.where(np.ptp(z, axis=0), z.std(axis=0), 1)
    return Trained(Power(transformer.lambdas_, z.mean(axis=0), sds))


def fit_quantile(training: LabelledRows, rng: np.random.Generator) -> Trained:
    """Fit the quantile transform, with up to 1,000 quantiles per feature."""
    levels = min(len(training.rows), MAX_QUANTILES)
    return Trained(Quantile(_quantile_transformer(levels).fit(training.rows).quantiles_))


def _quantile_transformer(levels: int) -> QuantileTransformer:
    return QuantileTransformer(n_quantiles=levels, output_distribution="normal", subsample=None)
