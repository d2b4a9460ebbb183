"""The distribution of the log radius: a one-dimensional Gaussian mixture, and its fit."""

from functools import cached_property

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.roots import invert_increasing
from gauss_cli.core.numerics.scalar_mixtures import ScalarMixtures

BINS = 512
MAX_STEPS = 2000
# In nats per sample. Losses are divided by the dimension, so this is far below what tables show.
TOLERANCE = 3e-6
# As a fraction of the data's sd. It keeps a component from collapsing on repeated values.
MIN_SD = 0.02


@stored("Mixture")
class RadiusMixture:
    """The mixture Σ_k weights_k N(t; means_k, sds_k²) of the log radius t. Arrays are (K,)."""

    weights: Array
    means: Array
    sds: Array

    @cached_property
    def distribution(self) -> ScalarMixtures:
        """The mixture as an object that computes its density and its CDF."""
        return ScalarMixtures(
            np.log(self.weights)[:, None], self.means[:, None], np.log(self.sds)[:, None]
        )

    def ends(self, log_tail: float) -> Array:
        """The lower and the upper quantile whose tail has the log probability `log_tail`."""
        reach = 40 * self.sds.max()
        tail = np.array([log_tail])
        bracket = self.means.min() - reach, self.means.max() + reach
        low = invert_increasing(self.distribution.log_cdf, tail, *bracket)
        return np.r_[
            low, invert_increasing(lambda t: -self.distribution.log_survival(t), -tail, *bracket)
        ]

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw (count,) log radii."""
        component = rng.choice(len(self.weights), count, p=self.weights)
        return rng.normal(self.means[component], self.sds[component])


def fit_mixture(values: Array, components: int) -> RadiusMixture:
    """Fit by EM on a histogram of the (N,) values, so that a step's cost doesn't grow with N."""
    centre = values.mean()
    spread = max(values.std(), 1e-6)
    counts, edges = np.histogram((values - centre) / spread, BINS)
    t = ((edges[1:] + edges[:-1]) / 2)[counts > 0]
    frequencies = counts[counts > 0] / len(values)
    moments = np.stack([frequencies, frequencies * t, frequencies * t**2], axis=1)

    quantiles = np.interp((np.arange(components) + 0.5) / components, frequencies.cumsum(), t)
    mixture = RadiusMixture(
        np.full(components, 1 / components), quantiles, np.full(components, 0.5)
    )
    previous = -np.inf
    for _ in range(MAX_STEPS):
        responsibilities, log_density = mixture.distribution.posterior(
            mixture.distribution.scores(t)
        )
        mass, first, second = (responsibilities @ moments).T
        mass = np.maximum(mass, 1e-12)
        means = first / mass
        sds = np.sqrt(np.maximum(second / mass - means**2, MIN_SD**2))
        mixture = RadiusMixture(mass / mass.sum(), means, sds)
        likelihood = frequencies @ log_density
        if likelihood - previous < TOLERANCE:
            break
        previous = likelihood
    return RadiusMixture(mixture.weights, centre + spread * mixture.means, spread * mixture.sds)
