import numpy as np
from scipy import stats

from gauss_cli.core.models.protocols import Trained
from gauss_cli.core.models.records import stored
from gauss_cli.methods.bases.patch_model import PatchModel


@stored("ToyCauchy")
class Cauchy:
    n: int
    scale: float

    def log_density(self, y):
        return stats.cauchy.logpdf(y, scale=self.scale).sum(axis=1)

    def sample(self, count, rng):
        return self.scale * rng.standard_cauchy((count, self.n))


@stored("ToyAsinh")
class Asinh:
    scale: float

    def forward(self, x):
        return np.arcsinh(x / self.scale)

    def inverse(self, z):
        return self.scale * np.sinh(z)

    def forward_with_log_det(self, x):
        return self.forward(x), -np.log(np.hypot(x, self.scale)).sum(axis=1)


def fit_cauchy(training, rng, options):
    density = Cauchy(len(training.basis.matrix), options.scale)
    return Trained(PatchModel(training.basis, density), summary={"width": 2 * options.scale})


def fit_asinh(training, rng, options):
    return Trained(Asinh(options.scale), summary={"width": 2 * options.scale})
