"""The fits of the two baselines."""

import numpy as np

from gauss_cli.core.models.compose import Chain
from gauss_cli.core.models.protocols import LabelledRows, Trained
from gauss_cli.methods.bases.patch_model import PatchModel, WhitenedRows
from gauss_cli.methods.lp.distributions import GeneralizedNormal


def fit_gaussian(training: WhitenedRows, rng: np.random.Generator) -> Trained:
    """Fit one Gaussian by maximum likelihood, which is N(0, I) on the whitened rows."""
    standard = GeneralizedNormal(len(training.basis.matrix), p=2.0, s=2.0)
    return Trained(PatchModel(training.basis, standard), summary={"p": standard.p})


def fit_identity(training: LabelledRows, rng: np.random.Generator) -> Trained:
    """The identity transform, which needs no fitting."""
    return Trained(Chain(()))
