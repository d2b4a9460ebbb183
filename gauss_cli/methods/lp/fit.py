"""The fits of the factorial and the Lp-spherical models."""

from dataclasses import replace
from functools import partial

import numpy as np

from gauss_cli.core.models.protocols import Trained
from gauss_cli.methods.bases.patch_model import PatchModel, WhitenedRows
from gauss_cli.methods.lp.distributions import GeneralizedNormal, LpSpherical, fit_best_p
from gauss_cli.methods.lp.filters import optimise_filters, random_start
from gauss_cli.methods.lp.radial import RadialMap
from gauss_cli.methods.lp.spec import FilterOptions, LpOptions


def fit_factorial(training: WhitenedRows, rng: np.random.Generator, lp: LpOptions) -> Trained:
    """Fit a p-generalized Normal, with independent components, to the basis's responses."""
    density, _ = fit_best_p(GeneralizedNormal.fit, training.sample.norms(training.basis), lp.p)
    return Trained(PatchModel(training.basis, density), summary={"p": density.p})


def fit_spherical(training: WhitenedRows, rng: np.random.Generator, lp: LpOptions) -> Trained:
    """Fit an Lp-spherical density and its radial map to the basis's responses."""
    fit_at_p = partial(LpSpherical.fit, components=lp.components)
    density, _ = fit_best_p(fit_at_p, training.sample.norms(training.basis), lp.p)
    return Trained(PatchModel(training.basis, RadialMap(density)), summary={"p": density.p})


def fit_optimised(
    training: WhitenedRows,
    rng: np.random.Generator,
    lp: LpOptions,
    filters: FilterOptions,
    at_random: bool = False,
) -> Trained:
    """Fit an Lp-spherical density and rotate the basis to suit it, from a random start or not."""
    sample = training.sample
    basis = training.basis
    y = sample.responses(basis)
    start = random_start(y, lp, rng) if at_random else np.eye(y.shape[1])
    rotation, converged = optimise_filters(y, start, lp, filters)
    fit = fit_spherical(WhitenedRows(sample, basis.rotated(rotation)), rng, lp)
    return replace(fit, converged=converged)


fit_from_random = partial(fit_optimised, at_random=True)
