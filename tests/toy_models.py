"""A new model of each kind, as its author would write it: one module, and one entry."""

import numpy as np
from pydantic import Field
from scipy import stats

from gauss_cli.methods.spec import Spec, Takes
from gauss_cli.models.base import Fit
from gauss_cli.models.patch_model import PatchModel
from gauss_cli.models.records import stored
from gauss_cli.options import Options


class ToyOptions(Options):
    scale: float = Field(1.0, gt=0, description="The width.")


@stored("ToyLogistic")
class Logistic:
    n: int
    scale: float

    def log_density(self, y):
        return stats.logistic.logpdf(y, scale=self.scale).sum(axis=1)

    def sample(self, count, rng):
        return rng.logistic(0, self.scale, (count, self.n))


@stored("ToyAsinh")
class Asinh:
    scale: float

    def forward(self, x):
        return np.arcsinh(x / self.scale)

    def inverse(self, z):
        return self.scale * np.sinh(z)

    def forward_with_log_det(self, x):
        return self.forward(x), -np.log(np.hypot(x, self.scale)).sum(axis=1)


def fit_logistic(training, rng, options):
    return Fit(PatchModel(training.basis, Logistic(len(training.basis.matrix), options.scale)))


def fit_asinh(training, rng, options):
    return Fit(Asinh(options.scale))


ENTRIES = [
    Spec(
        "logistic",
        f"{__name__}:fit_logistic",
        Takes.WHITENED_ROWS,
        options={"toy": ToyOptions},
        compared_with=("SYM",),
    ),
    Spec(
        "asinh",
        f"{__name__}:fit_asinh",
        Takes.NUMBERS,
        title="a toy map",
        options={"toy": ToyOptions},
    ),
]
